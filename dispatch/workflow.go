package dispatch

import (
	"slices"

	"loop/spec"
)

// This file moves an item through the steps of its workflow. A version that waits for approval is a request like any other.

// CheckDue returns the step whose check is to be running, or nil. It waits for a launch, which may have to set the checkout up.
func CheckDue(it *spec.Item) *spec.Step {
	if w := &it.Workflow; w.Submitted.Checking && w.Record == nil && it.Active() && it.Session.Phase != spec.PhaseLaunching {
		return w.Step()
	}
	return nil
}

// NeedsBriefing reports whether the agent's next prompt has to say what its workflow now asks of it.
func NeedsBriefing(it *spec.Item) bool {
	w := &it.Workflow
	return len(w.Steps) > 0 && w.Briefed != w.At+1
}

// needsNewMode reports an agent that was launched for another step than its present one.
func needsNewMode(it *spec.Item) bool {
	return it.Session.Live() && it.Session.Confirms && it.Session.Mode != it.Workflow.Mode()
}

// OpenVersion returns the version that waits for approval, or nil.
func OpenVersion(it *spec.Item) *spec.Request {
	return findRequest(it, func(q spec.Request) bool { return q.Kind == spec.RequestVersion && q.IsOpen() })
}

func (r *reducer) closeVersion(it *spec.Item) {
	if q := OpenVersion(it); q != nil {
		r.emit(spec.ChangeRequest(it.Ref, spec.RequestWithdrawn, spec.Detail{Request: q.Number}))
	}
}

func (r *reducer) moveStep(it *spec.Item, change spec.StepChange, detail spec.Detail) {
	detail.Step = it.Workflow.Step().Name
	r.emit(spec.ChangeStep(it.Ref, change, detail))
}

// objectionToSubmission returns why the agent cannot end its step with a text now, or "".
func (r *reducer) objectionToSubmission(it *spec.Item, text string) spec.IgnoreReason {
	w := &it.Workflow
	// Plan mode has the agent put its plan forward at the end of every turn, even one that only answered a question.
	isSame := w.Submitted.Digest == digestOf(text) && (len(w.Remarks) == 0 || r.e.Kind != spec.ControlSubmit)
	switch {
	case !it.Active():
		return spec.NotStarted
	case w.Step() == nil:
		return spec.NoStep
	case NeedsBriefing(it) && (it.Paste == nil || it.Paste.Step != w.At+1): // so a repeated command does not end two steps
		return spec.StepNotBegun
	case w.Withheld != 0:
		return spec.TooManyFailures
	case isSame && OpenVersion(it) != nil:
		return spec.SameSubmission
	case w.Step().Approve && PostLimitWait(policyOf(r, it), it, r.e.At) > 0:
		return spec.TooManyPosts
	}
	return ""
}

// submit decides `loop submit`, or a plan that the agent has put forward in its own way.
func (r *reducer) submit(it *spec.Item) {
	switch objection := r.objectionToSubmission(it, r.e.Data.Session.Request.Text); objection {
	case "":
	case spec.TooManyPosts:
		r.refusePost(it)
		return
	default:
		r.ignore(it.Ref, objection)
		return
	}
	r.moveStep(it, spec.StepSubmitted, spec.Detail{})
	r.closeVersion(it)
	if !it.Workflow.Submitted.Checking {
		r.passStep(it, "")
	}
}

// passStep posts the submission as a version if a person has to agree, and else ends the step.
func (r *reducer) passStep(it *spec.Item, cause spec.Cause) {
	w := &it.Workflow
	if !w.Step().Approve && cause == "" {
		r.moveStep(it, spec.StepDone, spec.Detail{})
		return
	}
	detail := spec.Detail{Request: nextRequestNumber(it), Event: w.Submitted.Seq, Step: w.Step().Name, Attempts: w.Versions + 1, Cause: cause}
	r.emit(spec.ChangeRequest(it.Ref, spec.RequestMade, detail))
	r.postRequest(it, detail)
}

