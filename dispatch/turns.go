package dispatch

import (
	"slices"
	"time"

	"loop/spec"
)

const (
	// interruptTimeout is how long an agent has to end its turn, before it is restarted.
	interruptTimeout = 10 * time.Second
	// A timer that fires later than lateTimer shows that the daemon was away. Its worker then has patience to report what it missed.
	lateTimer, patience = 15 * time.Second, 15 * time.Second
)

// onSignal decides one of an agent's own signals.
func (r *reducer) onSignal(it *spec.Item, report *spec.SessionReport) {
	r.emit(spec.Track(it.Ref, spec.Signalled, spec.Detail{}))
	switch report.Signal {
	case "prompt":
		if it.Session.Attached && len(it.Queue)+len(it.Turn.Heard) == 0 {
			r.emitSinceRules2(spec.ChangeTurn(it.Ref, spec.TurnTyped, spec.Detail{}))
		}
	case "stopped":
		r.clearDeaths(it)
		if !r.underRules1() {
			r.relayLastWord(it, report)
			r.emit(spec.ChangeTurn(it.Ref, spec.TurnEnded, spec.Detail{}))
		}
	case "failed":
		r.onTurnFailed(it, report.Failure)
	}
}

// signalTime is when a signal fired. The agent's clock is believed only for the past.
func signalTime(e *spec.Event) time.Time {
	if at := e.Data.Session.At; !at.IsZero() && at.Before(e.At) {
		return at
	}
	return e.At
}

// canInterrupt reports whether an item has an agent that may be in a turn.
func canInterrupt(it *spec.Item) bool {
	s := &it.Session
	return s.Live() && s.Confirms && s.End == "" && (s.Prompted || it.Paste != nil || s.Phase == spec.PhaseWorking)
}

func (r *reducer) interrupt(it *spec.Item) {
	if canInterrupt(it) && it.Turn.Interrupt.IsZero() {
		r.emit(spec.ChangeTurn(it.Ref, spec.TurnToInterrupt, spec.Detail{RetryAt: r.e.At.Add(interruptTimeout)}))
	} else if !it.Turn.CarryOn.IsZero() {
		r.emit(spec.ChangeTurn(it.Ref, spec.TurnInterrupted, spec.Detail{}))
	}
}

// cancelCarryOn drops loop's own prompts to carry on, which would undo a person's interrupt.
func (r *reducer) cancelCarryOn(it *spec.Item) {
	if own := slices.DeleteFunc(Waiting(it), func(d spec.Delivery) bool { return !d.CarryOn }); len(own) > 0 {
		r.emit(spec.Cancel(it.Ref, spec.CarryOnCancelled, spec.Detail{Deliveries: ids(own)}))
	}
}

// afterPatience returns a wait for the agent, made longer while its worker is catching up.
func afterPatience(it *spec.Item, wait spec.Wait) spec.Wait {
	if it.Turn.Patience.Until.After(wait.Until) {
		return it.Turn.Patience
	}
	return wait
}

// putOffIfLate extends a wait for the agent whose timer is late, and reports whether it did.
// The daemon was away then, and the agent may have worked or finished meanwhile.
func (r *reducer) putOffIfLate(it *spec.Item, wait spec.Wait) bool {
	if r.e.At.Sub(wait.Until).Abs() <= lateTimer || wait == it.Turn.Patience {
		return false
	}
	r.emit(spec.ChangeTurn(it.Ref, spec.TurnUnseen, spec.Detail{RetryAt: r.e.At.Add(patience)}))
	return true
}

// stallWait is the time until the ticket is told that a turn shows no activity.
func stallWait(s Source, it *spec.Item) spec.Wait {
	after := policyOf(s, it).StalledAfter
	if after == 0 || !it.Active() || it.Session.Phase != spec.PhaseWorking || it.Turn.Stalled || isAsking(it) {
		return spec.Wait{}
	}
	return afterPatience(it, spec.WaitFor(laterOf(it.Session.Changed, it.Turn.Active), after))
}

func (r *reducer) tellOfStall(it *spec.Item) {
	if !r.putOffIfLate(it, stallWait(r, it)) {
		r.notice(it, spec.NoticeStalled, spec.Detail{About: conversationOf(it)})
	}
}
