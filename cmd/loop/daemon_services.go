package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"loop/dispatch/outbox"
	"loop/ingress/control"
	"loop/ingress/github"
	"loop/ingress/poll"
	"loop/ingress/webhook"
	"loop/spec"
	"loop/spec/config"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
	"loop/tmux/workspace"
)

// startupCheck bounds the questions to GitHub at start: a slow GitHub must not keep webhooks out.
const startupCheck = 5 * time.Second

// settings is a configuration with the secrets that it names.
type settings struct {
	config   *config.Config
	boundary *environ.Boundary
	github   *github.Client
	token    string
	secret   string // of the webhook; empty if there is no listener
}

// services is all that is built from one configuration, and built anew on a reload.
type services struct {
	*settings
	workspaces *workspace.Manager
	host       *localhost.Local
	outbox     *outbox.Outbox
	poller     *poll.Poller
	control    *control.Server
	webhook    *webhook.Server // nil if there is none
}

// loadSettings reads all that the daemon is configured with. It writes nothing.
func (d *daemon) loadSettings() (*settings, error) {
	cfg, err := d.config()
	if err != nil {
		return nil, err
	}
	if err := overrideRepos(cfg, d.flags.Repo); err != nil {
		return nil, err
	}
	if len(cfg.Repos) == 0 {
		return nil, usageError{errors.New("no repository to watch: run `loop run --repo owner/name`, or `loop init` in its checkout")}
	}
	s := &settings{config: cfg}
	if s.boundary, err = environ.New(cfg, os.Environ(), d.log); err != nil {
		return nil, usageError{err}
	}
	if _, err := localhost.Server(cfg, s.boundary).Find(); err != nil {
		return nil, usageError{err}
	}
	if cfg.Webhook != nil && !d.flags.Once {
		if s.secret = s.boundary.Getenv(cfg.Webhook.SecretEnv); strings.TrimSpace(s.secret) == "" {
			return nil, usageError{fmt.Errorf("the webhook has no secret, so anyone could steer an agent: set %s, or remove `webhook` from %s",
				cfg.Webhook.SecretEnv, cfg.Path)}
		}
	}
	s.github, s.token, err = d.connect(cfg, s.boundary, d.log)
	return s, err
}

// overrideRepos puts the repositories given by --repo in place of the configured ones.
func overrideRepos(cfg *config.Config, flags []string) error {
	if len(flags) > 0 {
		cfg.Repos = nil
	}
	for _, flag := range flags {
		repo, err := cfg.Repo(flag)
		if err != nil {
			return usageError{fmt.Errorf("--repo: %w", err)}
		}
		if !slices.Contains(cfg.Repos, repo) {
			cfg.Repos = append(cfg.Repos, repo)
		}
	}
	return nil
}

// build makes the services of a configuration. They take over what those before them remember, if there were any.
func (d *daemon) build(s *settings, before *services) (*services, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program, for the agents' PATH: %w", err)
	}
	if err := checkSettings(s.config); err != nil {
		return nil, usageError{err}
	}
	newWorkspaces, newHost := workspace.New, localhost.New
	if before != nil {
		newWorkspaces, newHost = before.workspaces.With, before.host.With
	}
	workspaces := newWorkspaces(workspace.Options{
		Config: s.config, Env: s.boundary.Scrubbed(), Log: d.log,
		Remote: func(repo string) string { return d.engine.Global().Remote(repo) },
		Token:  func() string { return s.token },
	})
	local, err := newHost(localhost.Options{Config: s.config, Boundary: s.boundary, Workspaces: workspaces, Executable: executable, Log: d.log})
	if err != nil {
		return nil, err
	}
	built := &services{
		settings:   s,
		workspaces: workspaces,
		host:       local,
		outbox:     outbox.New(outbox.Options{Ledger: d.engine, GitHub: s.github, WebURL: s.config.WebURL(), Log: d.log}),
		poller:     poll.New(poll.Options{Ledger: d.engine, Client: s.github, Config: s.config, Log: d.log}),
		control: control.New(control.Options{
			Ledger: d.engine, GitHub: s.github, Config: s.config, Version: version, Started: d.started,
			Nudge: d.workers.Nudge, Stale: local.Stale, Log: d.log,
		}),
	}
	if s.secret != "" {
		built.webhook, err = webhook.New(d.engine, s.secret, d.log)
	}
	return built, err
}

// policy asks GitHub whose token this is, and whether there is anything to watch.
// If GitHub cannot be asked, what the ledger last knew will do.
func (d *daemon) policy(s *settings) (spec.Policy, error) {
	ctx, cancel := context.WithTimeout(d.ctx, startupCheck)
	defer cancel()
	self, err := s.github.Login(ctx)
	if github.Status(err) == http.StatusUnauthorized {
		return spec.Policy{}, err
	}
	if err != nil {
		if self = d.engine.Global().Policy.Self; self == "" && s.config.AuthorizedUsers == nil {
			return spec.Policy{}, fmt.Errorf("%w: try again, or list authorizedUsers in the configuration", err)
		}
		d.log.Warn("GitHub cannot be asked now; carrying on", "err", err)
		return s.config.Policy(self), nil
	}
	if self == "" && s.config.AuthorizedUsers == nil {
		return spec.Policy{}, usageError{errors.New("this token has no login of its own (an App's): list authorizedUsers in the configuration")}
	}
	return s.config.Policy(self), d.checkRepos(ctx, s)
}

// checkRepos fails if every repository is new and refused, which is a typo or the
// wrong token. Anything less is the poller's to report, and stops no other repository.
func (d *daemon) checkRepos(ctx context.Context, s *settings) error {
	if s.config.Poll.Interval.Duration == 0 {
		return nil
	}
	var refusals []error
	for _, repo := range s.config.Repos {
		if known := d.engine.Global().FindRepo(repo); known != nil && known.ID != 0 {
			return nil
		}
		_, err := s.github.Repo(ctx, repo)
		if !github.Permanent(err) {
			return nil
		}
		refusals = append(refusals, err)
	}
	return errors.Join(refusals...)
}
