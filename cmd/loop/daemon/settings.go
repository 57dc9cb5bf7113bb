package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"loop/ingress/github"
	"loop/spec"
	"loop/spec/config"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
)

// startupCheck bounds the questions to GitHub at start: a slow GitHub must not keep webhooks out.
const startupCheck = 5 * time.Second

// settings is a configuration with the secrets that it names.
type settings struct {
	config   *config.Config
	boundary *environ.Boundary
	github   *github.Client // only to check these settings: the daemon's own client switches to it
	secret   string         // of the webhook; empty if there is no listener
}

// loadSettings reads all that the daemon is configured with. It writes nothing.
func (d *daemon) loadSettings() (*settings, error) {
	cfg, err := d.Config()
	if err != nil {
		return nil, err
	}
	cfg.Configured = func(repo string) string { return d.engine.Global().Configured(repo) }
	newBoundary := environ.New
	if before := d.current.Load(); before != nil {
		newBoundary = before.boundary.With
	}
	s := &settings{config: cfg}
	if s.boundary, err = newBoundary(cfg, os.Environ(), d.Log); err != nil {
		return nil, SetupError{err}
	}
	if _, err := localhost.Servers(cfg, s.boundary).Find(); err != nil {
		return nil, SetupError{err}
	}
	if cfg.Webhook != nil && !d.Once {
		s.secret = s.boundary.Getenv(cfg.Webhook.SecretEnv)
		if strings.TrimSpace(s.secret) == "" {
			return nil, SetupError{fmt.Errorf("the webhook has no secret, so anyone could steer an agent: set %s, or remove `webhook` from %s",
				cfg.Webhook.SecretEnv, cfg.Path)}
		}
	}
	if cfg.GitHub.App != nil && cfg.LacksUsers("") {
		return nil, SetupError{fmt.Errorf("loop posts as an App, so nobody may steer it by default: list your login under authorizedUsers in %s", cfg.Path)}
	}
	s.github, err = Connect(d.ctx, cfg, s.boundary, d.github, d.Log)
	if err != nil && d.keepToken(s, err) {
		return s, nil
	}
	return s, err
}

// keepToken has a reload whose token is missing or refused go on with the one in use, if
// that is for the same server. Its other settings, such as who may steer, must not wait.
func (d *daemon) keepToken(s *settings, why error) (kept bool) {
	before := d.current.Load()
	if before == nil || before.config.GitHub.BaseURL != s.config.GitHub.BaseURL {
		return false
	}
	d.Log.Error("the reload has no token that works, so the one in use stays", "err", why)
	s.github = before.github
	return true
}

// policy asks GitHub whose token this is, and whether there is anything to watch.
// If GitHub cannot be asked, what the ledger last knew will do.
func (d *daemon) policy(s *settings) (spec.Policy, error) {
	ctx, cancel := context.WithTimeout(d.ctx, startupCheck)
	defer cancel()
	self, err := s.github.Login(ctx)
	if github.Status(err) == http.StatusUnauthorized && !d.keepToken(s, err) {
		return spec.Policy{}, err
	}
	if err != nil {
		self = d.engine.Global().Policy.Self
		if s.config.LacksUsers(self) {
			return spec.Policy{}, fmt.Errorf("%w: try again, or list authorizedUsers in the configuration", err)
		}
		d.Log.Warn("GitHub did not say whose credential this is; carrying on with the last known name", "err", err)
		return s.config.Policy(self), nil
	}
	if s.config.LacksUsers(self) {
		return spec.Policy{}, SetupError{errors.New("this token has no login of its own (an App's): list authorizedUsers in the configuration")}
	}
	return s.config.Policy(self), d.checkRepos(ctx, s)
}

// checkRepos fails if GitHub refuses every repository and none was ever seen, which means a typo
// or the wrong token. The poller reports any lesser trouble, which stops no other repository.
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
