package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"loop/spec"
	"loop/spec/config"
)

type initCmd struct {
	Repo    []string `help:"A repository to watch, as owner/name or its URL. Default: this directory's git remote." placeholder:"REPO"`
	Agent   string   `enum:",claude,codex,gemini" default:"" help:"claude, codex or gemini. Default: the first that is installed." placeholder:"NAME"`
	Sandbox bool     `help:"Run each agent in a sandbox, where it never asks for permission. It needs Linux and bubblewrap."`
	App     bool     `help:"Create a GitHub App for loop to post as, in your browser. An existing configuration is extended."`
	Service string   `enum:",systemd,launchd" default:"" help:"Write a systemd or launchd user service. An existing configuration is kept." placeholder:"KIND"`
	Force   bool     `help:"Overwrite the configuration or, with --service, the service."`
}

func (initCmd) Help() string {
	return "Examples:\n\n\tloop init\n\tloop init --repo octo/app --agent codex\n\tloop init --sandbox\n\tloop init --app\n\tloop init --service systemd"
}

func (c *initCmd) Run(a *app) error {
	path, _, err := config.Locate(a.configFlag)
	if err != nil {
		return usageError{err}
	}
	_, err = os.Lstat(path)
	keep := err == nil && (c.App || c.Service != "")
	switch {
	case keep && (len(c.Repo) > 0 || c.Agent != ""):
		return usageError{fmt.Errorf("%s exists, and --app and --service keep it: leave out --repo and --agent, and edit the file", path)}
	case keep && c.Sandbox:
		return usageError{fmt.Errorf("%s exists, and --app and --service keep it: leave out --sandbox, and set agent.host to sandbox in the file", path)}
	case c.App:
		err = c.createApp(a, path, keep)
	case keep:
		return c.writeService(a)
	default:
		err = c.writeConfig(a, path)
	}
	if err != nil || c.Service == "" {
		return err
	}
	fmt.Fprintln(a.stdout)
	return c.writeService(a)
}

// commandFor is how the user runs loop with the configuration at path.
func (a *app) commandFor(path string) string {
	if a.configFlag == "" {
		return "loop"
	}
	return "loop --config " + shellWord(path)
}

func (c *initCmd) write(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	mode := os.O_EXCL
	if c.Force {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return usageError{fmt.Errorf("%s exists: edit it, or add --force to overwrite it", path)}
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

var plainShellWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord makes one shell word of text, for a command that the user is told to run.
func shellWord(text string) string {
	if plainShellWord.MatchString(text) {
		return text
	}
	return spec.ShellQuote(text)
}
