package dispatch

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"loop/spec"
)

// This file decides which workflow an item follows.

// labelsTogether is how long before a start a workflow's label can be that arrives after it, and still be meant for it.
const labelsTogether = time.Minute

// labelledWorkflow returns NAME of the label loop:NAME, and whether a label has that form.
func labelledWorkflow(p *spec.Policy, label string) (name string, ok bool) {
	name, ok = strings.CutPrefix(strings.ToLower(label), strings.ToLower(p.Label)+":")
	name = strings.TrimSpace(name)
	return name, ok && name != "" && p.Rules != 1
}

func isWorkflow(p *spec.Policy, name string) bool {
	return name == spec.NoWorkflow || p.Workflows[name] != nil
}

// workflowIn returns the workflow that `/loop start` names, or "". A word among others counts only if it is one.
func (r *reducer) workflowIn(word string, isAlone bool) string {
	isFiller := slices.Contains([]string{"again", "asap", "here", "it", "over", "this", "work", "working"}, word)
	if known := isWorkflow(r.policy(), word); r.underRules1() || !known && (!isAlone || isFiller) || word == spec.NoWorkflow && !isAlone {
		return ""
	}
	return word
}

// objectionToWorkflow returns why the workflow that a start command names cannot be started, or "".
func (r *reducer) objectionToWorkflow(it *spec.Item, req commandRequest) spec.IgnoreReason {
	switch name := req.workflow(); {
	case name == "" || it.Active() && name == cmp.Or(it.Workflow.Name, spec.NoWorkflow):
	case !isWorkflow(policyOf(r, it), name):
		return spec.UnknownWorkflow
	case it.Active():
		return spec.OtherWorkflow
	}
	return ""
}

// chooseWorkflow follows a start. With no name, unfinished steps go on, and only a new item takes the default.
func (r *reducer) chooseWorkflow(it *spec.Item, name string, isNew bool) {
	w, detail := &it.Workflow, spec.Detail{Workflow: name, Cause: spec.Cause(spec.Requested)}
	if name == "" && isNew {
		detail = spec.Detail{Workflow: policyOf(r, it).Workflow}
	}
	goesOn := w.Step() != nil && w.Name == name
	if detail.Workflow == "" || goesOn {
		return
	}
	r.closeVersion(it)
	r.emitSinceRules2(spec.ChangeStep(it.Ref, spec.WorkflowChosen, detail))
}

// onWorkflowLabel decides the label loop:NAME, and reports whether that is all. Otherwise it acts as loop's own label does.
func (r *reducer) onWorkflowLabel(ticket, it *spec.Item, name string, added bool) (isDecided bool) {
	at, w := timeOf(r.e), &it.Workflow
	// An issue that is opened with two labels brings them in either order.
	after := at.Time.Sub(it.Since)
	withTheStart := after >= -labelsTogether && (after <= sameMoment || it.Unprompted && it.Paste == nil)
	refusal := spec.OtherWorkflow
	switch {
	case !added && name != w.Name:
		r.ignore(it.Ref, spec.OtherLabel)
		return true
	case !added:
		return false
	case !isWorkflow(policyOf(r, it), name):
		refusal = spec.UnknownWorkflow
	case !it.Active() || name == w.Name:
		return false
	case withTheStart && !w.Named && w.Submitted.Seq == 0 && w.At == 0:
		r.chooseWorkflow(it, name, false)
		if w.Step() != nil {
			r.interrupt(it)
		}
		return true
	}
	last := ticket.RefusedLabel
	if r.predatesLastChange(it, at) || last.Digest == digestOf(name) && isSameChange(last.At, at) {
		r.ignore(it.Ref, spec.Stale)
		return true
	}
	r.ignore(it.Ref, refusal)
	r.tellOfWorkflows(it, ticketObject(ticket.Ref), refusal, spec.Detail{Workflow: digestOf(name), ChangedAt: at})
	return true
}

func (r *reducer) tellOfWorkflows(it *spec.Item, about spec.Object, refusal spec.IgnoreReason, detail spec.Detail) {
	detail.About, detail.Cause, detail.Names = about, refusal.Cause(), slices.Sorted(maps.Keys(policyOf(r, it).Workflows))
	r.notice(it, spec.NoticeWorkflow, detail)
}
