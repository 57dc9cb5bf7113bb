package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"loop/spec"
)

const (
	lastSeqQuery    = `SELECT coalesce(max(seq), 0) FROM events`
	eventColumns    = `seq, at, source, kind, coalesce(item, ''), coalesce(actor, ''), coalesce(url, ''), data`
	decisionColumns = `event_seq, coalesce(item, ''), kind, reason, detail`
)

// scanner is a row of eventColumns or decisionColumns.
type scanner interface{ Scan(...any) error }

func scanEvent(row scanner) (e spec.Event, err error) {
	var at string
	var data []byte
	if err := row.Scan(&e.Seq, &at, (*string)(&e.Source), (*string)(&e.Kind), (*string)(&e.Item), &e.Actor, &e.URL, &data); err != nil {
		return e, err
	}
	if e.At, err = time.Parse(time.RFC3339, at); err == nil {
		err = json.Unmarshal(data, &e.Data)
	}
	if err != nil {
		return e, fmt.Errorf("event %d is unreadable: %w", e.Seq, err)
	}
	return e, nil
}

func scanDecision(row scanner) (seq int64, d spec.Decision, err error) {
	var detail []byte
	if err := row.Scan(&seq, (*string)(&d.Item), (*string)(&d.Kind), (*string)(&d.Reason), &detail); err != nil {
		return 0, d, err
	}
	if err := d.UnmarshalDetail(detail); err != nil {
		return 0, d, fmt.Errorf("a decision of event %d is unreadable: %w", seq, err)
	}
	return seq, d, nil
}

// LastSeq returns the seq of the newest event, or 0.
func (r *Reader) LastSeq(ctx context.Context) (seq int64, err error) {
	err = r.db.GetContext(ctx, &seq, lastSeqQuery)
	return seq, explain(r.path, err)
}

// Events returns the events with these seqs, in the order asked for.
func (r *Reader) Events(ctx context.Context, seqs ...int64) ([]spec.Event, error) {
	rows, err := r.db.QueryContext(ctx, `SELECT `+eventColumns+` FROM json_each(?) AS wanted
		CROSS JOIN events ON seq = wanted.value ORDER BY wanted.key`, jsonList(seqs))
	if err != nil {
		return nil, explain(r.path, err)
	}
	defer rows.Close()
	events := make([]spec.Event, 0, len(seqs))
	for rows.Next() {
		e, err := scanEvent(rows)
		if err != nil {
			return nil, explain(r.path, err)
		}
		events = append(events, e)
	}
	if err = rows.Err(); err == nil && len(events) != len(seqs) {
		err = fmt.Errorf("the ledger lacks some of the events %v", seqs)
	}
	return events, explain(r.path, err)
}

// Poll returns a repository's polling position, or a zero one.
func (r *Reader) Poll(ctx context.Context, repo string) (spec.Poll, error) {
	p := spec.Poll{Repo: repo}
	var at string
	var quota []byte
	err := r.db.QueryRowContext(ctx, `SELECT coalesce(polled_at, ''), coalesce(error, ''), quota, cursor FROM polls WHERE repo = ?`, repo).
		Scan(&at, &p.Error, &quota, &p.Cursor)
	if errors.Is(err, sql.ErrNoRows) {
		return p, nil
	} else if err != nil {
		return p, explain(r.path, err)
	}
	p.At, _ = time.Parse(time.RFC3339, at) // zero before the first complete cycle
	return p, json.Unmarshal(quota, &p.Quota)
}

// Snapshot is the ledger as of one moment, whatever a daemon commits meanwhile.
type Snapshot struct {
	tx      *sqlx.Tx
	path    string
	LastSeq int64
}

// Snapshot begins a read. Close it soon: the WAL cannot shrink while it is open.
func (r *Reader) Snapshot(ctx context.Context) (*Snapshot, error) {
	tx, err := r.db.BeginTxx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return nil, explain(r.path, err)
	}
	s := &Snapshot{tx: tx, path: r.path}
	if err := tx.GetContext(ctx, &s.LastSeq, lastSeqQuery); err != nil {
		s.Close()
		return nil, explain(r.path, err)
	}
	return s, nil
}

// Close ends the read.
func (s *Snapshot) Close() { _ = s.tx.Rollback() }

// OpenWork is Reader.OpenWork as of the snapshot.
func (s *Snapshot) OpenWork(ctx context.Context) (*OpenWork, error) {
	work, err := openWork(ctx, s.tx)
	return work, explain(s.path, err)
}

// Scan calls visit with each event after seq and its decisions, in order, until it returns false.
func (s *Snapshot) Scan(ctx context.Context, seq int64, visit func(*spec.Entry) bool) error {
	events, err := s.tx.QueryContext(ctx, `SELECT `+eventColumns+` FROM events WHERE seq > ? ORDER BY seq`, seq)
	if err != nil {
		return explain(s.path, err)
	}
	defer events.Close()
	decisions, err := s.tx.QueryContext(ctx, `SELECT `+decisionColumns+` FROM decisions WHERE event_seq > ? ORDER BY event_seq, id`, seq)
	if err != nil {
		return explain(s.path, err)
	}
	defer decisions.Close()

	var next spec.Decision
	var nextSeq int64 // of next; 0 before the first
	more := true
	for events.Next() {
		var entry spec.Entry
		entry.Event, err = scanEvent(events)
		for err == nil && more && nextSeq <= entry.Event.Seq {
			if nextSeq == entry.Event.Seq {
				entry.Decisions = append(entry.Decisions, next)
			}
			if more = decisions.Next(); more {
				nextSeq, next, err = scanDecision(decisions)
			} else {
				err = decisions.Err()
			}
		}
		if err != nil || !visit(&entry) {
			return explain(s.path, err)
		}
	}
	return explain(s.path, events.Err())
}
