package dispatch

import (
	"slices"

	"loop/spec"
)

// onQuestion notes that the agent waits for an answer, unless the item has stopped
// or the answer is already there: a quick one can be recorded before its question.
func (r *reducer) onQuestion(it *spec.Item, question *spec.Comment) {
	fact := spec.Posted
	unanswered := question != nil && (question.Path != "" || question.ID > it.LastComment)
	if unanswered && it.Active() || r.underRules1() {
		fact = spec.Asked
	}
	r.emit(spec.Track(it.Ref, fact, spec.Detail{}))
	if fact == spec.Asked {
		r.alert(it, spec.Cause(spec.RequestQuestion), ticketObject(r.e.Item))
	}
}

// noteAnswer closes the agent's question if a delivered message answers it. Any review or
// inline comment does. A conversation comment does if it was written after the question.
func (r *reducer) noteAnswer(it *spec.Item, message spec.Object) {
	writtenBefore := message.Kind == spec.ObjectComment && message.ID <= it.QuestionID
	if it.Question != "" && message.Kind != spec.ObjectTicket && !writtenBefore {
		r.emitSinceRules2(spec.Track(it.Ref, spec.Answered, spec.Detail{}))
	}
}

// noteAnswerPlace records where the agent is to answer a prompt: where its last
// message was written. It comes before the paste, as the agent may answer at once.
func (r *reducer) noteAnswerPlace(it *spec.Item, deliveries []spec.Delivery) {
	if place, written := placeOfLast(it, deliveries); written {
		r.moveAnswerPlace(it, place)
	}
}

// placeOfLast returns where an answer to some deliveries belongs, if anybody wrote one of them.
func placeOfLast(it *spec.Item, deliveries []spec.Delivery) (place spec.Object, written bool) {
	messages := slices.DeleteFunc(slices.Clone(deliveries), func(d spec.Delivery) bool {
		return d.About.Kind == spec.ObjectTicket && d.ID != it.Start // such as a CI failure, which nobody wrote
	})
	if len(messages) == 0 {
		return place, false
	}
	place = messages[len(messages)-1].About
	// An answer to several messages belongs in no one review thread.
	if place.Kind != spec.ObjectInlineComment || len(messages) > 1 {
		place = ticketObject(place.On)
	}
	return place, true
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
