package main

import (
	"errors"

	"github.com/alecthomas/kong"

	"loop/spec"
	"loop/spec/config"
	"loop/store/query"
)

type retryCmd struct {
	Issue string `arg:"" optional:"" help:"owner/repo#N, a URL, or a number."`
	All   bool   `help:"Every running or paused item that has something to retry."`
	JSON  bool   `help:"Print the decisions as JSON; with --all, a list."`
}

func (c *retryCmd) Run(a *app, line *kong.Context) error {
	switch {
	case (c.Issue != "") == c.All:
		return usageError{errors.New("give an issue or --all, as in `loop retry 7` or `loop retry --all`")}
	case c.All:
		return a.steerEach(steerings["retry"], c.JSON, "no item has anything to retry", retryable)
	}
	return steerCmd{c.Issue, c.JSON}.Run(a, line)
}

// retryable returns the items that a retry would change. One item of an outage is enough to end its wait for a probe.
func retryable(a *app, cfg *config.Config) (items []spec.Ref, err error) {
	err = query.ReadOnce(a.ctx, cfg.StateDir, func(s *query.Snapshot) error {
		probed := map[string]bool{}
		for _, it := range s.Status().Active {
			probes := it.Hold == spec.HoldOffline && !probed[it.Ref.Repo()]
			probed[it.Ref.Repo()] = probed[it.Ref.Repo()] || probes
			if probes || !it.Backoff.IsZero() || it.Turn.Fault.Kind != "" || len(it.GaveUp)+len(it.MutedPulls)+len(it.Advice.Held) > 0 {
				items = append(items, it.Ref)
			}
		}
		return nil
	})
	return items, err
}
