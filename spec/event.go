package spec

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Marker is the first line of everything that loop posts, so that it never comes back as input.
const Marker = "<!-- the-loop:agent-comment -->"

// Source is the way an event came in.
type Source string

// The sources. SourceLoop is the daemon itself: policy, timers and the workers' reports.
const (
	SourceWebhook Source = "webhook"
	SourcePoll    Source = "poll"
	SourceControl Source = "control"
	SourceLoop    Source = "loop"
)

// Kind is "name.action", or a bare name where GitHub sends no action.
type Kind string

// Name is the part before the dot: for GitHub's events, X-GitHub-Event.
func (k Kind) Name() string {
	name, _, _ := strings.Cut(string(k), ".")
	return name
}

func (k Kind) Action() string {
	_, action, _ := strings.Cut(string(k), ".")
	return action
}

// IsNew reports whether the kind brings a comment or review as new, and not its edit or deletion.
func (k Kind) IsNew() bool { return k.Action() == "created" || k.Action() == "submitted" }

// Events that the engine and the poller make.
const (
	PolicySet   Kind = "policy.set"   // Data.Policy
	TimerDue    Kind = "timer.due"    // one of Item's waits is over
	RepoWatched Kind = "repo.watched" // Data.Repo, RepoID, Watch: the first poll, or a rename
)

// Events from the control API. Actor names the caller.
const (
	ControlStart   Kind = "control.start" // with Data.Issue or Data.PullRequest, as it stands
	ControlStop    Kind = "control.stop"
	ControlPause   Kind = "control.pause"
	ControlResume  Kind = "control.resume"
	ControlRetry   Kind = "control.retry"
	ControlCleanup Kind = "control.cleanup"
	ControlRestart Kind = "control.restart"
	ControlAsk     Kind = "control.ask"     // Data.Comment: the question, already posted
	ControlComment Kind = "control.comment" // Data.Comment: already posted
	ControlReply   Kind = "control.reply"   // Data.Comment: already posted in a review thread
	ControlResolve Kind = "control.resolve" // the review thread at URL has been resolved
	ControlEdit    Kind = "control.edit"    // the pull request Item has been edited; Data.PullRequest has what changed
	ControlReady   Kind = "control.ready"   // the pull request Item has been taken out of draft
	ControlRevoke  Kind = "control.revoke"  // the grant Data.Grant is withdrawn
	ControlLink    Kind = "control.link"    // Data.PullRequest, in Data.Repo, joins Item; Data.Time is since when
)

// Reports from a session worker. Each has Data.Session with the Launch it is about.
const (
	SessionStarted   Kind = "session.started"   // the agent's process exists
	SessionFailed    Kind = "session.failed"    // it could not be started
	SessionChanged   Kind = "session.changed"   // Phase or Attached differs from the recorded one
	SessionDied      Kind = "session.died"      // its pane is dead or missing
	SessionEnded     Kind = "session.ended"     // it was ended as decided
	AgentSignalled   Kind = "agent.signalled"   // one of the agent's own hooks fired, or its transcript shows a failed turn
	AgentProgressed  Kind = "agent.progressed"  // it has worked until At, and its conversations have come to Usage
	AgentInterrupted Kind = "agent.interrupted" // its turn was ended as decided

	RequestOpened   Kind = "request.opened"   // the agent waits with Request; it comes again if that can now be answered only at the terminal
	RequestAnswered Kind = "request.answered" // its hook has the verdict
	RequestClosed   Kind = "request.closed"   // the agent no longer waits with it

	DeliveryPrepared  Kind = "delivery.prepared"  // a paste is proposed; make it only if a paste decision follows
	DeliveryPasted    Kind = "delivery.pasted"    // the receipt shows it pasted and submitted
	DeliveryRefused   Kind = "delivery.refused"   // not submitted, as the screen had changed; Phase may say how
	DeliveryFailed    Kind = "delivery.failed"    // certainly not pasted, because of Error
	DeliveryConfirmed Kind = "delivery.confirmed" // the agent consumed Deliveries

	BranchPushed     Kind = "branch.pushed" // somebody else has moved the item's branch to Head
	WorkspaceRemoved Kind = "workspace.removed"
	WorkspaceKept    Kind = "workspace.kept" // Error says why
)

