package spec

import "time"

// ConditionKind says in a word whether a started item needs a person.
type ConditionKind string

const (
	Working             ConditionKind = "working"
	WaitingForSomething ConditionKind = "waiting" // loop goes on by itself
	WaitingForPerson    ConditionKind = "needs-person"
	Done                ConditionKind = "done"
)

// Condition is how an item stands, as every view and post shows it.
type Condition struct {
	Kind      ConditionKind `json:"kind"` // Situation's, for those who read the ledger with SQL
	Situation Situation     `json:"situation"`
	Since     time.Time     `json:"since,omitzero"`    // when the situation began
	Until     time.Time     `json:"until,omitzero"`    // when it ends by itself, if that is known
	Pull      Ref           `json:"pull,omitempty"`    // its newest open pull request, or else its newest
	PullState PullState     `json:"state,omitempty"`   // of Pull
	CI        CIState       `json:"ci,omitempty"`      // of Pull, while it is open
	Head      string        `json:"head,omitempty"`    // of Pull
	Request   int           `json:"request,omitempty"` // the oldest that is open
}

type PullState string

const (
	PullIsOpen   PullState = "open"
	PullIsMerged PullState = "merged"
	PullIsClosed PullState = "closed"
)

// CIState sums up the results on a pull request's head.
type CIState string

const (
	CINone          CIState = "none" // nothing has been reported
	CIRunning       CIState = "running"
	CIGreen         CIState = "passed"
	CIRed           CIState = "failed"
	CINeedsApproval CIState = "needs-approval"
	CIConflict      CIState = "conflict" // the pull request conflicts with its base
)

// Situation is the reason for an item's condition.
type Situation string

// Kind returns the condition that a situation is a reason for, or "" for an item that was never started.
func (s Situation) Kind() ConditionKind { return conditionKinds[s] }

var conditionKinds = map[Situation]ConditionKind{}

func situation(name Situation, kind ConditionKind, words string) Situation {
	conditionKinds[name] = kind
	return declare(EnterSituation, name, Routine, words)
}

const SituationNotStarted Situation = "not-started"

var (
	SituationWorking    = situation("working", Working, "the agent is in a turn")
	SituationUnobserved = situation("unobserved", Working, "the agent runs, and does not say what it does")

	SituationBlockers    = situation("blockers", WaitingForSomething, "it waits for the issues that block it")
	SituationNoSlot      = situation("no-slot", WaitingForSomething, "it waits for an agent slot")
	SituationOffline     = situation("offline", WaitingForSomething, "it waits for git or GitHub")
	SituationRetrying    = situation("retrying", WaitingForSomething, "it waits for the next attempt at a delivery")
	SituationStarting    = situation("starting", WaitingForSomething, "the agent is starting")
	SituationUnreachable = situation("unreachable", WaitingForSomething, "it waits for tmux or its host to answer")
	SituationTurnRetry   = situation("turn-retry", WaitingForSomething, "it waits to take a failed turn up again")
	SituationUsageLimit  = situation("usage-limit", WaitingForSomething, "it waits for a usage limit to end")
	SituationDailyBudget = situation("daily-budget", WaitingForSomething, "it waits for the next day's budget")
	SituationSetup       = situation("setup", WaitingForSomething, "it waits for workspace.setup")
	SituationNoHost      = situation("host-unavailable", WaitingForSomething, "it waits for its host")
	SituationChecking    = situation("checking", WaitingForSomething, "it waits for its step's check")
	SituationCI          = situation("ci", WaitingForSomething, "it waits for CI")

	SituationQuestion    = situation("question", WaitingForPerson, "it waits for an answer")
	SituationPermission  = situation("permission", WaitingForPerson, "it waits for a permission")
	SituationPlan        = situation("plan", WaitingForPerson, "it waits for a plan to be approved")
	SituationVersion     = situation("version", WaitingForPerson, "it waits for a step to be approved")
	SituationUnshown     = situation("not-shown-whole", WaitingForPerson, "it waits with a request that cannot be allowed from GitHub")
	SituationUnposted    = situation("not-posted", WaitingForPerson, "its step's version could not be posted")
	SituationCheckFailed = situation("check-failed", WaitingForPerson, "its step's check keeps failing")
	SituationSetupFailed = situation("setup-failed", WaitingForPerson, "workspace.setup keeps failing")
	SituationReview      = situation("review", WaitingForPerson, "it waits for a review")
	SituationApproval    = situation("ci-approval", WaitingForPerson, "it waits for a workflow to be approved")
	SituationCIFailed    = situation("ci-failed", WaitingForPerson, "its pull request cannot be merged, and the agent is idle")
	SituationLeftOpen    = situation("left-open", WaitingForPerson, "its pull request is merged, and the issue is still open")
	SituationPaused      = situation("paused", WaitingForPerson, "it is paused")
	SituationBudget      = situation("budget", WaitingForPerson, "a budget is spent")
	SituationGaveUp      = situation("gave-up", WaitingForPerson, "something could not be delivered")
	SituationTerminal    = situation("terminal", WaitingForPerson, "the agent needs a person at its terminal")
	SituationStalled     = situation("stalled", WaitingForPerson, "the agent has long shown no activity")
	SituationSignIn      = situation("sign-in", WaitingForPerson, "the model's service refuses the agent's account")
	SituationTurnFailed  = situation("turn-failed", WaitingForPerson, "the model's service keeps failing")
	SituationIdle        = situation("idle", WaitingForPerson, "the agent has ended its turn")
	SituationNoAgent     = situation("no-agent", WaitingForPerson, "the agent has exited")

	SituationClosing = situation("closing", Done, "it is closed, and its agent is finishing")
	SituationMerged  = situation("merged", Done, "it is merged")
	SituationClosed  = situation("closed", Done, "it is closed")
	SituationStopped = situation("stopped", Done, "it is stopped")
)

// The second lines of a status comment and of the report.
const (
	StatusMarker = "<!-- the-loop:status -->"
	ReportMarker = "<!-- the-loop:report -->"
)

// InLine is the cause of a status post whose item is yet to get an agent.
const InLine Cause = "in-line"

// StatusComment is what is known of the one comment that shows an item's condition.
type StatusComment struct {
	ID      int64     `json:"id,omitempty"`
	Shown   string    `json:"shown,omitempty"`   // the digest of what it says
	Written time.Time `json:"written,omitzero"`  // when it was last posted or edited
	Deleted int       `json:"deleted,omitempty"` // how often, since the item's start
	Gone    int64     `json:"gone,omitempty"`    // the id of the last one that was
	Queued  bool      `json:"queued,omitempty"`  // its post is in the outbox
	// MayExist says that another ledger, or this one before a restore, may have posted it.
	MayExist bool `json:"may_exist,omitempty"`
}

// Announced is what a ticket was last told of its pull request.
type Announced struct {
	Situation Situation `json:"situation"`
	Head      string    `json:"head"`
}

var (
	StatusDeleted = declare(Track, "status-deleted", Noted, "the status comment has been deleted")
	PullAnnounced = declare(Track, "announced", Routine, "a person is told that the pull request is theirs to move on")

	NoticeReview   = declare(Notify, "review", Good, "tell the ticket that its pull request waits for a review")
	NoticeLeftOpen = declare(Notify, "left-open", Noted, "tell the ticket how to finish, as the merge has not closed it")
)
