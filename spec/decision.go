package spec

import "time"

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
	DecideIgnore DecisionKind = "ignore"
	DecideTrack  DecisionKind = "track" // a fact is noted; nothing is sent
	DecideStart  DecisionKind = "start"
	DecideStop   DecisionKind = "stop"
	DecidePause  DecisionKind = "pause"
	DecideResume DecisionKind = "resume"
	DecideLink   DecisionKind = "link"
)

// Decisions about deliveries, which Detail.Deliveries lists.
const (
	DecideDeliver DecisionKind = "deliver"
	DecideHold    DecisionKind = "hold"
	DecideRelease DecisionKind = "release"
	DecidePaste   DecisionKind = "paste"
	DecidePasted  DecisionKind = "pasted"
	DecideConfirm DecisionKind = "confirm"
	DecideRequeue DecisionKind = "requeue" // back in line at no cost in attempts
	DecideRetry   DecisionKind = "retry"
	DecideGaveUp  DecisionKind = "gaveUp"
	DecideCancel  DecisionKind = "cancel"
)

// Decisions about sessions, workspaces and posts.
const (
	DecideSpawn   DecisionKind = "spawn"
	DecideWait    DecisionKind = "wait"    // join the line for a slot
	DecideSession DecisionKind = "session" // its phase changed; the reason is the phase, or one of the session reasons
	DecideEnd     DecisionKind = "end"
	DecideCleanup DecisionKind = "cleanup"
	DecideNotice  DecisionKind = "notice" // the reason says which notice
	DecideReact   DecisionKind = "react"  // the reason is the reaction
	DecidePost    DecisionKind = "post"   // what became of a notice or reaction
)

// Reason is why, as a short stable name.
type Reason string

// Why an event is ignored or a command refused.
const (
	UnknownRepo     Reason = "unknown-repo"
	Duplicate       Reason = "duplicate"
	SelfAuthored    Reason = "self-authored"
	Unauthorized    Reason = "unauthorized"
	Ambiguous       Reason = "ambiguous"
	NotStarted      Reason = "not-started"
	Stale           Reason = "stale"
	Edited          Reason = "edited"
	BeforeWatch     Reason = "before-watch"
	EmptyReview     Reason = "empty-review"
	OtherLabel      Reason = "other-label"
	Irrelevant      Reason = "irrelevant"
	Malformed       Reason = "malformed"
	Unhandled       Reason = "unhandled" // the reducer itself failed on it
	NotWaiting      Reason = "not-waiting"
	NotHead         Reason = "not-head"
	NotFailure      Reason = "not-failure"
	SameFailure     Reason = "same-failure"
	CIMuted         Reason = "ci-muted"
	AlreadyRunning  Reason = "already-running"
	AlreadyPaused   Reason = "already-paused"
	AlreadyLinked   Reason = "already-linked"
	NothingToResume Reason = "nothing-to-resume"
	NothingToRetry  Reason = "nothing-to-retry"
	NothingToClean  Reason = "nothing-to-clean"
	StillRunning    Reason = "still-running"
	NoSession       Reason = "no-session"
)

// Why an item is started, stopped or linked, or an event delivered.
const (
	Labelled       Reason = "labelled"
	Unlabelled     Reason = "unlabelled"
	Requested      Reason = "requested" // by a command, in a comment or through the control API
	Closed         Reason = "closed"
	OwnBranch      Reason = "own-branch"
	ClosingKeyword Reason = "closing-keyword"
	FirstPrompt    Reason = "first-prompt"
	NewComment     Reason = "comment"
	NewReview      Reason = "review"
	PullMerged     Reason = "pr-merged"
	PullClosed     Reason = "pr-closed"
	CIFailed       Reason = "ci-failed"
	Pushed         Reason = "pushed"
	CameEarly      Reason = "came-early"
	Interrupted    Reason = "interrupted" // the agent died in mid-turn: the delivery is the session.died or session.ended event
)

// What a track decision notes.
const (
	PolicyChanged Reason = "policy"
	RepoSeen      Reason = "repo"
	RepoReplaced  Reason = "repo-replaced" // also why an item is stopped
	Forgotten     Reason = "forgotten"
	PullSeen      Reason = "pr-seen"
	HeadFollowed  Reason = "head-followed"
	Reopened      Reason = "reopened"
	CaughtUp      Reason = "caught-up"
	CIPassed      Reason = "ci-passed"
	CIUnmuted     Reason = "ci-unmuted"
	Asked         Reason = "asked"
	Posted        Reason = "posted"
	AnswerPlace   Reason = "answer-place"
	Signalled     Reason = "signalled"
	WaitOver      Reason = "wait-over"
	LeftLine      Reason = "left-line"
	Removed       Reason = "workspace-removed"
	Kept          Reason = "workspace-kept"
)

