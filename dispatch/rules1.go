package dispatch

import (
	"slices"

	"loop/spec"
)

// Version 1 of the rules recorded no decision for a death, an answer or a comment's
// command: applying other decisions did that work. This file keeps a ledger's events
// under a version 1 policy meaning what they meant. It must never follow a new rule.

func (s *State) underRules1() bool { return s.Global().Policy.Rules == 1 }

// emitSinceRules2 emits a decision that version 1 did not have, so that a replay of its events shows no drift.
func (r *reducer) emitSinceRules2(d spec.Decision) {
	if !r.underRules1() {
		r.emit(d)
	}
}

// applyRules1 does what version 1 left unsaid in d, before d itself is applied. It reports whether d then applies at all.
func (s *State) applyRules1(e *spec.Event, d *spec.Decision) bool {
	isFact := func(fact spec.Fact) bool { return d.Kind == spec.DecideTrack && spec.Is(d.Reason, fact) }
	switch {
	case d.Kind == spec.DecideGaveUp, isFact(spec.Signalled) && e.Data.Session.Signal == "stopped":
		s.item(d.Item).Session.Deaths = 0
	case d.Kind == spec.DecideSession && !spec.Is(d.Reason, spec.Unparked) && !spec.Is(d.Reason, spec.ResumeFailed):
		it := s.item(d.Item)
		session := &it.Session
		inTurn := session.Phase != spec.PhaseIdle || len(Unconfirmed(it)) > 0
		if e.Kind == spec.SessionDied && session.Confirms && session.Prompted && inTurn {
			session.Deaths++
		}
		if session.Phase == spec.PhaseWorking && spec.Is(d.Reason, spec.PhaseIdle) {
			session.Deaths = 0
		}
	case d.Kind == spec.DecideDeliver:
		it, about := s.item(d.Item), d.Detail.About
		retried := slices.ContainsFunc(it.GaveUp, func(old spec.Delivery) bool { return old.ID == d.Detail.Deliveries[0] })
		laterComment := about.Kind == spec.ObjectComment && about.ID > it.QuestionID
		if !retried && (laterComment || about.Kind == spec.ObjectInlineComment || about.Kind == spec.ObjectReview) {
			it.Question = ""
		}
	case isFact(spec.Asked):
		it, question := s.item(d.Item), e.Data.Comment
		return question != nil && it.Active() && (question.Path != "" || question.ID > it.LastComment)
	}
	return true
}
