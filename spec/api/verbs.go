package api

import (
	"time"

	"loop/spec"
)

// TextRequest is a question or a comment to post on the item.
type TextRequest struct {
	Target
	Text string `json:"text"`
	// Answer posts where the latest message to the item's agent was written, instead.
	Answer bool `json:"answer,omitempty"`
}

// ReplyRequest is an answer in a review thread.
type ReplyRequest struct {
	Target
	Comment string `json:"comment"` // the URL or id of any inline comment in the thread
	Text    string `json:"text"`
	Resolve bool   `json:"resolve,omitempty"` // resolve the thread too; Text may then be empty
}

// Posted is a comment that GitHub has.
type Posted struct {
	Item       spec.Ref `json:"item"`
	URL        string   `json:"url"`
	Unrecorded string   `json:"unrecorded,omitempty"` // why the ledger does not have it
	Unresolved string   `json:"unresolved,omitempty"` // why its thread was not resolved
}

type ShowRequest struct {
	Target
	All     bool     `json:"all,omitempty"`     // include what unauthorized people wrote
	Bounded bool     `json:"bounded,omitempty"` // only as much as an agent reads of one command's output
	More    Bookmark `json:"more,omitempty"`    // go on from an earlier answer; it implies Bounded
	Images  bool     `json:"images,omitempty"`  // save authorized people's images in the item's folder
}

// Bookmark says where a bounded answer left off. Only the daemon reads it.
type Bookmark string

// Text says which title and body a Ticket has.
type Text string

const (
	TextCurrent  Text = "current"
	TextAtStart  Text = "at-start" // an outsider's, as they stood when the work was started
	TextWithheld Text = "withheld" // an outsider's, with no start on record
)

// Ticket is an issue or pull request as an agent may read it.
type Ticket struct {
	Item     spec.Ref `json:"item"`
	URL      string   `json:"url"`
	IsPull   bool     `json:"is_pull"`
	State    string   `json:"state"`
	Author   string   `json:"author"`
	Title    string   `json:"title"`
	Body     string   `json:"body"`
	Text     Text     `json:"text"`
	Edited   bool     `json:"edited,omitempty"` // since the start
	Thread   []Remark `json:"thread"`
	Withheld int      `json:"withheld"` // remarks left out of Thread

	Standing spec.Standing `json:"standing"` // the author's
	Branches
	Rest          Bookmark `json:"rest,omitempty"`  // where Body goes on
	Older         Bookmark `json:"older,omitempty"` // the remarks before Thread
	Images        []Image  `json:"images,omitempty"`
	ImagesOmitted int      `json:"images_omitted,omitempty"` // images over the limit
}

// Branches are a pull request's, or those of the work on an issue.
type Branches struct {
	Branch   string `json:"branch,omitempty"`
	Base     string `json:"base,omitempty"`
	Fork     bool   `json:"fork,omitempty"`      // Branch is in another repository
	HeadRepo string `json:"head_repo,omitempty"` // that repository, unless it was deleted
}

// Image is an attachment in an authorized person's text.
type Image struct {
	Source  string `json:"source"` // its address in the text
	File    string `json:"file,omitempty"`
	Missing string `json:"missing,omitempty"` // why there is no file
}

// Remark is a comment, an inline comment or a review.
type Remark struct {
	Kind      spec.ObjectKind `json:"kind"`
	ID        int64           `json:"id"`
	URL       string          `json:"url"`
	Author    string          `json:"author"`
	Standing  spec.Standing   `json:"standing"`
	Time      time.Time       `json:"time"`
	Body      string          `json:"body"`
	State     string          `json:"state,omitempty"` // a review's
	Path      string          `json:"path,omitempty"`
	Line      int             `json:"line,omitempty"`
	StartLine int             `json:"start_line,omitempty"` // the first line, if it is on several
	Side      string          `json:"side,omitempty"`       // of Line: LEFT in the old file, RIGHT in the new
	StartSide string          `json:"start_side,omitempty"` // of StartLine
	Hunk      string          `json:"diff_hunk,omitempty"`  // the end of the diff up to Line
	ReplyTo   int64           `json:"reply_to,omitempty"`   // the first comment of its review thread
	Rest      Bookmark        `json:"rest,omitempty"`       // where Body goes on
}

