package spec

// Reason is a decision's reason as the ledger stores it: a short, stable name.
// The decision's kind says which of the types in this file it is a value of.
// Apply refuses a value that is not declared, so a released one must stay.
type Reason string

// Is reports whether a stored reason has the name of a typed one.
func Is[R ~string](stored Reason, reason R) bool { return stored == Reason(reason) }

// The reasons of the kinds that have only one.
const (
	Requested   Reason = "requested"    // a pause or resume, by a command
	Ready       Reason = "ready"        // a release or paste: nothing holds the deliveries
	Submitted   Reason = "submitted"    // pasted, and Enter was pressed
	Consumed    Reason = "consumed"     // confirmed by the agent
	Changed     Reason = "changed"      // what the status comment shows
	NeedsPerson Reason = "needs-person" // an alert, whose Detail.Cause says what for
	BudgetSpent Reason = "budget"       // a pause, whose Detail.Cause names the budget
)

// IgnoreReason is why an event has no effect, or a command is refused.
type IgnoreReason string

var (
	UnknownRepo  = declare(Ignore, "unknown-repo", Waiting, "its repository is not in repos")
	Duplicate    = declare(Ignore, "duplicate", Noted, "the webhook or the poller had already brought it")
	SelfAuthored = declare(Ignore, "self-authored", Noted, "it carries the marker of loop's own posts")
	Unauthorized = declare(Ignore, "unauthorized", Waiting, "whoever acted is not in authorizedUsers")
	Ambiguous    = declare(Ignore, "ambiguous", Waiting, "it has different commands, so none was run")
	Mistyped     = declare(Ignore, "mistyped", Waiting, "it looks like a command, but is not one")
	TicketGone   = declare(Ignore, "gone", Noted, "its issue has been deleted or transferred")
	// NotStarted is an item that is neither running nor paused.
	NotStarted  = declare(Ignore, "not-started", Waiting, "the item was not running")
	Stale       = declare(Ignore, "stale", Noted, "something newer had overtaken it")
	Edited      = declare(Ignore, "edited", Noted, "an edit of a comment is not delivered")
	BeforeWatch = declare(Ignore, "before-watch", Noted, "it is from before loop watched the repository")
	// EmptyReview also covers a draft.
	EmptyReview = declare(Ignore, "empty-review", Noted, "the review has no text and no verdict")
	OtherLabel  = declare(Ignore, "other-label", Noted, "it is not the label that starts an agent")
	Irrelevant  = declare(Ignore, "irrelevant", Noted, "loop has no use for it")
	Malformed   = declare(Ignore, "malformed", Bad, "a part that it needs could not be read")
	Unhandled   = declare(Ignore, "unhandled", Bad, "loop's rules failed on it, which is a bug")
	NotWaiting  = declare(Ignore, "not-waiting", Noted, "there was no waiting delivery to cancel")
	NotHead     = declare(Ignore, "not-head", Noted, "its commit was not the head of a tracked pull request")
	// NotFailure is a check that is unfinished, or has neither passed nor failed.
	NotFailure      = declare(Ignore, "not-failure", Routine, "the check has not failed")
	SameFailure     = declare(Ignore, "same-failure", Noted, "this failure was already reported")
	Superseded      = declare(Ignore, "superseded", Noted, "the job has a newer result")
	AdviceMuted     = declare(Ignore, "advice-muted", Waiting, "reviewers have had too many rounds since a person wrote")
	CIMuted         = declare(Ignore, "ci-muted", Waiting, "too many commits in a row have failed")
	AlreadyRunning  = declare(Ignore, "already-running", Noted, "the item was already running")
	AlreadyPaused   = declare(Ignore, "already-paused", Noted, "the item was already paused")
	AlreadyLinked   = declare(Ignore, "already-linked", Noted, "the pull request belongs to other work")
	NothingToResume = declare(Ignore, "nothing-to-resume", Noted, "the item was not paused")
	// NothingToRetry also means that nothing is backing off or muted.
	NothingToRetry = declare(Ignore, "nothing-to-retry", Noted, "nothing had been given up")
	NothingToClean = declare(Ignore, "nothing-to-clean", Noted, "there was no workspace to remove")
	StillRunning   = declare(Ignore, "still-running", Waiting, "the item has to be stopped first")
	NoSession      = declare(Ignore, "no-session", Noted, "there was no agent to restart")
	TooManyPosts   = declare(Ignore, "too-many-posts", Waiting, "the agent has reached ticket.maxPosts for this hour")
	MayBeRunning   = declare(Ignore, "may-be-running", Waiting, "the agent may have started all the same, so it is looked for again")
)

