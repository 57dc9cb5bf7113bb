package dispatch

import (
	"slices"
	"time"

	"loop/spec"
)

// maxBackoff stops the doubling, so that a cause that was fixed is noticed within minutes.
const maxBackoff = 10 * time.Minute

// backoff is when to try again after a number of failures.
func (r *reducer) backoff(it *spec.Item, failures int) time.Time {
	return r.e.At.Add(spec.Backoff(policyOf(r, it).Backoff, maxBackoff, failures))
}

// deliver queues the event with seq id for the item's agent.
func (r *reducer) deliver(it *spec.Item, id int64, reason spec.DeliveryCause, detail spec.Detail) {
	detail.Deliveries = []int64{id}
	r.emit(spec.Deliver(it.Ref, reason, detail))
	r.isDelivered = r.isDelivered || id == r.e.Seq
	d := it.Queue[slices.IndexFunc(it.Queue, func(d spec.Delivery) bool { return d.ID == id })]
	if !d.Advice && !d.Aside {
		r.noteAnswer(it, detail.About)
	}
	// A queue that has filled behind a request must not keep its answer out.
	if limit := policyOf(r, it).MaxQueue; limit > 0 && len(it.Queue) > limit && !isReply(it, d) {
		r.giveUp(it, it.Queue[len(it.Queue)-1], spec.QueueFull, 0)
	}
}

// failAttempt counts a failed attempt at each delivery, or more if it takes more to reach
// minAttempts. It then retries each or gives it up. Neighbours with equal counts share a decision.
func (r *reducer) failAttempt(it *spec.Item, deliveries []spec.Delivery, cause spec.FailureCause, minAttempts int) {
	var retryAt time.Time // the first delivery that is retried sets the time for all
	for len(deliveries) > 0 {
		n := 1
		for n < len(deliveries) && deliveries[n].Attempts == deliveries[0].Attempts {
			n++
		}
		attempts := max(deliveries[0].Attempts+1, minAttempts)
		if attempts >= policyOf(r, it).Attempts {
			for _, d := range deliveries[:n] {
				r.giveUp(it, d, cause, attempts)
			}
		} else {
			if retryAt.IsZero() {
				retryAt = r.backoff(it, attempts)
			}
			r.emit(spec.Retry(it.Ref, cause, spec.Detail{Deliveries: ids(deliveries[:n]), Attempts: attempts, RetryAt: retryAt}))
		}
		deliveries = deliveries[n:]
	}
}

func beingPasted(it *spec.Item) []spec.Delivery {
	return slices.DeleteFunc(slices.Clone(it.Queue), func(d spec.Delivery) bool { return !isBeingPasted(it, d) })
}

// onConfirmed finishes the deliveries that the agent took. A confirmation that arrives
// after the agent died still counts, which saves sending them again.
func (r *reducer) onConfirmed(it *spec.Item, report *spec.SessionReport) {
	consumed := slices.DeleteFunc(slices.Clone(it.Queue), func(d spec.Delivery) bool {
		sent := d.State == spec.Pasted || d.Repeat || isBeingPasted(it, d)
		return !sent || !slices.Contains(report.Deliveries, d.ID)
	})
	if len(consumed) == 0 {
		r.ignore(it.Ref, spec.Stale)
		return
	}
	r.emit(spec.Confirm(it.Ref, spec.Detail{Deliveries: ids(consumed)}))
	r.reactToArrival(it, consumed)
}

func (r *reducer) reactToArrival(it *spec.Item, deliveries []spec.Delivery) {
	for _, d := range deliveries {
		if !d.Advice { // reactions are rationed, and are for people
			r.react(it, spec.Rocket, d.About)
		}
	}
}

// requeueLost handles the deliveries that an agent may or may not have seen before it
// went. Each is sent once more; one that was already a repeat is given up.
func (r *reducer) requeueLost(it *spec.Item) {
	lost := r.cancelDeleted(it, slices.Concat(Unconfirmed(it), beingPasted(it), repliesInDoubt(it)))
	if !it.Active() {
		r.cancelForStop(it, lost)
		return
	}
	var again []int64
	for _, d := range lost {
		if d.Repeat {
			r.giveUp(it, d, spec.AgentDied, max(d.Attempts+1, 2))
		} else {
			again = append(again, d.ID)
		}
	}
	if len(again) > 0 {
		r.emit(spec.Requeue(it.Ref, spec.PossibleRepeat, spec.Detail{Deliveries: again}))
	}
}

// updateHold records why the waiting deliveries cannot go now, or that they can.
func (r *reducer) updateHold(it *spec.Item) {
	reason := holdReason(r.Global(), it)
	var changed []int64
	for _, d := range it.Queue {
		if isWaiting(it, d) && (reason != it.Hold || d.State != stateWhileHeld(reason)) {
			changed = append(changed, d.ID)
		}
	}
	switch {
	case len(changed) == 0:
	case reason == "":
		r.emit(spec.Release(it.Ref, spec.Detail{Deliveries: changed}))
	default:
		r.emit(spec.Hold(it.Ref, reason, spec.Detail{Deliveries: changed}))
	}
}

func stateWhileHeld(hold spec.HoldReason) spec.DeliveryState {
	if hold == "" || hold == spec.BackingOff {
		return spec.Queued
	}
	return spec.Held
}

// holdReason returns why nothing may be pasted for the item now, or "".
func holdReason(g *spec.Global, it *spec.Item) spec.HoldReason {
	limit, _ := limitOn(g, it)
	s := &it.Session
	inTurn := s.Confirms && (s.Phase == spec.PhaseWorking || slices.ContainsFunc(it.Queue, awaitingConfirmation))
	switch {
	case it.Status == spec.Paused && len(Sendable(it)) == 0:
		return spec.HoldPaused
	case it.Blockers.Waiting:
		return spec.HoldBlocked
	case !it.Backoff.IsZero() && it.NoHost != "":
		return spec.HoldNoHost
	case !it.Backoff.IsZero() && it.Offline:
		return spec.HoldOffline
	case !it.Backoff.IsZero():
		return spec.BackingOff
	case !s.HoldsSlot() && outageHolding(g, it) != nil:
		return spec.HoldOffline
	case !s.HoldsSlot():
		return spec.HoldNoSlot
	case limit != "":
		return limit
	case !it.Turn.Interrupt.IsZero():
		return spec.HoldInterrupting
	case s.End != "", s.Phase == spec.PhaseLaunching, s.Phase == spec.PhaseStarting:
		return spec.HoldStarting
	case s.Phase == spec.PhaseBlocked, isAsking(it):
		return spec.HoldDialog
	case s.Phase == spec.PhaseTyping:
		return spec.HoldTyping
	case s.Phase == spec.PhaseUnreachable:
		return spec.HoldUnreachable
	case needsNewMode(it), len(it.EarlyVerdicts) > 0:
		return spec.HoldNewMode
	case inTurn && !s.MidTurn:
		return spec.HoldBusy // a paste could approve a dialog that has just opened
	case inTurn && NeedsBriefing(it) && it.Workflow.At > 0 && it.Workflow.Step() != nil:
		return spec.HoldNewMode // what it submits before it has read the prompt would end the new step
	case !it.Gather.IsZero():
		return spec.HoldGathering
	}
	return ""
}

// awaitingConfirmation reports whether a delivery is pasted, and its confirmation is not yet overdue.
func awaitingConfirmation(d spec.Delivery) bool { return d.State == spec.Pasted && !d.NoticePosted }
