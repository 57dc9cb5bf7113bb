package dispatch

import (
	"time"

	"loop/spec"
)

// sameMoment is how far apart the two ingresses may date one label or close:
// a webhook gives only the ticket's updated_at.
const sameMoment = 2 * time.Second

// older reports whether a control change predates the last one applied.
func (r *reducer) older(it *spec.Item, at spec.SourcedTime) bool {
	last := it.Control
	if at.Source == spec.SourceControl || last.Source == spec.SourceControl && r.e.At.Before(last.Time) {
		return false // this machine's clock may be anywhere
	}
	return at.Time.Before(last.Time)
}

// tied reports whether the other ingress made the last change in the same second.
// Order within a second is known only within one ingress.
func tied(it *spec.Item, at spec.SourcedTime) bool {
	last := it.Control
	return at.Time.Equal(last.Time) && at.Source != last.Source && last.Source != spec.SourceControl
}

// seen reports whether at is another sighting of a recorded label or close.
func seen(recorded, at spec.SourcedTime) bool {
	limit := recorded.Time
	if at.Source != recorded.Source {
		limit = limit.Add(sameMoment)
	}
	return !recorded.IsZero() && !at.Time.After(limit)
}

// label decides the adding or removal of loop's label on own, which belongs to it.
func (r *reducer) label(own, it *spec.Item, added bool) {
	at := stampOf(r.e)
	detail := spec.Detail{ChangedAt: at, Cause: spec.LabelRemoved}
	if added {
		detail.Cause = spec.LabelAdded
	}
	if own != it {
		detail.Pull = own.Ref
	}
	// The poller misses nothing, so once it has caught up with a tie its order counts.
	if tied(it, at) && at.Source == spec.SourceWebhook {
		detail.ChangedAt = it.Control
	}
	switch {
	case r.older(it, at):
		r.ignore(it.Ref, spec.Stale)
	case added && seen(own.Labelled, at) && tied(it, at):
		r.emit(spec.Ignore(it.Ref, spec.Duplicate, spec.Detail{ChangedAt: detail.ChangedAt}))
	case added && seen(own.Labelled, at):
		r.ignore(it.Ref, spec.Duplicate)
	case added && it.Active():
		r.emit(spec.Ignore(it.Ref, spec.AlreadyRunning, detail))
	case !added && own != it && it.Via != own.Ref:
		r.ignore(it.Ref, spec.Irrelevant) // the issue was not started by this pull request's label
	case !added && !it.Active():
		r.emit(spec.Ignore(it.Ref, spec.NotStarted, detail))
	case tied(it, at):
		r.ignore(it.Ref, spec.Stale)
	case added:
		r.start(it, spec.Labelled, ticket(own.Ref), at)
	default:
		r.stop(it, spec.Unlabelled, spec.Detail{ChangedAt: at, Pull: detail.Pull})
	}
}

// start begins work on an item, with the current event as its first prompt.
func (r *reducer) start(it *spec.Item, reason spec.StartCause, about spec.Object, at spec.SourcedTime) {
	detail := spec.Detail{ChangedAt: at}
	if d := &r.e.Data; d.PullRequest != nil || d.Issue != nil && d.Issue.IsPull {
		detail.Pull = about.On
	}
	r.emit(spec.Start(it.Ref, reason, detail))
	r.deliver(it, r.e.Seq, spec.FirstPrompt, spec.Detail{About: about})
	r.catchUp(it)
	for _, pull := range r.pulls(it) {
		r.followHead(pull)
	}
}

// stop ends work on an item now. What is already in the pane is settled when the session ends.
func (r *reducer) stop(it *spec.Item, reason spec.StopCause, detail spec.Detail) {
	r.emit(spec.Stop(it.Ref, reason, detail))
	r.cancel(it, Waiting(it))
	if it.Session.HoldsSlot() {
		r.emit(spec.End(it.Ref, spec.EndStopped, spec.Detail{}))
	}
}

// cancel drops a stopped item's deliveries. A comment that was written after the
// stop has overtaken it, and perhaps a start as well, so it is kept for that.
func (r *reducer) cancel(it *spec.Item, deliveries []spec.Delivery) {
	var dropped []int64
	for _, d := range deliveries {
		if !d.Written.After(it.Control.Time) || it.Control.Source == spec.SourceControl {
			dropped = append(dropped, d.ID)
			continue
		}
		early := spec.PendingEvent{ID: d.ID, About: d.About, Time: d.Written, HasText: true, Repeat: d.Repeat || !waits(it, d)}
		r.emit(spec.Cancel(it.Ref, spec.ItemStopped, spec.Detail{Deliveries: []int64{d.ID}, Pending: &early}))
	}
	if len(dropped) > 0 {
		r.emit(spec.Cancel(it.Ref, spec.ItemStopped, spec.Detail{Deliveries: dropped}))
	}
}

// closed decides the closing of own: an item, or a pull request that belongs to it.
func (r *reducer) closed(own, it *spec.Item) {
	at := stampOf(r.e)
	switch {
	case seen(own.Closed, at):
		r.ignore(it.Ref, spec.Duplicate)
		return
	case r.older(own, at), own != it && tied(own, at):
		r.ignore(it.Ref, spec.Stale)
		return
	}
	r.emit(spec.Track(it.Ref, spec.Closed, spec.Detail{About: ticket(own.Ref)}))

	// An agent on its way out is told, but none is started just to hear it.
	listening := it.Active() && own != it || (it.Status == spec.Running || it.Status == spec.Closing) && it.Session.HoldsSlot()
	if pull := r.e.Data.PullRequest; pull != nil && listening {
		reason := spec.PullClosed
		if pull.Merged != nil && *pull.Merged {
			reason = spec.PullMerged
		}
		r.deliver(it, r.e.Seq, reason, spec.Detail{About: ticket(own.Ref)})
	}
	switch {
	case own != it:
	case it.Status == spec.Running && it.Session.HoldsSlot() && r.policy().CloseGrace > 0:
		r.emit(spec.Stop(it.Ref, spec.StopClosed, spec.Detail{ChangedAt: at, GraceUntil: r.e.At.Add(r.policy().CloseGrace)}))
	case it.Active():
		r.finishClose(it, at)
	case it.Status != spec.Closing:
		r.emit(spec.Ignore(it.Ref, spec.NotStarted, spec.Detail{ChangedAt: at}))
		r.tidyUp(it)
	}
}

func (r *reducer) finishClose(it *spec.Item, at spec.SourcedTime) {
	r.stop(it, spec.StopClosed, spec.Detail{ChangedAt: at})
	r.tidyUp(it)
}

// tidyUp asks for a closed item's workspace to go, if nothing in it would be lost.
func (r *reducer) tidyUp(it *spec.Item) {
	if !it.Closed.IsZero() && it.Cleanup == "" && it.Workspace {
		r.emit(spec.Cleanup(it.Ref, spec.CleanupIfSafe, spec.Detail{}))
	}
}

// reopened only notes the fact: stopped work waits for a label or a command.
func (r *reducer) reopened(own, it *spec.Item) {
	if r.when().Before(own.Closed.Time) {
		r.ignore(it.Ref, spec.Stale)
		return
	}
	r.emit(spec.Track(it.Ref, spec.Reopened, spec.Detail{About: ticket(own.Ref)}))
}
