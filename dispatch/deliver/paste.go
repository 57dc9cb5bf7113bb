package deliver

import (
	"context"
	"errors"
	"time"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/tmux"
)

const (
	// maxParts bounds the events loaded for one prompt: about what fits in it when all are short.
	maxParts = 200
	// echoTime is how long a busy agent may take to show a paste, or to clear it from its box.
	echoTime = time.Second
	// maxRefusals is how often in a row tmux may refuse a screen that looks ready
	// before the ticket must hear of it. A moving screen does that once or twice.
	maxRefusals = 20
	// never is a guard that refuses, which also spends the receipt.
	never = "0"
)

func (w *worker) prepare(ctx context.Context, it *spec.Item) error {
	if w.rest.Left(w.Now()) > 0 {
		return nil
	}
	// The generic profile's guard is the same for every screen, so it needs no look.
	if w.profile.Confirms {
		view, err := w.watch(ctx, it)
		if view == nil || w.pasteGuard(it, *view) == never {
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
	request := prompt.Request{Item: w.ref, First: !it.Session.Briefed, NewLaunch: !it.Session.Served, Checkout: it.Checkout, Allowed: w.Config.Agent.Allow}
	request.Checkout.Branch = it.Session.Branch // which a session of an earlier release has too
	for i, e := range events {
		request.Parts = append(request.Parts, prompt.Part{Event: e, Repeat: waiting[i].Repeat})
	}
	text, taken := w.all.renderer.Render(request)
	report := spec.SessionReport{Receipt: it.Receipt + 1, Deliveries: ids[:taken], Prompt: text}
	entries, err := w.Ledger.Submit(ctx, w.event(spec.DeliveryPrepared, report))
	if err != nil {
		return err
	}
	w.prepared, w.untried, w.submission = entries[0].Event, report.Receipt, submission{}
	return nil
}

// paste makes the open paste, or whatever its receipt says is left of it.
func (w *worker) paste(ctx context.Context, it *spec.Item) error {
	if w.gap.Left(w.Now()) > 0 {
		return nil
	}
	if w.prepared.Seq != it.Paste.Seq {
		events, err := w.Ledger.Events(ctx, it.Paste.Seq)
		if err != nil {
			return err
		}
		w.prepared = events[0]
	}
	p := tmux.Paste{
		Target: w.target, Receipt: it.Paste.Receipt, Text: w.prepared.Data.Session.Prompt,
		TextOnly: w.profile.Gap > 0, Together: w.profile.Confirms,
	}
	if w.untried == p.Receipt && !w.profile.Confirms {
		p.Guard, _ = w.profile.PasteGuard(screenOf(tmux.View{}))
	} else {
		view, err := w.watch(ctx, it)
		if view == nil {
			return err
		}
		if view.Pasted == p.Receipt {
			return w.submit(ctx, it, p, *view)
		}
		p.Guard = w.pasteGuard(it, *view)
	}

	pane, err := w.Terminal.Paste(ctx, p)
	if errors.Is(err, tmux.ErrMissing) {
		return w.died(ctx, it)
	}
	w.untried = 0
	switch {
	case errors.Is(err, tmux.ErrNoAnswer):
		return w.unreachable(ctx, it, err)
	case err != nil || pane.Pasted != p.Receipt:
		return w.notPasted(ctx, it, err)
	}
	w.refusals = 0
	return w.afterCall(ctx, it, pane)
}

func (w *worker) pasteGuard(it *spec.Item, view tmux.View) string {
	guard, ok := w.profile.PasteGuard(screenOf(view))
	if phase := w.phase(it, view); ok && (phase == spec.PhaseIdle || phase == spec.PhaseWorking && w.profile.MidTurn) {
		return guard
	}
	return never
}

func (w *worker) afterCall(ctx context.Context, it *spec.Item, pane tmux.Pane) error {
	if w.profile.Confirms {
		w.echo = spec.WaitFor(w.Now(), echoTime)
	}
	if w.readReceipts(it, pane, true); w.sent != it.Paste.Receipt {
		return nil // the next look tells
	}
	return w.report(ctx, w.news(it)...)
}

// notPasted reports a call that was refused, or that failed with cause, once the receipt shows that nothing went in.
func (w *worker) notPasted(ctx context.Context, it *spec.Item, cause error) error {
	if cause == nil {
		w.untried = it.Paste.Receipt
	}
	view, err := w.Terminal.Look(ctx, w.target)
	switch {
	case err != nil || view.Dead:
		return w.lost(ctx, it, err)
	case view.Pasted == it.Paste.Receipt, diskFull(cause):
		return cause // the next step finishes it
	case cause != nil:
		return w.fail(ctx, w.outcome(spec.DeliveryFailed, it.Paste, spec.SessionReport{Error: cause.Error()}))
	}
	w.seen = w.phase(it, view)
	if w.pasteGuard(it, view) != never {
		// Nothing will hold the next try, and each one writes its prompt to the ledger.
		w.rest = spec.WaitFor(w.Now(), backoff(w.refusals))
		if w.refusals++; w.refusals > maxRefusals {
			const cause = "tmux keeps refusing to paste though the agent looks ready: attach to it, and check agent.blockedPattern"
			return w.fail(ctx, w.outcome(spec.DeliveryFailed, it.Paste, spec.SessionReport{Error: cause}))
		}
	}
	return w.report(ctx, w.outcome(spec.DeliveryRefused, it.Paste, spec.SessionReport{Phase: w.seen, Attached: view.Attached}))
}
