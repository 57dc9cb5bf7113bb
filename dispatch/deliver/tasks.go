package deliver

import (
	"context"
	"errors"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/host"
)

// maxParts bounds the events loaded for one prompt: about what fits in it when all are short.
const maxParts = 200

// prepare proposes a prompt for the deliveries that wait.
func (w *worker) prepare(ctx context.Context, it *spec.Item) error {
	if w.pause.Left(w.Now()) > 0 {
		return nil
	}
	// Once the receipts are known to match, a look at an agent that does not confirm could tell no more than the paste will.
	var forgets bool
	if it.Session.Confirms || !w.receiptsRead {
		seen, err := w.ask(ctx, it, w.Host.Look)
		if seen == nil || it.Session.Confirms && !seen.TakesPrompt {
			return err
		}
		forgets = seen.Forgets
	}
	waiting := dispatch.Sendable(it)
	waiting = waiting[:min(len(waiting), maxParts)]
	events, err := w.loadEvents(ctx, waiting)
	if err != nil {
		return err
	}
	request := prompt.Request{Item: w.ref, First: !it.Session.HasStandingRules, NewLaunch: !it.Session.Prompted, Checkout: it.Checkout, Allowed: w.config.Agent.Allow}
	request.Workflow, request.Briefs, request.NoSetup = it.Workflow, dispatch.NeedsBriefing(it), it.Setup == spec.SetupSkipped
	request.Checkout.Branch = it.Session.Branch // which a session of an earlier release has too
	if forgets && it.Turn.Cut != 0 {
		cut, err := w.Ledger.Events(ctx, it.Turn.Cut)
		if err != nil {
			return err
		}
		request.Forgotten = cut[0].Data.Session.Prompt
	}
	for i, e := range events {
		request.Parts = append(request.Parts, prompt.Part{Event: e, Repeat: dispatch.MayRepeat(it, waiting[i], &e), Advice: waiting[i].Advice, Urgent: waiting[i].Urgent, Bare: waiting[i].Bare})
	}
	text, taken := w.renderer.Render(request)
	report := spec.SessionReport{Receipt: it.Receipt + 1, Deliveries: idsOf(waiting[:taken]), Prompt: text, Newest: dispatch.Newest(events[:taken])}
	if request.Briefs {
		report.Step = it.Workflow.At + 1
	}
	entries, err := w.Ledger.Submit(ctx, w.event(spec.DeliveryPrepared, report))
	if err == nil {
		w.prepared, w.freshPrompt = entries[0].Event, true
	}
	return err
}

func (w *worker) paste(ctx context.Context, it *spec.Item) error {
	// The agent may have taken the deliveries in an earlier paste that seemed to be dropped.
	if events := w.eventsOf(it, host.Observation{}); len(events) > 0 {
		return w.report(ctx, events...)
	}
	_, err := w.ask(ctx, it, w.Host.Deliver)
	return err
}

func (w *worker) end(ctx context.Context, it *spec.Item) error {
	if it.Session.End == spec.Parking { // it may be in use again
		if seen, err := w.ask(ctx, it, w.Host.Look); seen == nil {
			return err
		}
	}
	_, err := w.ask(ctx, it, w.Host.End)
	return err
}

func (w *worker) cleanup(ctx context.Context, it *spec.Item) error {
	if w.all.straysUnknown.Load() { // one may be at work in it
		if found, err := w.reportStray(ctx, it); found || err != nil {
			return err
		}
	}
	// The last agent has ended, but only the Host knows if a restored ledger lacks a later one.
	last := host.Agent{LaunchID: w.launchID, Profile: it.Session.Profile, Receipt: it.Receipt}
	seen, err := w.Host.End(ctx, last)
	if err == nil {
		err = w.Host.Release(ctx, last)
	}
	if err != nil {
		return err
	}
	if ahead := seen.Ahead; ahead.Receipt > 0 {
		return w.report(ctx, w.event(spec.SessionAhead, spec.SessionReport{Receipt: ahead.Receipt, Newest: ahead.Newest}))
	}
	if err := w.tearDown(ctx, it); err != nil {
		return err
	}
	if err := w.Host.Remove(ctx, w.ref, it.Cleanup == spec.CleanupForced); errors.Is(err, host.ErrNoAnswer) {
		return err
	} else if err != nil {
		return w.report(ctx, w.event(spec.WorkspaceKept, spec.SessionReport{Error: err.Error()}))
	}
	return w.report(ctx, w.event(spec.WorkspaceRemoved, spec.SessionReport{}))
}
