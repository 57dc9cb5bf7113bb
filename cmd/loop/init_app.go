package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"loop/cmd/loop/daemon"
	"loop/ingress/github"
	"loop/spec"
	"loop/spec/config"
	"loop/tmux/environ"
)

// appSetup is one run of `loop init --app`.
type appSetup struct {
	*app
	cfg              *config.Config
	starter, summary string // of a new configuration file; empty if there is one
	login            string // of the token that loop has had so far, if that matters and is known
}

// createApp has GitHub make an App, and puts it in the configuration. Until the App exists, it writes no file.
func (c *initCmd) createApp(a *app, path string, exists bool) (err error) {
	s := &appSetup{app: a}
	if exists {
		s.cfg, err = a.config()
	} else if s.starter, s.summary, err = c.starterConfig(a, path); err == nil {
		s.cfg, err = config.Parse([]byte(s.starter), path)
	}
	if err != nil {
		return err
	}
	if app := s.cfg.GitHub.App; app != nil {
		return usageError{fmt.Errorf("%s already names App %d: `loop doctor` says whether it is installed; to create another, remove github.app first", path, app.ID)}
	}
	if err := canWriteIn(filepath.Dir(path)); err != nil { // GitHub gives the key only once
		return fmt.Errorf("the App's key could not be saved beside the configuration: %w", err)
	}
	boundary, err := environ.New(s.cfg, os.Environ(), nil)
	if err != nil {
		return usageError{err}
	}
	transport, err := boundary.Transport()
	if err != nil {
		return usageError{err}
	}
	s.login = s.tokenLogin(boundary)
	created, err := s.askBrowser(github.Options{BaseURL: s.cfg.GitHub.BaseURL, Transport: transport})
	if err != nil {
		return err
	}
	return s.save(created)
}

func canWriteIn(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".loop")
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

// tokenLogin returns whom the configuration has authorized by default, or "". An App needs no token, so there may be none.
func (s *appSetup) tokenLogin(boundary *environ.Boundary) string {
	if s.cfg.AuthorizedUsers != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(s.ctx, checkLimit)
	defer cancel()
	client, err := daemon.Connect(ctx, s.cfg, boundary, nil, slog.New(slog.DiscardHandler))
	if err != nil {
		return ""
	}
	login, _ := client.Login(ctx)
	return login
}

// owners returns those of the configured repositories.
func (s *appSetup) owners() (owners []string) {
	for _, repo := range s.cfg.Repos {
		if owner, _, _ := strings.Cut(repo, "/"); !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	return owners
}

// save writes the key and the configuration, and says what is left to do.
func (s *appSetup) save(created github.CreatedApp) error {
	path := s.cfg.Path
	keyFile, err := saveKey(filepath.Dir(path), created.PEM)
	if err != nil {
		return fmt.Errorf("GitHub created App %d, but its key was not saved (%w): generate another in its settings, at %s, and set github.app", created.ID, err, created.Page)
	}
	fmt.Fprintf(s.stdout, "\nCreated the App %s. Its key is in %s.\n", spec.PrintableLine(created.Slug), keyFile)
	app, install := config.App{ID: created.ID, PrivateKeyFile: filepath.Base(keyFile)}, spec.PrintableLine(github.InstallURL(created.Page))
	var users []string
	switch {
	case s.cfg.AuthorizedUsers != nil:
	case s.login != "":
		users = []string{s.login}
	case created.OwnerIsUser:
		users = []string{created.Owner}
	}
	if err := s.addToConfig(app, users); err != nil {
		return fmt.Errorf("%s was not changed (%w): list your login under authorizedUsers, put `app: %s` under `github:`, and install the App at %s",
			path, err, app.YAML(), install)
	}
	if s.starter == "" {
		s.summary = "Added it to " + path + ".\n"
	}
	if users != nil {
		s.summary += "Only " + users[0] + " may start and steer agents, until you list others in authorizedUsers.\n"
	}

	var steps []string
	if owners := s.owners(); len(owners) == 1 && !strings.EqualFold(owners[0], created.Owner) {
		steps = append(steps, fmt.Sprintf("The App belongs to %s, so %s cannot install it yet. In its settings, under Advanced, make it public or transfer it.",
			spec.PrintableLine(created.Owner), owners[0]))
	}
	steps = append(steps, "Install it on the repositories that loop watches: "+install)
	if s.cfg.AuthorizedUsers == nil && users == nil {
		steps = append(steps, "List your login under authorizedUsers in "+path+". loop does not start without it.")
	}
	loop := s.commandFor(path)
	steps = append(steps, loop+" doctor", loop+" run, or reload the daemon if it is running")
	fmt.Fprintf(s.stdout, "%sAgents still commit and push as you.\n\nNext:\n", s.summary)
	for i, step := range steps {
		fmt.Fprintf(s.stdout, "  %d. %s\n", i+1, step)
	}
	return nil
}

// saveKey writes app.pem or, where that exists, app-2.pem and so on.
func saveKey(dir, pem string) (path string, err error) {
	path = filepath.Join(dir, "app.pem")
	for n := 2; ; n++ {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			path = filepath.Join(dir, fmt.Sprintf("app-%d.pem", n))
			continue
		} else if err != nil {
			return "", err
		}
		_, err = file.WriteString(pem)
		return path, errors.Join(err, file.Sync(), file.Close())
	}
}

// addToConfig reads the file again, since it may have been edited while the browser was open.
func (s *appSetup) addToConfig(app config.App, users []string) error {
	path := s.cfg.Path
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.starter != "":
		text = []byte(s.starter)
	case err != nil:
		return err
	default:
		s.starter = ""
	}
	if text, err = config.AddApp(text, path, app, users); err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil { // a link into a repository of dotfiles stays one
		path = target
	}
	return renameio.WriteFile(path, text, 0o600)
}
