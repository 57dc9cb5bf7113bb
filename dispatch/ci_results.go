package dispatch

import (
	"cmp"
	"slices"

	"loop/spec"
)

// This file makes only a job's newest result count. An edited title or a new label can
// run a job again on the same commit, in a new check suite, and results come in any order.

// maxResults bounds a commit's record. A workflow can have 256 jobs in a matrix.
const maxResults = 500

func resultOf(e *spec.Event) spec.Result {
	c := e.Check()
	return spec.Result{
		Event: e.Seq, Kind: e.Kind.Name(), Name: c.Name, App: c.App, Suite: c.Suite,
		ID: c.ID, Attempt: c.Attempt, Started: c.Started, Ended: timeOf(e).Time,
	}
}

// replaces reports whether a is a newer result of b's job, or one that cannot be told apart in time.
func replaces(h *spec.Head, a, b spec.Result) bool {
	workflowA, workflowB := h.Workflows[a.Suite], h.Workflows[b.Suite]
	bothKnown := workflowA != "" && workflowB != ""
	switch {
	case a.Kind != b.Kind, a.Name != b.Name, a.App != b.App, bothKnown && workflowA != workflowB:
		return false
	case a.Suite != b.Suite && a.Kind == "check_suite": // a suite has no name to know it by
		return false
	case a.Suite == b.Suite && a.Kind == "check_run" && a.ID != b.ID && !a.Started.IsZero() && a.Started.Before(b.Ended):
		return false // a re-run starts after the last attempt has ended, so these are two jobs of one name
	case a.Suite != b.Suite && !bothKnown && a.Ended.Before(b.Ended):
		return false // they may be two workflows' jobs of one name, and a lost failure costs more than a needless one
	}
	return cmp.Or(a.Started.Compare(b.Started), a.Ended.Compare(b.Ended), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Attempt, b.Attempt)) >= 0
}

// replacedBy returns the recorded results that a new one replaces.
func replacedBy(h *spec.Head, result spec.Result) []spec.Result {
	return slices.DeleteFunc(slices.Clone(h.Results), func(old spec.Result) bool {
		// Where workflow runs are reported, the end of the new one will show whether it is the same workflow.
		tooEarlyToSay := h.Workflows[old.Suite] != "" && h.Workflows[result.Suite] == ""
		return tooEarlyToSay || !replaces(h, result, old)
	})
}

// isSuperseded reports whether the event's result is older than a recorded one, or sums up jobs that are.
func (r *reducer) isSuperseded(h *spec.Head, routedTo spec.Ref) bool {
	result := resultOf(r.e)
	group, isJob := failureGroup(r.e)
	if slices.ContainsFunc(h.Results, func(known spec.Result) bool { return replaces(h, known, result) && !replaces(h, result, known) }) {
		if r.e.Kind.Name() == "check_run" && hasFailed(r.e) {
			r.emit(spec.Track(routedTo, spec.CIOutdated, spec.Detail{Head: h.Key}))
		}
		return true
	}
	if slices.ContainsFunc(h.Results, func(known spec.Result) bool { return showsLaterRun(h, known, result) }) {
		return true
	}
	if workflow := r.e.Check().Workflow; workflow != "" && !ranInOtherSuite(h, workflow, result.Suite) {
		return false // its jobs were only taken for another workflow's
	}
	return !isJob && hasFailed(r.e) && slices.Contains(h.Outdated, group) && findFailure(h, group) < 0
}

func isSummary(result spec.Result) bool {
	return result.Kind == "check_suite" || result.Kind == "workflow_run"
}

// showsLaterRun reports whether a known result, of any kind, is from a later attempt or run of the workflow that another is from.
func showsLaterRun(h *spec.Head, known, result spec.Result) bool {
	if known.Suite == result.Suite {
		return isSummary(result) && (known.Started.After(result.Ended) || isSummary(known) && known.Ended.Sub(result.Ended) > sameMoment)
	}
	workflow := h.Workflows[known.Suite]
	return known.Kind == "workflow_run" && workflow != "" && workflow == h.Workflows[result.Suite] && known.Started.After(result.Ended)
}

func ranInOtherSuite(h *spec.Head, workflow string, suite int64) bool {
	for other, its := range h.Workflows {
		if other != suite && its == workflow {
			return true
		}
	}
	return false
}

