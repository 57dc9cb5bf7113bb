package spec

import (
	"slices"
	"time"
)

// Status says whether work on an item is wanted. It is empty until the first start.
type Status string

const (
	Running Status = "running"
	Paused  Status = "paused"  // events are held
	Closing Status = "closing" // closed on GitHub; the agent has a grace period
	Stopped Status = "stopped"
)

// Item is the state of one issue or pull request, together called tickets. Only the reducer may change it.
type Item struct {
	Ref    Ref    `json:"ref"`
	Title  string `json:"title,omitempty"`
	Status Status `json:"status,omitempty"`

	Start     int64       `json:"start,omitempty"`      // the seq of the event that last started it
	StartedAt time.Time   `json:"started_at,omitzero"`  // when that was, by the ledger's clock
	Since     time.Time   `json:"since,omitzero"`       // the same moment by GitHub's clock
	StartedBy string      `json:"started_by,omitempty"` // the login of the person who did it, if that was on GitHub
	Via       Ref         `json:"via,omitempty"`        // the pull request that it was started on, whose head is checked out
	Control   SourcedTime `json:"control,omitzero"`     // its last start, stop, pause or resume
	Labelled  SourcedTime `json:"labelled,omitzero"`    // set while the label is on
	Closed    SourcedTime `json:"closed,omitzero"`      // set while it is closed

	LastInterrupt time.Time `json:"last_interrupt,omitzero"` // when the newest `/loop interrupt` was written

	Unprompted bool       `json:"unprompted,omitempty"` // nothing has been pasted since the start
	Text       TicketText `json:"text,omitzero"`
	Blockers   Blockers   `json:"blockers,omitzero"`
	Reopening  Reopening  `json:"reopening,omitzero"`
	Gone       bool       `json:"gone,omitempty"` // its ticket was deleted, or transferred to another repository

	Queue            []Delivery     `json:"queue,omitempty"`   // unfinished deliveries, in order
	GaveUp           []Delivery     `json:"gave_up,omitempty"` // what a retry would send again
	Pending          []PendingEvent `json:"early,omitempty"`   // comments that wait for a start or link
	Hold             HoldReason     `json:"hold,omitempty"`    // why nothing may be pasted now
	Paste            *Paste         `json:"paste,omitempty"`
	Receipt          int64          `json:"receipt,omitempty"`      // the number of its last paste
	Backoff          Wait           `json:"backoff,omitzero"`       // the wait before the next attempt
	Offline          bool           `json:"offline,omitempty"`      // its last launch met an outage
	Gather           Wait           `json:"gather,omitzero"`        // the wait for the rest of a review
	Grace            Wait           `json:"grace,omitzero"`         // the time that the agent has left while Closing
	WaitNoticePosted bool           `json:"told_waiting,omitempty"` // the ticket was told that it waits for a slot

	// HeardUntil is set after a restore: an agent may have had any event up to then.
	HeardUntil time.Time `json:"heard_until,omitzero"`
	// Restored is when the ledger was found to lack some of the item's past. A start at the terminal may be lost up to then.
	Restored time.Time `json:"restored,omitzero"`

	Question    string `json:"question,omitempty"`     // URL of the agent's unanswered question
	QuestionID  int64  `json:"question_id,omitempty"`  // a conversation comment with a higher id answers it
	LastComment int64  `json:"last_comment,omitempty"` // id of the newest accepted conversation comment

	// AnswerOn is where the latest message that reached the agent was written: a
	// ticket, or an inline comment. It is zero for the item's own ticket.
	AnswerOn Object `json:"answer_on,omitzero"`

	// Unacknowledged has the comments whose callers have not been told the result.
	Unacknowledged []UnacknowledgedPost `json:"unacknowledged,omitempty"`

	AgentWrites   []Tally `json:"agent_writes,omitempty"`    // what its agent has asked for in the last hour
	PostLimitTold bool    `json:"post_limit_told,omitempty"` // the ticket was told that those reached ticket.maxPosts

	Session   Session     `json:"session,omitzero"`
	Checkout  Checkout    `json:"checkout,omitzero"`   // as the last launch found it
	Workspace bool        `json:"workspace,omitempty"` // it may have one; even a failed launch can leave one
	Cleanup   CleanupMode `json:"cleanup,omitempty"`   // set while the workspace is to be removed
	Leftover  string      `json:"leftover,omitempty"`  // why the workspace was kept

	Linked int64 `json:"linked,omitempty"` // the seq of the last link to it or from it
	Pulls  []Ref `json:"pulls,omitempty"`  // pull requests linked to this item
	Pull   Pull  `json:"pull,omitzero"`    // set if the item is itself a pull request

	Cancelled []CancelledJob `json:"cancelled,omitempty"` // on its pull requests' heads
	Advice    Advice         `json:"advice,omitzero"`

	Settings     Settings     `json:"settings,omitzero"`
	Workflow     Workflow     `json:"workflow,omitzero"`
	RefusedLabel RefusedLabel `json:"refused_label,omitzero"`
	Port         int          `json:"port,omitempty"` // the first of its own
	Setup        SetupState   `json:"setup,omitempty"`
	TornDown     bool         `json:"torn_down,omitempty"` // workspace.teardown has run since its last launch
	NoHost       string       `json:"no_host,omitempty"`   // why its last launch found its host unavailable

	Condition     Condition     `json:"condition,omitzero"`
	StatusComment StatusComment `json:"status_comment,omitzero"`
	Announced     Announced     `json:"announced,omitzero"`
	Turn          Turn          `json:"turn,omitzero"`
	Spent         Spent         `json:"spent,omitzero"`
	Requests      []Request     `json:"requests,omitempty"` // the open ones and the last few closed ones, oldest first
	// EarlyVerdicts are commands that wait until it is known whether they were written after a request's post.
	EarlyVerdicts []PendingEvent `json:"early_verdicts,omitempty"`
}

