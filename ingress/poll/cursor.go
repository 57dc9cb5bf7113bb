package poll

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// cursor is how far a repository has been read. It is stored in the ledger, and its times are by GitHub's clock.
type cursor struct {
	ID        int64     `json:"id"`
	Name      string    `json:"name"` // on GitHub now
	ETag      string    `json:"etag,omitempty"`
	Since     time.Time `json:"since"` // when the watch began
	Cutoff    time.Time `json:"cut"`   // of the last cycle
	LastSweep time.Time `json:"swept"`
	Cycles    int       `json:"turn"`
	Turns     int       `json:"turns"` // the cycles that were not early; it picks whose turn it is among the details
	IssuesOff bool      `json:"issues_off,omitempty"`
	PullsOff  bool      `json:"pulls_off,omitempty"`

	Label     string `json:"label,omitempty"`      // the label whose backlog has been begun
	Backlog   []int  `json:"backlog,omitempty"`    // the tickets that had it then, and have not been read
	ListAgain bool   `json:"list_again,omitempty"` // Backlog has only the first page of them

	Comments  feed `json:"comments"`
	Inline    feed `json:"inline"`
	Events    feed `json:"events"`
	PullList  feed `json:"pull_list"`
	IssueList feed `json:"issue_list,omitzero"`

	Pulls  map[int]*pull `json:"pulls"`  // those that are open, tracked or just closed
	Exists map[int]bool  `json:"exists"` // the active issues that have been seen, which gives a later 404 its meaning

	Failing map[int]failing `json:"failing"`

	Details details `json:"details"` // the only part that readDetails writes, and the only one that a cycle does not
}

// failing is a ticket of which a cycle could not read something.
type failing struct {
	Since    time.Time `json:"since"`
	Error    string    `json:"error,omitempty"`    // of the last cycle
	Withheld bool      `json:"withheld,omitempty"` // that cycle kept its item's events back
}

// feed is the position in a repository-wide list that has the newest first.
type feed struct {
	ETag   string          `json:"etag,omitempty"` // of the first page
	Newest time.Time       `json:"mark,omitzero"`  // the newest row committed
	Seen   map[int64]int64 `json:"seen,omitempty"` // the latest rows committed, by id, with their time in seconds
	Busy   bool            `json:"busy,omitempty"` // it had much that is of no concern
}

// pull is what the lists last showed of a pull request.
type pull struct {
	Head    string    `json:"head,omitempty"`
	Text    string    `json:"text,omitempty"` // a digest of the title and body
	Updated time.Time `json:"updated,omitzero"`
	Closed  bool      `json:"closed,omitempty"`

	// ActiveUntil is set after a change. Its reviews are read after every cycle until then, and once more after.
	ActiveUntil time.Time `json:"busy,omitzero"`
	Reviewed    bool      `json:"reviewed,omitempty"` // it has inline comments since the watch began
	CommandAt   time.Time `json:"command,omitzero"`   // when it may have got a command; cleared once that is read
}

// details is the position in what is read for one ticket at a time.
type details struct {
	Turn        int       `json:"turn"`                  // the last of cursor.Turns that was taken
	Swept       time.Time `json:"swept,omitzero"`        // the last of cursor.LastSweep that was noticed
	WaitingRead time.Time `json:"waiting_read,omitzero"` // when an issue with no agent last had its turn
	WaitingTurn int       `json:"waiting_turn,omitempty"`

	Pulls    map[int]*pullDetails `json:"pulls"`
	Issues   map[int]string       `json:"issues"`            // ETags of the active issues
	Held     map[string]string    `json:"held"`              // ETags of the comments that are watched for deletion
	Refused  map[string]string    `json:"refused"`           // why GitHub refused each list of CI results; a sweep asks again
	Troubles map[int]string       `json:"troubles"`          // why a ticket could not be read the last time
	Retries  map[int]retry        `json:"retries,omitempty"` // of the tickets that have had trouble lately
}

// retry is a run of failures.
type retry struct {
	Failures int       `json:"failures"`
	Last     time.Time `json:"last"`
}

type pullDetails struct {
	Cycle       int       `json:"cycle"`              // after which it was last tried
	Swept       time.Time `json:"swept,omitzero"`     // the sweep after which it was last read in full, while tracked
	ReviewsRead time.Time `json:"read,omitzero"`      // the cutoff up to which its reviews are committed
	ActiveUntil time.Time `json:"busy,omitzero"`      // as in pull, for a review that did not change the pull request
	Reviews     string    `json:"reviews,omitempty"`  // their ETag
	Comments    string    `json:"comments,omitempty"` // the ETag of their comments
	Reviewed    bool      `json:"reviewed,omitempty"`
	CI          ci        `json:"ci,omitzero"`
}

// ci is the position in the results of a head.
type ci struct {
	Head     string    `json:"head"`
	Active   time.Time `json:"active"` // when the head was first seen, or a result last came
	Settled  bool      `json:"settled,omitempty"`
	Checks   results   `json:"checks,omitzero"`
	Runs     results   `json:"runs,omitzero"`
	Statuses results   `json:"statuses,omitzero"`
}

// results is the position in one list of CI results.
type results struct {
	ETag    string `json:"etag,omitempty"`
	Pending bool   `json:"pending,omitempty"`
}

func newCursor() *cursor {
	return &cursor{Pulls: map[int]*pull{}, Exists: map[int]bool{}, Failing: map[int]failing{}, Details: details{
		Pulls: map[int]*pullDetails{}, Issues: map[int]string{}, Held: map[string]string{}, Refused: map[string]string{}, Troubles: map[int]string{},
		Retries: map[int]retry{},
	}}
}

// decodeCursor starts over if it cannot read the text. That costs requests, but no event is recorded twice.
func decodeCursor(text string) *cursor {
	c := newCursor()
	d := &c.Details
	if json.Unmarshal([]byte(text), c) != nil || c.Pulls == nil || c.Exists == nil || c.Failing == nil ||
		d.Pulls == nil || d.Issues == nil || d.Held == nil || d.Refused == nil || d.Troubles == nil || d.Retries == nil {
		return newCursor()
	}
	return c
}

// maxProblems keeps the status of a repository to a few lines.
const maxProblems = 5

// problems says what cannot be read, though the cycles succeed.
func (c *cursor) problems() string {
	var parts []string
	if c.IssuesOff {
		parts = append(parts, "issues are turned off, so only pull requests are followed")
	}
	if c.PullsOff {
		parts = append(parts, "pull requests are turned off, so only issues are followed")
	}
	for _, source := range []ciSource{workflowRuns, statuses} {
		if why := c.Details.Refused[source.list]; why != "" {
			parts = append(parts, fmt.Sprintf("%s cannot be read: %s", source.words, why))
		}
	}
	troubles := maps.Clone(c.Details.Troubles)
	for number, f := range c.Failing {
		if f.Error != "" {
			troubles[number] = f.Error
		}
	}
	for _, number := range slices.Sorted(maps.Keys(troubles)) {
		parts = append(parts, fmt.Sprintf("#%d: %s", number, troubles[number]))
	}
	return strings.Join(parts[:min(len(parts), maxProblems)], "; ")
}

func earlier(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
func later(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
