package deliver

import (
	"context"
	"errors"
	"time"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/host"
)

// maxParts bounds the events loaded for one prompt: about what fits in it when all are short.
const maxParts = 200

// These keep a slow or limited GitHub from holding a launch, and its slot.
const blockersTimeout, pullTimeout = 5 * time.Second, 30 * time.Second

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

// launch starts the item's agent, or adopts it if a crash hid that it was started.
func (w *worker) launch(ctx context.Context, it *spec.Item) error {
	started, err := w.Host.Find(ctx, w.launchID)
	if err != nil && !errors.Is(err, host.ErrNoAnswer) && !errors.Is(err, host.ErrOtherAgent) {
		w.findFailures++
		return errors.Join(err, w.reportFailure(ctx, w.event(spec.SessionFailed, spec.SessionReport{Error: err.Error(), Tries: w.findFailures})))
	}
	if err == nil && started == nil {
		w.findFailures = 0
		if blockers := w.openBlockers(ctx, it); len(blockers) > 0 {
			e := w.event(spec.BlockersRead, spec.SessionReport{})
			e.Data.Blockers = blockers
			return w.reportFailure(ctx, e)
		}
		started, err = w.startAgent(ctx, it)
	}
	failure := spec.SessionReport{Offline: errors.Is(err, host.ErrOffline), Busy: errors.Is(err, host.ErrBusy), Unavailable: errors.Is(err, host.ErrUnavailable)}
	switch {
	case errors.As(err, new(setupNotPassed)):
		return errors.Unwrap(err)
	case err == nil:
		report := spec.SessionReport{Process: started.Process, Resumed: started.Resumed, Checkout: started.Checkout}
		if it.Via != "" {
			report.Head = started.Head
		}
		return w.report(ctx, w.event(spec.SessionStarted, report))
	case errors.Is(err, host.ErrOtherAgent):
		_, err = w.reportStray(ctx, it)
		return err
	case errors.Is(err, host.ErrNoAnswer):
		return err // it may be running: a failure would launch a second agent
	case host.IsDiskFull(err):
		return err // it is waited out, as when the ledger has no room
	case errors.Is(err, host.ErrBranchClash):
		failure.Fault = spec.BranchClash
	case errors.Is(err, host.ErrNoBase):
		failure.Fault = spec.NoBase
	}
	failure.Error = err.Error()
	return w.reportFailure(ctx, w.event(spec.SessionFailed, failure))
}

// openBlockers asks GitHub what blocks an item that heeds blockers. Without an answer, the launch goes ahead.
func (w *worker) openBlockers(ctx context.Context, it *spec.Item) []spec.Ref {
	if !it.Blockers.Heeded || w.Blockers == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, blockersTimeout)
	defer cancel()
	blockers, err := w.Blockers(ctx, w.Ledger.Global().RemoteRef(it.Ref))
	if err != nil {
		w.Log.Warn("cannot tell whether another issue blocks this one, so it starts", "item", it.Ref, "error", err)
	}
	return blockers
}

// setupNotPassed ends a launch that has nothing more to report: its set-up's failure is recorded, or err says why nothing is.
type setupNotPassed struct{ err error }

func (e setupNotPassed) Error() string { return "the set-up did not pass" }
func (e setupNotPassed) Unwrap() error { return e.err }

func (w *worker) startAgent(ctx context.Context, it *spec.Item) (*host.Started, error) {
	var pull spec.Ticket
	var unread error
	if it.Via != "" && w.config.Workspace.Mode != "dir" {
		limited, cancel := context.WithTimeout(ctx, pullTimeout)
		defer cancel()
		pull, unread = w.Pull(limited, w.Ledger.Global().RemoteRef(it.Via))
	}
	workspace, err := w.Host.Prepare(ctx, dispatch.PlanCheckout(it, pull))
	if errors.Is(err, host.ErrPullUnread) && unread != nil {
		return nil, unread
	} else if err != nil {
		return nil, err
	}
	if dispatch.NeedsSetup(w.Ledger.Global(), it, workspace.New) {
		if passed, err := w.setUp(ctx, it, workspace); !passed {
			return nil, setupNotPassed{err}
		}
	}
	return w.Host.Launch(ctx, w.launchID, workspace, host.LaunchSpec{
		Resume: it.Session.Conversation, Profile: it.Settings.Profile, Command: it.Settings.Command, Port: it.Port,
		ReadOnly: it.Session.Mode.ReadOnly, NoPush: it.Session.Mode.NoPush,
	})
}
