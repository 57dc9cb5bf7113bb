package dispatch

import (
	"slices"
	"time"

	"loop/spec"
)

// timer is something to decide when a wait is over. What fire decides must clear the wait, or it fires again.
type timer struct {
	wait func(s Source, it *spec.Item) spec.Wait // zero: not set
	fire func(r *reducer, it *spec.Item)
}

var timers = []timer{
	{
		func(_ Source, it *spec.Item) spec.Wait { return it.Grace },
		func(r *reducer, it *spec.Item) { r.finishClose(it, spec.SourcedTime{}) },
	},
	{
		func(_ Source, it *spec.Item) spec.Wait { return it.Backoff },
		func(r *reducer, it *spec.Item) {
			r.emit(spec.Track(it.Ref, spec.WaitOver, spec.Detail{Cause: spec.BackoffOver}))
		},
	},
	{
		func(_ Source, it *spec.Item) spec.Wait { return it.Gather },
		func(r *reducer, it *spec.Item) {
			r.emit(spec.Track(it.Ref, spec.WaitOver, spec.Detail{Cause: spec.GatherOver}))
		},
	},
	{stuckWait, (*reducer).tellOfBlock},
	{
		unconfirmedWait,
		func(r *reducer, it *spec.Item) {
			d := it.Queue[slices.IndexFunc(it.Queue, awaitingConfirmation)]
			r.notice(it, spec.NoticeUnconfirmed, spec.Detail{Deliveries: []int64{d.ID}, About: d.About})
		},
	},
	{
		probeWait,
		func(r *reducer, it *spec.Item) { r.emit(spec.Track(it.Ref, spec.OutageProbeDue, spec.Detail{})) },
	},
	{untoldWait, (*reducer).tellGaveUp},
	{outageNoticeWait, (*reducer).tellOfOutage},
	{
		interruptWait,
		func(r *reducer, it *spec.Item) {
			if !r.putOffIfLate(it, interruptWait(r, it)) {
				r.emit(spec.End(it.Ref, spec.Restart, spec.Detail{}))
			}
		},
	},
	{limitWait, (*reducer).liftLimit},
	{carryOnWait, (*reducer).carryOn},
	{activeTimeWait, (*reducer).onActiveTimeSpent},
	{stallWait, (*reducer).tellOfStall},
	{conditionWait, (*reducer).noteCondition},
	{announceWait, (*reducer).announce},
	{statusWait, (*reducer).queueStatus},
	{
		parkWait,
		func(r *reducer, it *spec.Item) { r.emit(spec.End(it.Ref, spec.Parking, spec.Detail{})) },
	},
}

// Due returns how long after now an item needs a timer.due event, if it needs one.
func Due(s Source, it *spec.Item, now time.Time) (left time.Duration, needed bool) {
	for _, t := range timers {
		if wait := t.wait(s, it); !wait.IsZero() && (!needed || wait.Left(now) < left) {
			left, needed = wait.Left(now), true
		}
	}
	return left, needed
}

func (r *reducer) onTimerDue(it *spec.Item) {
	for _, t := range timers {
		if wait := t.wait(&r.State, it); !wait.IsZero() && wait.Left(r.e.At) == 0 {
			t.fire(r, it)
		}
	}
	r.ignoreUnlessDecided(it.Ref, spec.Stale)
}

// stuckWait is the time until the ticket is told that its agent seems to need a person. It runs
// at a dialog, and in any phase that holds deliveries up: an unknown sign-in or usage-limit
// screen looks like a start that never ends, and a hung tmux like a launch that never ends.
func stuckWait(s Source, it *spec.Item) spec.Wait {
	session := &it.Session
	if !it.Active() || session.NoticePosted || session.End != "" || it.Setup == spec.SetupRunning {
		return spec.Wait{}
	}
	isExplained := !it.Turn.CarryOn.IsZero() || it.Turn.Fault.Kind == spec.FaultSignIn || isHandingOver(it)
	if open := agentsRequests(it); session.Phase == spec.PhaseBlocked && (isExplained || len(open) > 0 && open[0].IsShown()) {
		return spec.Wait{}
	}
	hasWork := it.Status == spec.Running && len(it.Queue) > 0
	notReady := session.HoldsSlot() && session.Phase != spec.PhaseIdle && session.Phase != spec.PhaseWorking
	if session.Phase == spec.PhaseBlocked || hasWork && notReady {
		since := session.Changed
		if n := len(it.Requests); n > 0 { // its dialog takes a moment to close
			since = laterOf(since, it.Requests[n-1].Ended)
		}
		return spec.WaitFor(since, policyOf(s, it).BlockedAfter)
	}
	return spec.Wait{}
}

// tellOfBlock tells the ticket that its agent needs a person, and why if that is known.
func (r *reducer) tellOfBlock(it *spec.Item) {
	detail := spec.Detail{About: ticketObject(it.Ref)}
	switch phase, open := it.Session.Phase, agentsRequests(it); {
	case phase == spec.PhaseLaunching, phase == spec.PhaseUnreachable:
		detail.Cause = spec.Cause(phase)
	case r.underRules1():
	case phase == spec.PhaseStarting, phase == spec.PhaseTyping:
		detail.Cause = spec.Cause(phase)
	case len(open) > 0:
		detail.Cause = spec.Cause(open[0].Kind)
	}
	r.notice(it, spec.NoticeBlocked, detail)
}

// interruptWait is the time until an agent that does not end its turn is restarted.
func interruptWait(_ Source, it *spec.Item) spec.Wait {
	if it.Turn.Interrupt.IsZero() || it.Session.End != "" {
		return spec.Wait{}
	}
	return afterPatience(it, it.Turn.Interrupt)
}

// unconfirmedWait is the time until the ticket is told that an idle agent has not taken a pasted prompt.
func unconfirmedWait(s Source, it *spec.Item) spec.Wait {
	i := slices.IndexFunc(it.Queue, awaitingConfirmation)
	if i < 0 || it.Session.Phase != spec.PhaseIdle || it.Session.End != "" {
		return spec.Wait{}
	}
	return spec.WaitFor(laterOf(it.Queue[i].PastedAt, it.Session.Changed), policyOf(s, it).ConfirmAfter)
}

// parkAtGate leaves an agent that does not signal the time to finish its turn.
const parkAtGate = 5 * time.Second

// parkWait is the time until an idle agent is ended to free its slot.
func parkWait(s Source, it *spec.Item) spec.Wait {
	if !canPark(s, it) {
		return spec.Wait{}
	}
	since, after := it.Session.Changed, policyOf(s, it).ParkAfter
	if it.Condition.Situation == spec.SituationVersion { // a person seldom answers within minutes
		since, after = it.Condition.Since, min(after, parkAtGate)
	}
	return spec.WaitFor(since, after)
}

func laterOf(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
