// Package environ is the boundary between the daemon's secrets and all that it
// starts. It decides which variables a child process or an agent's pane gets.
package environ

import (
	"encoding/base64"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
)

// The variables that loop gives every pane.
const (
	Instance = "THE_LOOP_INSTANCE"
	WorkItem = "THE_LOOP_WORK_ITEM"
	Config   = config.PathEnv
	StateDir = "THE_LOOP_STATE_DIR"
	Socket   = "THE_LOOP_SOCKET"
	Port     = "THE_LOOP_PORT" // only if the item has ports
)

// secretName matches a variable of the daemon's own environment that is masked though no setting names it. Agents inherit such ones.
var secretName = regexp.MustCompile(`(?i)(^|_)(TOKEN|SECRET|PASSWORD|(API|ACCESS|SECRET|PRIVATE)_?KEY)$`)

type variables = map[string]string

// Boundary holds the daemon's variables and decides who gets which. It is safe for concurrent use.
type Boundary struct {
	cfg         *config.Config
	credentials []string
	passthrough []string // for any repository
	process     variables
	file        variables // as it was when the daemon loaded its configuration
	appKey      string    // in lines of base64; empty if there is none
	*Secrets
}

// New reads env.file. A passthrough is a variable that env.sessionPassthrough
// lists for agents; New warns of each one that is a credential, which no agent gets.
func New(cfg *config.Config, processEnv []string, log *slog.Logger) (*Boundary, error) {
	return new(Secrets).With(cfg, processEnv, log)
}

// With is New for a reload: the new Boundary adds to these secrets, since old panes may still show them.
func (s *Secrets) With(cfg *config.Config, processEnv []string, log *slog.Logger) (*Boundary, error) {
	b := &Boundary{cfg: cfg, credentials: cfg.CredentialNames(), process: variables{}, Secrets: s}
	b.passthrough = slices.Clone(cfg.Env.SessionPassthrough)
	for _, override := range cfg.Overrides {
		b.passthrough = append(b.passthrough, cfg.With(override).Env.SessionPassthrough...)
	}
	b.passthrough = slices.Compact(slices.Sorted(slices.Values(b.passthrough)))
	for _, entry := range processEnv {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			b.process[name] = value
			if secretName.MatchString(name) && !filepath.IsAbs(value) {
				b.AddSecrets(value)
			}
		}
	}
	if app := cfg.GitHub.App; app != nil {
		key, _ := app.ReadKey() // whoever signs with it reports a bad one
		b.appKey = key.Text
		b.AddSecrets(key.Text)
	}
	var err error
	if b.file, err = b.readFile(); err != nil {
		return nil, err
	}
	_, absent := b.variables(b.file, b.passthrough)
	for _, name := range b.passthrough {
		if slices.Contains(absent, name) && log != nil {
			log.Warn("env.sessionPassthrough lists a credential, which no session will get", "name", name)
		}
	}
	return b, nil
}

// Getenv looks a variable up for the daemon itself. A value in env.file wins over the process's, even if it is empty.
func (b *Boundary) Getenv(name string) string {
	if value, inFile := b.file[name]; inFile {
		return value
	}
	return b.process[name]
}

// Scrubbed returns the process's environment without the names that no pane may
// have. Every child process gets this environment, tmux included.
func (b *Boundary) Scrubbed() []string {
	_, absent := b.variables(b.file, b.cfg.Env.SessionPassthrough)
	var env []string
	for _, name := range slices.Sorted(maps.Keys(b.process)) {
		if !slices.Contains(absent, name) {
			env = append(env, name+"="+b.process[name])
		}
	}
	return env
}

// Pane is the environment of one agent.
type Pane struct {
	Env    map[string]string // every variable that the agent gets
	Absent []string          // the names to remove before the agent runs
	Seal   string            // a record of Env, without its values, for Drift to check later
}

// Pane reads env.file again and returns the environment for an item's agent.
func (b *Boundary) Pane(item spec.Ref) (Pane, error) {
	file, err := b.readFile()
	if err != nil {
		return Pane{}, err
	}
	env, absent := b.paneVariables(file, item)
	pane := Pane{Env: env, Absent: absent, Seal: newSeal(env, file)}
	env[Instance], env[WorkItem], env[Config], env[StateDir] = b.cfg.Instance, string(item), b.cfg.Path, b.cfg.StateDir
	env[Socket] = api.SessionSocketPath(b.cfg.StateDir, item)
	delete(env, Port) // a daemon that was started in a session has that session's
	return pane, nil
}

// paneVariables returns the variables that an item's pane gets, and the names that it must not have.
// A passthrough that is listed only for other repositories is among those, even if the daemon's own environment has it.
func (b *Boundary) paneVariables(file variables, item spec.Ref) (env variables, absent []string) {
	own := b.cfg.For(item.Repo()).Env.SessionPassthrough
	others := slices.DeleteFunc(slices.Clone(b.passthrough), func(name string) bool { return slices.Contains(own, name) })
	return b.variables(file, own, others...)
}

func (b *Boundary) variables(file variables, passthrough []string, withheld ...string) (env variables, absent []string) {
	// An agent that knew loop's tmux server could end other sessions with its own tmux commands.
	absent = slices.Concat([]string{"TMUX", "TMUX_PANE"}, b.credentials, withheld)
	env = maps.Clone(b.process)
	for name, value := range file {
		if slices.Contains(passthrough, name) {
			env[name] = value
		} else {
			absent = append(absent, name)
		}
	}
	for name, value := range env {
		isCopy := func(credential string) bool { return value == file[credential] || value == b.process[credential] }
		if len(value) >= minSecret && slices.ContainsFunc(b.credentials, isCopy) || b.holdsAppKey(value) {
			absent = append(absent, name)
		}
	}
	// loop sets these itself, whatever the file says.
	absent = slices.DeleteFunc(absent, func(name string) bool {
		return slices.Contains([]string{Instance, WorkItem, Config, StateDir, Socket, Port, "PATH"}, name)
	})
	for _, name := range absent {
		delete(env, name)
	}
	slices.Sort(absent)
	return env, slices.Compact(absent)
}

// holdsAppKey reports whether value has a whole line of the App's key in it, however the lines are joined.
// The whole file may be in base64, which is the usual way to fit it in a variable.
func (b *Boundary) holdsAppKey(value string) bool {
	const pemLine = 64
	decoded, _ := base64.StdEncoding.DecodeString(value) // as far as it is base64
	value += string(decoded)
	return slices.ContainsFunc(strings.Fields(b.appKey), func(line string) bool {
		return len(line) >= pemLine && strings.Contains(value, line[:pemLine])
	})
}

// readFile returns what env.file holds now, and remembers its secrets for Redact.
func (b *Boundary) readFile() (variables, error) {
	var file variables
	if path := b.cfg.Env.File; path != "" {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("read env.file: %w", err)
		}
		if file, err = parseDotenv(data); err != nil {
			return nil, fmt.Errorf("env.file %s: %w", path, err)
		}
	}
	values := slices.Collect(maps.Values(file))
	for _, name := range slices.Concat(b.credentials, b.passthrough) {
		values = append(values, b.process[name])
	}

	b.AddSecrets(values...)
	return file, nil
}
