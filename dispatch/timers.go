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
	{
		stuckWait,
		func(r *reducer, it *spec.Item) {
			detail := spec.Detail{About: ticketObject(it.Ref)}
			switch it.Session.Phase {
			case spec.PhaseLaunching:
				detail.Cause = spec.StuckLaunching
			case spec.PhaseUnreachable:
				detail.Cause = spec.StuckUnreachable
			}
			r.notice(it, spec.NoticeBlocked, detail)
		},
	},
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
	if len(r.decisions) == 0 {
		r.ignore(it.Ref, spec.Stale)
	}
}

// stuckWait is the time until the ticket is told that its agent seems to need a person. It runs
// at a dialog, and in any phase that holds deliveries up: an unknown sign-in or usage-limit
// screen looks like a start that never ends, and a hung tmux like a launch that never ends.
func stuckWait(s Source, it *spec.Item) spec.Wait {
	session := &it.Session
	if !it.Active() || session.NoticePosted || session.End != "" {
		return spec.Wait{}
	}
	hasWork := it.Status == spec.Running && len(it.Queue) > 0
	notReady := session.HoldsSlot() && session.Phase != spec.PhaseIdle && session.Phase != spec.PhaseWorking
	if session.Phase == spec.PhaseBlocked || hasWork && notReady {
		return spec.WaitFor(session.Changed, s.Global().Policy.BlockedAfter)
	}
	return spec.Wait{}
}

// unconfirmedWait is the time until the ticket is told that an idle agent has not taken a pasted prompt.
func unconfirmedWait(s Source, it *spec.Item) spec.Wait {
	i := slices.IndexFunc(it.Queue, awaitingConfirmation)
	if i < 0 || it.Session.Phase != spec.PhaseIdle || it.Session.End != "" {
		return spec.Wait{}
	}
	since := it.Queue[i].PastedAt
	if it.Session.Changed.After(since) {
		since = it.Session.Changed
	}
	return spec.WaitFor(since, s.Global().Policy.ConfirmAfter)
}

// parkWait is the time until an idle agent is ended to free its slot.
func parkWait(s Source, it *spec.Item) spec.Wait {
	if !canPark(s, it) {
		return spec.Wait{}
	}
	return spec.WaitFor(it.Session.Changed, s.Global().Policy.ParkAfter)
}
