package spec

// Step is one part of a workflow. The agent ends it with `loop submit`.
type Step struct {
	Name    string `json:"name"`
	Prompt  string `json:"prompt"`            // {number} in it stands for the item's number
	Check   string `json:"check,omitempty"`   // a shell script that must pass
	Approve bool   `json:"approve,omitempty"` // a person must agree
	// ReadOnly launches the agent in its read-only mode, if it has one.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Document is a file in the checkout, with {number} in its path. The comments on the step's approved version are added to it.
	Document string `json:"document,omitempty"`
}

// NoWorkflow, in place of a workflow's name, starts an item without the default one.
const NoWorkflow = "none"

// Workflow is where an item stands in its workflow. The steps are those of its start, whatever is configured later.
type Workflow struct {
	Name  string `json:"name"`
	Named bool   `json:"named,omitempty"` // a person chose it, and it is not merely the default
	Steps []Step `json:"steps,omitempty"`
	At    int    `json:"at"` // the index of the present step, or len(Steps) once all are done
	// Briefed is the number of the last step, counted from 1, whose instructions the agent was given.
	Briefed int `json:"briefed,omitempty"`
	// Briefing has the deliveries whose prompt held those instructions, until the agent is known to have taken it.
	Briefing []int64 `json:"briefing,omitempty"`

	// The rest is about the present step.
	Versions  int        `json:"versions,omitempty"` // how many have been posted
	Submitted Submission `json:"submitted,omitzero"` // the last
	Failures  int        `json:"failures,omitempty"` // of its check, since a person last wrote
	Withheld  int64      `json:"withheld,omitempty"` // the seq of the failure that was one too many
	Remarks   []Remark   `json:"remarks,omitempty"`  // what people have written since the last submission
	GaveUp    bool       `json:"gave_up,omitempty"`  // a delivery was given up in it, so its instructions wait for a person's retry or comment

	Record *ReviewRecord `json:"record,omitempty"` // an approval that is yet to be added to its step's document
}

// Step returns the present step, or nil if there is no workflow or it is finished.
func (w *Workflow) Step() *Step {
	if w.At >= len(w.Steps) {
		return nil
	}
	return &w.Steps[w.At]
}

// NextGate returns the first step that is yet to be approved, or nil if the last gate is open.
func (w *Workflow) NextGate() *Step {
	for i := w.At; i < len(w.Steps); i++ {
		if w.Steps[i].Approve {
			return &w.Steps[i]
		}
	}
	return nil
}

// Submission is a text with which the agent has asked to end a step.
type Submission struct {
	Seq      int64  `json:"seq"` // of the event that has it
	Digest   string `json:"digest"`
	Checking bool   `json:"checking,omitempty"` // the step's check has yet to finish
}

// Remark is an authorized comment, which is recorded if the version that it follows is approved.
type Remark struct {
	ID      int64  `json:"id"`
	Written Moment `json:"written"`
}

// ReviewRecord is an approval, with the comments on its version.
type ReviewRecord struct {
	Document string  `json:"document"`
	Version  int     `json:"version"`
	Comments []int64 `json:"comments"` // their events, in order; the last is the approval
}

// Mode is what a step lets an agent do. It is fixed when the agent is launched.
type Mode struct {
	ReadOnly bool `json:"read_only,omitempty"`
	NoPush   bool `json:"no_push,omitempty"`
}

// Mode returns the mode that the present step needs.
func (w *Workflow) Mode() Mode {
	return Mode{ReadOnly: w.Step() != nil && w.Step().ReadOnly, NoPush: w.NextGate() != nil}
}

const (
	ControlSubmit  Kind = "control.submit"  // the agent asks to end its step with the text in Data.Session.Request
	CheckFinished  Kind = "check.finished"  // the check of the submission Data.Session.Submission has ended as Run says
	ReviewRecorded Kind = "review.recorded" // Workflow.Record has been added to its document, unless Run says otherwise
)

// StepChange is a move in a workflow. Detail.Step names the step that it concerns.
type StepChange string

var (
	WorkflowChosen    = declare(ChangeStep, "chosen", Good, "the item follows this workflow from its first step")
	StepSubmitted     = declare(ChangeStep, "submitted", Noted, "the agent asks to end the step")
	StepChecked       = declare(ChangeStep, "check-passed", Good, "the step's check has passed")
	StepUnchecked     = declare(ChangeStep, "check-skipped", Waiting, "the check is not run on a fork's code outside a sandbox, so a person has to approve")
	StepFailed        = declare(ChangeStep, "check-failed", Bad, "the step's check has failed")
	StepRetried       = declare(ChangeStep, "check-renewed", Routine, "the count of the check's failures starts again")
	StepRemarked      = declare(ChangeStep, "remark", Routine, "the comment is noted as one on the open version")
	StepRemarkDeleted = declare(ChangeStep, "remark-deleted", Routine, "the deleted comment no longer counts as one on the open version")
	// StepApproved lists the comments on the version in Detail.Comments.
	StepApproved = declare(ChangeStep, "approved", Good, "a person has approved the step, whose gate is open")
	StepDone     = declare(ChangeStep, "done", Good, "the step is done")
	StepRecorded = declare(ChangeStep, "recorded", Routine, "the approval and its comments are added to the step's document")

	NextStep    = declare(Deliver, "step", Good, "the workflow's next instructions are queued for the agent")
	CheckOutput = declare(Deliver, "check-failed", Good, "the check's output is queued for the agent")

	HoldNewMode = declare(Hold, "new-step", Routine, "a change of step is under way, for which the agent may be launched again")

	NoStep          = declare(Ignore, "no-step", Noted, "the item is in no step of a workflow")
	StepNotBegun    = declare(Ignore, "step-not-begun", Noted, "the agent has not yet had this step's instructions")
	SameSubmission  = declare(Ignore, "same-submission", Noted, "the same text has just been submitted")
	TooManyFailures = declare(Ignore, "too-many-failures", Waiting, "the check has failed too often since a person last wrote")
	UnknownWorkflow = declare(Ignore, "unknown-workflow", Waiting, "it names no workflow")
	OtherWorkflow   = declare(Ignore, "other-workflow", Waiting, "the item is already running, and keeps its workflow")

	NoticeCheckFailed = declare(Notify, "check-failed", Waiting, "tell the ticket that the step's check keeps failing")
	// NoticeWorkflow has UnknownWorkflow or OtherWorkflow as its cause.
	NoticeWorkflow = declare(Notify, "workflow", Noted, "tell the ticket why that workflow was not started")
)

// RefusedLabel is the last label whose workflow was not started. The webhook and the poller may both bring it.
type RefusedLabel struct {
	Digest string      `json:"digest"`
	At     SourcedTime `json:"at"`
}