// Fact is what a track decision notes.
type Fact string

var (
	PolicyChanged  = declare(Track, "policy", Noted, "these settings decide from here on")
	RepoSeen       = declare(Track, "repo", Routine, "the repository's id and name are noted")
	RepoReplaced   = declare(Track, "repo-replaced", Noted, "another repository now has this name")
	Forgotten      = declare(Track, "forgotten", Noted, "the start and links of the former repository's ticket are dropped")
	PullSeen       = declare(Track, "pr-seen", Noted, "the pull request's head is noted")
	HeadFollowed   = declare(Track, "head-followed", Routine, "CI on this head now comes to the item")
	Closed         = declare(Track, "closed", Noted, "it is noted as closed")
	Reopened       = declare(Track, "reopened", Noted, "it is noted as open; stopped work stays stopped")
	CaughtUp       = declare(Track, "caught-up", Routine, "comments that came early are looked at again")
	DeletedTooLate = declare(Track, "deleted", Noted, "its paste is under way or made, and will not be repeated")
	CIFailed       = declare(Track, "ci-failed", Routine, "the failure is noted")
	CIPassed       = declare(Track, "ci-passed", Routine, "the pass is noted")
	CIUnmuted      = declare(Track, "ci-unmuted", Noted, "the count of failing commits starts again")
	CIReplaced     = declare(Track, "ci-replaced", Routine, "the job's older result no longer counts")
	CIOutdated     = declare(Track, "ci-outdated", Routine, "the failure of this job's suite will not count either")
	CIWorkflow     = declare(Track, "ci-workflow", Routine, "the workflow of a check suite is noted")
	CIStarted      = declare(Track, "ci-started", Routine, "the job is noted as unfinished")
	CIFinished     = declare(Track, "ci-finished", Routine, "the job is noted as finished")
	CICancelled    = declare(Track, "ci-cancelled", Routine, "the cancellation is noted")
	CIAsking       = declare(Track, "ci-asking", Noted, "GitHub is to be asked whether the job ran out of time")
	CIExplained    = declare(Track, "ci-explained", Routine, "GitHub has been asked why the job was cancelled")
	CIUnapproved   = declare(Track, "ci-unapproved", Waiting, "the workflow waits for a person's approval")
	CIApproved     = declare(Track, "ci-approved", Routine, "the workflow no longer waits for approval")
	ConflictFound  = declare(Track, "conflict", Noted, "the pull request conflicts with its base")
	ConflictOver   = declare(Track, "conflict-over", Noted, "the pull request no longer conflicts with its base")
	LeftMergeQueue = declare(Track, "ejected", Routine, "the merge queue's removal is noted")
	AdviceRound    = declare(Track, "advice-round", Routine, "another round of reviewers' advice is counted")
	AdviceUnmuted  = declare(Track, "advice-unmuted", Routine, "the count of reviewers' rounds starts again")
	TextNoted      = declare(Track, "text", Routine, "the ticket's title and description are noted")
	Vanished       = declare(Track, "gone", Noted, "the issue is no longer in this repository, and its links are dropped")
	// Blocked lists the open blockers in Detail.Others. With none, GitHub is to be asked which they are.
	Blocked         = declare(Track, "blocked-by", Waiting, "it waits for the issues that block it")
	Unblocked       = declare(Track, "unblocked", Good, "no open issue blocks it any more")
	BlockersIgnored = declare(Track, "blockers-ignored", Noted, "it does not wait for blocking issues, as asked")
	OutageMet       = declare(Track, "outage", Waiting, "the repository's new checkouts wait, and one item at a time tries again")
	OutageProbeDue  = declare(Track, "outage-probe", Routine, "one item may try again")
	OutageOver      = declare(Track, "outage-over", Noted, "the repository's items no longer wait for git or GitHub")
	Asked           = declare(Track, "asked", Waiting, "the agent waits for an answer")
	Answered        = declare(Track, "answered", Noted, "it answers the agent's question")
	// CommandRead says that the comment Detail.About gave Detail.Command, whether or not that ran.
	CommandRead  = declare(Track, "command", Routine, "the comment's command is noted")
	DeathCounted = declare(Track, "death-counted", Routine, "the agent died in mid-turn, which is counted")
	// DeathsCleared follows a finished turn, or a delivery that was given up.
	DeathsCleared = declare(Track, "deaths-cleared", Routine, "the count of the agent's deaths starts again")
	// Posted is any write of the agent other than a question.
	Posted = declare(Track, "posted", Noted, "it is on GitHub")
	// AnswerPlace changes Item.AnswerOn.
	AnswerPlace = declare(Track, "answer-place", Routine, "the agent's answers go where the latest message was written")
	Signalled   = declare(Track, "signalled", Routine, "one of the agent's hooks fired")
	// WaitOver ends the wait that Detail.Cause names.
	WaitOver      = declare(Track, "wait-over", Routine, "a wait is over")
	LeftSlotQueue = declare(Track, "left-line", Routine, "it no longer waits for a slot")
	Removed       = declare(Track, "workspace-removed", Noted, "the workspace is gone")
	Kept          = declare(Track, "workspace-kept", Waiting, "the workspace was not removed")
)

