package main

import (
	"errors"
	"fmt"
	"time"

	"loop/cmd/loop/view"
	"loop/spec/config"
	"loop/store"
	"loop/store/query"
)

type sessionsListCmd struct {
	All  bool `short:"a" help:"Include stopped items."`
	JSON bool `help:"Print JSON."`
}

func (sessionsListCmd) Help() string {
	return "STATE is starting, idle, working, typing (unsent text is in its input box), blocked (at a dialog), " +
		"waiting for an answer, waiting for a slot, waiting for git or GitHub, waiting for a blocking issue, " +
		"waiting for the model's service, waiting for a budget, parked, paused, dead (its next event brings it back), " +
		"unreachable (tmux does not answer), closing or stopped. " +
		"CONDITION is working, waiting (loop goes on by itself), needs-person or done, with its reason. " +
		"PULL is the item's newest open pull request, or else its newest, and CI sums up that one's checks. " +
		"QUEUE counts the events that the agent has not yet taken. AGE is the time since the item was started.\n\n" +
		"Examples:\n\n\tloop sessions list\n\tloop sessions list --all\n" +
		"\tloop sessions list --json | jq -r '.[] | select(.state == \"blocked\").item'"
}

func (c *sessionsListCmd) Run(a *app, cfg *config.Config) error {
	sessions := []query.Session{}
	err := query.ReadOnce(a.ctx, cfg.StateDir, func(s *query.Snapshot) error {
		for _, session := range s.Sessions(c.All) {
			sessions = append(sessions, view.WithCondition(s, session))
		}
		return nil
	})
	if err != nil && !errors.Is(err, store.ErrNoLedger) {
		return err
	}
	p := view.NewPrinter(a.stdout)
	if c.JSON {
		return p.JSON(sessions)
	}
	if len(sessions) == 0 {
		fmt.Fprintf(a.stderr, "No sessions. With `loop run` running, add the label %s to an issue to start one.\n", view.StartLabels(cfg))
		return nil
	}
	p.Sessions("", sessions, time.Now())
	err = p.Flush()
	if a.daemonDown(cfg) {
		fmt.Fprintln(a.stderr, "The daemon is not running: this is how it left them.")
	}
	return err
}
