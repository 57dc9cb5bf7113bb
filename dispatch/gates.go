package dispatch

import (
	"cmp"
	"slices"
	"time"

	"loop/dispatch/markdown"
	"loop/spec"
)

// github decides an event from a webhook or the poller.
func (r *reducer) github() {
	repo := r.findRepo()
	if repo == nil {
		r.ignore(r.e.Item, spec.UnknownRepo)
		return
	}
	r.noteReplacement(repo)
	r.gate(repo)
	if d := &r.e.Data; repo.ID == 0 && d.RepoID != 0 || d.Repo != repo.Name && !slices.Contains(repo.Aliases, d.Repo) {
		r.emit(spec.Track("", spec.RepoSeen, spec.Detail{Repo: repo.Name}))
	}
}

// gate runs the gates in their documented order, then the event's own rule.
func (r *reducer) gate(repo *spec.Repo) {
	e, d := r.e, &r.e.Data
	var own *spec.Item
	var routed spec.Ref
	if e.Item != "" {
		own = r.present(spec.NewRef(repo.Name, e.Item.Number()))
		routed = cmp.Or(own.Pull.Owner, own.Ref)
	}
	comment, kind := said(e)
	switch {
	case d.Duplicate != 0:
		r.ignore(routed, spec.Duplicate)
	case d.Malformed != "":
		r.ignore(routed, spec.Malformed)
	case e.Check() != nil:
		r.ci(repo.Name)
	case comment != nil && markdown.SelfAuthored(comment.Body):
		r.ignore(routed, spec.SelfAuthored)
	case own == nil && r.policy().Authorized(e.Actor):
		r.ignore("", spec.Irrelevant)
	case own == nil:
		r.ignore("", spec.Unauthorized)
	default:
		if d.PullRequest != nil {
			r.seePull(own)
		}
		r.act(repo, own, comment, kind)
	}
}

// act applies the rule for an event on a ticket, if its actor may.
func (r *reducer) act(repo *spec.Repo, own *spec.Item, comment *spec.Comment, kind spec.ObjectKind) {
	e, it := r.e, r.owner(own)
	action := e.Kind.Action()
	onTicket := e.Kind.Name() == "issues" || e.Kind.Name() == "pull_request"
	switch {
	case onTicket && action == "closed":
		r.closed(own, it)
	case onTicket && action == "synchronize" && tracked(own):
		r.otherwise(it, spec.Stale)
	case comment != nil && action == "deleted" && e.Source == spec.SourcePoll:
		r.deleted(it, spec.Object{Kind: kind, On: own.Ref, ID: comment.ID}) // a listing names no actor
	case !r.policy().Authorized(e.Actor):
		r.otherwise(it, spec.Unauthorized)
	case comment != nil:
		r.commentEvent(repo, it, comment, spec.Object{Kind: kind, On: own.Ref, ID: comment.ID})
	case onTicket && (action == "labeled" || action == "unlabeled"):
		if IsStartLabel(r.policy(), e.Data.Label) {
			r.label(own, it, action == "labeled")
		} else {
			r.ignore(it.Ref, spec.OtherLabel)
		}
	case onTicket && action == "reopened":
		r.reopened(own, it)
	default:
		r.otherwise(it, spec.Irrelevant)
	}
}

// otherwise ignores a pull request event that taught nothing, and any other.
func (r *reducer) otherwise(it *spec.Item, reason spec.IgnoreReason) {
	if len(r.decisions) == 0 || r.e.Kind.Name() != "pull_request" {
		r.ignore(it.Ref, reason)
	}
}

// said returns the comment or review that an event is about, if it is about one.
func said(e *spec.Event) (*spec.Comment, spec.ObjectKind) {
	switch kind := spec.ObjectKind(e.Kind.Name()); kind {
	case spec.ObjectComment, spec.ObjectInlineComment:
		return e.Data.Comment, kind
	case spec.ObjectReview:
		return e.Data.Review, kind
	}
	return nil, ""
}

func (r *reducer) when() time.Time { return stampOf(r.e).Time }
