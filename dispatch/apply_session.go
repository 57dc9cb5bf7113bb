package dispatch

import (
	"cmp"

	"loop/spec"
)

func (s *State) applySession(it *spec.Item, e *spec.Event, d *spec.Decision) {
	session := &it.Session
	switch {
	case d.Kind == spec.DecideWait:
		s.global().Line = with(s.global().Line, it.Ref)
	case d.Kind == spec.DecideEnd:
		session.End = d.Reason
	case d.Kind == spec.DecideSpawn:
		old := *session
		*session = spec.Session{Launch: e.Seq, LaunchedAt: e.At, Phase: spec.PhaseLaunching, Changed: e.At, Deaths: old.Deaths}
		it.Workspace, session.Name, session.Dir = true, old.Name, old.Dir
		if d.Reason == spec.SameAsBefore {
			session.Profile, session.Conversation, session.Transcript = old.Profile, old.Conversation, old.Transcript
			session.Resumable, session.Briefed = true, old.Briefed
		}
		g := s.global()
		g.Slots, g.Line = with(g.Slots, it.Ref), without(g.Line, it.Ref)
	case d.Reason == spec.Unparked:
		session.End = ""
	case d.Reason == spec.ResumeFailed:
		session.Resumable, session.Conversation, session.Transcript = false, "", ""
	default:
		applyPhase(it, e, spec.Phase(d.Reason))
		if !session.HoldsSlot() {
			s.global().Slots = without(s.global().Slots, it.Ref)
		}
	}
}

func applyPhase(it *spec.Item, e *spec.Event, phase spec.Phase) {
	s, report := &it.Session, e.Data.Session
	switch e.Kind {
	case spec.SessionStarted:
		old := s.Process
		s.Process, s.Resumed, s.Told = report.Process, report.Resumed, false
		it.Checkout = report.Checkout
		if s.Resumed {
			s.Conversation, s.Transcript = cmp.Or(s.Conversation, old.Conversation), cmp.Or(s.Transcript, old.Transcript)
		} else {
			s.Resumable, s.Briefed = false, false
		}
	case spec.SessionChanged:
		if s.Attached && !report.Attached && phase == spec.PhaseIdle {
			s.Changed = e.At // it has been left alone only since now
		}
		s.Attached = report.Attached
	case spec.SessionDied:
		if s.Confirms && s.Served && (s.Phase != spec.PhaseIdle || len(Unconfirmed(it)) > 0) {
			s.Deaths++
		}
	}
	switch phase {
	case spec.PhaseIdle, spec.PhaseWorking:
		if s.Phase == spec.PhaseWorking && phase == spec.PhaseIdle {
			s.Deaths = 0
		}
		s.Ready, s.Told = true, false
	case spec.PhaseTyping:
		s.Ready = true
	case spec.PhaseDead, spec.PhaseParked, spec.PhaseEnded:
		s.End, s.Pane, s.Attached = "", "", false
	}
	if phase != s.Phase {
		s.Phase, s.Changed = phase, e.At
	}
}
