package main

import (
	"fmt"

	"loop/cmd/loop/view"
	"loop/spec"
	"loop/spec/config"
	"loop/store"
	"loop/store/query"
)

type ledgerWhyCmd struct {
	URL  string `arg:"" help:"The address of a comment, inline comment or review: \"Copy link\" in its menu on GitHub."`
	JSON bool   `help:"Print JSON."`
}

func (ledgerWhyCmd) Help() string {
	return "It answers with one of: delivered, unconfirmed, queued, held, retrying, given up, cancelled, ignored, " +
		"command run, never seen. Each is an answer, so it exits 0.\n\n" +
		"Examples:\n\n\tloop ledger why 'https://github.com/octo/app/issues/7#issuecomment-1234'\n" +
		"\tloop ledger why 'https://github.com/octo/app/pull/12#discussion_r5678' --json | jq -r .outcome"
}

func (c *ledgerWhyCmd) Run(a *app, cfg *config.Config, ledger *store.Reader) error {
	var trail *query.Trail
	err := query.Read(a.ctx, ledger, func(s *query.Snapshot) error {
		object, err := s.Resolve(c.URL, cfg.Repos)
		if err != nil {
			return usageError{err}
		}
		if object.Kind == spec.ObjectTicket {
			return usageError{fmt.Errorf("%q is a whole ticket: give a comment's link, which ends like #issuecomment-1234, or run `loop ledger show %s`", c.URL, object.On)}
		}
		trail = s.Trail(object)
		return nil
	})
	if err != nil {
		return err
	}
	why := view.Explain(trail, cfg, !a.daemonDown(cfg))
	p := view.NewPrinter(a.stdout)
	if c.JSON {
		return p.JSON(why)
	}
	p.Why(why)
	return p.Flush()
}
