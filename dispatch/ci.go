package dispatch

import (
	"cmp"
	"slices"
	"time"

	"loop/spec"
)

func headKey(repo, sha string) string { return repo + "@" + sha }

// failureGroup names the group that a CI result belongs to. A check run, its suite and its
// workflow run share one. A check run or a commit status is a job; the other two sum up jobs.
func failureGroup(e *spec.Event) (group string, isJob bool) {
	if e.Kind.Name() == "status" {
		return "status:" + e.Data.Status.Name, true
	}
	return suiteGroup(e.Check().Suite), e.Kind.Name() == "check_run"
}

// hasFailed reports whether a finished result wakes an agent. A job that asks for an action, such
// as a sign-off, does. A suite or workflow that asks for one repeats its job, or waits for a person.
func hasFailed(e *spec.Event) bool {
	_, isJob := failureGroup(e)
	conclusion := e.Check().Conclusion
	return slices.Contains([]string{"failure", "timed_out", "startup_failure", "error"}, conclusion) || isJob && conclusion == "action_required"
}

func findFailure(h *spec.Head, group string) int {
	return slices.IndexFunc(h.Failing, func(f spec.Failure) bool { return f.Group == group })
}

// onCheck decides a CI result. It is matched by SHA, since GitHub names no pull request for a fork.
func (r *reducer) onCheck(repo string) {
	check := r.e.Check()
	h := r.head(headKey(repo, check.Head))
	pull := cmp.Or(r.pullAt(h), r.pullInMergeQueue(repo, check))
	var routedTo spec.Ref
	if pull != nil {
		routedTo = r.ownerOf(pull).Ref
	}
	r.noteWorkflow(h, pull, routedTo)
	finished := r.e.Kind.Action() == "completed" || r.e.Kind == "status" || r.e.Source == spec.SourceLoop
	failed, passed := hasFailed(r.e), check.Conclusion == "success"
	// A job that was skipped is no news by itself, but it ends an older result like any other.
	skipped := (check.Conclusion == "skipped" || check.Conclusion == "neutral") && len(replacedBy(h, resultOf(r.e))) > 0
	mayBeTimeout := r.e.Kind == "check_run.completed" && check.Conclusion == "cancelled" && !r.underRules1()
	defer r.noteProgress(h, routedTo, finished)
	switch {
	case awaitsApproval(r.e) && len(r.decisions) > 0:
	case !finished || !failed && !passed && !skipped && !mayBeTimeout:
		r.ignore(routedTo, spec.NotFailure)
	case r.isSuperseded(h, routedTo):
		r.ignore(routedTo, spec.Superseded)
	case mayBeTimeout:
		r.emit(spec.Track(routedTo, spec.CICancelled, spec.Detail{Head: h.Key}))
		if pull != nil {
			r.askAboutCancelled(h, pull)
		}
	case failed:
		before := r.replaceResults(h, routedTo)
		r.onCheckFailed(h, pull, routedTo, before)
		if slices.ContainsFunc(r.decisions, func(d spec.Decision) bool { return d.Kind == spec.DecideDeliver }) { // else the older one must tell the agent
			r.cancelReplaced(h, routedTo, before)
		}
	case pull == nil && len(h.Failing) == 0:
		r.ignore("", spec.NotHead)
	default:
		wasFailing := len(h.Failing) > 0
		r.cancelReplaced(h, routedTo, r.replaceResults(h, routedTo))
		r.emit(spec.Track(routedTo, spec.CIPassed, spec.Detail{Head: h.Key}))
		if pull != nil && wasFailing && len(h.Failing) == 0 {
			r.endStreak(pull)
		}
	}
}

// askAboutCancelled has GitHub asked why a commit's jobs were cancelled, once there is an agent to tell.
func (r *reducer) askAboutCancelled(h *spec.Head, pull *spec.Item) {
	if it := r.ownerOf(pull); len(h.Cancelled) > 0 && it.Active() {
		r.emit(spec.Track(it.Ref, spec.CIAsking, spec.Detail{Head: h.Key}))
	}
}

// onCheckExplained decides a cancelled job again, now that it is known whether it ran out of time.
func (r *reducer) onCheckExplained() {
	if !slices.ContainsFunc(r.item(r.e.Item).Cancelled, func(job spec.CancelledJob) bool { return job.ID == r.e.Check().ID }) {
		r.ignore(r.e.Item, spec.Stale) // reported again after a commit that only seemed to fail
		return
	}
	r.emit(spec.Track(r.e.Item, spec.CIExplained, spec.Detail{}))
	if repo := r.findRepo(); repo != nil && hasFailed(r.e) {
		r.onCheck(repo.Name)
	}
}

// pullAt returns the open, tracked pull request that now has h as its head, or nil.
func (r *reducer) pullAt(h *spec.Head) *spec.Item {
	if h.Pull == "" {
		return nil
	}
	if pull := r.item(h.Pull); headKey(h.Pull.Repo(), pull.Pull.Head) == h.Key && pull.Closed.IsZero() {
		return pull
	}
	return nil
}

