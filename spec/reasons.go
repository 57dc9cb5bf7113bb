package spec

// Reason is a decision's reason as the ledger stores it: a short, stable name.
// The decision's kind says which of the types in this file it is a value of.
type Reason string

// Is reports whether a stored reason has the name of a typed one.
func Is[R ~string](stored Reason, reason R) bool { return stored == Reason(reason) }

// The reasons of the kinds that have only one.
const (
	Requested Reason = "requested" // a pause or resume, by a command
	Ready     Reason = "ready"     // a release or paste: nothing holds the deliveries
	Submitted Reason = "submitted" // pasted, and Enter was pressed
	Consumed  Reason = "consumed"  // confirmed by the agent
)

// IgnoreReason is why an event has no effect, or a command is refused.
type IgnoreReason string

const (
	UnknownRepo     IgnoreReason = "unknown-repo"      // its repository is not configured
	Duplicate       IgnoreReason = "duplicate"         // the webhook or the poller had already brought it
	SelfAuthored    IgnoreReason = "self-authored"     // it carries Marker
	Unauthorized    IgnoreReason = "unauthorized"      // whoever acted may not steer an agent
	Ambiguous       IgnoreReason = "ambiguous"         // the comment has several different commands
	NotStarted      IgnoreReason = "not-started"       // the item is neither running nor paused
	Stale           IgnoreReason = "stale"             // something newer has already been applied
	Edited          IgnoreReason = "edited"            // an edit is never delivered
	BeforeWatch     IgnoreReason = "before-watch"      // it was written before loop watched the repository
	EmptyReview     IgnoreReason = "empty-review"      // the review is a draft, or has no text and no verdict
	OtherLabel      IgnoreReason = "other-label"       // the label is not loop's
	Irrelevant      IgnoreReason = "irrelevant"        // no rule has a use for it
	Malformed       IgnoreReason = "malformed"         // a part that its kind needs could not be read
	Unhandled       IgnoreReason = "unhandled"         // the reducer failed on it, which is a bug
	NotWaiting      IgnoreReason = "not-waiting"       // the deleted comment has no delivery to cancel
	NotHead         IgnoreReason = "not-head"          // the CI result is not on a tracked pull request's head
	NotFailure      IgnoreReason = "not-failure"       // the check is unfinished, or neither passed nor failed
	SameFailure     IgnoreReason = "same-failure"      // this CI failure was already sent
	CIMuted         IgnoreReason = "ci-muted"          // too many heads in a row have failed
	AlreadyRunning  IgnoreReason = "already-running"   // a start of an item that is running
	AlreadyPaused   IgnoreReason = "already-paused"    // a pause of an item that is paused
	AlreadyLinked   IgnoreReason = "already-linked"    // the pull request belongs to other work
	NothingToResume IgnoreReason = "nothing-to-resume" // the item is not paused
	NothingToRetry  IgnoreReason = "nothing-to-retry"  // nothing is given up, backing off or muted
	NothingToClean  IgnoreReason = "nothing-to-clean"  // the item has no workspace
	StillRunning    IgnoreReason = "still-running"     // a clean-up of an item that is not stopped
	NoSession       IgnoreReason = "no-session"        // there is no agent to restart
	MayBeRunning    IgnoreReason = "may-be-running"    // the launch failed in a way that may hide a started agent
)

// Fact is what a track decision notes.
type Fact string

