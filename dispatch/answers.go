package dispatch

import (
	"slices"

	"loop/spec"
)

// noteAnswerPlace records where the agent is to answer a prompt: where its last
// message was written. It comes before the paste, as the agent may answer at once.
func (r *reducer) noteAnswerPlace(it *spec.Item, carried []spec.Delivery) {
	messages := slices.DeleteFunc(carried, func(d spec.Delivery) bool {
		return d.About.Kind == spec.ObjectTicket && d.ID != it.Start // news, which nobody wrote
	})
	if len(messages) == 0 {
		return
	}
	place := messages[len(messages)-1].About
	// An answer to several messages belongs in no one review thread.
	if place.Kind != spec.ObjectInlineComment || len(messages) > 1 {
		place = ticket(place.On)
	}
	r.moveAnswerPlace(it, place)
}

// leaveThread follows a reply in a review thread: what the agent says next is for the whole pull request.
func (r *reducer) leaveThread(it *spec.Item) {
	if it.AnswerOn.Kind == spec.ObjectInlineComment {
		r.moveAnswerPlace(it, ticket(it.AnswerOn.On))
	}
}

func (r *reducer) moveAnswerPlace(it *spec.Item, place spec.Object) {
	if place == ticket(it.Ref) {
		place = spec.Object{}
	}
	if place != it.AnswerOn {
		r.emit(spec.Track(it.Ref, spec.AnswerPlace, spec.Detail{About: place}))
	}
}
