package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"loop/cmd/loop/daemon"
	"loop/spec/config"
	"loop/tmux/environ"
)

type runCmd struct {
	Repo    []string `help:"Repository to watch, in place of the configured ones. May be repeated." placeholder:"OWNER/NAME"`
	Once    bool     `help:"Poll, finish the work that is due, and exit. Agents keep running."`
	Verbose bool     `short:"v" help:"Log every decision."`
}

func (runCmd) Help() string {
	return "SIGTERM or Ctrl-C stops it and leaves the agents running; the next run adopts them. " +
		"SIGHUP reloads the configuration, or keeps the old one if the new one is bad.\n\n" +
		"Examples:\n\n\tloop run --repo octo/app\n\tloop run --once"
}

func (c *runCmd) Run(a *app) error {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	defer signal.Stop(reloads)
	// Without this, a log reader that goes away would end the daemon. Ignoring
	// the signal would do too, but agents would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	log := c.logger(a)
	slog.SetDefault(log) // or a library's line would go straight to stderr, and could wait there
	if err := environ.Protect(); err != nil {
		log.Warn("other processes of this user can read the daemon's environment", "err", err)
	}
	load := func() (*config.Config, error) { return c.config(a) }
	err := daemon.Run(a.ctx, daemon.Options{Config: load, Reloads: reloads, Once: c.Once, Version: version, Log: log})
	if a.ctx.Err() != nil {
		log.Info("stopped; the agents keep running")
		return nil
	}
	return err
}

// config reads the configuration as the flags change it, and checks that a daemon can run with it.
func (c *runCmd) config(a *app) (*config.Config, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	if err := overrideRepos(cfg, c.Repo); err != nil {
		return nil, err
	}
	if len(cfg.Repos) == 0 {
		return nil, usageError{errors.New("no repository to watch: run `loop run --repo owner/name`, or `loop init` in its checkout")}
	}
	if err := checkSettings(cfg); err != nil {
		return nil, usageError{err}
	}
	return cfg, nil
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

func (c *runCmd) logger(a *app) *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if c.Verbose {
		options.Level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(a.stderr, options))
}