func (r *reducer) onCheckFinished(it *spec.Item, report *spec.SessionReport) {
	switch w := &it.Workflow; {
	case CheckDue(it) == nil || report.Submission != w.Submitted.Seq:
		r.ignore(it.Ref, spec.Stale)
	case report.Run.Skipped:
		r.moveStep(it, spec.StepUnchecked, spec.Detail{})
		r.passStep(it, spec.Cause(spec.StepUnchecked))
	case !report.Run.Failed():
		r.moveStep(it, spec.StepChecked, spec.Detail{})
		r.passStep(it, "")
	default:
		r.moveStep(it, spec.StepFailed, spec.Detail{Attempts: w.Failures + 1})
		if w.Failures < policyOf(r, it).Attempts {
			r.deliver(it, r.e.Seq, spec.CheckOutput, spec.Detail{About: conversationOf(it)})
		} else {
			r.notice(it, spec.NoticeCheckFailed, spec.Detail{About: conversationOf(it), Attempts: w.Failures, Step: w.Step().Name})
		}
	}
}

// renewCheck lets the agent try its step's check again, once a person has looked. It gets the failure that was held back.
func (r *reducer) renewCheck(it *spec.Item) {
	w := &it.Workflow
	if withheld := w.Withheld; w.Failures > 0 {
		r.moveStep(it, spec.StepRetried, spec.Detail{})
		if withheld != 0 {
			r.deliver(it, withheld, spec.CheckOutput, spec.Detail{About: conversationOf(it)})
		}
	}
}

// noteRemark is called for each authorized comment that is delivered.
func (r *reducer) noteRemark(it *spec.Item, message spec.PendingEvent) {
	if OpenVersion(it) != nil {
		r.moveStep(it, spec.StepRemarked, spec.Detail{Pending: &message})
	}
}

// forgetRemark keeps a deleted comment out of the record of an approval.
func (r *reducer) forgetRemark(it *spec.Item, about spec.Object) {
	if slices.ContainsFunc(it.Workflow.Remarks, func(remark spec.Remark) bool { return remark.Written.Comment == about }) {
		r.moveStep(it, spec.StepRemarkDeleted, spec.Detail{About: about})
	}
}

// approveStep ends a step whose version a person has approved.
func (r *reducer) approveStep(it *spec.Item, q *spec.Request, approval spec.PendingEvent) {
	detail := spec.Detail{Request: q.Number, Attempts: q.Version}
	for _, remark := range it.Workflow.Remarks {
		if q.Posted.Before(remark.Written) && remark.ID != approval.ID && !momentOf(approval).Before(remark.Written) {
			detail.Comments = append(detail.Comments, remark.ID)
		}
	}
	detail.Comments = append(detail.Comments, approval.ID)
	r.moveStep(it, spec.StepApproved, detail)
	r.moveStep(it, spec.StepDone, spec.Detail{})
}

// settleWorkflow runs after every event. It sees to it that the agent hears of a new step, in the mode that the step needs.
func (r *reducer) settleWorkflow(it *spec.Item) {
	if !it.Active() {
		return
	}
	s := &it.Session
	isComing := len(Waiting(it)) > 0 || it.Paste != nil || it.Workflow.GaveUp && len(it.GaveUp) > 0
	if NeedsBriefing(it) && !isComing && r.decisions[0].Item == it.Ref && !r.isDelivered {
		r.deliver(it, r.e.Seq, spec.NextStep, spec.Detail{About: conversationOf(it)})
	}
	isAtRest := s.Phase == spec.PhaseIdle && it.Paste == nil && it.Turn.Interrupt.IsZero() && !slices.ContainsFunc(it.Queue, awaitingConfirmation)
	if needsNewMode(it) && isAtRest && s.End == "" && len(Waiting(it)) > 0 {
		r.emit(spec.End(it.Ref, spec.Restart, spec.Detail{}))
	}
}
