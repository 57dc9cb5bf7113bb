package spec

import (
	"context"
	"time"
)

// Ledger is the running daemon's ledger, as the webhook server, the poller, the control API
// and the workers see it. All that it returns has been committed, and must not be changed.
type Ledger interface {
	// Submit appends events in one transaction, decides on them and returns once
	// that is durable. After an error, either all of the events were recorded or
	// none: a commit can reach the disk and still be reported as failed. An event
	// with a Key is safe to submit again, because a repeat is dropped.
	Submit(ctx context.Context, events ...Event) ([]Entry, error)
	// SubmitPoll is Submit, with a repository's polling position in the same transaction.
	SubmitPoll(ctx context.Context, poll Poll, events ...Event) ([]Entry, error)
	// Poll returns the last position committed for a repository, or a zero one.
	Poll(ctx context.Context, repo string) (Poll, error)
	// Events returns recorded events, without payloads, in the order asked for.
	Events(ctx context.Context, seqs ...int64) ([]Event, error)

	Global() *Global
	// Item returns an item's state: an empty one if the ledger has never seen it.
	// An open item is answered from memory.
	Item(ctx context.Context, ref Ref) (*Item, error)
	// OpenItems returns the items that have work, in the order of their refs.
	OpenItems() []*Item
	// Posts returns what the outbox still has to send, oldest first.
	Posts() []*Post
	// Subscribe calls f, which must not block, after each commit that changed state.
	Subscribe(f func(Change)) (cancel func())
}

// Change says what a commit touched.
type Change struct {
	Items []Ref // the changed items that are open, or were before the commit
	Posts bool  // a post was queued, changed or finished
	Heads bool  // a pull request may have a new head
}

// Sighting is a recorded event that has the same Key as a new one.
type Sighting struct {
	Seq     int64
	Source  Source
	Reasons []Reason // of its decisions
}

// Records is a set of state records: what some events changed, or all that is open.
type Records struct {
	Global     *Global
	Items      map[Ref]*Item
	Heads      map[string]*Head
	Posts      map[string]*Post // nil for one that is finished
	Deliveries map[int64]DeliveryRow
}

// DeliveryRow is where a delivery stands, for the deliveries table.
type DeliveryRow struct {
	ID       int64
	Item     Ref
	State    DeliveryState
	Reason   Reason // of the decision that put it there
	Attempts int
	Error    string // if empty, the row keeps the error that it has
	At       time.Time
}
