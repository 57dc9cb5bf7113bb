package main

import (
	"log/slog"
	"os"

	"loop/cmd/loop/daemon"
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
	return daemon.Connect(a.ctx, cfg, boundary, nil, slog.New(slog.NewTextHandler(a.stderr, nil)))
}