// repeatsFailure reports whether a failed result adds nothing to the failures known on its commit.
// before has the results as they were until it replaced some.
func repeatsFailure(h *spec.Head, e *spec.Event, before []spec.Result) bool {
	group, isJob := failureGroup(e)
	i := findFailure(h, group)
	if i < 0 {
		return false
	}
	known, result := h.Failing[i], resultOf(e)
	isOther := func(s spec.Result) bool { return s.Suite != result.Suite || !isSummary(s) }
	summaries, earlier := slices.DeleteFunc(slices.Clone(h.Results), isOther), slices.DeleteFunc(slices.Clone(before), isOther)
	coversIt := func(summary spec.Result) bool { return result.Started.Sub(summary.Ended) <= time.Second }
	if isJob { // if the suite's failure was already sent, skip its first failed job, unless that is from a later attempt
		return len(known.Jobs) == 0 && (len(summaries) == 0 || slices.ContainsFunc(summaries, coversIt))
	}
	// A check suite does not say which attempt it sums up.
	toldAsSuite := slices.ContainsFunc(summaries, func(s spec.Result) bool { return s.Kind == "check_suite" && coversIt(s) })
	endedWithIt := func(s spec.Result) bool { return result.Ended.Sub(s.Ended) <= sameMoment }
	isRerun := len(earlier) > 0 && !slices.ContainsFunc(earlier, endedWithIt)
	return len(known.Jobs) > 0 || !isRerun && (result.Attempt <= known.Attempt || toldAsSuite)
}

func (r *reducer) onCheckFailed(h *spec.Head, pull *spec.Item, routedTo spec.Ref, before []spec.Result) {
	repeated := repeatsFailure(h, r.e, before)
	detail := spec.Detail{Head: h.Key}
	if pull != nil && pull.Ref != h.Pull {
		detail.Pull = pull.Ref // it failed in the merge queue
	}
	r.emit(spec.Track(routedTo, spec.CIFailed, detail))
	failure := spec.PendingEvent{ID: r.e.Seq, Time: r.eventTime()}
	switch {
	case repeated:
		r.ignore(routedTo, spec.SameFailure)
	case pull == nil:
		// Keep it: the push or the link may be late, and the result will not come again.
		r.emit(spec.Ignore("", spec.NotHead, spec.Detail{Head: h.Key, Pending: &failure}))
	case !r.ownerOf(pull).Active():
		r.emit(spec.Ignore(routedTo, spec.NotStarted, spec.Detail{Head: h.Key, Pending: &failure}))
	default:
		r.forwardFailure(pull, h, failure)
	}
}

// forwardFailure wakes the agent with a failure, unless too many heads in a row have failed.
func (r *reducer) forwardFailure(pull *spec.Item, h *spec.Head, failure spec.PendingEvent) {
	it := r.ownerOf(pull)
	if !pull.Pull.Muted && (h.Counted || pull.Pull.Streak < policyOf(r, it).MaxFailingHeads) {
		r.deliver(it, failure.ID, spec.NewCIFailure, spec.Detail{About: ticketObject(pull.Ref), Head: h.Key})
		return
	}
	r.emit(spec.Ignore(it.Ref, spec.CIMuted, spec.Detail{Head: h.Key, Pending: &failure}))
	if !pull.Pull.Muted {
		r.notice(it, spec.NoticeCIMuted, spec.Detail{About: ticketObject(pull.Ref), Attempts: pull.Pull.Streak})
	}
}

// followHead routes CI on a tracked pull request's head to its item, and forwards the failures that were pending there.
func (r *reducer) followHead(pull *spec.Item) {
	if !isTracked(pull) || pull.Pull.Head == "" || !pull.Closed.IsZero() {
		return
	}
	it, h := r.ownerOf(pull), r.head(headKey(pull.Ref.Repo(), pull.Pull.Head))
	if h.Pull != pull.Ref {
		if other := r.pullAt(h); other != nil && r.ownerOf(other).Active() {
			return // one commit wakes one agent
		}
		r.emit(spec.Track(it.Ref, spec.HeadFollowed, spec.Detail{Pull: pull.Ref, Head: h.Key}))
	}
	r.tellOfApproval(h, pull)
	r.askAboutCancelled(h, pull)
	for _, failure := range slices.Clone(h.Pending) {
		if it.Active() && !pull.Pull.Muted && !failure.Time.Before(it.Since) {
			r.forwardFailure(pull, h, failure)
		}
	}
}

// failureAfterStop reports whether a delivery is a CI failure that happened after its item's stop, which was heard of late.
func (r *reducer) failureAfterStop(it *spec.Item, d spec.Delivery) (head string, failure spec.PendingEvent, ok bool) {
	if r.underRules1() || it.Control.Source == spec.SourceControl || !isWaiting(it, d) {
		return "", failure, false
	}
	for _, pull := range r.pullsOf(it) {
		h := r.head(headKey(pull.Ref.Repo(), pull.Pull.Head))
		if i := findResult(h.Results, d.ID); i >= 0 && h.Results[i].Ended.After(it.Control.Time) {
			return h.Key, spec.PendingEvent{ID: d.ID, Time: h.Results[i].Ended}, true
		}
	}
	return "", failure, false
}

// endStreak resets the count of heads that have failed in a row.
func (r *reducer) endStreak(pull *spec.Item) {
	if pull.Pull.Streak > 0 {
		r.emit(spec.Track(r.ownerOf(pull).Ref, spec.CIUnmuted, spec.Detail{Pull: pull.Ref}))
	}
}

func (r *reducer) mutedPulls(it *spec.Item) []*spec.Item {
	return slices.DeleteFunc(r.pullsOf(it), func(pull *spec.Item) bool { return !pull.Pull.Muted })
}