// What loop has learned by asking GitHub, because no event says it.
const (
	CheckExplained Kind = "check_run.explained" // Data.CheckRun was cancelled; its conclusion is now timed_out if that was why
	PullConflicted Kind = "pull.conflicted"     // the pull request Item, in Data.PullRequest, conflicts with its base
	PullMergeable  Kind = "pull.mergeable"      // it no longer does
	BlockersRead   Kind = "blockers.read"       // Data.Blockers are open and block Item; a launch adds Data.Session
)

// Events from the outbox. Each but the first has Data.Post.
const (
	PostRequested    Kind = "post.requested"    // a verb asks for Data.Write; Actor names its caller
	PostAcknowledged Kind = "post.acknowledged" // that caller has been told the result
	PostDone         Kind = "post.done"
	PostFailed       Kind = "post.failed"
	PostOutdated     Kind = "post.outdated" // what it says may no longer be so
)

// Event is one row of the ledger.
type Event struct {
	Seq    int64     `json:"seq"` // set by the ledger
	At     time.Time `json:"at"`  // set by the ledger: the reducer's only clock
	Source Source    `json:"source"`
	Kind   Kind      `json:"kind"`
	Item   Ref       `json:"item,omitempty"`  // the ticket that it happened on; empty for CI
	Actor  string    `json:"actor,omitempty"` // who acted, as GitHub spells it
	URL    string    `json:"url,omitempty"`
	Data   Data      `json:"data"`

	// Key is the event's identity, taken from the GitHub object. The ledger drops a repeat from
	// the same source, and sets Data.Duplicate on one from another. An event without a key is always new.
	Key string `json:"-"`
	// Payload is GitHub's raw JSON, kept for audit only.
	Payload []byte `json:"-"`
}

// Check returns the CI result that the event is about, if it is about one.
func (e *Event) Check() *Check {
	switch e.Kind.Name() {
	case "check_run":
		return e.Data.CheckRun
	case "check_suite":
		return e.Data.CheckSuite
	case "workflow_run":
		return e.Data.WorkflowRun
	case "status":
		return e.Data.Status
	}
	return nil
}

// Text returns the body of the comment or review that the event is about, or "".
func (e *Event) Text() string {
	if e.Kind.Name() == string(ObjectReview) {
		return cmp.Or(e.Data.Review, &Comment{}).Body
	}
	return cmp.Or(e.Data.Comment, &Comment{}).Body
}

// Data is all that the reducer or a prompt needs of an event, with those bodies uncut. Times are UTC.
type Data struct {
	Repo      string    `json:"repo,omitempty"` // "owner/name", lower case
	RepoID    int64     `json:"repo_id,omitempty"`
	Time      time.Time `json:"time,omitzero"`       // when it happened, by GitHub's clock
	Duplicate int64     `json:"duplicate,omitempty"` // set by the ledger: the seq of the same event from another source
	Trimmed   int       `json:"trimmed,omitempty"`   // set by the ledger: how many bytes of text it has cut, since nothing would read them
	Malformed string    `json:"malformed,omitempty"` // why a part that the kind needs could not be read

	Comment     *Comment `json:"comment,omitempty"`
	Review      *Comment `json:"review,omitempty"`
	Issue       *Ticket  `json:"issue,omitempty"`
	PullRequest *Ticket  `json:"pull_request,omitempty"`
	Label       string   `json:"label,omitempty"`
	SameBody    bool     `json:"same_body,omitempty"` // an edit left the ticket's description as it was
	Reason      string   `json:"reason,omitempty"`    // why a pull request left the merge queue
	Blockers    []Ref    `json:"blockers,omitempty"`
	CheckRun    *Check   `json:"check_run,omitempty"`
	CheckSuite  *Check   `json:"check_suite,omitempty"`
	WorkflowRun *Check   `json:"workflow_run,omitempty"`
	Status      *Check   `json:"status,omitempty"`

	Policy  *Policy        `json:"policy,omitempty"`
	Watch   *Watch         `json:"watch,omitempty"`
	Session *SessionReport `json:"session,omitempty"`
	Post    *PostReport    `json:"post,omitempty"`
	Write   *Write         `json:"write,omitempty"`
	Grant   int64          `json:"grant,omitempty"`
}

