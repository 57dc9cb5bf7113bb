package dispatch

import (
	"cmp"
	"time"

	"loop/spec"
)

// This file has the rules for a ledger that was restored from a backup, and so knows less than its agents.

// onFound takes over an agent that was launched after the backup from which the ledger was restored.
// An agent is no proof that its work is wanted, so one of an item that is not running is then ended.
// The item keeps its workspace and its conversation for the next start.
func (r *reducer) onFound(it *spec.Item, report *spec.SessionReport) {
	if report.Adopted.Beside {
		r.emit(spec.Track(it.Ref, spec.SecondAgent, spec.Detail{}))
		return
	}
	r.requeueLost(it)
	r.emit(spec.ChangeSession(it.Ref, spec.AgentAdopted, spec.Detail{}))
	if !it.Active() && it.Status != spec.Closing {
		r.stop(it, spec.StopUnknown, spec.Detail{})
		r.tellHowToRestart(it)
	}
}

// onAhead decides the report of pastes that the ledger lacks, as it does after a restore.
// The next receipt is above theirs, and what they may have held is marked from now on.
func (r *reducer) onAhead(it *spec.Item, report *spec.SessionReport) {
	r.emit(spec.Track(it.Ref, spec.PastesMissed, spec.Detail{}))
	if it.Cleanup == spec.CleanupForced {
		r.emit(spec.Cleanup(it.Ref, spec.CleanupLate, spec.Detail{}))
	}
	switch open := r.cancelDeleted(it, beingPasted(it)); {
	case len(open) == 0:
	case it.Status == spec.Stopped:
		r.cancelForStop(it, open)
	default:
		r.emit(spec.Requeue(it.Ref, spec.Overtaken, spec.Detail{Deliveries: ids(open)}))
	}
	// The ledger lacks that text, so loop can neither submit it nor tell it from a person's draft.
	if report.Unsent && it.Active() && it.Session.End == "" {
		r.emit(spec.End(it.Ref, spec.Restart, spec.Detail{}))
	}
	r.tellHowToRestart(it)
}

func applyPastesMissed(it *spec.Item, e *spec.Event) {
	report := e.Data.Session
	it.Receipt = max(it.Receipt, report.Receipt)
	it.HeardUntil = laterOf(it.HeardUntil, cmp.Or(report.Newest, e.At))
	it.Restored = e.At
}

// predatesRestore reports whether the item may have been started or worked on after t, in a history that the ledger lacks.
func predatesRestore(it *spec.Item, t time.Time) bool {
	return !it.Restored.IsZero() && (!t.After(it.Restored) || !t.After(it.HeardUntil)) // the two go by different clocks
}

// startMayBeLost reports whether an item that is not running may have been started since its last known stop.
func startMayBeLost(it *spec.Item) bool { return !it.Active() && predatesRestore(it, it.Control.Time) }

// MayRepeat reports whether the item's agent may already have had a delivery, whose event is e.
func MayRepeat(it *spec.Item, d spec.Delivery, e *spec.Event) bool {
	return d.Repeat || !it.HeardUntil.IsZero() && (isUndated(e) || !timeOf(e).Time.After(it.HeardUntil))
}

// isUndated reports news whose time is only a bound: a conflict has that of the look that found it, and a polled edit that of the ticket's last change.
func isUndated(e *spec.Event) bool {
	return e.Kind == spec.PullConflicted || e.Source == spec.SourcePoll && e.Kind.Action() == "edited"
}

// Newest dates the latest of some events. It goes by GitHub's clock where it can, so it is the same in every history of a ledger.
func Newest(events []spec.Event) (newest time.Time) {
	for i := range events {
		newest = laterOf(newest, timeOf(&events[i]).Time)
	}
	return newest
}
