package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"loop/cmd/loop/view"
	"loop/dispatch/deliver"
	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
	"loop/store"
	"loop/store/query"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
	"loop/tmux/remote"
)

// logInterval allows for a call to another machine in each round.
const logInterval = time.Second

type sessionsLogsCmd struct {
	Issue  string `arg:"" help:"owner/repo#N, a URL, or a number."`
	Follow bool   `short:"f" help:"Keep printing as the agent goes on."`
	JSON   bool   `help:"Print JSON, one line for each message or call, with nothing cut short."`
}

func (sessionsLogsCmd) Help() string {
	return "It reads the transcript of the item's latest conversation, on whichever host, and masks secrets. " +
		"For an agent that keeps no transcript, it prints the terminal's text.\n\n" +
		"Examples:\n\n\tloop sessions logs 7\n\tloop sessions logs octo/app#7 --follow\n" +
		"\tloop sessions logs 7 --json | jq -r 'select(.kind == \"ran\").text'"
}

func (c *sessionsLogsCmd) Run(a *app, cfg *config.Config, ledger *store.Reader) error {
	ref, err := a.recordedRef(cfg, c.Issue)
	if err != nil {
		return err
	}
	out := &logPrinter{p: view.NewPrinter(a.stdout), asJSON: c.JSON, seen: map[string]bool{}}
	var after spec.LogPosition
	show := func() error {
		var it *spec.Item
		if err := query.Read(a.ctx, ledger, func(s *query.Snapshot) error { it = s.Owner(ref); return nil }); err != nil {
			return err
		}
		for more := true; more; {
			log, err := readLog(a.ctx, cfg, it, after, false)
			if err != nil {
				return err
			}
			after, more = log.Next, log.More
			if out.print(log) != nil {
				break // Flush has the error
			}
		}
		return out.p.Flush()
	}
	if c.Follow {
		return a.every(logInterval, show)
	}
	if err := show(); err != nil || out.printed {
		return err
	}
	fmt.Fprintf(a.stderr, "The agent of %s has left no log: `loop ledger show %[1]s` says how it stands.\n", ref)
	return nil
}

// readLog asks the daemon, which knows every secret that it has had and has its links up. With none running, it asks the host itself.
func readLog(ctx context.Context, cfg *config.Config, it *spec.Item, after spec.LogPosition, screen bool) (spec.Log, error) {
	log, err := api.SessionLogRoute.Call(ctx, api.NewClient(cfg.StateDir), api.SessionLogRequest{Item: string(it.Ref), After: after, Screen: screen})
	if !errors.Is(err, api.ErrNoDaemon) && !errors.Is(err, api.ErrTooOld) {
		return log, err
	}
	boundary, err := environ.New(cfg, os.Environ(), nil)
	if err != nil {
		return log, usageError{err}
	}
	reader := deliver.LogReader{Redact: boundary.Redact}
	if it.Settings.Host != "" && it.Session.Live() {
		reader.Host = &remote.Visitor{Options: remote.Options{Config: cfg, Boundary: boundary}, Host: it.Settings.Host}
	} else if reader.Host, err = localhost.New(localhost.Options{Config: cfg, Boundary: boundary}); err != nil {
		return log, usageError{err}
	} else if it.Settings.Host != "" { // only the daemon can start the host, but this machine has the last screen
		screen = true
	}
	return reader.Read(ctx, it, after, screen)
}

// logPrinter prints each line of a log once.
type logPrinter struct {
	p       *view.Printer
	asJSON  bool
	text    view.Log
	seen    map[string]bool // ids
	screen  []string        // as last printed
	printed bool
}

func (o *logPrinter) print(log spec.Log) (err error) {
	for _, line := range log.Lines {
		if line.ID != "" && o.seen[line.ID] {
			continue
		}
		o.seen[line.ID], o.printed = true, true
		if o.asJSON {
			err = o.p.JSON(line)
		} else {
			o.text.Print(o.p, line)
		}
	}
	if log.Screen == "" {
		return err
	}
	screen := strings.Split(log.Screen, "\n")
	fresh := freshLines(o.screen, screen)
	o.screen, o.printed = screen, true
	if !o.asJSON {
		o.p.Lines(fresh)
	} else if len(fresh) > 0 {
		err = o.p.JSON(spec.LogLine{Kind: spec.LogScreen, Text: strings.Join(fresh, "\n")})
	}
	return err
}

// freshLines returns what a terminal has gained. Its history loses lines at the top, and its last lines can change.
func freshLines(before, now []string) []string {
	longest := 0
	for dropped := 0; dropped+longest < len(before); dropped++ {
		same := 0
		for dropped+same < len(before) && same < len(now) && before[dropped+same] == now[same] {
			same++
		}
		longest = max(longest, same)
	}
	return now[longest:]
}
