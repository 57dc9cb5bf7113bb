package dispatch

import (
	"slices"

	"loop/dispatch/markdown"
	"loop/spec"
)

// Advice is a review or inline comment by one of Policy.Reviewers. It is delivered, and never read for commands.
// A round is the advice in one prompt, with what else belongs to the same review.

// isAdvice reports whether the event, which is not by an authorized person, is about a reviewer's advice.
func (r *reducer) isAdvice(ticket *spec.Item, kind spec.ObjectKind) bool {
	return (kind == spec.ObjectReview || kind == spec.ObjectInlineComment) && isTracked(ticket) && r.policy().IsReviewer(r.e.Actor)
}

func (r *reducer) onAdvice(it *spec.Item, c *spec.Comment, about spec.Object) {
	message := spec.PendingEvent{ID: r.e.Seq, About: about, Time: r.eventTime(), HasText: true}
	joinsRound := reviewOf(r.e) != 0 && reviewOf(r.e) == it.Advice.Review || slices.ContainsFunc(Waiting(it), isAdvice)
	muted := len(it.Advice.Held) > 0
	switch {
	case about.Kind == spec.ObjectReview && isEmptyReview(c, markdown.Read(c.Body)):
		r.ignore(it.Ref, spec.EmptyReview)
	case !it.Active():
		r.ignore(it.Ref, spec.NotStarted)
	case muted || !joinsRound && it.Advice.Rounds >= r.policy().MaxFailingHeads:
		r.emit(spec.Ignore(it.Ref, spec.AdviceMuted, spec.Detail{Pending: &message}))
		if !muted {
			r.notice(it, spec.NoticeAdviceMuted, spec.Detail{About: about, Attempts: it.Advice.Rounds})
		}
	default:
		if !joinsRound {
			r.emit(spec.Track(it.Ref, spec.AdviceRound, spec.Detail{}))
		}
		r.deliver(it, r.e.Seq, spec.NewAdvice, spec.Detail{About: about, GatherUntil: r.gatherUntil(message, true)})
	}
}

// unmuteAdvice starts the count of rounds again. With sendHeld, it also delivers what was held back.
func (r *reducer) unmuteAdvice(it *spec.Item, sendHeld bool) {
	held := it.Advice.Held
	if it.Advice.Rounds == 0 && len(held) == 0 {
		return
	}
	r.emit(spec.Track(it.Ref, spec.AdviceUnmuted, spec.Detail{}))
	for _, message := range held {
		if sendHeld {
			r.deliver(it, message.ID, spec.NewAdvice, spec.Detail{About: message.About, Pending: &message})
		}
	}
}

func isAdvice(d spec.Delivery) bool { return d.Advice }

// reviewOf returns the id of the review that an event brings a part of, or 0.
func reviewOf(e *spec.Event) int64 {
	switch comment, kind := commentOf(e); kind {
	case spec.ObjectReview:
		return comment.ID
	case spec.ObjectInlineComment:
		return comment.ReviewID
	}
	return 0
}