// StartCause is why work on an item starts.
type StartCause string

var (
	Labelled       = declare(Start, "labelled", Good, "work starts, as the label was applied")
	StartRequested = declare(Start, "requested", Good, "work starts, as asked")
)

// StopCause is why work on an item stops.
type StopCause string

var (
	Unlabelled       = declare(Stop, "unlabelled", Noted, "work stops, as the label was removed")
	StopRequested    = declare(Stop, "requested", Noted, "work stops, as asked")
	StopClosed       = declare(Stop, "closed", Noted, "work stops, as the item was closed")
	StopRepoReplaced = declare(Stop, "repo-replaced", Noted, "work stops, as another repository now has this name")
	StopDeleted      = declare(Stop, "deleted", Noted, "work stops, as the issue was deleted")
	StopTransferred  = declare(Stop, "transferred", Noted, "work stops, as the issue was moved to another repository")
	StopWithdrawn    = declare(Stop, "withdrawn", Noted, "work stops, as its start command was deleted before an agent got it")
)

// LinkCause is why a pull request belongs to an item.
type LinkCause string

var (
	OwnBranch      = declare(Link, "own-branch", Good, "the pull request is from the item's branch")
	ClosingKeyword = declare(Link, "closing-keyword", Good, "the pull request says that it closes the item")
	LinkRequested  = declare(Link, "requested", Good, "the pull request joins the item, as asked")
)

// DeliveryCause is why an event is queued for the agent.
type DeliveryCause string

var (
	FirstPrompt = declare(Deliver, "first-prompt", Good, "queued as the agent's first prompt")
	// NewComment is a conversation comment or an inline one.
	NewComment     = declare(Deliver, "comment", Good, "the comment is queued for the agent")
	NewReview      = declare(Deliver, "review", Good, "the review is queued for the agent")
	PullMerged     = declare(Deliver, "pr-merged", Good, "news of the merge is queued for the agent")
	PullClosed     = declare(Deliver, "pr-closed", Good, "news of the closing is queued for the agent")
	NewCIFailure   = declare(Deliver, "ci-failed", Good, "the CI failure is queued for the agent")
	Pushed         = declare(Deliver, "pushed", Good, "news of somebody else's push is queued for the agent")
	NewAdvice      = declare(Deliver, "advice", Good, "queued for the agent, marked as a reviewer's advice")
	NewConflict    = declare(Deliver, "conflict", Good, "news of the conflict is queued for the agent")
	Ejected        = declare(Deliver, "ejected", Good, "the merge queue's reason is queued for the agent")
	TicketEdited   = declare(Deliver, "edited", Good, "the ticket's new title or description is queued for the agent")
	KeptForRestart = declare(Deliver, "kept", Good, "queued after all: it was kept for a new start after a close or a restore")
	CameEarly      = declare(Deliver, "came-early", Good, "queued after all: it had overtaken the start or link")
	Interrupted    = declare(Deliver, "interrupted", Good, "the agent was cut off, and is told to carry on")
	RetryRequested = declare(Deliver, "requested", Good, "queued again, as asked")
)

// HoldReason is why an item's deliveries cannot be pasted now.
type HoldReason string

var (
	HoldPaused  = declare(Hold, "paused", Waiting, "the item is paused")
	HoldNoSlot  = declare(Hold, "no-slot", Waiting, "every agent slot is taken")
	HoldBlocked = declare(Hold, "blocked-by", Waiting, "an issue that blocks the item is open")
	// HoldStarting also covers an agent that is being ended first.
	HoldStarting    = declare(Hold, "starting", Routine, "the agent is starting")
	HoldDialog      = declare(Hold, "dialog", Waiting, "the agent shows a dialog")
	HoldTyping      = declare(Hold, "typing", Waiting, "unsent text is in the agent's input box")
	HoldBusy        = declare(Hold, "busy", Waiting, "this agent takes prompts only between turns")
	HoldUnreachable = declare(Hold, "tmux-unreachable", Waiting, "tmux does not answer")
	HoldOffline     = declare(Hold, "no-network", Waiting, "git or GitHub is out of reach, or slow to send the repository")
	HoldGathering   = declare(Hold, "gathering-review", Routine, "the rest of the review may still arrive")
	// With BackingOff, the deliveries count as Queued, not Held.
	BackingOff = declare(Hold, "backing-off", Waiting, "the next attempt is not yet due")
)

