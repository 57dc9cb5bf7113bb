package deliver

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/host"
)

// maxError bounds an error's text in the ledger: git and agents can say a great deal.
const maxError = 1000

func (w *worker) agentOf(it *spec.Item) host.Agent {
	s := &it.Session
	return host.Agent{
		LaunchID: w.launchID, Pane: s.Pane, Profile: s.Profile, Phase: s.Phase, Attached: s.Attached, Ready: s.Ready,
		Limits: dispatch.WatchLimits(), Patterns: dispatch.KeptPatterns(w.Ledger.Global(), it), Continues: it.Active(),
		Receipt: it.Receipt, Cursor: w.cursor,
	}
}

// ask makes one of the Host's calls about the item's agent, and reports what it
// saw. It returns that only if there was nothing to report, so that it still holds.
func (w *worker) ask(ctx context.Context, it *spec.Item, call func(context.Context, host.Agent) (host.Observation, error)) (*host.Observation, error) {
	s, agent := &it.Session, w.agentOf(it)
	if p := it.Paste; p != nil {
		if w.prepared.Seq != p.Seq {
			events, err := w.Ledger.Events(ctx, p.Seq)
			if err != nil {
				return nil, err
			}
			w.prepared, w.freshPrompt = events[0], false
		}
		report := w.prepared.Data.Session
		agent.Prompt = &host.Prompt{Receipt: p.Receipt, Text: report.Prompt, Newest: report.Newest, Fresh: w.freshPrompt}
		w.freshPrompt = false
	}
	lookWasDue := w.lookDue.Swap(false)
	seen, err := call(ctx, agent)
	if seen.Phase != "" {
		w.seen = seen.Phase
	} else if lookWasDue || err != nil {
		w.lookDue.Store(true)
	}
	if errors.Is(err, host.ErrNoAnswer) && s.Live() && s.Phase != spec.PhaseUnreachable {
		report := spec.SessionReport{Phase: spec.PhaseUnreachable, Attached: s.Attached, Error: err.Error()}
		err = errors.Join(err, w.report(ctx, w.event(spec.SessionChanged, report)))
	}
	if err == nil {
		err = w.noteConsumed(ctx, it, seen.Consumed)
	}
	if err != nil {
		return nil, err
	}
	if seen.Wait > 0 {
		w.pause = spec.WaitFor(w.Now(), seen.Wait)
	}
	w.lookAgain = seen.LookAgain

	events := w.eventsOf(it, seen)
	if err := w.report(ctx, events...); err != nil {
		return nil, err
	}
	w.cursor, w.receiptsRead = seen.Cursor, w.receiptsRead || seen.Phase != ""
	switch {
	case seen.Gone:
		return nil, w.Host.Release(ctx, agent) // only now: the Host may hold the only receipt
	case seen.Outcome == host.Failed:
		return nil, w.reportFailure(ctx, w.pasteEvent(spec.DeliveryFailed, it, spec.SessionReport{Error: seen.Error}))
	case len(events) > 0:
		return nil, nil
	}
	return &seen, nil
}

