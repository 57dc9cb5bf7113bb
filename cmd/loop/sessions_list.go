package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"loop/cmd/loop/view"
	"loop/spec/config"
	"loop/store"
)

type sessionsListCmd struct {
	All  bool `short:"a" help:"Include stopped items."`
	JSON bool `help:"Print JSON."`
}

func (sessionsListCmd) Help() string {
	return "STATE is starting, idle, working, typing (unsent text is in its input box), blocked (at a dialog), " +
		"waiting for an answer, waiting for a slot, parked, paused, dead (its next event brings it back), " +
		"unreachable (tmux does not answer), closing or stopped. " +
		"QUEUE counts the events that the agent has not yet taken. AGE is the time since the item was started.\n\n" +
		"Examples:\n\n\tloop sessions list\n\tloop sessions list --all\n" +
		"\tloop sessions list --json | jq -r '.[] | select(.state == \"blocked\").item'"
}

func (c *sessionsListCmd) Run(a *app) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	sessions, err := c.read(a, cfg)
	if err != nil {
		return err
	}
	p := view.NewPrinter(a.stdout)
	if c.JSON {
		return p.JSON(sessions)
	}
	if len(sessions) == 0 {
		fmt.Fprintf(a.stderr, "No sessions. With `loop run` running, add the label %q to an issue to start one.\n", cfg.Label)
		return nil
	}
	p.Sessions(sessions, time.Now())
	if err = p.Flush(); a.daemonDown(cfg) {
		fmt.Fprintln(a.stderr, "The daemon is not running: this is how it left them.")
	}
	return err
}

func (c *sessionsListCmd) read(a *app, cfg *config.Config) ([]view.Session, error) {
	ledger, err := store.OpenReader(a.ctx, cfg.StateDir)
	if errors.Is(err, store.ErrNoLedger) {
		return []view.Session{}, nil
	} else if err != nil {
		return nil, err
	}
	defer ledger.Close()
	work, err := ledger.OpenWork(a.ctx)
	if err != nil {
		return nil, err
	}
	if c.All {
		finished, err := ledger.FinishedItems(a.ctx)
		if err != nil {
			return nil, err
		}
		for _, it := range finished {
			work.Items[it.Ref] = it
		}
	}
	return view.Sessions(work.Global, slices.Collect(maps.Values(work.Items))), nil
}