// replaceResults drops the results that the event's replaces, and returns the results as they were.
func (r *reducer) replaceResults(h *spec.Head, routedTo spec.Ref) (before []spec.Result) {
	before = slices.Clone(h.Results)
	for _, old := range replacedBy(h, resultOf(r.e)) {
		r.emit(spec.Track(routedTo, spec.CIReplaced, spec.Detail{Head: h.Key, Result: old.Event}))
	}
	return before
}

// cancelReplaced cancels the deliveries of the results that no longer count, if they still wait.
func (r *reducer) cancelReplaced(h *spec.Head, routedTo spec.Ref, before []spec.Result) {
	if routedTo == "" {
		return
	}
	it := r.item(routedTo)
	for _, d := range slices.Concat(Waiting(it), it.GaveUp) {
		if findResult(before, d.ID) >= 0 && findResult(h.Results, d.ID) < 0 {
			r.emit(spec.Cancel(it.Ref, spec.NewerResult, spec.Detail{Deliveries: []int64{d.ID}}))
		}
	}
}

func findResult(results []spec.Result, event int64) int {
	return slices.IndexFunc(results, func(result spec.Result) bool { return result.Event == event })
}

// noteWorkflow records which workflow a check suite runs, and whether that waits for a person's approval.
func (r *reducer) noteWorkflow(h *spec.Head, pull *spec.Item, routedTo spec.Ref) {
	check, detail := r.e.Check(), spec.Detail{Head: h.Key}
	if check.Workflow != "" && h.Workflows[check.Suite] == "" {
		r.emit(spec.Track(routedTo, spec.CIWorkflow, detail))
	}
	switch waits, waited := awaitsApproval(r.e), slices.Contains(h.Unapproved, check.Suite); {
	case waits && !waited:
		r.emit(spec.Track(routedTo, spec.CIUnapproved, detail))
		if pull != nil {
			r.tellOfApproval(h, pull)
		}
	case !waits && waited:
		r.emit(spec.Track(routedTo, spec.CIApproved, detail))
	}
}

// awaitsApproval reports a workflow that a maintainer must let run, as a first contributor's, or must let deploy.
func awaitsApproval(e *spec.Event) bool {
	check := e.Check()
	ofWorkflow := e.Kind.Name() == "workflow_run" || e.Kind.Name() == "check_suite" && check.App == "github-actions"
	return check.Status == "waiting" || ofWorkflow && (check.Conclusion == "action_required" || check.Status == "action_required")
}

// tellOfApproval tells a pull request once for each head that a workflow waits for a person.
func (r *reducer) tellOfApproval(h *spec.Head, pull *spec.Item) {
	if it := r.ownerOf(pull); len(h.Unapproved) > 0 && !h.ApprovalTold && it.Active() {
		r.notice(it, spec.NoticeApproval, spec.Detail{About: ticketObject(pull.Ref), Head: h.Key})
	}
}

// jobOf names a check run or a status context among those of its commit.
func jobOf(e *spec.Event) string {
	group, _ := failureGroup(e)
	return group + " " + e.Check().Name
}

// noteProgress records which jobs are unfinished, so that a pull request is not called green after its first pass.
func (r *reducer) noteProgress(h *spec.Head, routedTo spec.Ref, finished bool) {
	check, result := r.e.Check(), resultOf(r.e)
	finished = finished && check.Conclusion != "pending" || check.Status == "completed"
	isOld := slices.ContainsFunc(h.Results, func(known spec.Result) bool { // its own result has overtaken it
		return known.Kind == result.Kind && known.Name == result.Name && known.Suite == result.Suite && known.ID >= result.ID && !known.Ended.Before(result.Started)
	})
	_, isJob := failureGroup(r.e)
	switch wasUnfinished := slices.Contains(h.Unfinished, jobOf(r.e)); {
	case !isJob:
	case finished && wasUnfinished:
		r.emit(spec.Track(routedTo, spec.CIFinished, spec.Detail{Head: h.Key}))
	case !finished && !wasUnfinished && !isOld && (result.Kind == "status" || r.e.Kind.Action() == "created"):
		r.emitSinceRules2(spec.Track(routedTo, spec.CIStarted, spec.Detail{Head: h.Key}))
	}
}
