package dispatch

import (
	"cmp"
	"slices"
	"time"

	"loop/spec"
)

// onPrepared lets a proposed paste go ahead, if nothing has changed since the worker looked.
func (r *reducer) onPrepared(it *spec.Item, report *spec.SessionReport) {
	waiting, n := ids(Sendable(it)), len(report.Deliveries)
	stillFirstInQueue := 0 < n && n <= len(waiting) && slices.Equal(waiting[:n], report.Deliveries)
	if Next(it) != Prepare || report.Receipt != it.Receipt+1 || !stillFirstInQueue || NeedsBriefing(it) && report.Step != it.Workflow.At+1 {
		r.ignore(it.Ref, spec.Stale)
		return
	}
	r.emit(spec.AllowPaste(it.Ref, spec.Detail{Deliveries: report.Deliveries}))
	r.noteAnswerPlace(it, beingPasted(it))
}

// onPasteOutcome decides the report that Item.Paste was made, was refused or failed.
func (r *reducer) onPasteOutcome(it *spec.Item, report *spec.SessionReport) {
	if it.Paste == nil || it.Paste.Receipt != report.Receipt {
		r.ignore(it.Ref, spec.Stale)
		return
	}
	deliveries := beingPasted(it)
	if r.e.Kind != spec.DeliveryPasted {
		deliveries = r.cancelDeleted(it, deliveries)
	}
	switch {
	case len(deliveries) == 0:
	case r.e.Kind == spec.DeliveryPasted:
		r.emit(spec.MarkPasted(it.Ref, spec.Detail{Deliveries: ids(deliveries)}))
		if !it.Session.Confirms {
			r.reactToArrival(it, deliveries)
		}
	case it.Status == spec.Stopped:
		r.cancelForStop(it, deliveries)
	case r.e.Kind == spec.DeliveryFailed, report.Tries > maxRefusals:
		r.failAttempt(it, deliveries, spec.PasteFailed, 0)
	default:
		r.emit(spec.Requeue(it.Ref, spec.GuardRefused, spec.Detail{Deliveries: ids(deliveries)}))
	}
	if r.e.Kind == spec.DeliveryRefused && report.Phase != it.Session.Phase && isLivePhase(report.Phase) {
		r.enterPhase(it, report.Phase)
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