const (
	PolicyChanged  Fact = "policy"            // the event's settings decide from here on
	RepoSeen       Fact = "repo"              // the repository's id, or a new name for it
	RepoReplaced   Fact = "repo-replaced"     // another repository now has this name
	Forgotten      Fact = "forgotten"         // the start and links of a replaced repository's ticket are dropped
	PullSeen       Fact = "pr-seen"           // a pull request has a new head
	HeadFollowed   Fact = "head-followed"     // CI on that head now goes to the item
	Closed         Fact = "closed"            // the ticket is closed
	Reopened       Fact = "reopened"          // the ticket is open again
	CaughtUp       Fact = "caught-up"         // the item's pending events are taken up
	DeletedTooLate Fact = "deleted"           // a comment was deleted after its paste began
	CIFailed       Fact = "ci-failed"         // a check has failed on a head
	CIPassed       Fact = "ci-passed"         // a check has passed on a head
	CIUnmuted      Fact = "ci-unmuted"        // the count of failing heads starts again
	Asked          Fact = "asked"             // the agent has posted a question, and waits for the answer
	Answered       Fact = "answered"          // a message for the agent answers that question
	CommandRead    Fact = "command"           // the comment Detail.About gave Detail.Command, whether or not that ran
	DeathCounted   Fact = "death-counted"     // the agent died in mid-turn
	DeathsCleared  Fact = "deaths-cleared"    // it finished a turn, or a delivery was given up
	Posted         Fact = "posted"            // the agent has written something else to GitHub
	AnswerPlace    Fact = "answer-place"      // Item.AnswerOn changes
	Signalled      Fact = "signalled"         // one of the agent's hooks fired
	WaitOver       Fact = "wait-over"         // the wait that Detail.Cause names has ended
	LeftSlotQueue  Fact = "left-line"         // the item no longer waits for a slot
	Removed        Fact = "workspace-removed" // the workspace is gone
	Kept           Fact = "workspace-kept"    // the workspace could not be removed safely
)

// StartCause is why work on an item starts.
type StartCause string

const (
	Labelled       StartCause = "labelled"  // loop's label was added
	StartRequested StartCause = "requested" // by a command
)

// StopCause is why work on an item stops.
type StopCause string

const (
	Unlabelled       StopCause = "unlabelled"    // loop's label was removed
	StopRequested    StopCause = "requested"     // by a command
	StopClosed       StopCause = "closed"        // its ticket was closed
	StopRepoReplaced StopCause = "repo-replaced" // another repository has taken the name of its own
)

// LinkCause is why a pull request belongs to an item.
type LinkCause string

const (
	OwnBranch      LinkCause = "own-branch"      // it is from the item's branch
	ClosingKeyword LinkCause = "closing-keyword" // its description says that it closes the item
	LinkRequested  LinkCause = "requested"       // through the control API
)

// DeliveryCause is why an event is queued for the agent.
type DeliveryCause string

const (
	FirstPrompt    DeliveryCause = "first-prompt" // it started the item
	NewComment     DeliveryCause = "comment"      // a conversation comment or an inline one
	NewReview      DeliveryCause = "review"       // a review with text or a verdict
	PullMerged     DeliveryCause = "pr-merged"    // the item's pull request was merged
	PullClosed     DeliveryCause = "pr-closed"    // it was closed without a merge
	NewCIFailure   DeliveryCause = "ci-failed"    // CI failed on its head
	Pushed         DeliveryCause = "pushed"       // somebody else pushed to the item's branch
	CameEarly      DeliveryCause = "came-early"   // it was pending, and its start or link has come
	Interrupted    DeliveryCause = "interrupted"  // the agent was cut off in mid-turn, and is to carry on
	RetryRequested DeliveryCause = "requested"    // it was given up, and a retry command sends it again
)

// HoldReason is why an item's deliveries cannot be pasted now.
type HoldReason string

const (
	HoldPaused      HoldReason = "paused"           // the item is paused
	HoldNoSlot      HoldReason = "no-slot"          // every agent slot is taken
	HoldStarting    HoldReason = "starting"         // the agent is starting, or is being ended first
	HoldDialog      HoldReason = "dialog"           // the agent shows a dialog
	HoldTyping      HoldReason = "typing"           // unsent text is in its input box
	HoldBusy        HoldReason = "busy"             // it takes prompts only between turns
	HoldUnreachable HoldReason = "tmux-unreachable" // tmux does not answer
	HoldOffline     HoldReason = "no-network"       // the workspace needs the network
	HoldGathering   HoldReason = "gathering-review" // the rest of a review may still arrive
	BackingOff      HoldReason = "backing-off"      // the next attempt is not due; they count as Queued, not Held
)

// RequeueCause is why a delivery goes again without using up an attempt.
type RequeueCause string

const (
	GuardRefused   RequeueCause = "guard-refused"   // the screen changed before the paste
	PossibleRepeat RequeueCause = "possible-repeat" // its agent is gone, and may have seen it
)

// FailureCause is why an attempt at a delivery failed.
type FailureCause string

