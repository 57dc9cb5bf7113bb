package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/jmoiron/sqlx"

	"loop/spec"
)

const (
	lastSeqQuery = `SELECT coalesce(max(seq), 0) FROM events`
	selectEvents = `SELECT seq, at AS recorded, source, kind, coalesce(item, '') AS item,
		coalesce(actor, '') AS actor, coalesce(url, '') AS url, data AS json FROM `
	selectDecisions = `SELECT event_seq AS seq, coalesce(item, '') AS item, kind, reason, detail AS json FROM `
)

// List passes a list to a query as one parameter, which json_each turns into rows.
func List[T ~string | ~int64](list []T) string {
	text, _ := json.Marshal(append([]T{}, list...)) // strings and integers always encode
	return string(text)
}

// eventRow is a row of selectEvents.
type eventRow struct {
	spec.Event
	Recorded Time
	JSON     []byte
}

func (row *eventRow) decode() error {
	row.At = row.Recorded.Time
	if err := json.Unmarshal(row.JSON, &row.Data); err != nil {
		return fmt.Errorf("event %d is unreadable: %w", row.Seq, err)
	}
	return nil
}

// decisionRow is a row of selectDecisions.
type decisionRow struct {
	spec.Decision
	Seq  int64 // of its event
	JSON []byte
}

// nextDecision returns nil after the last row, and with an error.
func nextDecision(rows *sqlx.Rows) (*decisionRow, error) {
	if !rows.Next() {
		return nil, rows.Err()
	}
	var row decisionRow
	if err := cmp.Or(rows.StructScan(&row), row.UnmarshalDetail(row.JSON)); err != nil {
		return nil, fmt.Errorf("a decision of event %d is unreadable: %w", row.Seq, err)
	}
	return &row, nil
}

// LastSeq returns the seq of the newest event, or 0.
func (r *Reader) LastSeq(ctx context.Context) (seq int64, err error) {
	err = r.get(ctx, &seq, lastSeqQuery)
	return seq, err
}

// Events returns the events with these seqs, in the order asked for.
func (l *lookups) Events(ctx context.Context, seqs ...int64) ([]spec.Event, error) {
	var rows []eventRow
	err := l.Select(ctx, &rows, selectEvents+`json_each(?) AS wanted CROSS JOIN events ON seq = wanted.value ORDER BY wanted.key`, List(seqs))
	if err != nil {
		return nil, err
	}
	if len(rows) != len(seqs) {
		return nil, fmt.Errorf("the ledger lacks some of the events %v", seqs)
	}
	events := make([]spec.Event, len(rows))
	for i := range rows {
		if err := rows[i].decode(); err != nil {
			return nil, err
		}
		events[i] = rows[i].Event
	}
	return events, nil
}

// Poll returns a repository's polling position, or a zero one.
func (l *lookups) Poll(ctx context.Context, repo string) (spec.Poll, error) {
	row := struct {
		spec.Poll
		Polled Time
		JSON   []byte
	}{Poll: spec.Poll{Repo: repo}}
	err := l.get(ctx, &row, `SELECT polled_at AS polled, coalesce(error, '') AS error, quota AS json, cursor FROM polls WHERE repo = ?`, repo)
	if row.JSON != nil {
		row.At, err = row.Polled.Time, json.Unmarshal(row.JSON, &row.Quota)
	}
	return row.Poll, err
}
