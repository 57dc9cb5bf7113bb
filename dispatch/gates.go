package dispatch

import (
	"cmp"
	"time"

	"loop/dispatch/markdown"
	"loop/spec"
)

// onGitHubEvent decides an event from a webhook or the poller.
func (r *reducer) onGitHubEvent() {
	repo := r.findRepo()
	if repo == nil {
		r.ignore(r.e.Item, spec.UnknownRepo)
		return
	}
	r.noteReplacement(repo)
	r.runGates(repo)
	newID := repo.ID == 0 && r.e.Data.RepoID != 0
	if newID || !repo.HasName(r.e.Data.Repo) {
		r.emit(spec.Track("", spec.RepoSeen, spec.Detail{Repo: repo.Name}))
	}
}

// runGates makes the checks that can rule an event out, in the manual's order, and then applies the event's own rule.
func (r *reducer) runGates(repo *spec.Repo) {
	e, d := r.e, &r.e.Data
	var ticket *spec.Item
	var routedTo spec.Ref
	if e.Item != "" {
		ticket = r.resetIfRepoReplaced(spec.NewRef(repo.Name, e.Item.Number()))
		routedTo = cmp.Or(ticket.Pull.Owner, ticket.Ref)
	}
	r.repo = cmp.Or(routedTo.Repo(), repo.Name)
	comment, kind := commentOf(e)
	switch {
	case d.Duplicate != 0:
		r.ignore(routedTo, spec.Duplicate)
	case d.Malformed != "":
		r.ignore(routedTo, spec.Malformed)
	case e.Check() != nil:
		r.onCheck(repo.Name)
	case ticket != nil && ticket.Gone && !r.eventTime().After(ticket.Control.Time): // anything later shows that it is still there
		r.ignore(routedTo, spec.TicketGone)
	case comment != nil && markdown.SelfAuthored(comment.Body):
		r.onOwnComment(routedTo, comment)
	case ticket == nil && r.policy().Authorized(e.Actor):
		r.ignore("", spec.Irrelevant)
	case ticket == nil:
		r.ignore("", spec.Unauthorized)
	default:
		if d.PullRequest != nil {
			r.notePull(ticket)
		}
		r.onTicketEvent(repo, ticket, comment, kind)
	}
}

// onTicketEvent decides an event on an issue or pull request. The cases before the check of its actor need no authorized one.
func (r *reducer) onTicketEvent(repo *spec.Repo, ticket *spec.Item, comment *spec.Comment, kind spec.ObjectKind) {
	e, it := r.e, r.ownerOf(ticket)
	action := e.Kind.Action()
	aboutTicket := e.Kind.Name() == "issues" || e.Kind.Name() == "pull_request"
	switch {
	case aboutTicket && action == "closed":
		r.onClosed(ticket, it)
	case aboutTicket && action == "synchronize" && isTracked(ticket):
		r.ignoreUnlessNoted(it, spec.Stale)
	case e.Kind == "issues.deleted" && ticket == it:
		r.onTicketGone(it, spec.StopDeleted)
	case e.Kind == "issues.transferred" && ticket == it:
		r.onTicketGone(it, spec.StopTransferred)
	case aboutTicket && action == "reopened" && r.reopeningCounts(ticket, it):
		r.onReopened(ticket, it)
	case aboutTicket && action == "edited" && ticket == it && it.Active():
		r.onTicketEdited(it)
	case e.Kind == "pull_request.dequeued" && isTracked(ticket):
		r.onDequeued(ticket, it)
	case e.Kind.Name() == "issue_dependencies":
		r.onDependencyChanged(it)
	case comment != nil && action == "deleted" && e.Source == spec.SourcePoll:
		r.onCommentDeleted(it, spec.Object{Kind: kind, On: ticket.Ref, ID: comment.ID}) // the poller cannot see who deleted it
	case !r.policy().Authorized(e.Actor) && !r.isAdvice(ticket, kind):
		r.ignoreUnlessNoted(it, spec.Unauthorized)
	case comment != nil:
		r.onCommentEvent(repo, it, comment, spec.Object{Kind: kind, On: ticket.Ref, ID: comment.ID})
	case aboutTicket && (action == "labeled" || action == "unlabeled"):
		r.onLabelEvent(ticket, it, action == "labeled")
	default:
		r.ignoreUnlessNoted(it, spec.Irrelevant)
	}
}

// ignoreUnlessNoted ignores the event, unless it is a pull_request event from which a link or a head was noted.
func (r *reducer) ignoreUnlessNoted(it *spec.Item, reason spec.IgnoreReason) {
	if len(r.decisions) == 0 || r.e.Kind.Name() != "pull_request" {
		r.ignore(it.Ref, reason)
	}
}

func (r *reducer) ignoreUnlessDecided(item spec.Ref, reason spec.IgnoreReason) {
	if len(r.decisions) == 0 {
		r.ignore(item, reason)
	}
}

// commentOf returns the comment or review that an event is about, if it is about one.
func commentOf(e *spec.Event) (*spec.Comment, spec.ObjectKind) {
	switch kind := spec.ObjectKind(e.Kind.Name()); kind {
	case spec.ObjectComment, spec.ObjectInlineComment:
		return e.Data.Comment, kind
	case spec.ObjectReview:
		return e.Data.Review, kind
	}
	return nil, ""
}

func (r *reducer) eventTime() time.Time { return timeOf(r.e).Time }