const (
	SpawnFailed FailureCause = "spawn-failed" // the agent could not be started
	PasteFailed FailureCause = "paste-failed" // the terminal did not take the paste
	AgentDied   FailureCause = "agent-died"   // the agent exited
	BranchClash FailureCause = "branch-clash" // another branch's name is in the way of the item's
	NoBase      FailureCause = "no-base"      // workspace.base names no branch
	QueueFull   FailureCause = "queue-full"   // agent.maxQueue events were already waiting
)

// CancelCause is why a delivery is no longer wanted.
type CancelCause string

const (
	Deleted     CancelCause = "deleted" // its comment was deleted
	ItemStopped CancelCause = "stopped" // its item was stopped
)

// SpawnMode is the conversation that an agent is launched with.
type SpawnMode string

const (
	NewConversation  SpawnMode = "new-conversation"  // an empty one
	SameConversation SpawnMode = "same-conversation" // the last session's
)

// SessionChange is a change to a session other than a new Phase.
type SessionChange string

const (
	ResumeFailed SessionChange = "resume-failed" // its conversation is dropped, so the next launch starts anew
	Unparked     SessionChange = "unparked"      // it was to be parked, but is in use again
)

// EndReason is why an agent is to be ended.
type EndReason string

const (
	EndStopped EndReason = "stopped" // its item was stopped
	Parking    EndReason = "parking" // it is idle, and another item needs its slot
	Restart    EndReason = "restart" // it is to be launched again
)

// CleanupMode says on what terms a workspace is removed.
type CleanupMode string

const (
	CleanupIfSafe CleanupMode = "closed"    // the ticket was closed: only if no work would be lost
	CleanupForced CleanupMode = "requested" // by a command: whatever it holds
)

// Notice is a comment of fixed wording that loop posts on a ticket.
type Notice string

const (
	NoticeGaveUp      Notice = "gave-up"     // About was not delivered after Attempts, because of Cause
	NoticeWaiting     Notice = "waiting"     // the item waits for a slot
	NoticeRefused     Notice = "refused"     // the command in About was not run, because of Cause
	NoticeBlocked     Notice = "blocked"     // the agent needs a person at its terminal, unless Cause says otherwise
	NoticeUnconfirmed Notice = "unconfirmed" // About was pasted, and the agent has not taken it
	NoticeUnhandled   Notice = "unhandled"   // the reducer failed on About
	NoticeCIMuted     Notice = "ci-muted"    // CI failures are held back, after Attempts failing heads
)

// Reaction is an emoji that loop puts on a comment, by GitHub's name for it.
type Reaction string

const (
	Eyes     Reaction = "eyes"     // the comment was accepted
	Rocket   Reaction = "rocket"   // it reached the agent
	Confused Reaction = "confused" // it was given up
)

// PostOutcome is what became of one try at a post.
type PostOutcome string

const (
	PostQueued    PostOutcome = "queued"     // a verb's write enters the outbox
	PostRepeated  PostOutcome = "repeated"   // it repeats one that was not acknowledged
	PostForgotten PostOutcome = "settled"    // the same command now makes a new post
	PostSent      PostOutcome = "sent"       // GitHub has it
	PostRetried   PostOutcome = "will-retry" // it failed, and is tried again
	PostAbandoned PostOutcome = "abandoned"  // it failed, and is not tried again
)

// Cause adds to a decision's reason. A notice can also have a FailureCause or an IgnoreReason as its cause.
type Cause string

const (
	LabelAdded       Cause = "labelled"         // with an ignore: the label is on all the same
	LabelRemoved     Cause = "unlabelled"       // with an ignore: the label is off all the same
	BackoffOver      Cause = "backing-off"      // with WaitOver: Item.Backoff has ended
	GatherOver       Cause = "gathering-review" // with WaitOver: Item.Gather has ended
	StuckLaunching   Cause = "launching"        // with NoticeBlocked: the agent has not started
	StuckUnreachable Cause = "unreachable"      // with NoticeBlocked: tmux does not answer
)

// Cause is the failure as the cause of NoticeGaveUp.
func (c FailureCause) Cause() Cause { return Cause(c) }

// Cause is the refusal as the cause of NoticeRefused.
func (r IgnoreReason) Cause() Cause { return Cause(r) }
