// Package query answers questions about the ledger with plain data. Every answer
// comes from one snapshot, so its parts agree. The wording is left to the caller.
package query

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"loop/spec"
	"loop/store"
)

// Snapshot is the ledger as of one moment, with its open work loaded. Its methods
// return no errors of the database: after one they give empty answers, and Read reports it.
type Snapshot struct {
	*store.OpenWork
	ctx    context.Context
	ledger *store.Snapshot
	err    error
}

// Read calls ask with a snapshot. What ask learns may be used only if Read returns nil.
func Read(ctx context.Context, ledger *store.Reader, ask func(*Snapshot) error) error {
	snapshot, err := ledger.Snapshot(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	work, err := snapshot.OpenWork(ctx)
	if err != nil {
		return err
	}
	s := &Snapshot{OpenWork: work, ctx: ctx, ledger: snapshot}
	err = ask(s)
	return cmp.Or(s.err, err)
}

// ReadOnce is Read on the ledger of a state directory, which it opens and closes.
func ReadOnce(ctx context.Context, stateDir string, ask func(*Snapshot) error) error {
	ledger, err := store.OpenReader(ctx, stateDir)
	if err != nil {
		return err
	}
	defer ledger.Close()
	return Read(ctx, ledger, ask)
}

func (s *Snapshot) keepError(err error) { s.err = cmp.Or(s.err, err) }

func selectAll[T any](s *Snapshot, query string, args ...any) (rows []T) {
	s.keepError(s.ledger.Select(s.ctx, &rows, query, args...))
	return rows
}

func (s *Snapshot) item(ref spec.Ref) *spec.Item {
	if open := s.Items[ref]; open != nil {
		return open
	}
	it, err := s.ledger.Item(s.ctx, ref)
	s.keepError(err)
	return it
}

// Owner returns the item that events on ref act on: a linked pull request's issue, or else ref's own item.
func (s *Snapshot) Owner(ref spec.Ref) *spec.Item {
	it := s.item(ref)
	if it.Pull.Owner != "" {
		return s.item(it.Pull.Owner)
	}
	return it
}

const knowsQuery = `SELECT id FROM decisions WHERE item = ? LIMIT 1`

// Knows reports whether any event was routed to an item.
func (s *Snapshot) Knows(ref spec.Ref) bool { return len(selectAll[int64](s, knowsQuery, ref)) > 0 }

// Resolve parses an issue, comment or review as a person typed it, and gives its
// repository the name that the ledger uses. A bare number is looked for in the
// configured and the watched repositories, and those where the ledger knows it win.
func (s *Snapshot) Resolve(text string, configured []string) (spec.Object, error) {
	var repos, known []string
	for _, name := range slices.Concat(configured, s.Global.Policy.Repos) {
		if repo := s.Global.FindRepo(name); repo != nil {
			name = repo.Name
		}
		ref, err := spec.ParseRef(text, []string{name})
		if err != nil || slices.Contains(repos, name) {
			continue
		}
		repos = append(repos, name)
		if s.Knows(ref) {
			known = append(known, name)
		}
	}
	if len(known) > 0 {
		repos = known
	}
	object, err := spec.ParseObject(text, repos)
	object.On = s.Global.Canonical(object.On)
	return object, err
}

// entries reads, in order, the events whose seqs a query selects.
func (s *Snapshot) entries(seqQuery string, args ...any) iter.Seq[spec.Entry] {
	return func(yield func(spec.Entry) bool) {
		visit := func(entry *spec.Entry) bool { return yield(*entry) }
		s.keepError(s.ledger.ScanWhere(s.ctx, visit, `seq IN (`+seqQuery+`)`, args...))
	}
}

const deliveryQuery = `SELECT id, item, state, reason, attempts, coalesce(last_error, '') AS error, updated_at AS updated FROM deliveries WHERE id = ?`

// delivery returns where the delivery of an event stands, or nil if it was never queued.
func (s *Snapshot) delivery(seq int64) *spec.DeliveryRow {
	rows := selectAll[struct {
		spec.DeliveryRow
		Updated store.Time
	}](s, deliveryQuery, seq)
	if len(rows) == 0 {
		return nil
	}
	rows[0].At = rows[0].Updated.Time
	return &rows[0].DeliveryRow
}