// Comment is a conversation comment, an inline comment or a review.
type Comment struct {
	ID       int64  `json:"id,omitempty"`
	Author   string `json:"author,omitempty"`
	Body     string `json:"body,omitempty"`
	URL      string `json:"html_url,omitempty"`
	State    string `json:"state,omitempty"` // a review's, lower case
	Path     string `json:"path,omitempty"`
	Line     int    `json:"line,omitempty"`      // falls back to original_line
	ReviewID int64  `json:"review_id,omitempty"` // the review that an inline comment is part of

	Created time.Time `json:"-"` // of one that loop has posted

	StartLine int    `json:"start_line,omitempty"` // the first line, if it is about several
	Side      string `json:"side,omitempty"`       // LEFT if Line is in the old version of the file
	StartSide string `json:"start_side,omitempty"` // StartLine's side, if that differs from Line's
	ReplyTo   int64  `json:"in_reply_to_id,omitempty"`
}

// Ticket is an issue or a pull request as the event saw it.
type Ticket struct {
	Number   int       `json:"number,omitempty"`
	Title    string    `json:"title,omitempty"`
	Body     string    `json:"body,omitempty"` // may be left out where the event can neither start nor link
	State    string    `json:"state,omitempty"`
	URL      string    `json:"html_url,omitempty"`
	Author   string    `json:"author,omitempty"`
	Created  time.Time `json:"created,omitzero"`
	Updated  time.Time `json:"updated,omitzero"`
	IsPull   bool      `json:"is_pull,omitempty"`  // on Data.Issue: the issue is a pull request
	Comments int       `json:"comments,omitempty"` // how many its conversation has, if the event says
	Blocked  bool      `json:"blocked,omitempty"`  // GitHub counts an open issue that blocks it

	Draft    *bool  `json:"draft,omitempty"`
	Merged   *bool  `json:"merged,omitempty"`
	Head     string `json:"head,omitempty"`   // SHA
	Before   string `json:"before,omitempty"` // the head that a push replaced, if known
	Branch   string `json:"branch,omitempty"`
	Fork     bool   `json:"fork,omitempty"`      // the head is not known to be in the base repository
	HeadRepo string `json:"head_repo,omitempty"` // the fork's "owner/name", unless it was deleted
	Base     string `json:"base,omitempty"`      // the branch that it is to be merged into
	BaseHead string `json:"base_head,omitempty"` // the SHA of Base that GitHub compares it with
}

// Check is a check run, check suite, workflow run or commit status.
type Check struct {
	ID         int64  `json:"id,omitempty"`
	Suite      int64  `json:"suite,omitempty"` // the check suite's id; a suite's own
	Attempt    int    `json:"attempt,omitempty"`
	Head       string `json:"head,omitempty"`
	Branch     string `json:"branch,omitempty"`
	Name       string `json:"name,omitempty"` // a status's context
	Status     string `json:"status,omitempty"`
	Conclusion string `json:"conclusion,omitempty"` // a status's state
	URL        string `json:"url,omitempty"`        // html_url; a status's target_url
	Title      string `json:"title,omitempty"`
	Summary    string `json:"summary,omitempty"` // a status's description

	App      string    `json:"app,omitempty"` // the slug of the app that reports it
	Started  time.Time `json:"started,omitzero"`
	Workflow string    `json:"workflow,omitempty"` // a workflow run's workflow id and Trigger: a run for a push tests other code than one for its pull request
	Trigger  string    `json:"trigger,omitempty"`  // the event that started a workflow run
}

// queueBranch matches the branch on which the merge queue tests a pull request.
var queueBranch = regexp.MustCompile(`^gh-readonly-queue/.+/pr-([0-9]{1,9})-[0-9a-f]+$`)

// QueuedPull returns the number of the pull request that a result of the merge queue's CI is about, or 0.
func (c *Check) QueuedPull() int {
	match := queueBranch.FindStringSubmatch(c.Branch)
	if match == nil || c.Trigger != "" && c.Trigger != "merge_group" { // a fork's branch can have any name
		return 0
	}
	number, _ := strconv.Atoi(match[1]) // the pattern bounds it
	return number
}