// RequeueCause is why a delivery goes again without using up an attempt.
type RequeueCause string

var (
	GuardRefused   = declare(Requeue, "guard-refused", Waiting, "the terminal changed before the paste")
	PossibleRepeat = declare(Requeue, "possible-repeat", Waiting, "its agent is gone: it goes again, marked as a repeat")
)

// FailureCause is why an attempt at a delivery failed.
type FailureCause string

var (
	SpawnFailed = declare(GiveUp, "spawn-failed", Bad, "the agent could not be started")
	PasteFailed = declare(GiveUp, "paste-failed", Bad, "the terminal did not take the paste")
	AgentDied   = declare(GiveUp, "agent-died", Bad, "the agent kept exiting")
	BranchClash = declare(GiveUp, "branch-clash", Bad, "another branch's name keeps GitHub from taking the item's branch")
	NoBase      = declare(GiveUp, "no-base", Bad, "workspace.base names no branch")
	QueueFull   = declare(GiveUp, "queue-full", Bad, "more than agent.maxQueue events were waiting")

	// These failures are tried again before they are given up.
	_ = declare(Retry, SpawnFailed, Waiting, "the agent could not be started")
	_ = declare(Retry, PasteFailed, Waiting, "the terminal did not take the paste")
	_ = declare(Retry, AgentDied, Waiting, "the agent exited")
)

// CancelCause is why a delivery is no longer wanted.
type CancelCause string

var (
	Deleted     = declare(Cancel, "deleted", Noted, "the comment was deleted first")
	ItemStopped = declare(Cancel, "stopped", Noted, "the item was stopped first")
	NewerResult = declare(Cancel, "superseded", Noted, "the job got a newer result first")
)

// SpawnMode is the conversation that an agent is launched with.
type SpawnMode string

var (
	NewConversation  = declare(Spawn, "new-conversation", Noted, "an agent is launched")
	SameConversation = declare(Spawn, "same-conversation", Noted, "the agent is resumed with its history")
)

// The phases that a session decision can set. A spawn decision sets PhaseLaunching.
var (
	_ = declare(EnterPhase, PhaseStarting, Routine, "the agent's process runs")
	_ = declare(EnterPhase, PhaseIdle, Routine, "the agent is at its input box")
	_ = declare(EnterPhase, PhaseWorking, Routine, "the agent is working")
	_ = declare(EnterPhase, PhaseTyping, Routine, "unsent text is in the agent's input box")
	_ = declare(EnterPhase, PhaseBlocked, Waiting, "the agent waits at a dialog")
	_ = declare(EnterPhase, PhaseUnreachable, Bad, "tmux does not answer")
	_ = declare(EnterPhase, PhaseDead, Bad, "the agent is not running")
	_ = declare(EnterPhase, PhaseParked, Noted, "the agent rests until its next event")
	_ = declare(EnterPhase, PhaseEnded, Noted, "the agent has ended")
)

// SessionChange is a change to a session other than a new Phase.
type SessionChange string

var (
	ResumeFailed = declare(ChangeSession, "resume-failed", Waiting, "it could not be resumed: the next one starts anew")
	Unparked     = declare(ChangeSession, "unparked", Routine, "it is in use again, so it stays")
)

// EndReason is why an agent is to be ended.
type EndReason string

var (
	EndStopped = declare(End, "stopped", Routine, "the agent is to end with its work")
	Parking    = declare(End, "parking", Routine, "the idle agent is to give up its slot")
	Restart    = declare(End, "restart", Noted, "the agent is to be ended and launched again")
)

// CleanupMode says on what terms a workspace is removed: after its ticket was closed, or by a command.
type CleanupMode string

var (
	CleanupIfSafe = declare(Cleanup, "closed", Noted, "the workspace is to go, if nothing would be lost")
	CleanupForced = declare(Cleanup, "requested", Noted, "the workspace is to go, whatever it holds")
)

// Notice is a comment of fixed wording that loop posts on a ticket. Its Post says
// what it is about, its cause, and a number of attempts (for NoticeCIMuted, of failing heads).
type Notice string