// SourcedTime is when something happened by GitHub's clock, and the source that reported it.
type SourcedTime struct {
	Time   time.Time `json:"time"`
	Source Source    `json:"source"`
}

func (s SourcedTime) IsZero() bool { return s.Source == "" }

// Active reports whether the item accepts comments.
func (it *Item) Active() bool { return it.Status == Running || it.Status == Paused }

// Open reports whether the item has unfinished work, and so is kept in memory.
func (it *Item) Open() bool {
	return it.Active() || it.Status == Closing || it.Session.HoldsSlot() || it.Cleanup != "" || len(it.Queue) > 0
}

// Clone returns a copy that shares nothing that the reducer changes in place.
func (it *Item) Clone() *Item {
	c := *it
	c.Queue, c.GaveUp, c.Pulls = slices.Clone(it.Queue), slices.Clone(it.GaveUp), slices.Clone(it.Pulls)
	c.Unacknowledged, c.Requests = slices.Clone(it.Unacknowledged), slices.Clone(it.Requests)
	return &c
}

// DeliveryState is where a delivery stands.
//
//	queued ⇄ held        queued, held ─▶ gaveUp ─(retry)─▶ queued
//	queued ─▶ pasted ─▶ confirmed        any unfinished ─▶ cancelled
//	pasted ─(its agent died, once)─▶ queued
//	cancelled ─(written after a start that came late)─▶ queued
type DeliveryState string

const (
	Queued    DeliveryState = "queued"    // next in line, being pasted, or between attempts
	Held      DeliveryState = "held"      // waiting for a recorded reason, at no cost in attempts
	Pasted    DeliveryState = "pasted"    // submitted in the pane; final if the agent cannot confirm
	Confirmed DeliveryState = "confirmed" // the agent consumed it
	GaveUp    DeliveryState = "gaveUp"    // abandoned, and the ticket is told
	Cancelled DeliveryState = "cancelled" // its comment was deleted or its item stopped
)

// Delivery is one event on its way to an agent.
type Delivery struct {
	ID           int64         `json:"id"` // the seq of that event
	About        Object        `json:"about"`
	State        DeliveryState `json:"state,omitempty"`
	Attempts     int           `json:"attempts,omitempty"` // how many have failed
	Repeat       bool          `json:"repeat,omitempty"`   // the agent may have seen it, and the prompt says so
	Written      time.Time     `json:"written,omitzero"`   // a comment's time on GitHub
	PastedAt     time.Time     `json:"pasted_at,omitzero"`
	NoticePosted bool          `json:"told,omitempty"`    // the ticket was told that it is unconfirmed
	Deleted      bool          `json:"deleted,omitempty"` // its comment was deleted after the paste began; it is never pasted again
	Advice       bool          `json:"advice,omitempty"`  // a reviewer wrote it, who is not authorized

	Offered time.Time `json:"offered,omitzero"`   // when its paste was committed
	Aside   bool      `json:"aside,omitempty"`    // it is no answer to a question
	CarryOn bool      `json:"carry_on,omitempty"` // it tells the agent to take its turn up again
	Bare    bool      `json:"bare,omitempty"`     // its event is only the occasion for a step's instructions
	Urgent  bool      `json:"urgent,omitempty"`   // it came with an interrupt, and so goes in spite of a pause

	Cause FailureCause `json:"cause,omitempty"` // for which it was given up
	// These are set from when it is given up until a notice has been decided.
	Untold   FailureCause `json:"untold,omitempty"`
	GaveUpAt time.Time    `json:"gave_up_at,omitzero"`
}

