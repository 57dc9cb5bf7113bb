package dispatch

import (
	"slices"

	"loop/spec"
)

func isVerdict(command spec.Command) bool {
	return command == spec.CommandApprove || command == spec.CommandDeny
}

// giveVerdict runs `/loop approve`, `allow` or `deny`. While a request is being posted, it is not
// known whether the comment was written before or after that, so the command waits.
func (r *reducer) giveVerdict(it *spec.Item, message spec.PendingEvent) {
	if isPostingRequest(it) {
		r.emit(spec.Track(it.Ref, spec.VerdictKept, spec.Detail{About: message.About, Pending: &message}))
		return
	}
	q, refusal := r.requestMeant(it, message)
	detail := spec.Detail{About: message.About}
	if q != nil {
		detail.Request = q.Number
	}
	if refusal == "" {
		refusal = r.objectionToVerdict(it, q, message)
	}
	if refusal != "" {
		r.emit(spec.Ignore(it.Ref, refusal, spec.Detail{About: message.About, Command: message.Command}))
		detail.Cause = refusal.Cause()
		r.notice(it, spec.NoticeRefused, detail)
		return
	}
	detail.Pending = &message
	change := spec.RequestAllowed
	if message.Command == spec.CommandDeny {
		change = spec.RequestDenied
	}
	r.emit(spec.ChangeRequest(it.Ref, change, detail))
	if q.Kind == spec.RequestVersion {
		if change == spec.RequestAllowed {
			r.approveStep(it, q, message)
		}
		if !message.HasText { // no hook tells the agent
			r.deliver(it, message.ID, deliveryReason(message, message.ID == r.e.Seq), spec.Detail{About: message.About, Pending: &message, Cause: spec.Aside})
		}
	}
	if message.Target.Always {
		r.emit(spec.Track(it.Ref, spec.GrantAdded, detail))
	}
	if !message.HasText { // else it has one as a delivery
		r.react(it, spec.Eyes, message.About)
	}
}

// requestMeant returns the request that a comment's author had before them, and why it cannot be answered, if it cannot.
func (r *reducer) requestMeant(it *spec.Item, message spec.PendingEvent) (*spec.Request, spec.IgnoreReason) {
	written := momentOf(message)
	seen := slices.DeleteFunc(slices.Clone(it.Requests), func(q spec.Request) bool {
		if q.Posted.Time.IsZero() { // a post that was dropped may have reached GitHub all the same
			return !q.Relayed || q.IsOpen()
		}
		return !q.Posted.Before(written)
	})
	named := message.Target
	if len(it.Workflow.Steps) == 0 || message.Command == spec.CommandDeny && it.Workflow.Versions == 0 {
		named.Version = 0 // "v2" is then a part of the note
	}
	if named.Unprefixed && !slices.ContainsFunc(seen, func(q spec.Request) bool { return q.Number == named.Request }) {
		named = spec.Target{Version: named.Request}
	}
	seen = slices.DeleteFunc(seen, func(q spec.Request) bool {
		return named.Request != 0 && q.Number != named.Request || named.Version != 0 && q.Version != named.Version
	})
	if len(seen) == 0 {
		if len(it.Requests) > 0 && it.Requests[0].Number > max(message.Target.Request, 1) {
			return nil, spec.NoLongerOpen // it has been forgotten
		}
		return nil, spec.NothingAsked
	}
	latest := seen[len(seen)-1]
	openThen := slices.DeleteFunc(seen, func(q spec.Request) bool {
		return !q.IsOpen() && (q.ClosedSeq <= latest.Opened || q.Closed.Before(written))
	})
	switch {
	case len(openThen) > 1:
		return &openThen[0], spec.NameTheRequest
	case len(openThen) == 0:
		return &latest, spec.NoLongerOpen
	case !openThen[0].IsOpen():
		return &openThen[0], spec.NoLongerOpen
	case message.Target.Mentioned != 0 && message.Target.Mentioned != openThen[0].Number:
		return &openThen[0], spec.NameTheRequest
	case openThen[0].Number != latest.Number && latest.Closed.Comment.ID == 0: // the ticket does not show that the latest is closed
		return &openThen[0], spec.NameTheRequest
	}
	return &openThen[0], ""
}

// objectionToVerdict returns why a verdict cannot be given on an open request, or "".
func (r *reducer) objectionToVerdict(it *spec.Item, q *spec.Request, message spec.PendingEvent) spec.IgnoreReason {
	switch {
	case !it.Active() || !it.Turn.Interrupt.IsZero() && q.Kind != spec.RequestVersion:
		return spec.NoLongerOpen
	case q.TerminalOnly:
		return spec.OnlyAtTerminal
	case message.Command == spec.CommandDeny:
		return ""
	case q.Kind == spec.RequestQuestion:
		return spec.IsAQuestion
	case q.Flaw != "":
		return spec.NotShownWhole
	case message.Target.Always && (q.Kind != spec.RequestPermission || isForeignCode(it) || len(grantsOf(r.Global(), it)) >= maxGrants):
		return spec.CannotRemember
	}
	return ""
}
