package main

import (
	"errors"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"loop/cmd/loop/view"
	"loop/spec/config"
	"loop/store"
	"loop/store/query"
)

// followInterval is short enough to feel immediate. Each round costs a few index look-ups.
const followInterval = 250 * time.Millisecond

type ledgerShowCmd struct {
	Issue   string    `arg:"" help:"owner/repo#N, a URL, or a number."`
	Follow  bool      `short:"f" help:"Keep printing events as they are recorded."`
	Since   sinceFlag `placeholder:"WHEN" help:"Only what came after a time (yesterday, 08:00, \"2026-01-31 14:00\") or in the last span (90m, 2d)."`
	Prompts bool      `help:"Show each prompt as it was pasted."`
	Verbose bool      `short:"v" help:"Show routine decisions too, and every detail."`
	JSON    bool      `help:"Print JSON, with nothing left out. With --follow: one event a line."`
}

func (ledgerShowCmd) Help() string {
	return "Each event has its time and number, and under it each decision: its kind, its reason, and what that means. " +
		"A linked pull request shows its issue's timeline.\n\n" +
		"Examples:\n\n\tloop ledger show 7\n\tloop ledger show octo/app#7 --follow\n\tloop ledger show 7 --since 2h --prompts\n" +
		"\tloop ledger show 7 --json | jq '.events[].decisions[].reason'"
}

// Validate runs before kong's own complaint about a missing issue.
func (ledgerShowCmd) Validate(command *kong.Context) error {
	if !strings.HasSuffix(command.Command(), "<issue>") {
		return errors.New("name an issue, or run `loop report --since 12h` for all of them")
	}
	return nil
}

func (c *ledgerShowCmd) Run(a *app, cfg *config.Config, ledger *store.Reader) error {
	ref, err := a.recordedRef(cfg, c.Issue)
	waitForIt := c.Follow && errors.As(err, new(unrecordedError))
	if err != nil && !waitForIt {
		return err
	}
	history := query.History{Ref: ref, Since: c.Since.at}
	var events []view.Event
	readNew := func() error {
		return query.Read(a.ctx, ledger, func(s *query.Snapshot) error {
			entries := history.Next(s)
			history.Session = view.WithCondition(s, history.Session)
			events = view.Events(s.Global, history.Session.Item, entries)
			return nil
		})
	}
	if err := readNew(); err != nil {
		return err
	}
	p := view.NewPrinter(a.stdout)
	if c.JSON && !c.Follow {
		return p.JSON(struct {
			query.Session
			Events []view.Event `json:"events"`
		}{history.Session, events})
	}
	timeline := view.Timeline{LastSeq: history.LastSeq, Verbose: c.Verbose, Prompts: c.Prompts}
	if !c.JSON {
		p.Heading(history.Session)
	}
	show := func() error {
		timeline.Items = history.Items
		for i := range events {
			if !c.JSON {
				timeline.Print(p, &events[i])
			} else if err := p.JSON(events[i]); err != nil {
				return err
			}
		}
		if !c.Follow {
			timeline.Footer(p)
		}
		return p.Flush()
	}
	if err := show(); err != nil || !c.Follow {
		return err
	}
	return a.every(followInterval, func() error {
		if err := readNew(); err != nil {
			return err
		}
		return show()
	})
}
