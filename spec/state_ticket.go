package spec

import "time"

// TicketText is what is known of an item's title and description, as digests.
type TicketText struct {
	Title   string    `json:"title"`
	Body    string    `json:"body"`
	Updated time.Time `json:"updated,omitzero"` // GitHub's updated_at when they were noted
	// EditorUnknown says that the poller found them, and that they were not delivered, as the author is not authorized.
	EditorUnknown bool `json:"editor_unknown,omitempty"`
}

// Blockers is what is known of the issues that block an item.
type Blockers struct {
	Heeded  bool  `json:"heeded,omitempty"`  // its agent is not launched while one is open
	Waiting bool  `json:"waiting,omitempty"` // one is open
	Open    []Ref `json:"open,omitempty"`    // which; if Waiting and empty, GitHub has yet to be asked
	Told    []Ref `json:"told,omitempty"`    // those that the ticket was last told of
}

// Reopening follows an item whose work was stopped by closing it, until it is started again.
type Reopening struct {
	Closed   time.Time `json:"closed"` // when, by GitHub's clock
	Reopened bool      `json:"reopened,omitempty"`
	Told     bool      `json:"told,omitempty"` // the ticket was told how to start it again
}
