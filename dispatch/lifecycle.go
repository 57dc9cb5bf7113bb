package dispatch

import (
	"time"

	"loop/spec"
)

// sameMoment is how far apart a webhook and the poller may date the same label or
// close. They can differ because a webhook gives only the ticket's updated_at.
const sameMoment = 2 * time.Second

// predatesLastChange reports whether a start, stop, pause or resume is older than the last one applied.
func (r *reducer) predatesLastChange(it *spec.Item, at spec.SourcedTime) bool {
	last := it.Control
	clockWentBack := last.Source == spec.SourceControl && r.e.At.Before(last.Time)
	if at.Source == spec.SourceControl || clockWentBack {
		return false // the control API dates by this machine's clock, which may be wrong
	}
	return at.Time.Before(last.Time)
}

// tiesWithLastChange reports whether the last change has the same second and came from
// another source. The order within a second is known only within one source.
func tiesWithLastChange(it *spec.Item, at spec.SourcedTime) bool {
	last := it.Control
	return at.Time.Equal(last.Time) && at.Source != last.Source && last.Source != spec.SourceControl
}

// isSameChange reports whether at dates a label or close that is already recorded.
func isSameChange(recorded, at spec.SourcedTime) bool {
	limit := recorded.Time
	if at.Source != recorded.Source {
		limit = limit.Add(sameMoment)
	}
	return !recorded.IsZero() && !at.Time.After(limit)
}

// onLabelEvent decides that any label was added to ticket or removed from it.
func (r *reducer) onLabelEvent(ticket, owner *spec.Item, added bool) {
	switch workflow, namesWorkflow := labelledWorkflow(r.policy(), r.e.Data.Label); {
	case !IsStartLabel(r.policy(), r.e.Data.Label):
		r.ignore(owner.Ref, spec.OtherLabel)
	case !namesWorkflow:
		r.onLabel(ticket, owner, "", added)
	case !r.onWorkflowLabel(ticket, owner, workflow, added):
		r.onLabel(ticket, owner, workflow, added)
	}
}

// onLabel decides that loop's label was added to ticket or removed from it. owner is its linked issue, or the ticket itself.
func (r *reducer) onLabel(ticket, owner *spec.Item, workflow string, added bool) {
	at := timeOf(r.e)
	detail := spec.Detail{ChangedAt: at, Cause: spec.LabelRemoved}
	if added {
		detail.Cause = spec.LabelAdded
	}
	if ticket != owner {
		detail.Pull = ticket.Ref
	}
	// A webhook does not win a tie. The poller misses nothing, so its order is the one to trust.
	if tiesWithLastChange(owner, at) && at.Source == spec.SourceWebhook {
		detail.ChangedAt = owner.Control
	}
	switch {
	case r.predatesLastChange(owner, at):
		r.ignore(owner.Ref, spec.Stale)
	case added && isSameChange(ticket.Labelled, at) && tiesWithLastChange(owner, at):
		r.emit(spec.Ignore(owner.Ref, spec.Duplicate, spec.Detail{ChangedAt: detail.ChangedAt}))
	case added && isSameChange(ticket.Labelled, at):
		r.ignore(owner.Ref, spec.Duplicate)
	case added && owner.Active():
		r.emit(spec.Ignore(owner.Ref, spec.AlreadyRunning, detail))
	case !added && ticket != owner && owner.Via != ticket.Ref:
		r.ignore(owner.Ref, spec.Irrelevant) // the issue was not started by this pull request's label
	case !added && !owner.Active():
		r.emit(spec.Ignore(owner.Ref, spec.NotStarted, detail))
	case tiesWithLastChange(owner, at):
		r.ignore(owner.Ref, spec.Stale)
	case added:
		r.start(owner, spec.Labelled, ticketObject(ticket.Ref), at, workflow)
	default:
		r.stop(owner, spec.Unlabelled, spec.Detail{ChangedAt: at, Pull: detail.Pull})
	}
}

