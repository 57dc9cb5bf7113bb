package dispatch

import (
	"slices"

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
