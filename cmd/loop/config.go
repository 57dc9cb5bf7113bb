package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"

	"loop/dispatch/prompt"
	"loop/spec/config"
	"loop/tmux/agent"
	"loop/tmux/environ"
)

// config loads the configuration that the command line and environment name.
func (a *app) config() (*config.Config, error) {
	cfg, err := config.Load(a.configFlag)
	return cfg, asUsageError(err)
}

type configCmd struct {
	Validate configValidateCmd `cmd:"" help:"Check the configuration, without the network."`
	Show     configShowCmd     `cmd:"" help:"Print the configuration in effect, defaults included."`
	Schema   configSchemaCmd   `cmd:"" help:"Print the configuration's JSON Schema."`
}

const noConfigFile = "built-in defaults (no configuration file)"

type configValidateCmd struct {
	JSON bool `help:"Print JSON."`
}

func (configValidateCmd) Help() string {
	return "Exit status 2 lists every problem, with its line and its fix.\n\n" +
		"Examples:\n\n\tloop config validate\n\tloop config validate --config new.yaml"
}

func (c *configValidateCmd) Run(a *app) error {
	type result struct {
		Valid    bool     `json:"valid"`
		Problems []string `json:"problems"`
	}
	cfg, err := a.config()
	if err == nil {
		_, envErr := environ.New(cfg, os.Environ(), slog.New(slog.NewTextHandler(a.stderr, nil)))
		err = errors.Join(checkSettings(cfg), envErr)
		if app := cfg.GitHub.App; app != nil {
			_, keyErr := app.ReadKey()
			err = errors.Join(err, config.InFile(cfg.Path, keyErr))
		}
	}
	if err != nil {
		return errors.Join(usageError{err}, a.print(c.JSON, result{false, strings.Split(err.Error(), "\n")}, ""))
	}
	return a.print(c.JSON, result{true, []string{}}, "%s: valid\n", cmp.Or(cfg.Path, noConfigFile))
}

// checkSettings checks the settings that only the packages which use them can judge.
func checkSettings(cfg *config.Config) error {
	check := func(cfg *config.Config) []error {
		_, promptErr := prompt.New(cfg.Prompt)
		_, agentErr := agent.New(cfg.Agent)
		return []error{promptErr, agentErr}
	}
	var problems []error
	shared := check(cfg)
	for _, err := range shared {
		problems = append(problems, config.InFile(cfg.Path, err))
	}
	for _, repo := range slices.Sorted(maps.Keys(cfg.Overrides)) {
		for i, err := range check(cfg.For(repo)) {
			if err != nil && (shared[i] == nil || err.Error() != shared[i].Error()) {
				problems = append(problems, config.InFile(cfg.Path, fmt.Errorf("%s.%w", config.OverrideKey(repo), err)))
			}
		}
	}
	return errors.Join(problems...)
}

type configShowCmd struct {
	Repo string `help:"Print the settings of this repository, with its overrides applied." placeholder:"OWNER/NAME"`
	JSON bool   `help:"Print JSON."`
}

func (configShowCmd) Help() string {
	return "The output is itself a valid configuration. It holds the names of secrets, never their values.\n\n" +
		"Examples:\n\n\tloop config show\n\tloop config show --repo octo/api\n\tloop config show --json | jq -r .stateDir"
}

func (c *configShowCmd) Run(a *app, cfg *config.Config) error {
	if c.Repo != "" {
		repo, err := cfg.Repo(c.Repo)
		if err != nil {
			return usageError{fmt.Errorf("--repo: %w", err)}
		}
		if len(cfg.Repos) > 0 && !slices.Contains(cfg.Repos, repo) {
			return usageError{fmt.Errorf("--repo: %s is not in repos: name one of %s", repo, strings.Join(cfg.Repos, ", "))}
		}
		cfg = cfg.With(cfg.Overrides[repo])
		cfg.Repos = []string{repo}
	}
	text, err := yaml.MarshalWithOptions(cfg, yaml.IndentSequence(true), yaml.CustomMarshaler(quoteUnlessPlain))
	if err != nil {
		return err
	}
	return a.print(c.JSON, cfg, "# %s\n%s", cmp.Or(cfg.Path, noConfigFile), text)
}

var plainYAML = regexp.MustCompile(`^(--?)?[A-Za-z/][\w./-]*$`)

// quoteUnlessPlain quotes every string that is not a plain word, because the encoder's own styles lose white space.
func quoteUnlessPlain(text string) ([]byte, error) {
	if plainYAML.MatchString(text) {
		return yaml.Marshal(text) // it quotes null, true and the like
	}
	return []byte(strconv.Quote(text)), nil
}

type configSchemaCmd struct {
	JSON bool `help:"Print JSON, as it always does."`
}

func (configSchemaCmd) Help() string {
	return "An editor can use it to complete and check the file.\n\n" +
		"Examples:\n\n\tloop config schema > ~/.config/loop/schema.json"
}

func (configSchemaCmd) Run(a *app) error {
	_, err := io.WriteString(a.stdout, config.Schema)
	return err
}
