package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"loop/ingress/github"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
	"loop/tmux/environ"
)

// Connect finds the token or reads the App's key, and builds a client, which keeps
// to the rate limits of previous if that is not nil. It makes no request.
func Connect(ctx context.Context, cfg *config.Config, boundary *environ.Boundary, previous *github.Client, log *slog.Logger) (*github.Client, error) {
	o := github.Options{BaseURL: cfg.GitHub.BaseURL, WriteInterval: cfg.GitHub.WriteInterval.Duration, Previous: previous, Log: log}
	var err error
	if app := cfg.GitHub.App; app != nil {
		key, err := app.ReadKey()
		if err != nil {
			return nil, SetupError{err}
		}
		if key.Exposed {
			log.Warn("the App's key is open to other users: chmod 600 it", "file", app.PrivateKeyFile)
		}
		o.App = &github.App{ID: int64(app.ID), Key: key.RSA, OnToken: boundary.AddSecrets}
	} else if o.Token, err = github.Token(ctx, cfg, boundary.Getenv); err != nil {
		return nil, SetupError{err}
	}
	boundary.AddSecrets(o.Token) // a token from gh is in no variable, so it is not masked yet
	if o.Transport, err = boundary.Transport(); err != nil {
		return nil, SetupError{err}
	}
	client, err := github.New(o)
	if err != nil {
		return nil, SetupError{err}
	}
	return client, nil
}

// tokenWait is short, because git is offered a token also for work that seldom needs the network.
const tokenWait = 10 * time.Second

// tokenFor returns the token with which git fetches a repository.
func (d *daemon) tokenFor(repo string) (string, error) {
	ctx, cancel := context.WithTimeout(spec.WithoutWaiting(d.ctx), tokenWait)
	defer cancel()
	return d.github.TokenFor(ctx, repo)
}

// readPull reads a pull request for a launch. Whatever GitHub has not refused for good is an outage.
func (d *daemon) readPull(ctx context.Context, pull spec.Ref) (spec.Ticket, error) {
	ticket, err := d.github.Ticket(ctx, pull)
	if err != nil && !github.Permanent(err) {
		err = fmt.Errorf("%w (%w)", err, host.ErrOffline)
	}
	return ticket, err
}
