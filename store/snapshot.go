package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"

	"github.com/jmoiron/sqlx"

	"loop/spec"
)

// lookups has the reads that a Reader and a Snapshot share. On a Reader, each call sees the latest commit.
type lookups struct {
	from sqlx.QueryerContext
	path string
}

// Select scans the rows of a query into a slice. Outside this package, only store/query may call it.
func (l *lookups) Select(ctx context.Context, slice any, query string, args ...any) error {
	return addAdvice(l.path, sqlx.SelectContext(ctx, l.from, slice, query, args...))
}

// get scans one row into dest, and leaves dest alone if there is no row.
func (l *lookups) get(ctx context.Context, dest any, query string, args ...any) error {
	err := sqlx.GetContext(ctx, l.from, dest, query, args...)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return addAdvice(l.path, err)
}

// Snapshot is the ledger as of one moment, whatever a daemon commits meanwhile.
type Snapshot struct {
	lookups
	tx      *sqlx.Tx
	LastSeq int64
}

// Snapshot begins a read. Close it soon: the write-ahead log cannot shrink while it is open.
func (r *Reader) Snapshot(ctx context.Context) (*Snapshot, error) {
	tx, err := r.db.BeginTxx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return nil, addAdvice(r.path, err)
	}
	s := &Snapshot{lookups: lookups{tx, r.path}, tx: tx}
	if err := s.get(ctx, &s.LastSeq, lastSeqQuery); err != nil { // the first read fixes the moment
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Snapshot) Close() { _ = s.tx.Rollback() }

// Scan calls visit with every event and its decisions, in order, until visit returns false.
func (s *Snapshot) Scan(ctx context.Context, visit func(*spec.Entry) bool) error {
	return s.ScanWhere(ctx, visit, `seq > 0`)
}

// ScanWhere is Scan for the events whose seq meets an SQL condition. It reads the two tables side by side.
func (s *Snapshot) ScanWhere(ctx context.Context, visit func(*spec.Entry) bool, condition string, args ...any) error {
	events, err := s.tx.QueryxContext(ctx, selectEvents+`events WHERE `+condition+` ORDER BY seq`, args...)
	if err != nil {
		return addAdvice(s.path, err)
	}
	defer events.Close()
	decisions, err := s.tx.QueryxContext(ctx, selectDecisions+`decisions WHERE `+condition+` ORDER BY seq, id`, args...)
	if err != nil {
		return addAdvice(s.path, err)
	}
	defer decisions.Close()

	next, err := nextDecision(decisions)
	for err == nil && events.Next() {
		var row eventRow
		err = cmp.Or(events.StructScan(&row), row.decode())
		entry := spec.Entry{Event: row.Event}
		for ; err == nil && next != nil && next.Seq <= row.Seq; next, err = nextDecision(decisions) {
			if next.Seq == row.Seq {
				entry.Decisions = append(entry.Decisions, next.Decision)
			}
		}
		if err == nil && !visit(&entry) {
			return nil
		}
	}
	return addAdvice(s.path, cmp.Or(err, events.Err()))
}
