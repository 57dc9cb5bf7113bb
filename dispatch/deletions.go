package dispatch

import (
	"slices"

	"loop/spec"
)

// HeldComments returns the comments that an item keeps for a later delivery, whose deletion would still cancel it.
func HeldComments(it *spec.Item) []spec.Delivery {
	held := slices.DeleteFunc(Waiting(it), func(spec.Delivery) bool { return it.Hold == "" })
	held = append(held, it.GaveUp...)
	for _, message := range slices.Concat(keptForRestart(it, spec.SourcedTime{}), it.Advice.Held) {
		held = append(held, spec.Delivery{ID: message.ID, About: message.About})
	}
	return slices.DeleteFunc(held, func(d spec.Delivery) bool {
		return d.About.Kind != spec.ObjectComment && d.About.Kind != spec.ObjectInlineComment
	})
}

// onCommentDeleted cancels a comment's delivery, if that can still be done.
func (r *reducer) onCommentDeleted(it *spec.Item, about spec.Object) {
	r.forgetRemark(it, about)
	for _, d := range slices.Concat(Waiting(it), it.GaveUp) {
		if d.About == about {
			r.emit(spec.Cancel(it.Ref, spec.Deleted, spec.Detail{Deliveries: []int64{d.ID}}))
			return
		}
	}
	if slices.ContainsFunc(slices.Concat(it.Pending, it.Advice.Held), func(message spec.PendingEvent) bool { return message.About == about }) {
		r.emit(spec.Cancel(it.Ref, spec.Deleted, spec.Detail{About: about}))
		return
	}
	if slices.ContainsFunc(it.Queue, func(d spec.Delivery) bool { return d.About == about }) {
		r.emit(spec.Track(it.Ref, spec.DeletedTooLate, spec.Detail{About: about}))
		return
	}
	r.ignore(it.Ref, spec.NotWaiting)
}

// cancelDeleted is for deliveries whose paste failed or was lost. It cancels those
// whose comment was deleted meanwhile, and returns the rest.
func (r *reducer) cancelDeleted(it *spec.Item, deliveries []spec.Delivery) (rest []spec.Delivery) {
	for _, d := range deliveries {
		if d.Deleted {
			r.emit(spec.Cancel(it.Ref, spec.Deleted, spec.Detail{Deliveries: []int64{d.ID}}))
		} else {
			rest = append(rest, d)
		}
	}
	return rest
}

// stopIfWithdrawn stops an item whose start command was deleted before any agent got it, if
// nothing else waits. If its label is on, the work is still wanted, and the agent is told only to begin.
func (r *reducer) stopIfWithdrawn(it *spec.Item) {
	switch {
	case !it.Active() || !it.Unprompted || len(it.Queue)+len(it.GaveUp) > 0:
	case it.Labelled.IsZero():
		r.stop(it, spec.StopWithdrawn, spec.Detail{})
	default:
		r.deliver(it, r.e.Seq, spec.FirstPrompt, spec.Detail{About: ticketObject(it.Ref)})
	}
}
