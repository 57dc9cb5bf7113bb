package main

import (
	"errors"
	"io"
	"time"

	"loop/cmd/loop/view"
	"loop/spec/config"
	"loop/store"
	"loop/store/query"
)

type reportCmd struct {
	Since    sinceFlag `placeholder:"WHEN" help:"List the work that has ended in the last span (90m, 2d) or after a time (yesterday, 08:00, 2026-01-31). Default: 12h."`
	JSON     bool      `xor:"format" help:"Print JSON."`
	Markdown bool      `xor:"format" help:"Print Markdown that is safe to post."`
}

func (reportCmd) Help() string {
	return "It lists what needs you, then what is ready for review, merged, working and waiting. Open work is listed however old it is. " +
		"An item's tokens and times count from its first start. Money shows for the models in prices.\n\n" +
		"Examples:\n\n\tloop report\n\tloop report --since 7d --markdown\n\tloop report --json | jq -r '.needs_you[].url'"
}

func (c *reportCmd) Run(a *app, cfg *config.Config) error {
	if c.Since.lacksUnit {
		return usageError{errors.New("--since: give a unit, such as 12h")}
	}
	now, since := time.Now(), c.Since.at
	if since.IsZero() {
		since = now.Add(-view.ReportSpan)
	}
	report := view.NewReport(since, now, !a.daemonDown(cfg))
	err := query.ReadOnce(a.ctx, cfg.StateDir, func(s *query.Snapshot) error {
		report.AddLedger(s, cfg)
		return nil
	})
	if err != nil && !errors.Is(err, store.ErrNoLedger) {
		return err
	}
	report.Attention = append(report.Attention, view.TokenNeeds(a.ctx, cfg)...)
	p := view.NewPrinter(a.stdout)
	switch {
	case c.JSON:
		return p.JSON(report)
	case c.Markdown:
		_, err := io.WriteString(a.stdout, report.Markdown())
		return err
	}
	p.Report(report)
	return p.Flush()
}
