package dispatch

import (
	"slices"
	"strings"

	"loop/spec"
)

// This file follows a request from the agent to the ticket and back. verdicts.go decides which request a comment answers.

func openRequests(it *spec.Item) (open []spec.Request) {
	for _, q := range it.Requests {
		if q.IsOpen() {
			open = append(open, q)
		}
	}
	return open
}

// agentsRequests returns the open requests at which the agent itself is stopped. At a version it is not.
func agentsRequests(it *spec.Item) []spec.Request {
	return slices.DeleteFunc(openRequests(it), func(q spec.Request) bool { return q.Kind == spec.RequestVersion })
}

func isQuestion(q spec.Request) bool { return q.Kind == spec.RequestQuestion }

// isUnposted reports an open request whose post GitHub has refused.
func isUnposted(q spec.Request) bool { return q.IsOpen() && q.Relayed && !q.IsShown() }

// situationAt says how an open request can be answered.
func situationAt(q spec.Request) spec.Situation {
	switch {
	case q.TerminalOnly:
		return spec.SituationTerminal
	case q.Flaw != "" && !isQuestion(q):
		return spec.SituationUnshown
	}
	return spec.Situation(q.Kind)
}

// findRequest returns the item's own record of a request, or nil.
func findRequest(it *spec.Item, match func(spec.Request) bool) *spec.Request {
	if i := slices.IndexFunc(it.Requests, match); i >= 0 {
		return &it.Requests[i]
	}
	return nil
}

// RequestNumbered returns one of an item's requests, or nil if it is long closed.
func RequestNumbered(it *spec.Item, number int) *spec.Request {
	return findRequest(it, func(q spec.Request) bool { return q.Number == number })
}

// VerdictDue returns the request whose verdict the agent is yet to be given, or nil.
func VerdictDue(it *spec.Item) *spec.Request {
	return findRequest(it, func(q spec.Request) bool { return q.Verdict != "" && !q.Handed })
}

// isAsking reports that the agent waits with a request, whatever its screen shows.
func isAsking(it *spec.Item) bool {
	return slices.ContainsFunc(it.Requests, func(q spec.Request) bool { return !q.Handed && q.Kind != spec.RequestVersion })
}

// isHandingOver reports that a verdict is on its way to the agent.
func isHandingOver(it *spec.Item) bool { return VerdictDue(it) != nil }

func nextRequestNumber(it *spec.Item) int {
	if n := len(it.Requests); n > 0 {
		return it.Requests[n-1].Number + 1
	}
	return 1
}

// onRequestReport decides what a worker has seen of one of the agent's requests.
func (r *reducer) onRequestReport(it *spec.Item, asking *spec.Asking) {
	q := findRequest(it, func(q spec.Request) bool { return q.ID == asking.ID && q.Kind != spec.RequestVersion })
	switch kind := r.e.Kind; {
	case q == nil && kind == spec.RequestOpened:
		r.openRequest(it, asking)
	case q == nil || q.Handed, kind == spec.RequestOpened && !asking.TerminalOnly:
		r.ignore(it.Ref, spec.Stale)
	case kind == spec.RequestOpened, kind == spec.RequestAnswered && q.Verdict == spec.VerdictLeave:
		r.emit(spec.ChangeRequest(it.Ref, spec.RequestAtPane, spec.Detail{Request: q.Number}))
	case kind == spec.RequestAnswered:
		reply := q.Reply
		r.emit(spec.ChangeRequest(it.Ref, spec.RequestHanded, spec.Detail{Request: q.Number}))
		if taken := slices.DeleteFunc(Waiting(it), func(d spec.Delivery) bool { return d.ID != reply }); len(taken) > 0 {
			r.emit(spec.Confirm(it.Ref, spec.Detail{Deliveries: ids(taken)}))
			r.reactToArrival(it, taken)
		}
	default:
		r.emit(spec.ChangeRequest(it.Ref, spec.RequestWithdrawn, spec.Detail{Request: q.Number}))
	}
}

func (r *reducer) openRequest(it *spec.Item, asking *spec.Asking) {
	detail := spec.Detail{Request: nextRequestNumber(it)}
	r.emit(spec.ChangeRequest(it.Ref, spec.RequestMade, detail))
	r.routeRequest(it, asking, detail)
}

// routeRequest decides who is to answer a request.
func (r *reducer) routeRequest(it *spec.Item, asking *spec.Asking, detail spec.Detail) {
	switch grant := r.grantFor(it, RequestNumbered(it, detail.Request)); {
	case !it.Active() || !it.Turn.Interrupt.IsZero(): // its turn is about to end
	case asking.Kind == spec.RequestPlan && it.Session.Mode.ReadOnly:
		r.takePlan(it, asking, detail)
	case grant != nil:
		detail.Grant = grant.ID
		r.emit(spec.ChangeRequest(it.Ref, spec.RequestGranted, detail))
	case policyOf(r, it).Relay:
		r.postRequest(it, detail)
	case !asking.TerminalOnly:
		r.emit(spec.ChangeRequest(it.Ref, spec.RequestLeft, detail))
	}
}

