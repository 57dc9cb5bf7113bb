package main

import (
	"log/slog"
	"os"

	"loop/ingress/github"
	"loop/spec/config"
	"loop/tmux/environ"
)

// github builds a command's own client, with the token that the daemon would use.
func (a *app) github(cfg *config.Config) (*github.Client, error) {
	boundary, err := environ.New(cfg, os.Environ(), nil)
	if err != nil {
		return nil, usageError{err}
	}
	client, _, err := a.connect(cfg, boundary, slog.New(slog.NewTextHandler(a.stderr, nil)))
	return client, err
}

// connect finds the token and builds the client. It makes no request.
func (a *app) connect(cfg *config.Config, boundary *environ.Boundary, log *slog.Logger) (client *github.Client, token string, err error) {
	token, err = github.Token(a.ctx, cfg, boundary.Getenv)
	if err != nil {
		return nil, "", usageError{err}
	}
	client, err = github.New(github.Options{
		BaseURL: cfg.GitHub.BaseURL, Token: token, WriteInterval: cfg.GitHub.WriteInterval.Duration, Log: log,
	})
	if err != nil {
		return nil, "", usageError{err}
	}
	return client, token, nil
}