// PendingEvent is an authorized comment, or a CI failure, that arrived before the start,
// link or push that it needs. It is acted on if that arrives and turns out to be older.
type PendingEvent struct {
	ID      int64     `json:"id"` // the seq of the event
	About   Object    `json:"about"`
	Time    time.Time `json:"time"`
	Command Command   `json:"command,omitempty"`
	HasText bool      `json:"text,omitempty"`   // it has something to deliver besides its command
	Repeat  bool      `json:"repeat,omitempty"` // an agent that has since been stopped may have seen it
	Aside   bool      `json:"aside,omitempty"`  // it is no answer to a question
	Assent  bool      `json:"assent,omitempty"` // it says no more than yes

	Workflow string `json:"workflow,omitempty"` // that its start command names

	// These go with a verdict.
	By     string `json:"by,omitempty"`
	Target Target `json:"target,omitzero"`
}

// Paste is a paste that was committed and whose outcome is not yet recorded.
type Paste struct {
	Seq        int64   `json:"seq"`     // the delivery.prepared event, which holds the prompt
	Receipt    int64   `json:"receipt"` // its number, which tmux keeps with the pane so that it is made only once
	Deliveries []int64 `json:"deliveries"`
	Step       int     `json:"step,omitempty"` // the number of the step whose instructions it has
}

// Phase is what an item's agent is doing. It is empty before the first launch.
type Phase string

// The phases. A worker reports Starting to Unreachable; the reducer sets the rest.
const (
	PhaseLaunching   Phase = "launching"   // decided, not yet started
	PhaseStarting    Phase = "starting"    // running, not yet at its input box
	PhaseIdle        Phase = "idle"        // at its input box
	PhaseWorking     Phase = "working"     // in a turn
	PhaseBlocked     Phase = "blocked"     // a dialog shows, or input is off
	PhaseTyping      Phase = "typing"      // unsent text is in the input box
	PhaseUnreachable Phase = "unreachable" // tmux does not answer
	PhaseDead        Phase = "dead"        // it exited, or could not be started
	PhaseParked      Phase = "parked"      // ended to free its slot; the next delivery resumes it
	PhaseEnded       Phase = "ended"       // ended for a stop or a restart
)

// Process is what a Host reports of an agent that it has started.
type Process struct {
	Name         string `json:"name,omitempty"` // the tmux session
	Pane         string `json:"pane,omitempty"`
	Profile      string `json:"profile,omitempty"`
	Dir          string `json:"dir,omitempty"`
	Branch       string `json:"branch,omitempty"` // checked out in Dir
	Conversation string `json:"conversation,omitempty"`
	Transcript   string `json:"transcript,omitempty"`
	Confirms     bool   `json:"confirms,omitempty"` // it signals what it consumed and when it is idle
	MidTurn      bool   `json:"mid_turn,omitempty"` // it can safely be pasted into while working
}

// Drift is a running session whose environment is not what a new one would get.
type Drift struct {
	Item  Ref      `json:"item"`
	Names []string `json:"names"` // the variables that it must not hold, or holds with an outdated value
}

// Session is an item's agent.
type Session struct {
	Process
	Launch     int64     `json:"launch,omitempty"` // seq of the event that caused this launch
	LaunchedAt time.Time `json:"launched_at,omitzero"`
	Phase      Phase     `json:"phase,omitempty"`
	Changed    time.Time `json:"changed,omitzero"`   // when Phase began
	Attached   bool      `json:"attached,omitempty"` // a person is looking at it in tmux
	End        EndReason `json:"end,omitempty"`      // why it is to be ended
	Mode       Mode      `json:"mode,omitzero"`
	Adopted    Adoption  `json:"adopted,omitzero"` // set if this ledger did not launch it

	Resumable        bool `json:"resumable,omitempty"` // Conversation has content, so the next launch can resume it
	Resumed          bool `json:"resumed,omitempty"`   // this launch asked to resume Conversation
	HasStandingRules bool `json:"briefed,omitempty"`   // the conversation has been given them
	Ready            bool `json:"ready,omitempty"`     // this launch has reached its input box
	Prompted         bool `json:"served,omitempty"`    // this launch has been given a prompt
	NoticePosted     bool `json:"told,omitempty"`      // the ticket was told that it is stuck
	Deaths           int  `json:"deaths,omitempty"`    // how often it has died in mid-turn since it last finished one
}

// HoldsSlot reports whether the session counts against agent.maxSessions.
func (s *Session) HoldsSlot() bool {
	return s.Phase != "" && s.Phase != PhaseDead && s.Phase != PhaseParked && s.Phase != PhaseEnded
}

// Live reports whether, as far as the ledger knows, its process exists.
func (s *Session) Live() bool { return s.HoldsSlot() && s.Phase != PhaseLaunching }
