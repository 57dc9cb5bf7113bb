package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"loop/dispatch/deliver"
	"loop/spec"
	"loop/spec/config"
	"loop/store"
	"loop/store/query"
	"loop/tmux"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
	"loop/tmux/remote"
)

type sessionsAttachCmd struct {
	Issue    string `arg:"" help:"owner/repo#N, a URL or a number."`
	ReadOnly bool   `short:"r" help:"Watch without typing."`
}

func (*sessionsAttachCmd) Help() string {
	return `Leave with Ctrl-b d (inside another tmux: Ctrl-b Ctrl-b d); the agent goes on. The daemon need not be running.

Examples:

	loop sessions attach 7
	loop sessions attach octo/app#7 --read-only`
}

func (c *sessionsAttachCmd) Run(a *app, cfg *config.Config, ledger *store.Reader) error {
	var it *spec.Item
	err := query.Read(a.ctx, ledger, func(s *query.Snapshot) error {
		object, err := s.Resolve(c.Issue, cfg.Repos)
		it = s.Owner(object.On)
		return asUsageError(err)
	})
	if err != nil {
		return err
	}
	boundary, err := environ.New(cfg, os.Environ(), nil)
	if err != nil {
		return usageError{err}
	}
	if it.Settings.Host != "" {
		return c.attachRemotely(a, remote.Options{Config: cfg, Boundary: boundary}, it)
	}
	server := localhost.Servers(cfg, boundary)
	panes, err := server.Panes(a.ctx)
	pane, found := tmux.FindPane(panes, deliver.LaunchID(it).Nonce)
	if !found && err != nil {
		return blameVersion(a.ctx, server, tmux.Target{ID: it.Session.Pane}, err)
	} else if !found {
		return noPaneError(cfg.StateDir, it)
	}
	if a.terminal() == nil {
		return errNoTerminal
	}

	// With it, tmux refuses to be shown inside itself. Inside another server it is harmless.
	server.Env = append(server.Env, "TMUX="+os.Getenv("TMUX"))
	client, err := server.Attach(a.ctx, pane.Target, c.ReadOnly)
	if err != nil {
		return err
	}
	client.Stdin, client.Stdout, client.Stderr = a.stdin, a.stdout, a.stderr
	if err := client.Run(); err != nil && a.ctx.Err() == nil {
		return blameVersion(a.ctx, server, pane.Target, fmt.Errorf("tmux: %w", err))
	}
	return nil
}

// blameVersion explains a failure, if tmux has been replaced under a pane's server.
func blameVersion(ctx context.Context, server *tmux.Servers, pane tmux.Target, failure error) error {
	if errors.Is(failure, tmux.ErrNoAnswer) {
		return failure
	}
	if mismatch, _ := server.CheckVersionOf(ctx, pane); mismatch != nil { // if it cannot be told, the failure stands
		return fmt.Errorf("cannot attach: %s\nfix: %s", mismatch.Cause(), mismatch.Fix())
	}
	return failure
}

// noPaneError says why an item has no terminal, and what brings one.
func noPaneError(stateDir string, it *spec.Item) error {
	var why string
	switch phase := it.Session.Phase; {
	case !it.Active():
		why = fmt.Sprintf("is not running: start it with `loop sessions start %s`", it.Ref)
	case it.Status == spec.Paused:
		why = fmt.Sprintf("is paused and has no agent: `loop sessions resume %s` lets the next comment start one", it.Ref)
	case phase == spec.PhaseLaunching || len(it.Queue) > 0:
		why = fmt.Sprintf("has no agent yet: `loop ledger show %s` says why", it.Ref)
	case phase == spec.PhaseParked:
		why = "is parked to free its slot: comment on it, and its agent resumes the conversation"
	default:
		why = fmt.Sprintf("has lost its agent: its next comment starts one, and so does `loop sessions restart %s`", it.Ref)
	}
	dir := localhost.ScrollbackDir(stateDir, it.Ref)
	if _, err := os.Stat(dir); err == nil {
		why += "\nWhat its earlier sessions showed is in " + dir
	}
	return fmt.Errorf("%s %s", it.Ref, why)
}
