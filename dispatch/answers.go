package dispatch

import (
	"slices"

	"loop/spec"
)

// noteAnswerPlace records where the agent is to answer a prompt: where its last
// message was written. It comes before the paste, as the agent may answer at once.
func (r *reducer) noteAnswerPlace(it *spec.Item, deliveries []spec.Delivery) {
	messages := slices.DeleteFunc(deliveries, func(d spec.Delivery) bool {
		return d.About.Kind == spec.ObjectTicket && d.ID != it.Start // such as a CI failure, which nobody wrote
	})
	if len(messages) == 0 {
		return
	}
	place := messages[len(messages)-1].About
	// An answer to several messages belongs in no one review thread.
	if place.Kind != spec.ObjectInlineComment || len(messages) > 1 {
		place = ticketObject(place.On)
	}
	r.moveAnswerPlace(it, place)
}

// leaveThread is called once the agent has replied in a review thread. What it says next goes to the whole pull request.
func (r *reducer) leaveThread(it *spec.Item) {
	if it.AnswerOn.Kind == spec.ObjectInlineComment {
		r.moveAnswerPlace(it, ticketObject(it.AnswerOn.On))
	}
}

func (r *reducer) moveAnswerPlace(it *spec.Item, place spec.Object) {
	if place == ticketObject(it.Ref) {
		place = spec.Object{}
	}
	if place != it.AnswerOn {
		r.emit(spec.Track(it.Ref, spec.AnswerPlace, spec.Detail{About: place}))
	}
}
