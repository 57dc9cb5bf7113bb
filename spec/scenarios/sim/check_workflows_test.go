package sim

import (
	"regexp"
	"slices"
	"strings"

	"loop/spec"
)

var checklistLine = regexp.MustCompile(`- \[([ x])\] \**(e\d+-step\d+)`)

// checkBriefing is called as an agent hears which step it is in.
func (w *world) checkBriefing(p *program, at place) {
	t, steps := p.ticket(), w.editions[at.edition]
	if last := t.briefed; last != nil && !w.restored && (last.edition != at.edition || at.index < last.index || at.index > last.index+1) {
		w.violate(keepsSteps, "the agent of %s was told of %+v after %+v", t.ref, at, *last)
	}
	if t.briefed = &at; at.edition < len(w.editions)-1 {
		w.counts[oldEditions]++
	}
	if at.index == len(steps) {
		w.counts[workflowsDone]++
	}
	w.checkPassed(t, at, "its agent was told to go on")
	rest := steps[at.index:]
	if len(rest) > 0 && rest[0].ReadOnly && !p.mode.ReadOnly || slices.ContainsFunc(rest, func(s spec.Step) bool { return s.Approve }) && !p.mode.NoPush {
		w.violate(stepMode, "the agent of %s was told of %+v, and runs as %+v", t.ref, at, p.mode)
	}
}

// checkMayPush is called as an agent is launched that may push.
func (w *world) checkMayPush(t *ticket) {
	for i, step := range w.editions[t.edition] {
		if step.Approve {
			w.checkPassed(t, place{t.edition, i + 1}, "its agent may push")
		}
	}
}

// checkPassed looks for what each step before a place needed: a submission, a check that it has passed, and an approval of it.
func (w *world) checkPassed(t *ticket, at place, sign string) {
	for i, step := range w.editions[at.edition][:at.index] {
		gate := place{at.edition, i}
		candidates := slices.DeleteFunc(slices.Clone(t.submissions), func(s *submission) bool { return s.at != gate })
		if !w.restored { // else the ledger may lack the later ones
			candidates = candidates[max(0, len(candidates)-1):]
		}
		if step.Check != "" {
			candidates = slices.DeleteFunc(candidates, func(s *submission) bool { return !s.passed })
		}
		switch {
		case len(candidates) == 0:
			w.violate(stepEarned, "%s has no submission for %s that has passed, and %s", t.ref, step.Name, sign)
		case !step.Approve, t.opened[gate]:
		case slices.ContainsFunc(candidates, w.spendApproval):
			t.opened[gate] = true
			w.counts[gatesOpened]++
		default:
			w.violate(gated, "%s of %s is not approved, and %s", step.Name, t.ref, sign)
		}
	}
}

func (w *world) spendApproval(s *submission) bool {
	return s.version != nil && spend(slices.DeleteFunc(w.commands(s.version, spec.VerdictAllow), func(v *verdict) bool { return v.always }))
}

// checkRecord is called as an approval and its comments are added to a document.
func (w *world) checkRecord(entry string) {
	w.counts[reviewsRecorded]++
	for _, r := range w.people.remarks {
		if !r.steers && slices.Contains(tagPattern.FindAllString(entry, -1), r.tag) {
			w.violate(authorized, "%s is recorded as a comment on a version", r.tag)
		}
	}
}

// checkChecklist holds the steps that a status comment shows against what has happened.
func (s scene) checkChecklist() {
	lines := checklistLine.FindAllStringSubmatch(s.body, -1)
	if len(lines) == 0 {
		if len(s.editions) > 0 {
			s.violate(trueStatus, "%s shows no steps", s.ref)
		}
		return
	}
	at := place{placeOf(lines[0][2]).edition, strings.Count(s.body, "- [x] ")}
	s.checkPassed(s.ticket, at, "its status comment shows it as done")
	// The answer of the command that ends the last step says so itself.
	isOver := at.index == len(lines) && !s.editions[at.edition][at.index-1].Approve && s.editions[at.edition][at.index-1].Check == ""
	isAtRest := s.shows(spec.SituationIdle) || s.shows(spec.SituationVersion) && s.counts[attemptsFailed] == 0
	if isAtRest && !isOver && !s.restored && (s.briefed == nil || *s.briefed != at) {
		s.violate(keepsSteps, "%s rests at %+v, and its agent was last told of %+v", s.ref, at, s.briefed)
	}
}

// awaitsApproval reports whether a version is open, and the status comment links the post that shows it.
func (s scene) awaitsApproval() bool { return s.version != nil && s.links(s.version) }

// checkApprovalArrived looks, at a quiet point, for a version that still waits though a maintainer has plainly approved it.
func (s scene) checkApprovalArrived() {
	q := s.version
	if q == nil || s.restored || len(s.changes) != 1 || !s.plainly(starts) {
		return
	}
	// With any request of the agent's own about, a command may have to name one of the two.
	for _, other := range s.world.requests {
		if other.on == s.ticket && other.Kind != spec.RequestVersion {
			return
		}
	}
	for _, r := range s.since(q) {
		if v := r.verdict; v != nil && v.says == spec.VerdictAllow && v.names == "" && !v.always && r.comment != nil {
			s.violate(verdictArrives, "%s of %s still waits after %s", q.ID, s.ref, r.tag)
		}
	}
}