// takePlan makes a submission of the plan with which an agent asks to leave the read-only mode of its step.
func (r *reducer) takePlan(it *spec.Item, asking *spec.Asking, detail spec.Detail) {
	isSubmission := strings.TrimSpace(asking.Text) != "" && asking.Flaw != spec.FlawTooLong && r.objectionToSubmission(it, asking.Text) == ""
	if isSubmission {
		detail.Cause = spec.Cause(spec.StepSubmitted)
	}
	r.emit(spec.ChangeRequest(it.Ref, spec.RequestTaken, detail))
	if isSubmission {
		r.submit(it)
	}
}

func (r *reducer) postRequest(it *spec.Item, detail spec.Detail) {
	detail.Post, detail.About, detail.Mention = r.newPostID(), conversationOf(it), r.personFor(it)
	r.emit(spec.RelayText(it.Ref, spec.RelayRequest, detail))
	r.alert(it, spec.Cause(situationAt(*RequestNumbered(it, detail.Request))), detail.About)
}

// repostRequests tries again to post the requests that GitHub has refused.
func (r *reducer) repostRequests(it *spec.Item) {
	for _, q := range slices.Clone(it.Requests) {
		if isUnposted(q) {
			detail := spec.Detail{Request: q.Number, Event: q.Seq}
			if q.Kind == spec.RequestVersion {
				detail.Step, detail.Attempts, detail.Cause = it.Workflow.Step().Name, q.Version, q.Cause
			}
			r.postRequest(it, detail)
		}
	}
}

// settleRequests runs after every event. It closes the requests of an agent that is gone, and acts on
// the comments that can now be placed before or after each request's post.
func (r *reducer) settleRequests(it *spec.Item) {
	for _, q := range slices.Clone(it.Requests) {
		switch {
		case q.Handed || q.Kind == spec.RequestVersion:
		case !it.Session.Live():
			r.emit(spec.ChangeRequest(it.Ref, spec.RequestWithdrawn, spec.Detail{Request: q.Number}))
		case q.IsOpen() && !q.Relayed && q.Verdict == "" && it.Session.End == "": // it came while the work was ending, which may now go on
			r.routeRequest(it, &spec.Asking{Kind: q.Kind, TerminalOnly: q.TerminalOnly}, spec.Detail{Request: q.Number, Event: q.Seq})
		}
	}
	if early := it.EarlyVerdicts; len(early) > 0 && !isPostingRequest(it) {
		r.emit(spec.Track(it.Ref, spec.VerdictsTaken, spec.Detail{}))
		for _, message := range inOrder(early) {
			r.giveVerdict(it, message)
		}
	}
	for _, q := range openRequests(it) {
		r.answerQuestion(it, q)
	}
}

func isPostingRequest(it *spec.Item) bool {
	return slices.ContainsFunc(it.Requests, func(q spec.Request) bool { return q.Post != "" })
}

// answerQuestion takes the first reply since a question's post as its answer. The reply
// stays in the queue until the agent has it, so it is pasted if the question closes first.
func (r *reducer) answerQuestion(it *spec.Item, q spec.Request) {
	for _, d := range Waiting(it) {
		if canAnswer(it, q, d) && findRequest(it, func(other spec.Request) bool { return other.Reply == d.ID }) == nil {
			reply := spec.PendingEvent{ID: d.ID, About: d.About, Time: d.Written, HasText: true}
			r.emit(spec.ChangeRequest(it.Ref, spec.RequestReplied, spec.Detail{Request: q.Number, About: d.About, Pending: &reply}))
			return
		}
	}
}

// canAnswer reports whether a request is a question that waits for an answer, and a delivery could be that.
func canAnswer(it *spec.Item, q spec.Request, d spec.Delivery) bool {
	waits := isQuestion(q) && q.IsOpen() && !q.TerminalOnly && it.Status == spec.Running && it.Turn.Interrupt.IsZero()
	isProse := d.About.Kind != spec.ObjectTicket && !d.Advice && !d.Aside && !d.Urgent
	return waits && isProse && !q.Posted.Time.IsZero() && q.Posted.Before(spec.Moment{Comment: d.About, Time: d.Written})
}

// repliesInDoubt returns the deliveries that an agent may have had through a request's hook.
func repliesInDoubt(it *spec.Item) []spec.Delivery {
	return slices.DeleteFunc(Waiting(it), func(d spec.Delivery) bool {
		return findRequest(it, func(q spec.Request) bool { return q.Reply == d.ID && !q.Handed }) == nil
	})
}

// isReply reports a delivery that goes to the agent through a request's hook.
func isReply(it *spec.Item, d spec.Delivery) bool {
	return slices.ContainsFunc(it.Requests, func(q spec.Request) bool { return q.Reply == d.ID || canAnswer(it, q, d) })
}

// tellWhichCommand replies to prose that would otherwise wait behind a permission or a plan in silence.
func (r *reducer) tellWhichCommand(it *spec.Item, message spec.PendingEvent) {
	open := agentsRequests(it)
	if len(open) == 0 && message.Assent { // at a version, other prose is feedback
		open = openRequests(it)
	}
	if message.Command != "" || message.Aside || len(open) == 0 || slices.ContainsFunc(open, isQuestion) {
		return
	}
	if q := open[0]; q.IsShown() && !momentOf(message).Before(q.Posted) {
		r.notice(it, spec.NoticeUseCommand, spec.Detail{About: message.About, Cause: spec.Cause(situationAt(q)), Request: q.Number})
	}
}

func momentOf(message spec.PendingEvent) spec.Moment {
	return spec.Moment{Comment: message.About, Time: message.Time}
}
