package dispatch

import (
	"loop/spec"
)

// tellStatus answers `/loop status`.
func (r *reducer) tellStatus(it *spec.Item, about spec.Object) {
	situation, tickets := situationOf(it), it.Pulls
	if situation == spec.SituationBlockers {
		tickets = it.Blockers.Open
	}
	r.notice(it, spec.NoticeStatus, spec.Detail{About: about, Cause: spec.Cause(situation), Attempts: len(Waiting(it)), Others: ticketObjects(tickets)})
}

// situationOf says what an item is doing or waiting for.
func situationOf(it *spec.Item) spec.Situation {
	switch s := &it.Session; {
	case it.Status == "":
		return spec.SituationNotStarted
	case it.Status == spec.Stopped:
		return spec.SituationStopped
	case it.Status == spec.Closing:
		return spec.SituationClosing
	case it.Status == spec.Paused:
		return spec.SituationPaused
	case it.Blockers.Waiting:
		return spec.SituationBlockers
	case it.Hold == spec.HoldOffline:
		return spec.SituationOffline
	case !it.Backoff.IsZero():
		return spec.SituationRetrying
	case !s.HoldsSlot() && len(it.Queue) > 0:
		return spec.SituationNoSlot
	case s.Phase == spec.PhaseLaunching, s.Phase == spec.PhaseStarting, s.End == spec.Restart:
		return spec.SituationStarting
	case s.Phase == spec.PhaseBlocked, s.Phase == spec.PhaseTyping:
		return spec.SituationTerminal
	case s.Phase == spec.PhaseUnreachable:
		return spec.SituationUnreachable
	case s.Phase == spec.PhaseWorking:
		return spec.SituationWorking
	case len(it.GaveUp) > 0:
		return spec.SituationGaveUp
	case it.Question != "":
		return spec.SituationQuestion
	case s.HoldsSlot():
		return spec.SituationIdle
	}
	return spec.SituationNoAgent
}
