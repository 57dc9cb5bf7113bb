package main

import (
	"errors"
	"maps"
	"slices"

	"github.com/alecthomas/kong"

	"loop/spec"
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
	return a.steerEach(steerings["restart"], c.JSON, "no session needs a restart", c.choose)
}

func (c *sessionsRestartCmd) choose(a *app, cfg *config.Config) (items []spec.Ref, err error) {
	if c.Stale {
		stale, err := a.stale(cfg, true)
		for _, drift := range stale {
			items = append(items, drift.Item)
		}
		return items, controlFailure(err)
	}
	err = query.ReadOnce(a.ctx, cfg.StateDir, func(s *query.Snapshot) error {
		maps.DeleteFunc(s.Items, func(_ spec.Ref, it *spec.Item) bool { return !it.Active() || !it.Session.Live() })
		items = slices.Sorted(maps.Keys(s.Items))
		return nil
	})
	return items, err
}
