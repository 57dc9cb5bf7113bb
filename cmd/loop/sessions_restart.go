package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/alecthomas/kong"

	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
	"loop/store/query"
)

type sessionsRestartCmd struct {
	Issue string `arg:"" optional:"" help:"owner/repo#N, a URL, or a number."`
	Stale bool   `help:"Every session that holds a variable it must not, or an outdated value."`
	All   bool   `help:"Every live session."`
	JSON  bool   `help:"Print the decisions as JSON; with --stale or --all, a list."`
}

func (c *sessionsRestartCmd) Run(a *app, line *kong.Context) error {
	switch several := c.Stale || c.All; {
	case (c.Issue != "") == several, c.Stale && c.All:
		return usageError{errors.New("give one of an issue, --stale and --all, as in `loop sessions restart --stale`")}
	case !several:
		return steerCmd{c.Issue, c.JSON}.Run(a, line)
	}
	cfg, err := a.config()
	if err != nil {
		return err
	}
	client := clientOf(cfg.StateDir)
	if _, err := client.Health(a.ctx); err != nil {
		return controlFailure(err)
	}
	items, err := c.choose(a, cfg)
	if err != nil {
		return err
	}
	if len(items) == 0 {
		fmt.Fprintln(a.stderr, "loop: no session needs a restart")
	}
	var failed error
	outcomes := []api.Outcome{}
	for _, item := range items {
		outcome, err := api.RestartRoute.Call(a.ctx, client, controlTarget(string(item)))
		if err == nil {
			outcomes = append(outcomes, outcome)
			err = a.reportOutcome(outcome, steerings["restart"], c.JSON)
		}
		if err != nil { // one refusal must not leave the others holding a secret
			fmt.Fprintf(a.stderr, "loop: %v\n", controlFailure(err))
			failed = errReported
		}
	}
	if c.JSON {
		return errors.Join(json.NewEncoder(a.stdout).Encode(outcomes), failed)
	}
	return failed
}

func (c *sessionsRestartCmd) choose(a *app, cfg *config.Config) (items []spec.Ref, err error) {
	if c.Stale {
		stale, err := a.stale(cfg, true)
		for _, drift := range stale {
			items = append(items, drift.Item)
		}
		return items, controlFailure(err)
	}
	err = a.query(cfg, func(s *query.Snapshot) error {
		maps.DeleteFunc(s.Items, func(_ spec.Ref, it *spec.Item) bool { return !it.Active() || !it.Session.Live() })
		items = slices.Sorted(maps.Keys(s.Items))
		return nil
	})
	return items, err
}
