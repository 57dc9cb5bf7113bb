package dispatch

import (
	"slices"

	"loop/spec"
)

func (s *State) applyStep(it *spec.Item, e *spec.Event, d *spec.Decision) {
	w := &it.Workflow
	switch spec.StepChange(d.Reason) {
	case spec.WorkflowChosen:
		*w = spec.Workflow{Name: d.Detail.Workflow, Named: d.Detail.Cause != "", Steps: policyOf(s, it).Workflows[d.Detail.Workflow], Record: w.Record}
	case spec.StepSubmitted:
		w.Submitted = spec.Submission{Seq: e.Seq, Digest: digestOf(e.Data.Session.Request.Text), Checking: w.Step().Check != ""}
		w.Remarks, w.Briefed, w.Briefing = nil, w.At+1, nil
		if w.At+1 < len(w.Steps) || w.Step().Approve || w.Submitted.Checking { // else the turn's last word is all that the ticket gets
			notePost(it, e.At)
		}
	case spec.StepChecked, spec.StepUnchecked:
		w.Submitted.Checking, w.Failures = false, 0
	case spec.StepFailed:
		w.Submitted.Checking, w.Failures = false, d.Detail.Attempts
	case spec.StepRetried:
		w.Failures, w.Withheld = 0, 0
	case spec.StepRemarked:
		w.Remarks = with(newest(w.Remarks, maxPending-1), spec.Remark{ID: d.Detail.Pending.ID, Written: momentOf(*d.Detail.Pending)})
	case spec.StepRemarkDeleted:
		w.Remarks = slices.DeleteFunc(slices.Clone(w.Remarks), func(remark spec.Remark) bool { return remark.Written.Comment == d.Detail.About })
	case spec.StepApproved:
		if document := w.Step().Document; document != "" {
			w.Record = &spec.ReviewRecord{Document: it.Ref.FillIn(document), Version: d.Detail.Attempts, Comments: d.Detail.Comments}
		}
	case spec.StepDone:
		*w = spec.Workflow{Name: w.Name, Named: w.Named, Steps: w.Steps, At: w.At + 1, Briefed: w.Briefed, Record: w.Record}
		if w.Step() == nil && e.Kind == spec.ControlSubmit && !it.Session.Mode.ReadOnly { // the command's own answer says what is left to do
			w.Briefed++
		}
	case spec.StepRecorded:
		w.Record = nil
	}
}

// applyBriefing follows the prompt that has a step's instructions. If that is lost with its agent, the next one has them again.
func applyBriefing(it *spec.Item, d *spec.Decision) {
	w := &it.Workflow
	w.GaveUp = w.GaveUp || d.Kind == spec.DecideGaveUp && len(w.Steps) > 0
	switch {
	case d.Kind == spec.DecidePasted && it.Paste != nil && it.Paste.Step == w.At+1:
		w.Briefed = it.Paste.Step
		if it.Session.Confirms {
			w.Briefing = it.Paste.Deliveries
		}
	case !slices.ContainsFunc(w.Briefing, func(id int64) bool { return slices.Contains(d.Detail.Deliveries, id) }):
	case d.Kind == spec.DecideConfirm:
		w.Briefing = nil
	case d.Kind == spec.DecideRequeue, d.Kind == spec.DecideGaveUp, d.Kind == spec.DecideCancel:
		w.Briefed, w.Briefing = w.At, nil
	}
}
