package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"loop/spec"
)

// These queries cost what their answer costs, whatever else the ledger holds.
const (
	// An index holds its rows' ids, so starting at an id skips an item's past.
	firstAfter = `(SELECT id FROM decisions WHERE event_seq > ?2 ORDER BY event_seq, id LIMIT 1)`
	// A CI failure that came before its head was known is routed by the decision that delivers it.
	historyQuery = `SELECT DISTINCT seqs.value FROM json_each(?1) AS refs
		CROSS JOIN decisions d ON d.item = refs.value AND d.id >= ` + firstAfter + `
		CROSS JOIN json_each(json_array(d.event_seq, iif(d.kind = 'deliver' AND d.reason = 'ci-failed', d.detail ->> '$.deliveries[0]', d.event_seq))) AS seqs
		WHERE d.at >= ?3 ORDER BY 1`
	decisionsOfQuery = `SELECT ` + decisionColumns + ` FROM decisions
		WHERE event_seq IN (SELECT value FROM json_each(?)) ORDER BY event_seq, id`
	decisionsAfterQuery = `SELECT ` + decisionColumns + ` FROM decisions WHERE item = ?1 AND id >= ` + firstAfter + ` ORDER BY id`
	knowsQuery          = `SELECT EXISTS (SELECT 1 FROM decisions WHERE item = ?)`
	mentionsQuery       = `SELECT seq FROM events WHERE key = ?1
		UNION SELECT seq FROM events WHERE key = ?2 || '.deleted:' || ?3
		UNION SELECT seq FROM events WHERE key > ?2 || '.edited:' || ?3 || ':' AND key < ?2 || '.edited:' || ?3 || ';'
		ORDER BY 1`
	deliveryQuery = `SELECT item, state, reason, attempts, coalesce(last_error, ''), updated_at FROM deliveries WHERE id = ?`
)

// jsonList passes a list as one parameter.
func jsonList[T ~string | ~int64](list []T) string {
	text, _ := json.Marshal(append([]T{}, list...)) // strings and integers always encode
	return string(text)
}

// Knows reports whether any event was routed to an item.
func (r *Reader) Knows(ctx context.Context, ref spec.Ref) (known bool, err error) {
	err = r.db.GetContext(ctx, &known, knowsQuery, string(ref))
	return known, explain(r.path, err)
}

// Owner returns the item that events on ref act on: a linked pull request's issue, else itself.
func (r *Reader) Owner(ctx context.Context, ref spec.Ref) (*spec.Item, error) {
	it, err := r.Item(ctx, ref)
	if err != nil || it.Pull.Owner == "" {
		return it, err
	}
	return r.Item(ctx, it.Pull.Owner)
}

// History returns, in order, the events routed to any of the items after a seq and since a time.
func (r *Reader) History(ctx context.Context, refs []spec.Ref, after int64, since time.Time) ([]spec.Entry, error) {
	return r.entriesWhere(ctx, historyQuery, jsonList(refs), after, formatTime(since))
}

// Mentions returns, in order, each sighting, edit and deletion of a comment or review.
func (r *Reader) Mentions(ctx context.Context, o spec.Object) ([]spec.Entry, error) {
	return r.entriesWhere(ctx, mentionsQuery, o.Key(), string(o.Kind), o.ID)
}

func (r *Reader) entriesWhere(ctx context.Context, query string, args ...any) ([]spec.Entry, error) {
	var seqs []int64
	if err := r.db.SelectContext(ctx, &seqs, query, args...); err != nil {
		return nil, explain(r.path, err)
	}
	return r.Entries(ctx, seqs...)
}

// Entries returns the events with these seqs and all their decisions, in the order asked for.
func (r *Reader) Entries(ctx context.Context, seqs ...int64) ([]spec.Entry, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	events, err := r.Events(ctx, seqs...)
	if err != nil {
		return nil, err
	}
	decisions := map[int64][]spec.Decision{}
	err = r.eachDecision(ctx, func(seq int64, d spec.Decision) bool {
		decisions[seq] = append(decisions[seq], d)
		return true
	}, decisionsOfQuery, jsonList(seqs))
	entries := make([]spec.Entry, len(events))
	for i, e := range events {
		entries[i] = spec.Entry{Event: e, Decisions: decisions[e.Seq]}
	}
	return entries, err
}

// DecisionsAfter calls visit with an item's decisions after an event, in order, until it returns false.
func (r *Reader) DecisionsAfter(ctx context.Context, ref spec.Ref, after int64, visit func(seq int64, d spec.Decision) bool) error {
	return r.eachDecision(ctx, visit, decisionsAfterQuery, string(ref), after)
}

func (r *Reader) eachDecision(ctx context.Context, visit func(int64, spec.Decision) bool, query string, args ...any) error {
	rows, err := r.db.QueryContext(ctx, query, args...)
	if err != nil {
		return explain(r.path, err)
	}
	defer rows.Close()
	for rows.Next() {
		if seq, d, err := scanDecision(rows); err != nil || !visit(seq, d) {
			return explain(r.path, err)
		}
	}
	return explain(r.path, rows.Err())
}

// Delivery returns where the delivery of an event stands, or nil if it was never queued.
func (r *Reader) Delivery(ctx context.Context, seq int64) (*spec.DeliveryRow, error) {
	row := &spec.DeliveryRow{ID: seq}
	var at string
	err := r.db.QueryRowContext(ctx, deliveryQuery, seq).Scan(&row.Item, &row.State, &row.Reason, &row.Attempts, &row.Error, &at)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, explain(r.path, err)
	}
	row.At, err = time.Parse(time.RFC3339, at)
	return row, err
}
