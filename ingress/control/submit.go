package control

import (
	"context"
	"slices"
	"strings"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/api"
)

var submitRefusals = map[spec.IgnoreReason]struct{ cause, fix string }{
	spec.NotStarted:      {"the work on ITEM is not running", "end your turn"},
	spec.NoStep:          {"ITEM is in no step of a workflow", "report with `loop comment`, or open the pull request with `loop pr create`"},
	spec.StepNotBegun:    {"the last step of ITEM has ended, and the next has not begun", "end your turn, and loop sends its instructions"},
	spec.TooManyFailures: {"the step's check has failed too often, so a person has been told", "say with `loop comment` what you have tried, and end your turn"},
	spec.TooManyPosts:    {"the agent of ITEM has reached ticket.maxPosts for this hour", "end your turn; a person has been told"},
}

// submit asks to end the present step of the item's workflow. What follows is the reducer's to say.
func (c *call) submit(ctx context.Context, req api.SubmitRequest) (api.Submitted, error) {
	it, err := c.workItem(ctx, c.item)
	if err != nil {
		return api.Submitted{}, err
	}
	text, isCut := prompt.Bounded(c.opts.Redact(req.Text), spec.MaxRelayed)
	switch {
	case c.agent != "" && c.agent != it.Ref:
		return api.Submitted{}, fail(api.NotYours, "leave --item out", "this session works on %s, not on %s", c.agent, it.Ref)
	case strings.TrimSpace(text) == "":
		return api.Submitted{}, fail(api.BadRequest, "give the step's result as an argument, with --file or on stdin", "the text is empty")
	case isCut:
		return api.Submitted{}, fail(api.TooLarge, "shorten it to what a person can review", "the text is over %d characters", spec.MaxRelayed)
	}
	asking := &spec.Asking{Kind: spec.RequestVersion, Text: text}
	outcome, err := c.record(ctx, spec.Event{Kind: spec.ControlSubmit, Data: spec.Data{Session: &spec.SessionReport{Request: asking}}})
	if err != nil {
		return api.Submitted{}, fail(api.LedgerFailed, "run the same command again", "the ledger failed (%v)", err)
	}
	if refusal, ok := submitRefusals[outcome.Refused()]; ok {
		return api.Submitted{}, fail(api.WrongStep, refusal.fix, "%s", strings.Replace(refusal.cause, "ITEM", string(it.Ref), 1))
	}
	if it, err = c.opts.Ledger.Item(ctx, it.Ref); err != nil {
		return api.Submitted{}, err
	}
	has := func(kind spec.DecisionKind, reason spec.Reason) bool {
		return slices.Contains(outcome.Decisions, api.Decision{Kind: kind, Item: it.Ref, Reason: reason})
	}
	result := api.Submitted{Item: it.Ref, Outcome: api.StepChecking}
	switch isDone := has(spec.DecideStep, spec.Reason(spec.StepDone)); {
	case isDone && it.Workflow.Step() == nil && !dispatch.NeedsBriefing(it):
		result.Outcome = api.WorkflowDone
	case isDone:
		result.Outcome = api.StepDone
	case dispatch.OpenVersion(it) != nil, has(spec.DecideRelay, spec.Reason(spec.RelayRequest)):
		result.Outcome, result.Version = api.StepPosted, it.Workflow.Versions
	}
	return result, nil
}

// checkGate refuses a pull request while a step that needs approval is still to come.
func checkGate(it *spec.Item) error {
	if gate := it.Workflow.NextGate(); gate != nil {
		return fail(api.WrongStep, "end the present step with `loop submit`, and wait for the approval",
			"no pull request can be opened before a person has approved the step %q", gate.Name)
	}
	return nil
}
