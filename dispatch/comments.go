package dispatch

import (
	"cmp"
	"slices"
	"time"

	"loop/dispatch/markdown"
	"loop/spec"
)

// commentEvent decides what an authorized person did to a comment or review.
func (r *reducer) commentEvent(repo *spec.Repo, it *spec.Item, c *spec.Comment, about spec.Object) {
	switch r.e.Kind.Action() {
	case "created", "submitted":
		watched := cmp.Or(repo.Since, repo.Added).Truncate(time.Second)
		if r.e.Source == spec.SourcePoll && r.when().Before(watched) {
			r.ignore(it.Ref, spec.BeforeWatch)
			return
		}
		r.newComment(it, c, about)
	case "edited":
		r.ignore(it.Ref, spec.Edited)
	case "deleted":
		r.deleted(it, about)
	default:
		r.ignore(it.Ref, spec.Irrelevant)
	}
}

func (r *reducer) newComment(it *spec.Item, c *spec.Comment, about spec.Object) {
	commands, text := markdown.Commands(c.Body)
	message := spec.PendingEvent{ID: r.e.Seq, About: about, Time: r.when(), HasText: text}
	if about.Kind == spec.ObjectReview {
		message.HasText = text || c.State == "approved" || c.State == "changes_requested"
		if c.State == "pending" || !message.HasText && len(commands) == 0 {
			r.ignore(it.Ref, spec.EmptyReview)
			return
		}
	}
	switch len(commands) {
	case 0:
		message.HasText = true // even a blank comment is a nudge
	case 1:
		message.Command = commands[0]
	default:
		r.ignore(it.Ref, spec.Ambiguous)
		r.notice(it, spec.NoticeRefused, spec.Detail{About: about, Cause: spec.Ambiguous.Cause()})
	}
	r.steer(it, message)
}

// steer runs a comment's command, then delivers its text if the item is running.
func (r *reducer) steer(it *spec.Item, m spec.PendingEvent) {
	fresh := m.ID == r.e.Seq
	accepted, wasActive := false, it.Active()
	if m.Command != "" {
		refusal := r.command(it, order{m.Command, m.About, spec.SourcedTime{Time: m.Time, Source: r.e.Source}, &m})
		accepted = refusal == ""
		if fresh && !accepted {
			r.notice(it, spec.NoticeRefused, spec.Detail{About: m.About, Cause: refusal.Cause()})
		}
		// A start's comment is the first prompt, and a not-started refusal has kept the whole comment.
		if accepted && wasActive != it.Active() || refusal == spec.NotStarted {
			m.HasText = false
		}
	}
	switch {
	case m.HasText && it.Active():
		detail := spec.Detail{About: m.About, GatherUntil: r.gatherUntil(m, fresh)}
		if !fresh {
			detail.Pending = &m
		}
		r.deliver(it, m.ID, deliveryReason(m, fresh), detail)
		accepted = true
	case m.HasText:
		m.Command = ""
		r.emit(spec.Ignore(it.Ref, spec.NotStarted, spec.Detail{Pending: &m}))
	}
	if accepted {
		r.react(it, spec.Eyes, m.About)
	}
}

func deliveryReason(m spec.PendingEvent, fresh bool) spec.DeliveryCause {
	switch {
	case !fresh:
		return spec.CameEarly
	case m.About.Kind == spec.ObjectReview:
		return spec.NewReview
	}
	return spec.NewComment
}

// gatherUntil gives the other parts of a review time to arrive: each is a webhook
// of its own. The poller commits them together.
func (r *reducer) gatherUntil(m spec.PendingEvent, fresh bool) time.Time {
	if !fresh || r.e.Source != spec.SourceWebhook || m.About.Kind == spec.ObjectComment || r.policy().Gather <= 0 {
		return time.Time{}
	}
	return r.e.At.Add(r.policy().Gather)
}

// catchUp delivers what was ignored for want of a start or link and was written after it.
func (r *reducer) catchUp(it *spec.Item) {
	if len(it.Pending) == 0 || !it.Active() {
		return
	}
	early := slices.Clone(it.Pending)
	slices.SortFunc(early, func(a, b spec.PendingEvent) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	r.emit(spec.Track(it.Ref, spec.CaughtUp, spec.Detail{}))
	for _, m := range early {
		// Within the start's own second, text is safer delivered and a command safer not run.
		if !m.Time.After(it.Since) {
			m.Command = ""
		}
		if !m.Time.Before(it.Since) {
			r.steer(it, m)
		}
	}
}

// deleted cancels a comment's delivery, if that can still be done.
func (r *reducer) deleted(it *spec.Item, about spec.Object) {
	for _, d := range slices.Concat(Waiting(it), it.GaveUp) {
		if d.About == about {
			r.emit(spec.Cancel(it.Ref, spec.Deleted, spec.Detail{Deliveries: []int64{d.ID}}))
			return
		}
	}
	if slices.ContainsFunc(it.Pending, func(m spec.PendingEvent) bool { return m.About == about }) {
		r.emit(spec.Cancel(it.Ref, spec.Deleted, spec.Detail{About: about}))
		return
	}
	if slices.ContainsFunc(it.Queue, func(d spec.Delivery) bool { return d.About == about }) {
		r.emit(spec.Track(it.Ref, spec.DeletedTooLate, spec.Detail{About: about}))
		return
	}
	r.ignore(it.Ref, spec.NotWaiting)
}

// undeleted is for deliveries whose paste came to nothing. It cancels those that
// were deleted meanwhile, and returns the rest.
func (r *reducer) undeleted(it *spec.Item, deliveries []spec.Delivery) (rest []spec.Delivery) {
	for _, d := range deliveries {
		if d.Deleted {
			r.emit(spec.Cancel(it.Ref, spec.Deleted, spec.Detail{Deliveries: []int64{d.ID}}))
		} else {
			rest = append(rest, d)
		}
	}
	return rest
}
