package spec

import (
	"cmp"
	"encoding/json"
	"time"
)

// Decision is one thing that the reducer made of an event. Nothing changes
// state, tmux or GitHub except through a recorded one.
type Decision struct {
	Kind   DecisionKind `json:"kind"`
	Item   Ref          `json:"item,omitempty"` // where the event was routed
	Reason Reason       `json:"reason"`
	Detail Detail       `json:"detail,omitzero"`
}

// DecisionKind is what was decided.
type DecisionKind string

// Decisions about events and items.
const (
	DecideIgnore DecisionKind = "ignore" // the event, or its command, has no effect
	DecideTrack  DecisionKind = "track"  // a fact is noted; nothing is sent
	DecideStart  DecisionKind = "start"
	DecideStop   DecisionKind = "stop"
	DecidePause  DecisionKind = "pause"
	DecideResume DecisionKind = "resume"
	DecideLink   DecisionKind = "link" // Detail.Pull now belongs to the item
)

// Decisions about deliveries, which Detail.Deliveries lists.
const (
	DecideDeliver DecisionKind = "deliver" // join the item's queue
	DecideHold    DecisionKind = "hold"
	DecideRelease DecisionKind = "release"
	DecidePaste   DecisionKind = "paste" // the prepared prompt may be pasted
	DecidePasted  DecisionKind = "pasted"
	DecideConfirm DecisionKind = "confirm"
	DecideRequeue DecisionKind = "requeue" // try again, without using up an attempt
	DecideRetry   DecisionKind = "retry"   // an attempt failed; try again later
	DecideGaveUp  DecisionKind = "gaveUp"
	DecideCancel  DecisionKind = "cancel"
)

// Decisions about sessions, workspaces and posts.
const (
	DecideSpawn   DecisionKind = "spawn"   // take a slot and launch an agent
	DecideWait    DecisionKind = "wait"    // join the queue for a slot
	DecideSession DecisionKind = "session" // the reason is its new Phase, or a SessionChange
	DecideEnd     DecisionKind = "end"     // end the agent
	DecideCleanup DecisionKind = "cleanup" // remove the workspace
	DecideNotice  DecisionKind = "notice"
	DecideReact   DecisionKind = "react"
	DecideRelay   DecisionKind = "relay"  // post the agent's own words
	DecideStatus  DecisionKind = "status" // post or edit the status comment
	DecideAlert   DecisionKind = "alert"  // run notify.command
	DecidePost    DecisionKind = "post"   // what becomes of a post
)

// Decisions about what an agent does.
const (
	DecideTurn      DecisionKind = "turn"
	DecideRequest   DecisionKind = "request" // Detail.Request is its number
	DecideStep      DecisionKind = "step"
	DecideCondition DecisionKind = "condition" // the reason is the item's Situation
)

// These functions make decisions. Each takes only its kind's type of reason, whose values are in reasons.go.
var (
	Ignore = maker[IgnoreReason](DecideIgnore)
	Track  = maker[Fact](DecideTrack)
	Start  = maker[StartCause](DecideStart)
	Stop   = maker[StopCause](DecideStop)
	Pause  = fixedMaker(DecidePause, Requested, Waiting, "events are held from now on")
	Resume = fixedMaker(DecideResume, Requested, Good, "what was held can go")
	Link   = maker[LinkCause](DecideLink)

	Deliver    = maker[DeliveryCause](DecideDeliver)
	Hold       = maker[HoldReason](DecideHold)
	Release    = fixedMaker(DecideRelease, Ready, Routine, "nothing holds it any more")
	AllowPaste = fixedMaker(DecidePaste, Ready, Routine, "the prompt is committed, and may be pasted")
	MarkPasted = fixedMaker(DecidePasted, Submitted, Good, "pasted into the agent's terminal")
	Confirm    = fixedMaker(DecideConfirm, Consumed, Good, "the agent took it")
	Requeue    = maker[RequeueCause](DecideRequeue)
	Retry      = maker[FailureCause](DecideRetry)
	GiveUp     = maker[FailureCause](DecideGaveUp)
	Cancel     = maker[CancelCause](DecideCancel)

	Spawn         = maker[SpawnMode](DecideSpawn)
	WaitForSlot   = fixedMaker(DecideWait, Reason(HoldNoSlot), Waiting, "it joins the line for an agent slot")
	EnterPhase    = maker[Phase](DecideSession)
	ChangeSession = maker[SessionChange](DecideSession)
	End           = maker[EndReason](DecideEnd)
	Cleanup       = maker[CleanupMode](DecideCleanup)
	Notify        = maker[Notice](DecideNotice)
	React         = maker[Reaction](DecideReact)
	RecordPost    = maker[PostOutcome](DecidePost)
	RelayText     = maker[Relay](DecideRelay)
	ShowStatus    = fixedMaker(DecideStatus, Changed, Routine, "the status comment is to be brought up to date")
	Alert         = fixedMaker(DecideAlert, NeedsPerson, Routine, "notify.command is to be run")

	ChangeTurn     = maker[TurnChange](DecideTurn)
	ChangeRequest  = maker[RequestChange](DecideRequest)
	ChangeStep     = maker[StepChange](DecideStep)
	EnterSituation = maker[Situation](DecideCondition)
	PauseForBudget = fixedMaker(DecidePause, BudgetSpent, Waiting, "a budget is spent, so events are held from now on")
)