// eventsOf returns what is new in an observation: what was submitted and consumed, the agent's signals, and then its state.
func (w *worker) eventsOf(it *spec.Item, seen host.Observation) (events []spec.Event) {
	w.consumed = slices.DeleteFunc(w.consumed, func(id int64) bool {
		return !slices.ContainsFunc(it.Queue, func(d spec.Delivery) bool { return d.ID == id })
	})
	var sent []int64
	for _, d := range it.Queue {
		// A resumed transcript can show that a repeat is not needed.
		if d.State == spec.Pasted || d.Repeat && it.Paste == nil {
			sent = append(sent, d.ID)
		}
	}
	// What the agent consumed was submitted, even if its pane is gone or a person sent the CR. If it is still in the box, that was an earlier copy.
	hasLeftBox := seen.Gone || seen.Phase != "" && !seen.InBox
	if it.Paste != nil && (seen.Outcome == host.Submitted || hasLeftBox && !slices.ContainsFunc(it.Paste.Deliveries, w.notConsumed)) {
		seen.Outcome, w.refusals = host.Submitted, 0
		events, sent = append(events, w.pasteEvent(spec.DeliveryPasted, it, spec.SessionReport{})), append(sent, it.Paste.Deliveries...)
	}
	// A prompt is confirmed before the end of the turn that took it, and after that of the turn before, so
	// that a last word goes with its own turn.
	confirm := func(texts int) {
		var taken []int64
		sent = slices.DeleteFunc(sent, func(id int64) bool {
			if at, isNew := w.consumedAt[id]; w.notConsumed(id) || isNew && at >= texts {
				return false
			}
			taken = append(taken, id)
			return true
		})
		if len(taken) > 0 {
			events = append(events, w.event(spec.DeliveryConfirmed, spec.SessionReport{Deliveries: taken}))
		}
	}
	for i, signal := range seen.Signals {
		if end := slices.IndexFunc(seen.Signals[i:], isTurnEnd); end >= 0 {
			confirm(seen.Signals[i+end].Consumed)
		} else {
			confirm(math.MaxInt)
		}
		events = append(events, w.signalEvent(signal, &seen))
	}
	confirm(math.MaxInt)
	if ahead := seen.Ahead; ahead.Receipt > 0 {
		events = append(events, w.event(spec.SessionAhead, spec.SessionReport{Receipt: ahead.Receipt, Newest: ahead.Newest, Unsent: ahead.Unsent}))
	}
	events = slices.Concat(events, w.progressEvents(it, &seen), w.requestEvents(it, &seen))

	state := spec.SessionReport{Phase: seen.Phase, Attached: seen.Attached}
	if seen.Outcome == host.Refused {
		if seen.TakesPrompt { // nothing will hold the next try, and each one writes its prompt to the ledger
			w.refusals++
			w.pause = spec.WaitFor(w.Now(), spec.Backoff(minBackoff, maxBackoff, w.refusals))
			state.Tries, state.Error = w.refusals, "tmux refused to paste though the agent looks ready: if that goes on, attach to it and check agent.blockedPattern"
		}
		events = append(events, w.pasteEvent(spec.DeliveryRefused, it, state))
	} else if seen.Phase != "" && (seen.Phase != it.Session.Phase || seen.Attached != it.Session.Attached) {
		events = append(events, w.event(spec.SessionChanged, state))
	}
	if seen.Interrupted {
		events = append(events, w.event(spec.AgentInterrupted, spec.SessionReport{}))
	}
	if seen.Gone && seen.Error != "" {
		events = append(events, w.event(spec.SessionDied, spec.SessionReport{Error: seen.Error}))
	} else if seen.Gone {
		events = append(events, w.event(spec.SessionEnded, spec.SessionReport{}))
	}
	return events
}

func (w *worker) notConsumed(delivery int64) bool { return !slices.Contains(w.consumed, delivery) }

func (w *worker) event(kind spec.Kind, report spec.SessionReport) spec.Event {
	report.Launch = w.launchSeq
	return w.eventOn(w.ref, kind, report)
}

func (s *settings) eventOn(item spec.Ref, kind spec.Kind, report spec.SessionReport) spec.Event {
	report.Error = s.Redact(report.Error)
	if len(report.Error) > maxError {
		report.Error = strings.ToValidUTF8(report.Error[:maxError], "") + "…"
	}
	return spec.Event{Source: spec.SourceLoop, Kind: kind, Item: item, Data: spec.Data{Session: &report}}
}

func (w *worker) pasteEvent(kind spec.Kind, it *spec.Item, report spec.SessionReport) spec.Event {
	report.Receipt, report.Deliveries = it.Paste.Receipt, it.Paste.Deliveries
	return w.event(kind, report)
}

// report records events in one transaction. What a cancelled task ran into is not reported.
func (w *worker) report(ctx context.Context, events ...spec.Event) error {
	if slices.ContainsFunc(events, endsTurn) {
		if err := w.Host.Save(ctx, w.ref); err != nil && ctx.Err() == nil {
			w.Log.Warn("the item's commits are not saved in the mirror", "item", w.ref, "error", err)
		}
	}
	if ctx.Err() != nil || len(events) == 0 {
		return ctx.Err()
	}
	_, err := w.Ledger.Submit(ctx, events...)
	return err
}

// endsTurn reports the end of a turn or a session. No hook fires for a turn that was interrupted.
func endsTurn(e spec.Event) bool {
	report := e.Data.Session
	becameIdle := e.Kind == spec.SessionChanged && report.Phase == spec.PhaseIdle
	return becameIdle || isTurnEnd(host.Signal{Name: report.Signal}) || e.Kind == spec.SessionDied || e.Kind == spec.SessionEnded
}

// reportFailure reports that a launch or a paste was not made. The worker does nothing
// else until that is recorded, as a commit that returns an error may yet have reached the disk.
func (w *worker) reportFailure(ctx context.Context, e spec.Event) error {
	w.failure = nil
	err := w.report(ctx, e)
	if err != nil && ctx.Err() == nil {
		w.failure = &e
	}
	return err
}