// Watch is what the poller learned of the configured repository Data.Repo.
type Watch struct {
	Name  string    `json:"name"`           // its name on GitHub now, lower case
	Since time.Time `json:"since,omitzero"` // Repo.Added, by GitHub's clock; only the first one counts
}

// SessionReport is what a session worker saw or did.
type SessionReport struct {
	Launch int64  `json:"launch,omitempty"`
	Error  string `json:"error,omitempty"`
	// Offline says that the start failed because git or GitHub was out of reach, which uses up no attempt.
	Offline bool `json:"offline,omitempty"`
	// Unavailable says that the item's host could not take it now, which uses up none either.
	Unavailable bool `json:"unavailable,omitempty"`
	// Busy says that it did not begin, because another item's fetch takes long. That uses up none either.
	Busy bool `json:"busy,omitempty"`
	// Tries counts the same trouble in a row: pastes refused though the agent
	// looked ready, or launches for which it is not known whether the agent exists.
	Tries int `json:"tries,omitempty"`
	// Fault names a failure to start that another try cannot cure.
	Fault FailureCause `json:"fault,omitempty"`

	Process // with session.started; a signal may bring Conversation and Transcript
	// Resumed says that the recorded conversation was asked for, not a new one.
	Resumed  bool     `json:"resumed,omitempty"`
	Head     string   `json:"head,omitempty"`    // the pull request head that was checked out
	Checkout Checkout `json:"checkout,omitzero"` // with session.started

	Phase    Phase  `json:"phase,omitempty"`
	Attached bool   `json:"attached,omitempty"`
	Signal   string `json:"signal,omitempty"` // with agent.signalled: started, prompt, stopped, failed or dialog

	// All the agent's text here is masked and bounded.
	At      time.Time `json:"at,omitzero"`       // of a signal, or of the agent's last activity
	Message string    `json:"message,omitempty"` // a turn's last
	Failure Fault     `json:"failure,omitzero"`  // that ended a turn
	Request *Asking   `json:"request,omitempty"`
	Usage   []Usage   `json:"usage,omitempty"`

	Run        *ScriptRun `json:"run,omitempty"`
	Submission int64      `json:"submission,omitempty"` // the seq of the one that was checked
	Step       int        `json:"step,omitempty"`       // the number of the step whose instructions Prompt has

	Receipt    int64   `json:"receipt,omitempty"`
	Deliveries []int64 `json:"deliveries,omitempty"`
	Prompt     string  `json:"prompt,omitempty"`
	// Newest dates the latest event in Prompt, or with session.ahead in any paste, if that is known.
	Newest  time.Time `json:"newest,omitzero"`
	Unsent  bool      `json:"unsent,omitempty"` // with session.ahead: the last paste is still in the input box
	Adopted Adoption  `json:"adopted,omitzero"` // with session.found
}

// PostReport is the outcome of one try at a post. Event.Item is the post's Item.
type PostReport struct {
	ID        string `json:"id"`
	Error     string `json:"error,omitempty"`
	Permanent bool   `json:"permanent,omitempty"` // GitHub will never take it, or has refused a verb's write
	Comment   int64  `json:"comment,omitempty"`   // the id that GitHub gave it; Data.Time is when
	Shown     string `json:"shown,omitempty"`     // the digest of what a status comment now says
	Missing   bool   `json:"missing,omitempty"`   // the status comment has been deleted
}

// Entry is an event with its recorded decisions. Its Seq is 0 if the ledger dropped it as a repeat.
type Entry struct {
	Event     Event      `json:"event"`
	Decisions []Decision `json:"decisions"`
}

// Poll is a repository's polling position and health, committed with the events it covers.
type Poll struct {
	Repo   string    `json:"repo"`
	Cursor string    `json:"-"`                  // the poller's own JSON
	At     time.Time `json:"polled_at,omitzero"` // the last complete cycle
	Error  string    `json:"error,omitempty"`    // of the last cycle
	Quota  Quota     `json:"quota,omitzero"`
}

// Quota is GitHub's primary rate limit as last seen.
type Quota struct {
	Limit     int       `json:"limit"`
	Remaining int       `json:"remaining"`
	Reset     time.Time `json:"reset"`
}
