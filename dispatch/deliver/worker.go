package deliver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/config"
	"loop/tmux"
	"loop/tmux/agent"
)

// maxError bounds an error's text in the ledger: git and agents can say a great deal.
const maxError = 1000

// worker serves one item. Its session belongs to one goroutine.
type worker struct {
	*Options
	all *Workers
	ref spec.Ref

	wake    chan struct{}
	lookDue atomic.Bool // something may have happened in the pane
	current atomic.Bool // it has taken a step
	running bool        // under all.mu

	session
}

// session is what a worker remembers of one launch. Losing it costs nothing but
// certainty about a paste whose pane has vanished.
type session struct {
	target  tmux.Target
	id      int64
	profile *agent.Profile

	spool    *agent.Spool
	consumed []int64    // deliveries that the agent took, until that is recorded
	seen     spec.Phase // at the last look

	failure *spec.Event // until it is recorded

	prepared spec.Event // the last delivery.prepared
	untried  int64      // a receipt of which certainly nothing went in
	sent     int64      // the last receipt that was seen to be submitted

	submission
	echo     spec.Wait // in which text in the box is still the last paste
	rest     spec.Wait // after a refusal
	refusals int       // in a row
	unlisted int       // failures in a row to look for its pane
}

// follow makes the worker's memory that of the item's present launch.
func (w *worker) follow(it *spec.Item) error {
	target := Target(it)
	if target == w.target {
		return nil
	}
	profile := w.all.profile
	if name := it.Session.Profile; name != "" && name != profile.Name {
		// The configured command and patterns are another agent's.
		var err error
		if profile, err = agent.New(config.Agent{Profile: name, Command: []string{name}}); err != nil {
			return err
		}
	}
	w.session = session{target: target, id: it.Session.Launch, profile: profile}
	w.rewind()
	return nil
}

func (w *worker) rewind() { w.spool = w.profile.Spool(w.Config.StateDir, w.ref, w.id) }

func (w *worker) event(kind spec.Kind, report spec.SessionReport) spec.Event {
	report.Launch = w.id
	if report.Error = w.Boundary.Redact(report.Error); len(report.Error) > maxError {
		report.Error = strings.ToValidUTF8(report.Error[:maxError], "") + "…"
	}
	return spec.Event{Source: spec.SourceLoop, Kind: kind, Item: w.ref, Data: spec.Data{Session: &report}}
}

// diskFull errors are waited out, like those of the ledger, and spend no attempt.
func diskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// report records events in one transaction. What a cancelled task ran into is not reported.
func (w *worker) report(ctx context.Context, events ...spec.Event) error {
	if slices.ContainsFunc(events, endsTurn) {
		w.saveCommits(ctx)
	}
	err := ctx.Err()
	if err == nil && len(events) > 0 {
		_, err = w.Ledger.Submit(ctx, events...)
	}
	if err != nil {
		w.rewind() // any signal among them is read again
	}
	return err
}

// endsTurn reports the end of a turn or a session. No hook fires for a turn that was interrupted.
func endsTurn(e spec.Event) bool {
	report := e.Data.Session
	return e.Kind == spec.SessionDied || e.Kind == spec.SessionEnded || report.Signal == agent.SignalStopped ||
		e.Kind == spec.SessionChanged && report.Phase == spec.PhaseIdle
}

// fail reports that a launch or a paste was not made, and holds the worker to that
// until it is recorded: a commit that returns an error may yet have reached the disk.
func (w *worker) fail(ctx context.Context, e spec.Event) error {
	err := w.report(ctx, e)
	if w.failure = nil; err != nil && ctx.Err() == nil {
		w.failure = &e
	}
	return err
}

// signals returns an event for each hook that has fired since the last call, and notes what the agent consumed.
func (w *worker) signals(it *spec.Item) []spec.Event {
	news, err := w.spool.Read()
	if err != nil {
		w.Log.Warn("cannot read the agent's signals", "item", w.ref, "error", err)
	}
	for _, text := range news.Consumed {
		w.consumed = append(w.consumed, prompt.Deliveries(text)...)
	}
	w.consumed = slices.DeleteFunc(w.consumed, func(id int64) bool {
		return !slices.ContainsFunc(it.Queue, func(d spec.Delivery) bool { return d.ID == id })
	})
	var events []spec.Event
	for _, signal := range news.Signals {
		e := w.event(spec.AgentSignalled, spec.SessionReport{
			Signal:  signal.Name,
			Process: spec.Process{Conversation: news.Conversation, Transcript: news.Transcript},
		})
		e.Key = fmt.Sprintf("signal:%s:%d", w.target.Nonce, signal.Offset) // a restart reads them all again
		events = append(events, e)
	}
	return events
}

// news returns what the agent has said, and the open paste if it is now known to have been submitted.
func (w *worker) news(it *spec.Item) []spec.Event {
	signals := w.signals(it)
	wasConsumed := func(id int64) bool { return slices.Contains(w.consumed, id) }
	var events []spec.Event
	var pasted []int64
	for _, d := range it.Queue {
		// A resumed transcript can show that a repeat is not needed.
		if d.State == spec.Pasted || d.Repeat && it.Paste == nil {
			pasted = append(pasted, d.ID)
		}
	}
	if p := it.Paste; p != nil {
		if len(p.Deliveries) > 0 && !slices.ContainsFunc(p.Deliveries, func(id int64) bool { return !wasConsumed(id) }) {
			w.sent = p.Receipt // even if its pane is gone, or a person sent the CR
		}
		if w.sent == p.Receipt {
			events = append(events, w.outcome(spec.DeliveryPasted, p, spec.SessionReport{}))
			pasted = append(pasted, p.Deliveries...)
		}
	}
	if confirmed := slices.DeleteFunc(pasted, func(id int64) bool { return !wasConsumed(id) }); len(confirmed) > 0 {
		events = append(events, w.event(spec.DeliveryConfirmed, spec.SessionReport{Deliveries: confirmed}))
	}
	return append(events, signals...)
}

func (w *worker) outcome(kind spec.Kind, p *spec.Paste, report spec.SessionReport) spec.Event {
	report.Receipt, report.Deliveries = p.Receipt, p.Deliveries
	return w.event(kind, report)
}