// start begins work on an item, with the current event as its first prompt. workflow is the one that it names, if any.
func (r *reducer) start(it *spec.Item, reason spec.StartCause, about spec.Object, at spec.SourcedTime, workflow string) {
	detail, isNew := spec.Detail{ChangedAt: at}, it.Start == 0
	if !r.underRules1() {
		detail.Settings = new(configuredFor(r, it))
	}
	if d := &r.e.Data; d.PullRequest != nil || d.Issue != nil && d.Issue.IsPull {
		detail.Pull = about.On
	}
	if reason == spec.Labelled && detail.Pull == "" && !r.underRules1() {
		detail.Cause = spec.HeedBlockers
	}
	kept := keptForRestart(it, at)
	r.emit(spec.Start(it.Ref, reason, detail))
	r.chooseWorkflow(it, workflow, isNew)
	if it.Blockers.Heeded && r.e.Data.Issue.Blocked {
		r.emit(spec.Track(it.Ref, spec.Blocked, spec.Detail{}))
	}
	for _, message := range kept {
		r.deliver(it, message.ID, spec.KeptForRestart, spec.Detail{About: message.About, Pending: &message})
		r.react(it, spec.Eyes, message.About)
	}
	r.deliver(it, r.e.Seq, spec.FirstPrompt, spec.Detail{About: about})
	r.catchUp(it)
	for _, pull := range r.pullsOf(it) {
		r.followHead(pull)
	}
}

// stop ends work on an item now. Deliveries that are already in the pane are dealt with when its agent has ended.
func (r *reducer) stop(it *spec.Item, reason spec.StopCause, detail spec.Detail) {
	r.tellGaveUp(it)
	r.emit(spec.Stop(it.Ref, reason, detail))
	r.cancelForStop(it, Waiting(it))
	if it.Session.HoldsSlot() {
		r.emit(spec.End(it.Ref, spec.EndStopped, spec.Detail{}))
	}
}

// cancelForStop drops a stopped item's deliveries. It tells the ticket which comments those were.
// It keeps comments and CI failures from after the stop as pending: a later start may be on its way.
func (r *reducer) cancelForStop(it *spec.Item, deliveries []spec.Delivery) {
	var dropped []int64
	var unheard []spec.Object
	for _, d := range deliveries {
		if head, failure, ok := r.failureAfterStop(it, d); ok {
			r.emit(spec.Cancel(it.Ref, spec.ItemStopped, spec.Detail{Deliveries: []int64{d.ID}, Head: head, Pending: &failure}))
			continue
		}
		if d.Advice || !d.Written.After(it.Control.Time) || it.Control.Source == spec.SourceControl {
			dropped = append(dropped, d.ID)
			if d.About.Kind != spec.ObjectTicket && d.ID != it.Start && !d.Advice {
				unheard = append(unheard, d.About)
			}
			continue
		}
		pending := spec.PendingEvent{ID: d.ID, About: d.About, Time: d.Written, HasText: true, Repeat: d.Repeat || !isWaiting(it, d)}
		r.emit(spec.Cancel(it.Ref, spec.ItemStopped, spec.Detail{Deliveries: []int64{d.ID}, Pending: &pending}))
	}
	if len(dropped) > 0 {
		r.emit(spec.Cancel(it.Ref, spec.ItemStopped, spec.Detail{Deliveries: dropped}))
	}
	// A comment that closes a ticket is usually a farewell, and needs no reply unless loop has promised to keep comments.
	promised := it.WaitNoticePosted || it.Session.NoticePosted || len(it.Blockers.Told) > 0
	canPost := !it.Gone && !r.predatesReplacement(it.Ref, it.Start)
	if len(unheard) > 0 && canPost && (it.Closed.IsZero() || promised) && !r.underRules1() {
		r.notice(it, spec.NoticeCancelled, spec.Detail{About: ticketObject(unheard[0].On), Others: unheard, Deliveries: dropped})
	}
}
