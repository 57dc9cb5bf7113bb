package poll

import (
	"encoding/json"
	"slices"
	"time"
)

// cursor is how far a repository has been read. It is stored in the ledger, and its times are by GitHub's clock.
type cursor struct {
	ID        int64     `json:"id"`
	Name      string    `json:"name"` // on GitHub now
	ETag      string    `json:"etag,omitempty"`
	Since     time.Time `json:"since"`           // when the watch began
	Label     string    `json:"label,omitempty"` // the label for which readExisting has run
	Cutoff    time.Time `json:"cut"`             // of the last cycle
	LastSweep time.Time `json:"swept"`
	Cycles    int       `json:"turn"` // picks whose turn it is among the pull requests and the held comments

	Comments  feed `json:"comments"`
	Inline    feed `json:"inline"`
	Events    feed `json:"events"`
	PullList  feed `json:"pull_list"`
	IssueList feed `json:"issue_list,omitzero"`

	Pulls   map[int]*pull     `json:"pulls"`   // those that are open, tracked or just closed
	Issues  map[int]string    `json:"issues"`  // the active issues that have been seen, with their ETags
	Held    map[string]string `json:"held"`    // ETags of the comments that are watched for deletion
	Refused map[string]string `json:"refused"` // why GitHub refused each list of CI results; a sweep asks again
}

// feed is the position in a repository-wide list that has the newest first.
type feed struct {
	ETag   string    `json:"etag,omitempty"` // of the first page
	Newest time.Time `json:"mark,omitzero"`  // the newest row committed
}

// pull is what was last seen of a pull request.
type pull struct {
	Head       string    `json:"head,omitempty"`
	Text       string    `json:"text,omitempty"` // a digest of the title and body
	Updated    time.Time `json:"updated,omitzero"`
	Closed     bool      `json:"closed,omitempty"`
	ReadInFull bool      `json:"followed,omitempty"` // it is tracked, and has been read in full since

	// ActiveUntil is set after a change. Its reviews are read in every cycle until then, and once more after.
	ActiveUntil time.Time `json:"busy,omitzero"`
	Reviewed    bool      `json:"reviewed,omitempty"` // it has reviews or inline comments since the watch began
	Reviews     string    `json:"reviews,omitempty"`  // their ETag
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
	return &cursor{Pulls: map[int]*pull{}, Issues: map[int]string{}, Held: map[string]string{}, Refused: map[string]string{}}
}

// decodeCursor starts over if it cannot read the text. That costs requests, but no event is recorded twice.
func decodeCursor(text string) *cursor {
	c := newCursor()
	if json.Unmarshal([]byte(text), c) != nil || c.Pulls == nil || c.Held == nil || c.Refused == nil {
		return newCursor()
	}
	return c
}

// marshal encodes plain values and JSON that is known to be valid, which cannot fail.
func marshal(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

func earlier(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
func later(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
