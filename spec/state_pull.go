package spec

import "time"

// Pull is what is known of a pull request.
type Pull struct {
	Owner   Ref       `json:"owner,omitempty"`  // the item it was first linked to
	Head    string    `json:"head,omitempty"`   // the SHA of its newest commit
	Before  string    `json:"before,omitempty"` // the head that Head replaced
	Updated time.Time `json:"updated,omitzero"` // GitHub's updated_at when Head was noted
	Streak  int       `json:"streak,omitempty"` // how many heads in a row have failed CI
	Muted   bool      `json:"muted,omitempty"`  // CI failures are not forwarded

	Seen   time.Time `json:"seen,omitzero"` // when Head was noted, by the ledger's clock
	Merged bool      `json:"merged,omitempty"`

	Conflict    Conflict    `json:"conflict,omitzero"`      // set while it conflicts with its base
	Ejected     SourcedTime `json:"ejected,omitzero"`       // when the merge queue last ejected it
	QueueCommit string      `json:"queue_commit,omitempty"` // the merge queue's commit on which Head last failed
}

// Head is the CI record of one commit.
type Head struct {
	Key     string         `json:"key"` // "owner/repo@sha"
	Pull    Ref            `json:"pull,omitempty"`
	Failing []Failure      `json:"failing,omitempty"`
	Counted bool           `json:"counted,omitempty"` // it has been counted in Pull.Streak
	Passed  bool           `json:"passed,omitempty"`  // at least one check on it has passed
	Pending []PendingEvent `json:"missed,omitempty"`  // failures that no agent could be told of yet

	Unfinished []string `json:"unfinished,omitempty"` // the jobs that are known to be queued or running

	Results   []Result         `json:"results,omitempty"`
	Workflows map[int64]string `json:"workflows,omitempty"` // each check suite's workflow, where that is known
	Outdated  []string         `json:"outdated,omitempty"`  // groups whose failed jobs all have newer results

	Cancelled []CancelledJob `json:"cancelled,omitempty"` // until an active item takes them over

	Unapproved   []int64 `json:"unapproved,omitempty"`    // check suites that wait for a person's approval
	ApprovalTold bool    `json:"approval_told,omitempty"` // the pull request was told so
}

// Failure is a failing check suite or status context.
type Failure struct {
	Group   string   `json:"group"`             // "suite:ID" or "status:CONTEXT"
	Jobs    []string `json:"jobs,omitempty"`    // its failed check runs
	Attempt int      `json:"attempt,omitempty"` // the last attempt for which the whole suite was reported as failed
}

// Result is the newest result of one job, check suite, workflow or status context on a commit.
type Result struct {
	Event   int64     `json:"event"` // the seq of the event that brought it
	Kind    string    `json:"kind"`  // that event's name
	Name    string    `json:"name,omitempty"`
	App     string    `json:"app,omitempty"`
	Suite   int64     `json:"suite,omitempty"`
	ID      int64     `json:"id,omitempty"`
	Attempt int       `json:"attempt,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Conflict is a pull request's head and its base's, as they were when its agent was told that they conflict.
type Conflict struct {
	Head string `json:"head"`
	Base string `json:"base,omitempty"`
}

// CancelledJob is a check run of which it is not yet known whether it ran out of time.
type CancelledJob struct {
	Event int64 `json:"event"` // the seq of its result
	ID    int64 `json:"id"`
}

// Advice counts what the accounts in Policy.Reviewers have sent to an item's agent.
type Advice struct {
	Rounds int            `json:"rounds,omitempty"` // prompts with advice since a person last wrote
	Review int64          `json:"review,omitempty"` // the review that was delivered last
	Held   []PendingEvent `json:"held,omitempty"`   // what came after the last round that is allowed
}
