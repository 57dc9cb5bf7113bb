package dispatch

import (
	"slices"
	"time"

	"loop/spec"
)

// timer is something to decide when a wait is over. Firing it must clear it.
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
			detail := spec.Detail{About: ticket(it.Ref)}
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
			d := it.Queue[slices.IndexFunc(it.Queue, expected)]
			r.notice(it, spec.NoticeUnconfirmed, spec.Detail{Deliveries: []int64{d.ID}, About: d.About})
		},
	},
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

func (r *reducer) timerDue(it *spec.Item) {
	for _, t := range timers {
		if wait := t.wait(&r.State, it); !wait.IsZero() && wait.Left(r.e.At) == 0 {
			t.fire(r, it)
		}
	}
	if len(r.decisions) == 0 {
		r.ignore(it.Ref, spec.Stale)
	}
}

// stuckWait runs while perhaps only a person can help. A sign-in or usage-limit
// screen that no profile knows looks like a start that never ends, and a hung tmux like a launch.
func stuckWait(s Source, it *spec.Item) spec.Wait {
	session := &it.Session
	holding := it.Status == spec.Running && len(it.Queue) > 0 && session.HoldsSlot() &&
		session.Phase != spec.PhaseIdle && session.Phase != spec.PhaseWorking
	if !it.Active() || session.NoticePosted || session.End != "" || session.Phase != spec.PhaseBlocked && !holding {
		return spec.Wait{}
	}
	return spec.WaitFor(session.Changed, s.Global().Policy.BlockedAfter)
}

func unconfirmedWait(s Source, it *spec.Item) spec.Wait {
	i := slices.IndexFunc(it.Queue, expected)
	if i < 0 || it.Session.Phase != spec.PhaseIdle || it.Session.End != "" {
		return spec.Wait{}
	}
	since := it.Queue[i].PastedAt
	if it.Session.Changed.After(since) {
		since = it.Session.Changed
	}
	return spec.WaitFor(since, s.Global().Policy.ConfirmAfter)
}

func parkWait(s Source, it *spec.Item) spec.Wait {
	if !parkable(s, it) {
		return spec.Wait{}
	}
	return spec.WaitFor(it.Session.Changed, s.Global().Policy.ParkAfter)
}