func maker[R ~string](kind DecisionKind) func(Ref, R, Detail) Decision {
	return func(item Ref, reason R, detail Detail) Decision { return Decision{kind, item, Reason(reason), detail} }
}

// fixedMaker is maker for a kind that has only one reason, which it declares.
func fixedMaker(kind DecisionKind, reason Reason, weight Weight, words string) func(Ref, Detail) Decision {
	decide := maker[Reason](kind)
	declare(decide, reason, weight, words)
	return func(item Ref, detail Detail) Decision { return decide(item, reason, detail) }
}

// Command is an instruction to loop itself.
type Command string

// The commands that a comment can carry.
const (
	CommandStart     Command = "start"
	CommandStop      Command = "stop"
	CommandPause     Command = "pause"
	CommandResume    Command = "resume"
	CommandRetry     Command = "retry"
	CommandCleanup   Command = "cleanup"
	CommandRestart   Command = "restart"
	CommandStatus    Command = "status"
	CommandHelp      Command = "help"
	CommandInterrupt Command = "interrupt"
	CommandApprove   Command = "approve" // also written "allow"
	CommandDeny      Command = "deny"
)

// Detail is what applying a decision needs beyond its event. Only Panic can hold free text from outside.
type Detail struct {
	Deliveries []int64       `json:"deliveries,omitempty"`
	About      Object        `json:"about,omitzero"`
	Others     []Object      `json:"others,omitempty"` // comments or tickets that it also concerns
	Pending    *PendingEvent `json:"early,omitempty"`
	Attempts   int           `json:"attempts,omitempty"`

	// A decision sets at most one of these three, which the ledger stores as "until".
	RetryAt     time.Time `json:"until,omitzero"` // when a failed delivery, post or turn is tried again, or another wait ends
	GraceUntil  time.Time `json:"-"`              // with a stop: how long the agent of a closed item may go on
	GatherUntil time.Time `json:"-"`              // with a deliver: how long the rest of a review is waited for

	ChangedAt SourcedTime `json:"stamp,omitzero"` // when the start, stop, pause, resume or link was asked for
	Pull      Ref         `json:"pull,omitempty"`
	Head      string      `json:"head,omitempty"`   // a Head's key
	Result    int64       `json:"result,omitempty"` // the seq of a CI result on Head
	Repo      string      `json:"repo,omitempty"`
	Post      string      `json:"post,omitempty"` // a Post's id
	Cause     Cause       `json:"cause,omitempty"`
	Command   Command     `json:"command,omitempty"`
	Request   int         `json:"request,omitempty"` // a Request's number
	Mention   string      `json:"mention,omitempty"` // a login
	Event     int64       `json:"event,omitempty"`   // the seq of the event that has a relayed text, if it is not this one
	Grant     int64       `json:"grant,omitempty"`   // a Grant's id
	Usage     []Usage     `json:"usage,omitempty"`   // what was used since the last such decision
	Condition *Condition  `json:"condition,omitempty"`
	Settings  *Settings   `json:"settings,omitempty"`
	Port      int         `json:"port,omitempty"`
	Workflow  string      `json:"workflow,omitempty"`
	Step      string      `json:"step,omitempty"`
	Names     []string    `json:"names,omitempty"`    // of the workflows
	Comments  []int64     `json:"comments,omitempty"` // the seqs of their events
	Panic     string      `json:"panic,omitempty"`    // with Unhandled: the value and stack of the reducer's panic
}

// MarshalJSON writes the detail as the ledger stores it. Decision.UnmarshalDetail reads it back.
func (d Detail) MarshalJSON() ([]byte, error) {
	type stored Detail
	d.RetryAt = cmp.Or(d.RetryAt, d.GraceUntil, d.GatherUntil)
	return json.Marshal(stored(d))
}

// UnmarshalDetail reads a stored detail. Set Kind first, since it says what "until" means.
func (d *Decision) UnmarshalDetail(data []byte) error {
	err := json.Unmarshal(data, &d.Detail)
	switch detail := &d.Detail; d.Kind {
	case DecideStop:
		detail.GraceUntil, detail.RetryAt = detail.RetryAt, time.Time{}
	case DecideDeliver:
		detail.GatherUntil, detail.RetryAt = detail.RetryAt, time.Time{}
	}
	return err
}

// Meaning is how a decision is told to a person.
type Meaning struct {
	Weight Weight
	Words  string
}

// Weight is how a decision stands out in a timeline.
type Weight int

const (
	Routine Weight = iota // bookkeeping, left out unless asked for
	Noted
	Good
	Waiting
	Bad
)

// Meanings has each decision that the reducer can make. A reason can mean
// different things under two kinds. Only declare writes to it.
var Meanings = map[DecisionKind]map[Reason]Meaning{}

// declare adds a reason to the kind of decision that decide makes, and returns it.
func declare[R ~string](decide func(Ref, R, Detail) Decision, reason R, weight Weight, words string) R {
	kind := decide("", reason, Detail{}).Kind
	if Meanings[kind] == nil {
		Meanings[kind] = map[Reason]Meaning{}
	}
	Meanings[kind][Reason(reason)] = Meaning{weight, words}
	return reason
}

// Known reports whether this version of loop has the decision's kind, and that kind has its reason.
func (d *Decision) Known() bool {
	_, known := Meanings[d.Kind][d.Reason]
	return known
}