type CreateRequest struct {
	Target
	Title   string `json:"title"`
	Body    string `json:"body,omitempty"`
	Head    string `json:"head,omitempty"` // default: the item's branch
	Base    string `json:"base,omitempty"` // default: the item's base
	Draft   bool   `json:"draft,omitempty"`
	NoClose bool   `json:"no_close,omitempty"` // add no closing reference
}

// EditRequest changes a pull request. What is empty stays as it is.
type EditRequest struct {
	PullRequest
	Title   string `json:"title,omitempty"`
	Body    string `json:"body,omitempty"`
	Base    string `json:"base,omitempty"`
	NoClose bool   `json:"no_close,omitempty"` // do not carry the closing reference over to Body
}

// Changed is a pull request that GitHub has as it was asked for.
type Changed struct {
	Pull       spec.Ref `json:"pull"`
	URL        string   `json:"url"`
	Note       string   `json:"note,omitempty"` // what the caller might not expect
	Unrecorded string   `json:"unrecorded,omitempty"`
}

// PullRequest is a request about one of the item's pull requests.
type PullRequest struct {
	Target
	Pull string `json:"pull,omitempty"` // default: its newest open linked one, or the item itself
}

// Linked is a pull request and what became of linking it.
type Linked struct {
	Item       spec.Ref          `json:"item"`
	Pull       spec.Ref          `json:"pull"`
	URL        string            `json:"url"`
	Created    bool              `json:"created"`
	Refused    spec.IgnoreReason `json:"refused,omitempty"` // why it does not belong to Item
	Owner      spec.Ref          `json:"owner,omitempty"`   // the other item that it belongs to
	Unrecorded string            `json:"unrecorded,omitempty"`
	Note       string            `json:"note,omitempty"` // what the caller might not expect
}

type StatusRequest struct {
	PullRequest
	All bool `json:"all,omitempty"` // include what unauthorized people wrote
}

// PullStatus is where a pull request stands.
type PullStatus struct {
	Pull     spec.Ref `json:"pull"`
	URL      string   `json:"url"`
	State    string   `json:"state"` // open, draft, merged or closed
	Head     string   `json:"head"`
	Checks   []Check  `json:"checks"`
	Reviews  []Remark `json:"reviews"`
	Withheld int      `json:"withheld"` // reviews whose text is left out
	Branches
	Mergeability Mergeability `json:"mergeability,omitempty"` // while it is open
}

// Mergeability says whether a pull request conflicts with its base.
type Mergeability string

const (
	MergeConflict   Mergeability = "conflict"
	MergeNoConflict Mergeability = "no-conflict"
	MergeUnknown    Mergeability = "unknown" // GitHub has not worked it out yet
)

type Check struct {
	Name  string `json:"name"`
	State string `json:"state"` // its conclusion, or else its status
	URL   string `json:"url,omitempty"`
}

// LogsRequest asks for what led up to the failure in each failed job's log.
type LogsRequest struct {
	PullRequest
	Lines int `json:"lines,omitempty"`
}

// PullLogs is the failed jobs on a pull request's head.
type PullLogs struct {
	Pull    spec.Ref `json:"pull"`
	Head    string   `json:"head"`
	Jobs    []JobLog `json:"jobs"`
	Omitted int      `json:"omitted"` // failed jobs over the limit

	Unexplained int `json:"unexplained,omitempty"` // cancelled jobs that may have run out of time
}

type JobLog struct {
	Name    string `json:"name"`
	URL     string `json:"url,omitempty"`
	Tail    string `json:"tail"`
	Missing string `json:"missing,omitempty"` // why there is no log
	State   string `json:"state,omitempty"`
	Title   string `json:"title,omitempty"`   // the check's own, or the note that it ran out of time
	Summary string `json:"summary,omitempty"` // the check's own, if there is no log

	QueueCommit string `json:"queue_commit,omitempty"` // it failed on this commit of the merge queue, not on the head
}

// SubmitRequest asks to end the present step of an item's workflow.
type SubmitRequest struct {
	Target
	Text string `json:"text"`
}

// Submitted is what came of a submission.
type Submitted struct {
	Item    spec.Ref    `json:"item"`
	Outcome StepOutcome `json:"outcome"`
	Version int         `json:"version,omitempty"` // with StepPosted
}

type StepOutcome string

const (
	StepChecking StepOutcome = "checking"
	StepPosted   StepOutcome = "posted" // it waits for approval
	StepDone     StepOutcome = "step-done"
	WorkflowDone StepOutcome = "workflow-done"
)
