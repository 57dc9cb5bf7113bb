package deliver

import (
	"context"
	"errors"
	"time"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/host"
)

// These keep a slow or limited GitHub from holding a launch, and its slot.
const blockersTimeout, pullTimeout = 5 * time.Second, 30 * time.Second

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
	if it.Via != "" && it.Settings.Dir == "" {
		limited, cancel := context.WithTimeout(ctx, pullTimeout)
		defer cancel()
		pull, unread = w.Pull(limited, w.Ledger.Global().RemoteRef(it.Via))
	}
	workspace, err := w.Host.Prepare(ctx, dispatch.PlanCheckout(w.Ledger.Global(), it, pull))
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
