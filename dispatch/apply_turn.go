package dispatch

import (
	"slices"
	"time"

	"loop/spec"
)

// maxHeard bounds what a turn remembers of its prompts and posts. An agent that does not signal never ends one, so it keeps fewer.
const maxHeard, maxHeardUnobserved = 50, 2

func (s *State) applyTurn(it *spec.Item, e *spec.Event, d *spec.Decision) {
	turn := &it.Turn
	switch spec.TurnChange(d.Reason) {
	case spec.TurnTyped:
		turn.Typed = true
	case spec.TurnEnded:
		ended := signalTime(e)
		// Its worker may report it after the next turn's first post.
		later := slices.DeleteFunc(slices.Clone(turn.Posts), func(at time.Time) bool { return !at.After(ended) })
		*turn = spec.Turn{Ended: ended, Message: digestOf(e.Data.Session.Message), Active: turn.Active, Interrupt: turn.Interrupt}
		turn.Posts = append(turn.Posts, later...)
	case spec.TurnFailed:
		turn.Fault, turn.Ended, turn.CarryOn, turn.Cut = e.Data.Session.Failure, signalTime(e), spec.Wait{}, turn.Prompt
		if turn.Fault.Kind == spec.FaultLimit {
			turn.Limits++
		} else {
			turn.Faults++
		}
	case spec.TurnOwed:
		turn.CarryOn = waitUntil(e, d.Detail.RetryAt)
	case spec.TurnTakenUp:
		turn.CarryOn = spec.Wait{}
	case spec.TurnProgressed:
		s.applyProgress(it, e, d.Detail.Usage)
	case spec.TurnUnseen:
		turn.Patience = waitUntil(e, d.Detail.RetryAt)
	case spec.TurnToInterrupt:
		turn.Interrupt, turn.CarryOn = waitUntil(e, d.Detail.RetryAt), spec.Wait{}
	case spec.TurnInterrupted:
		if turn.Interrupt.IsZero() { // there was no turn to end, only the wait to take one up again
			turn.CarryOn = spec.Wait{}
		}
		turn.Interrupt, turn.Fault, turn.Faults, turn.Limits, turn.Typed = spec.Wait{}, spec.Fault{}, 0, 0, false
		turn.Cut = turn.Prompt
	case spec.TurnAnswered:
		turn.Heard = slices.Clone(turn.Heard)
		for i := range turn.Heard {
			turn.Heard[i].Answered = turn.Heard[i].Answered || slices.Contains(d.Detail.Deliveries, turn.Heard[i].ID)
		}
	}
}

// hear adds a delivery that the agent has taken to its turn.
func hear(it *spec.Item, d *spec.Delivery, now time.Time) {
	heard := spec.Heard{ID: d.ID, About: d.About, Offered: d.Offered}
	if heard.Offered.IsZero() { // it went with a verdict
		heard.Offered = now
	}
	it.Turn.Heard = append(slices.Clip(newest(it.Turn.Heard, turnMemory(it)-1)), heard)
	it.Turn.Fault = spec.Fault{} // it was the last turn's
}

// notePost records that the agent has said something on the ticket in this turn.
func notePost(it *spec.Item, at time.Time) {
	it.Turn.Posts = append(slices.Clip(newest(it.Turn.Posts, turnMemory(it)-1)), at)
}

func turnMemory(it *spec.Item) int {
	if it.Session.Confirms {
		return maxHeard
	}
	return maxHeardUnobserved
}

// applyWorkEnded counts a stretch of work that is over. If the daemon was away, the agent's own word dates its end.
func applyWorkEnded(it *spec.Item, e *spec.Event, phase spec.Phase) {
	began, ended := it.Session.Changed, e.At
	if phase == spec.PhaseIdle && it.Turn.Ended.After(began) && !it.Turn.Active.After(it.Turn.Ended.Add(lateTimer)) {
		ended = it.Turn.Ended
	} else if e.Kind == spec.SessionDied && it.Turn.Active.After(began) {
		ended = it.Turn.Active
	}
	it.Spent.Active += max(0, ended.Sub(began))
	it.Turn.Stalled, it.Turn.Patience = false, spec.Wait{}
}

func (s *State) applyLimit(it *spec.Item, e *spec.Event, d *spec.Decision) {
	g := s.global()
	if spec.Is(d.Reason, spec.DayRenewed) {
		g.Day = spec.Day{Start: e.At.Truncate(day)}
		return
	}
	account := accountOf(g, it)
	g.UsageLimits = slices.DeleteFunc(slices.Clone(g.UsageLimits), func(limit spec.UsageLimit) bool { return limit.Account == account })
	if spec.Is(d.Reason, spec.LimitMet) {
		g.UsageLimits = append(g.UsageLimits, spec.UsageLimit{Account: account, Wait: waitUntil(e, d.Detail.RetryAt)})
		if d.Detail.RetryAt.Sub(e.At) > maxLimitBackoff { // a long wait is news, even after a short one
			it.Turn.LimitTold = false
		}
	}
}
