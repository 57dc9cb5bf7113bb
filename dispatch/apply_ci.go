package dispatch

import (
	"maps"
	"slices"
	"strconv"

	"loop/spec"
)

// applyCI notes a fact about a commit.
func (s *State) applyCI(h *spec.Head, e *spec.Event, d *spec.Decision) {
	check := e.Check()
	switch spec.Fact(d.Reason) {
	case spec.CIFailed:
		s.applyFailure(h, e)
		s.keepResult(h, e)
		if d.Detail.Pull != "" {
			s.item(d.Detail.Pull).Pull.QueueCommit = check.Head
		}
	case spec.CIPassed:
		applyPass(h, e)
		s.keepResult(h, e)
		if len(h.Failing) == 0 {
			h.Pending, h.Counted = nil, false
		}
	case spec.CIReplaced:
		applyReplaced(h, d.Detail.Result, resultOf(e))
	case spec.CIOutdated:
		h.Outdated = with(h.Outdated, suiteGroup(check.Suite))
	case spec.CIWorkflow:
		h.Workflows = maps.Clone(h.Workflows)
		put(&h.Workflows, check.Suite, check.Workflow)
	case spec.CICancelled:
		h.Cancelled = with(newest(h.Cancelled, maxResults-1), spec.CancelledJob{Event: e.Seq, ID: check.ID})
	case spec.CIAsking:
		it := s.item(d.Item)
		it.Cancelled, h.Cancelled = newest(slices.Concat(it.Cancelled, h.Cancelled), maxResults), nil
	case spec.CIStarted:
		h.Unfinished = with(newest(h.Unfinished, maxResults-1), jobOf(e))
	case spec.CIFinished:
		h.Unfinished = without(slices.Clone(h.Unfinished), jobOf(e))
	case spec.CIUnapproved:
		h.Unapproved = with(h.Unapproved, check.Suite)
	case spec.CIApproved:
		h.Unapproved = without(slices.Clone(h.Unapproved), check.Suite)
	}
}

func (s *State) keepResult(h *spec.Head, e *spec.Event) {
	if !s.underRules1() {
		h.Results = with(newest(h.Results, maxResults-1), resultOf(e))
	}
}

func suiteGroup(suite int64) string { return "suite:" + strconv.FormatInt(suite, 10) }

// applyReplaced forgets the result of an event, and the failures that rested on it.
func applyReplaced(h *spec.Head, event int64, by spec.Result) {
	old := h.Results[findResult(h.Results, event)]
	group := suiteGroup(old.Suite)
	if old.Kind == "status" {
		group = "status:" + old.Name
	}
	i, groupIsOver := findFailure(h, group), false
	switch {
	case i < 0:
	case old.Kind == "workflow_run" && old.Suite != by.Suite:
		ranAgain := slices.ContainsFunc(h.Results, func(s spec.Result) bool {
			return s.Suite == old.Suite && s.Ended.Sub(old.Ended) > sameMoment && s.Ended.After(by.Ended)
		})
		groupIsOver = !ranAgain
	case old.Kind != "workflow_run" && slices.Contains(h.Failing[i].Jobs, old.Name):
		h.Failing[i].Jobs = without(slices.Clone(h.Failing[i].Jobs), old.Name)
		laterAttemptTold := h.Failing[i].Attempt > 0 && slices.ContainsFunc(h.Results, func(s spec.Result) bool {
			return isSummary(s) && s.Suite == old.Suite && s.Suite == by.Suite && s.Ended.Sub(old.Ended) > sameMoment && !s.Ended.Before(by.Ended)
		})
		groupIsOver = len(h.Failing[i].Jobs) == 0 && !laterAttemptTold
	}
	if groupIsOver {
		h.Failing = slices.Delete(h.Failing, i, i+1)
	}
	if groupIsOver && old.Kind != "status" {
		h.Outdated = with(h.Outdated, group)
	}
	h.Results = slices.DeleteFunc(slices.Clone(h.Results), func(result spec.Result) bool {
		dropped := result.Event == event || groupIsOver && result.Suite == old.Suite && (isSummary(result) || old.Kind == "workflow_run")
		if dropped {
			h.Pending = withoutPending(h.Pending, result.Event)
		}
		return dropped
	})
}

func (s *State) applyFailure(h *spec.Head, e *spec.Event) {
	group, isJob := failureGroup(e)
	if findFailure(h, group) < 0 {
		h.Failing = append(h.Failing, spec.Failure{Group: group})
	}
	failure := &h.Failing[findFailure(h, group)]
	result := resultOf(e)
	sameAttempt := slices.ContainsFunc(h.Results, func(known spec.Result) bool {
		return isSummary(known) && known.Suite == result.Suite && known.Ended.Sub(result.Ended).Abs() <= sameMoment
	})
	switch {
	case isJob:
		failure.Jobs = with(failure.Jobs, e.Check().Name)
	case len(failure.Jobs) == 0, sameAttempt && failure.Attempt > 0, s.underRules1():
		failure.Attempt = max(failure.Attempt, e.Check().Attempt, 1)
	default: // it is not sent, so it cannot stand in for a job that is yet to come
		failure.Attempt = 0
	}
}

func applyPass(h *spec.Head, e *spec.Event) {
	h.Passed = true
	group, isJob := failureGroup(e)
	i := findFailure(h, group)
	if i < 0 || isJob && !slices.Contains(h.Failing[i].Jobs, e.Check().Name) {
		return
	}
	failure := &h.Failing[i]
	failure.Jobs = without(slices.Clone(failure.Jobs), e.Check().Name)
	if !isJob || len(failure.Jobs) == 0 {
		h.Failing = slices.Delete(h.Failing, i, i+1)
	}
}