// Why deliveries are held. BackingOff is an Item.Hold under which they stay queued.
const (
	HoldPaused      Reason = "paused"
	HoldNoSlot      Reason = "no-slot"
	HoldStarting    Reason = "starting"
	HoldDialog      Reason = "dialog"
	HoldTyping      Reason = "typing"
	HoldBusy        Reason = "busy"
	HoldUnreachable Reason = "tmux-unreachable"
	HoldOffline     Reason = "no-network"
	HoldGathering   Reason = "gathering-review"
	BackingOff      Reason = "backing-off"
)

// Why a delivery or a session moved on.
const (
	Ready           Reason = "ready"
	Submitted       Reason = "submitted"
	Consumed        Reason = "consumed"
	GuardRefused    Reason = "guard-refused"
	PossibleRepeat  Reason = "possible-repeat"
	SpawnFailed     Reason = "spawn-failed"
	BranchClash     Reason = "branch-clash"
	NoBase          Reason = "no-base"
	PasteFailed     Reason = "paste-failed"
	AgentDied       Reason = "agent-died"
	QueueFull       Reason = "queue-full"
	Deleted         Reason = "deleted"
	ItemStopped     Reason = "stopped"
	NewConversation Reason = "new-conversation"
	SameAsBefore    Reason = "same-conversation"
	ResumeFailed    Reason = "resume-failed"
	Parking         Reason = "parking"
	Unparked        Reason = "unparked"
	Restart         Reason = "restart"
)

// The notices.
const (
	NoticeGaveUp      Reason = "gave-up"     // About, Attempts, Cause
	NoticeWaiting     Reason = "waiting"     // no free slot
	NoticeRefused     Reason = "refused"     // About, Cause
	NoticeBlocked     Reason = "blocked"     // the agent waits at its terminal; else Cause is its phase
	NoticeUnconfirmed Reason = "unconfirmed" // About
	NoticeCIMuted     Reason = "ci-muted"    // Attempts is the number of failing heads
)

// The reactions, by GitHub's names.
const (
	Eyes     Reason = "eyes"
	Rocket   Reason = "rocket"
	Confused Reason = "confused"
)

// What becomes of a post.
const (
	PostSent      Reason = "sent"
	PostRetried   Reason = "will-retry"
	PostAbandoned Reason = "abandoned"
)

// Command is an instruction to loop itself.
type Command string

// The commands that a comment can carry.
const (
	CommandStart   Command = "start"
	CommandStop    Command = "stop"
	CommandPause   Command = "pause"
	CommandResume  Command = "resume"
	CommandRetry   Command = "retry"
	CommandCleanup Command = "cleanup"
)

// Detail is what applying a decision needs beyond its event. It never holds free text from outside.
type Detail struct {
	Deliveries []int64   `json:"deliveries,omitempty"`
	About      Object    `json:"about,omitzero"`
	Early      *Early    `json:"early,omitempty"`
	Attempts   int       `json:"attempts,omitempty"`
	Until      time.Time `json:"until,omitzero"` // when the wait that it sets is over
	Stamp      Stamp     `json:"stamp,omitzero"`
	Pull       Ref       `json:"pull,omitempty"`
	Head       string    `json:"head,omitempty"` // a Head's key
	Repo       string    `json:"repo,omitempty"`
	Post       string    `json:"post,omitempty"` // a Post's id
	Cause      Reason    `json:"cause,omitempty"`
	Command    Command   `json:"command,omitempty"`
}

// Post is a notice or reaction that GitHub does not have yet. It holds no free
// text, so nothing that a commenter or an error said can reach a notice.
type Post struct {
	ID       string    `json:"id"`
	Seq      int64     `json:"seq"` // of the event that caused it
	Created  time.Time `json:"created"`
	Item     Ref       `json:"item"`
	About    Object    `json:"about"` // a reaction goes on it; a notice goes on About.On
	Notice   Reason    `json:"notice,omitempty"`
	Reaction Reason    `json:"reaction,omitempty"`
	Cause    Reason    `json:"cause,omitempty"`
	Attempts int       `json:"attempts,omitempty"` // the number that the notice states
	Failures int       `json:"failures,omitempty"` // of the post itself
	Backoff  Wait      `json:"backoff,omitzero"`
}