var (
	NoticeGaveUp      = declare(Notify, "gave-up", Noted, "tell the ticket that it was not delivered")
	NoticeWaiting     = declare(Notify, "waiting", Noted, "tell the ticket that it waits for a slot")
	NoticeRefused     = declare(Notify, "refused", Noted, "tell the ticket that the command was not run")
	NoticeBlocked     = declare(Notify, "blocked", Waiting, "tell the ticket that the agent needs a person")
	NoticeUnconfirmed = declare(Notify, "unconfirmed", Waiting, "tell the ticket that the agent has not taken it")
	NoticeUnhandled   = declare(Notify, "unhandled", Waiting, "tell the ticket that loop failed on the comment")
	NoticeCIMuted     = declare(Notify, "ci-muted", Waiting, "tell the ticket that CI failures are held back")
	NoticeApproval    = declare(Notify, "approval", Waiting, "tell the ticket that a workflow waits for approval")
	NoticeAdviceMuted = declare(Notify, "advice-muted", Waiting, "tell the ticket that reviewers' advice is held back")
	NoticeBlockedBy   = declare(Notify, "blocked-by", Noted, "tell the ticket which issues it waits for")
	NoticeCancelled   = declare(Notify, "cancelled", Noted, "tell the ticket which comments were not delivered")
	NoticeReopened    = declare(Notify, "reopened", Noted, "tell the ticket how to start the work again")
	NoticeOutage      = declare(Notify, "outage", Waiting, "tell the ticket that git or GitHub has long been out of reach")
	NoticePostLimit   = declare(Notify, "post-limit", Waiting, "tell the ticket that the agent's posts are refused")
	NoticeHelp        = declare(Notify, "help", Noted, "tell the ticket which commands there are")
	// NoticeStatus has a Situation as its cause, and the number of events that wait.
	NoticeStatus = declare(Notify, "status", Noted, "tell the ticket what the item is doing")
)

// Reaction is an emoji that loop puts on a comment, by GitHub's name for it.
type Reaction string

var (
	Eyes     = declare(React, "eyes", Routine, "show that the comment was accepted")
	Rocket   = declare(React, "rocket", Routine, "show that the comment arrived")
	Confused = declare(React, "confused", Routine, "show that the comment was given up")
)

// PostOutcome is a step in the life of a post.
type PostOutcome string

var (
	PostQueued    = declare(RecordPost, "queued", Routine, "it is to be sent to GitHub")
	PostRepeated  = declare(RecordPost, "repeated", Routine, "it repeats a command whose result was not heard, so it is posted only once")
	PostReportDue = declare(RecordPost, "report-due", Routine, "the report is to be brought up to date")
	PostForgotten = declare(RecordPost, "settled", Routine, "the same command would now make a new post")
	PostSent      = declare(RecordPost, "sent", Routine, "GitHub has the post")
	PostRetried   = declare(RecordPost, "will-retry", Waiting, "GitHub did not take a post")
	PostDropped   = declare(RecordPost, "dropped", Routine, "a post is out of date, and is not sent")
	PostAbandoned = declare(RecordPost, "abandoned", Bad, "a post will not be tried again")
)

// Cause adds to a decision's reason. A notice can also have a FailureCause or an IgnoreReason as its cause.
type Cause string

const (
	LabelAdded       Cause = "labelled"         // with an ignore: the label is on all the same
	LabelRemoved     Cause = "unlabelled"       // with an ignore: the label is off all the same
	HeedBlockers     Cause = "blocked-by"       // with a start: no agent is launched while a blocking issue is open
	KeepsPlace       Cause = "no-network"       // with a wait: it goes back to its old place in the line
	BackoffOver      Cause = "backing-off"      // with WaitOver: Item.Backoff has ended
	GatherOver       Cause = "gathering-review" // with WaitOver: Item.Gather has ended
	StuckStarting    Cause = "starting"         // with NoticeBlocked: the agent has not come to its input box
	StuckTyping      Cause = "typing"           // with NoticeBlocked: unsent text is in that box
	StuckLaunching   Cause = "launching"        // with NoticeBlocked: the agent has not started
	StuckUnreachable Cause = "unreachable"      // with NoticeBlocked: tmux does not answer
)

// Cause is the failure as the cause of NoticeGaveUp.
func (c FailureCause) Cause() Cause { return Cause(c) }

// Cause is the refusal as the cause of NoticeRefused.
func (r IgnoreReason) Cause() Cause { return Cause(r) }
