package dispatch

import (
	"strings"
	"time"

	"loop/spec"
)

// This file has what keeps a pull request from being merged, other than CI on its head: a conflict, and the merge queue.

// sameEjection is how far apart a webhook and the poller may report one removal from the merge queue.
const sameEjection = 5 * time.Minute

// pullInMergeQueue returns the open, tracked pull request that the merge queue ran a check for, or nil.
func (r *reducer) pullInMergeQueue(repo string, check *spec.Check) *spec.Item {
	if pull := r.Item(spec.NewRef(repo, check.QueuedPull())); pull != nil && isTracked(pull) && pull.Closed.IsZero() {
		return r.item(pull.Ref)
	}
	return nil
}

// reportedAt dates an ejection, a deletion or a transfer. A webhook for those has no time of its own, so the ledger's clock stands in.
func reportedAt(e *spec.Event) spec.SourcedTime {
	if e.Source == spec.SourceWebhook {
		return spec.SourcedTime{Time: e.At, Source: e.Source}
	}
	return timeOf(e)
}

// onDequeued tells the agent why the merge queue ejected its pull request. A merge and a person's own removal are no news.
func (r *reducer) onDequeued(pull, it *spec.Item) {
	at, last := reportedAt(r.e), pull.Pull.Ejected
	switch reason := strings.ToLower(r.e.Data.Reason); {
	case reason == "merge", reason == "merged", reason == "already_merged", reason == "manual", !pull.Closed.IsZero():
		r.ignore(it.Ref, spec.Irrelevant)
	case !last.IsZero() && last.Source != at.Source && at.Time.Sub(last.Time).Abs() <= sameEjection:
		r.ignore(it.Ref, spec.Duplicate)
	case !it.Active():
		r.ignore(it.Ref, spec.NotStarted)
	default:
		r.emit(spec.Track(it.Ref, spec.LeftMergeQueue, spec.Detail{Pull: pull.Ref}))
		r.deliver(it, r.e.Seq, spec.Ejected, spec.Detail{About: ticketObject(pull.Ref)})
	}
}

// IsNewConflict reports whether a pull request that conflicts does so in a way that its agent has not heard
// of. If both it and its base have moved on, the old conflict may have been resolved between two looks.
func IsNewConflict(pull *spec.Item, now *spec.Ticket) bool {
	known := pull.Pull.Conflict
	return known == spec.Conflict{} || known.Head != now.Head && known.Base != now.BaseHead
}

// onMergeability decides the news that a pull request conflicts with its base, or no longer does.
func (r *reducer) onMergeability(pull *spec.Item) {
	it, detail := r.ownerOf(pull), spec.Detail{Pull: pull.Ref}
	switch {
	case r.e.Kind == spec.PullMergeable:
		r.emit(spec.Track(it.Ref, spec.ConflictOver, detail))
	case !it.Active():
		r.ignore(it.Ref, spec.NotStarted)
	case !pull.Closed.IsZero(), !IsNewConflict(pull, r.e.Data.PullRequest):
		r.ignore(it.Ref, spec.Stale)
	default:
		r.emit(spec.Track(it.Ref, spec.ConflictFound, detail))
		r.deliver(it, r.e.Seq, spec.NewConflict, spec.Detail{About: ticketObject(pull.Ref)})
	}
}
