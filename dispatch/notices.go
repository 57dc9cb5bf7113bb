package dispatch

import (
	"slices"
	"strconv"

	"loop/spec"
)

// notice posts fixed wording on a ticket. One that needs a person mentions them, and runs notify.command.
func (r *reducer) notice(it *spec.Item, which spec.Notice, detail spec.Detail) {
	detail.Post = r.newPostID()
	needsPerson := priorityOfNotice(which) == PriorityAlert && !r.underRules1()
	if needsPerson {
		detail.Mention = r.personFor(it)
	}
	r.emit(spec.Notify(it.Ref, which, detail))
	if needsPerson {
		r.alert(it, spec.Cause(which), detail.About)
	}
}

// alert runs notify.command, if there is one. It does not wait for the post, since GitHub may be what is wrong.
func (r *reducer) alert(it *spec.Item, cause spec.Cause, about spec.Object) {
	if policyOf(r, it).Notify {
		r.emit(spec.Alert(it.Ref, spec.Detail{Post: r.newPostID(), Cause: cause, About: ticketObject(about.On)}))
	}
}

// personFor returns whoever started an item. If that was no person on GitHub, or they may no longer answer, it is the first who may.
func (r *reducer) personFor(it *spec.Item) string {
	p := policyOf(r, it)
	for _, login := range slices.Concat([]string{it.StartedBy}, p.AuthorizedUsers) {
		if p.Authorized(login) && !spec.IsBot(login) {
			return login
		}
	}
	return ""
}

// conversationOf is the ticket on which the latest message to an item's agent was written.
func conversationOf(it *spec.Item) spec.Object {
	if it.AnswerOn.On != "" {
		return ticketObject(it.AnswerOn.On)
	}
	return ticketObject(it.Ref)
}

// react puts a reaction on a comment. GitHub's REST API has none for a review.
func (r *reducer) react(it *spec.Item, reaction spec.Reaction, about spec.Object) {
	if r.policy().Reactions && (about.Kind == spec.ObjectComment || about.Kind == spec.ObjectInlineComment) {
		id := strconv.FormatInt(r.e.Seq, 10) + "-" + strconv.Itoa(len(r.decisions))
		r.emit(spec.React(it.Ref, reaction, spec.Detail{About: about, Post: id}))
	}
}
