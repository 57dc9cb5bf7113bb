package main

import (
	"cmp"
	"errors"
	"os"
	"time"

	"loop/cmd/loop/view"
	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
	"loop/store"
	"loop/store/query"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
)

// watchInterval is the same as the default of watch(1).
const watchInterval = 2 * time.Second

type statusCmd struct {
	Watch bool `short:"w" help:"Keep it on screen, up to date."`
	JSON  bool `help:"Print JSON. With --watch: one status a line."`
}

func (statusCmd) Help() string {
	return "It exits 1 when the daemon is down, and then shows how things were left.\n\n" +
		"Examples:\n\n\tloop status\n\tloop status --watch\n\tloop status --json | jq '.attention'"
}

func (c *statusCmd) Run(a *app, cfg *config.Config) error {
	p, running := view.NewPrinter(a.stdout), false
	show := func() error {
		status, err := a.status(cfg)
		if err != nil {
			return err
		}
		running = status.Daemon.Running
		if c.JSON {
			return p.JSON(status.ForScripts())
		}
		if c.Watch {
			return p.Frame(func() { p.Status(status, time.Now()) })
		}
		p.Status(status, time.Now())
		return p.Flush()
	}
	if c.Watch {
		return errors.Join(a.every(watchInterval, show), p.EndFrames())
	}
	if err := show(); err != nil || running {
		return err
	}
	return errReported
}

func (a *app) status(cfg *config.Config) (*view.Status, error) {
	status := view.NewStatus(cfg.Repos)
	status.Polling = cfg.Poll.Interval.Duration > 0
	if cfg.Webhook != nil {
		status.Listen = cfg.Webhook.Listen
	}
	switch health, err := api.NewClient(cfg.StateDir).Health(a.ctx); {
	case err == nil:
		status.Daemon = view.Daemon{Running: true, Health: &health}
		status.AskAboutGitHub(a.ctx, cfg)
	case !errors.Is(err, api.ErrNoDaemon):
		status.Daemon.Error = err.Error()
	}
	err := query.ReadOnce(a.ctx, cfg.StateDir, func(s *query.Snapshot) error {
		status.AddLedger(s)
		return nil
	})
	if err != nil && !errors.Is(err, store.ErrNoLedger) {
		return nil, err
	}
	if status.Slots > 0 {
		status.AddStale(a.stale(cfg, status.Daemon.Running))
	}
	return status, nil
}

// stale returns the sessions whose environment a new one would not get. If no daemon
// runs, it compares with env.file alone, because the caller's variables may not be the daemon's.
func (a *app) stale(cfg *config.Config, daemonRuns bool) ([]spec.Drift, error) {
	if daemonRuns {
		stale, err := api.StaleRoute.Call(a.ctx, api.NewClient(cfg.StateDir), api.Empty{})
		return stale.Sessions, err
	}
	callers, err := environ.New(cfg, os.Environ(), nil)
	fileOnly, fileErr := environ.New(cfg, nil, nil)
	if err := cmp.Or(err, fileErr); err != nil {
		return nil, err
	}
	return localhost.Stale(a.ctx, localhost.Servers(cfg, callers), fileOnly)
}
