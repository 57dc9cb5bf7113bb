package dispatch

import (
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"

	"loop/dispatch/markdown"
	"loop/spec"
)

// A panic is kept in the ledger for ever, so its parts are cut after this many
// characters. The stack's limit leaves room for some 40 calls, more than the reducer makes.
const maxPanicValue, maxPanicStack = 1000, 8000

// afterPanic returns the decisions for an event on which Decide has panicked.
// Call it while that panic is being recovered, since it reads the stack.
func afterPanic(s Source, e *spec.Event, value any) (decisions []spec.Decision) {
	text := fmt.Sprintf("%.*s\n\n%.*s", maxPanicValue, fmt.Sprint(value), maxPanicStack, debug.Stack())
	decisions = []spec.Decision{spec.Ignore(e.Item, spec.Unhandled, spec.Detail{Panic: text})}
	defer func() { _ = recover() }() // if the same bug prevents the notice, the first panic is still recorded
	r := reducer{State: State{base: s}, e: e, decisions: decisions}
	r.noticeUnhandled()
	return r.decisions
}

// noticeUnhandled tells the ticket, if the event is a new comment that an agent
// could have got. Anything that the gates rule out gets no reply.
func (r *reducer) noticeUnhandled() {
	e, repo := r.e, r.findRepo()
	comment, kind := commentOf(e)
	if comment == nil || !e.Kind.IsNew() || repo == nil || r.underRules1() {
		return
	}
	ruledOut := e.Data.Duplicate != 0 || e.Data.Malformed != "" || r.predatesWatch(repo)
	ticket := r.item(spec.NewRef(repo.Name, e.Item.Number()))
	it := r.ownerOf(ticket)
	if ruledOut || !policyOf(r, it).Authorized(e.Actor) || markdown.SelfAuthored(comment.Body) {
		return
	}
	r.notice(it, spec.NoticeUnhandled, spec.Detail{About: spec.Object{Kind: kind, On: ticket.Ref, ID: comment.ID}})
}

// SameDecisions reports whether two runs of Decide agree. The text of a panic is
// not compared: it has addresses and callers, which differ from run to run.
func SameDecisions(a, b []spec.Decision) bool {
	return slices.EqualFunc(a, b, func(x, y spec.Decision) bool {
		x.Detail.Panic, y.Detail.Panic = "", ""
		return reflect.DeepEqual(x, y)
	})
}
