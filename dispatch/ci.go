package dispatch

import (
	"slices"
	"strconv"

	"loop/spec"
)

func headKey(repo, sha string) string { return repo + "@" + sha }

// failureOf says which failure a result belongs to. A check run, its suite and
// its workflow run share a group; only the check run is a job.
func failureOf(e *spec.Event) (group string, job bool) {
	if e.Kind.Name() == "status" {
		return "status:" + e.Data.Status.Name, true
	}
	return "suite:" + strconv.FormatInt(e.Check().Suite, 10), e.Kind.Name() == "check_run"
}

func findFailure(h *spec.Head, group string) int {
	return slices.IndexFunc(h.Failing, func(f spec.Failure) bool { return f.Group == group })
}

// ci decides a CI result. It is matched by SHA, since GitHub names no pull request for a fork.
func (r *reducer) ci(repo string) {
	check := r.e.Check()
	h := r.head(headKey(repo, check.Head))
	pull := r.pullAt(h)
	var routed spec.Ref
	if pull != nil {
		routed = r.owner(pull).Ref
	}
	finished := r.e.Kind.Action() == "completed" || r.e.Kind == "status"
	switch c := check.Conclusion; {
	case finished && (c == "failure" || c == "timed_out" || c == "startup_failure" || c == "error"):
		r.ciFailed(h, pull, routed)
	case !finished || c != "success":
		r.ignore(routed, spec.NotFailure)
	case pull == nil && len(h.Failing) == 0:
		r.ignore("", spec.NotHead)
	default:
		failing := len(h.Failing) > 0
		r.emit(spec.Track(routed, spec.CIPassed, spec.Detail{Head: h.Key}))
		if pull != nil && failing && len(h.Failing) == 0 {
			r.endStreak(pull)
		}
	}
}

// pullAt returns the open, tracked pull request whose head h is now.
func (r *reducer) pullAt(h *spec.Head) *spec.Item {
	if h.Pull == "" {
		return nil
	}
	if pull := r.item(h.Pull); headKey(h.Pull.Repo(), pull.Pull.Head) == h.Key && pull.Closed.IsZero() {
		return pull
	}
	return nil
}

func (r *reducer) ciFailed(h *spec.Head, pull *spec.Item, routed spec.Ref) {
	same := false
	if group, job := failureOf(r.e); findFailure(h, group) >= 0 {
		f := h.Failing[findFailure(h, group)]
		// A summary that came first stands for one job. One that comes later adds only a new attempt.
		same = job && len(f.Jobs) == 0 || !job && (len(f.Jobs) > 0 || r.e.Check().Attempt <= f.Attempt)
	}
	r.emit(spec.Track(routed, spec.CIFailed, spec.Detail{Head: h.Key}))
	failure := spec.PendingEvent{ID: r.e.Seq, Time: r.when()}
	switch {
	case same:
		r.ignore(routed, spec.SameFailure)
	case pull == nil:
		// Kept, since the push or the link may be late and the result will not come again.
		r.emit(spec.Ignore("", spec.NotHead, spec.Detail{Head: h.Key, Pending: &failure}))
	case !r.owner(pull).Active():
		r.emit(spec.Ignore(routed, spec.NotStarted, spec.Detail{Head: h.Key, Pending: &failure}))
	default:
		r.forward(pull, h, failure)
	}
}

// forward wakes the agent with a failure, unless too many heads in a row have failed.
func (r *reducer) forward(pull *spec.Item, h *spec.Head, failure spec.PendingEvent) {
	it := r.owner(pull)
	if !pull.Pull.Muted && (h.Counted || pull.Pull.Streak < r.policy().MaxFailingHeads) {
		r.deliver(it, failure.ID, spec.NewCIFailure, spec.Detail{About: ticket(pull.Ref), Head: h.Key})
		return
	}
	r.emit(spec.Ignore(it.Ref, spec.CIMuted, spec.Detail{Head: h.Key, Pending: &failure}))
	if !pull.Pull.Muted {
		r.notice(it, spec.NoticeCIMuted, spec.Detail{About: ticket(pull.Ref), Attempts: pull.Pull.Streak})
	}
}

// followHead routes CI on a tracked pull request's head to it, with the failures that came first.
func (r *reducer) followHead(pull *spec.Item) {
	if !tracked(pull) || pull.Pull.Head == "" || !pull.Closed.IsZero() {
		return
	}
	it, h := r.owner(pull), r.head(headKey(pull.Ref.Repo(), pull.Pull.Head))
	if h.Pull != pull.Ref {
		if other := r.pullAt(h); other != nil && r.owner(other).Active() {
			return // one commit wakes one agent
		}
		r.emit(spec.Track(it.Ref, spec.HeadFollowed, spec.Detail{Pull: pull.Ref, Head: h.Key}))
	}
	for _, failure := range slices.Clone(h.Pending) {
		if it.Active() && !pull.Pull.Muted && !failure.Time.Before(it.Since) {
			r.forward(pull, h, failure)
		}
	}
}

func (r *reducer) endStreak(pull *spec.Item) {
	if pull.Pull.Streak > 0 {
		r.emit(spec.Track(r.owner(pull).Ref, spec.CIUnmuted, spec.Detail{Pull: pull.Ref}))
	}
}

func (r *reducer) muted(it *spec.Item) []*spec.Item {
	return slices.DeleteFunc(r.pulls(it), func(pull *spec.Item) bool { return !pull.Pull.Muted })
}
