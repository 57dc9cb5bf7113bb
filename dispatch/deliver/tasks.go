package deliver

import (
	"context"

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
	if it.Session.Confirms { // of any other agent, a look could tell no more than the paste will
		if seen, err := w.ask(ctx, it, w.Host.Look); seen == nil || !seen.TakesPrompt {
			return err
		}
	}
	waiting := dispatch.Waiting(it)
	waiting = waiting[:min(len(waiting), maxParts)]
	ids := make([]int64, len(waiting))
	for i, d := range waiting {
		ids[i] = d.ID
	}
	events, err := w.Ledger.Events(ctx, ids...)
	if err != nil {
		return err
	}
	request := prompt.Request{Item: w.ref, First: !it.Session.HasStandingRules, NewLaunch: !it.Session.Prompted, Checkout: it.Checkout, Allowed: w.Config.Agent.Allow}
	request.Checkout.Branch = it.Session.Branch // which a session of an earlier release has too
	for i, e := range events {
		request.Parts = append(request.Parts, prompt.Part{Event: e, Repeat: waiting[i].Repeat})
	}
	text, taken := w.renderer.Render(request)
	entries, err := w.Ledger.Submit(ctx, w.event(spec.DeliveryPrepared, spec.SessionReport{Receipt: it.Receipt + 1, Deliveries: ids[:taken], Prompt: text}))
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
	if err := w.Host.Remove(ctx, w.ref, it.Cleanup == spec.CleanupForced); err != nil {
		return w.report(ctx, w.event(spec.WorkspaceKept, spec.SessionReport{Error: err.Error()}))
	}
	return w.report(ctx, w.event(spec.WorkspaceRemoved, spec.SessionReport{}))
}
