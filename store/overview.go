package store

import (
	"context"

	"loop/spec"
)

// A post's id begins with the seq of the event that caused it.
const abandonedQuery = `SELECT d.event_seq FROM json_each(?) AS refs
	CROSS JOIN decisions d ON d.item = refs.value
	WHERE d.kind = 'post' AND d.reason = 'abandoned' AND EXISTS (
		SELECT 1 FROM decisions n WHERE n.event_seq = CAST(d.detail ->> '$.post' AS INTEGER)
		AND n.kind = 'notice' AND n.detail ->> '$.post' = d.detail ->> '$.post')
	ORDER BY 1`

// AbandonedNotices returns the events in which GitHub refused, for good, a notice of one of the items.
func (r *Reader) AbandonedNotices(ctx context.Context, refs []spec.Ref) ([]spec.Entry, error) {
	return r.entriesWhere(ctx, abandonedQuery, jsonList(refs))
}

// FinishedItems returns the items that were started and have no work left. It reads every item.
func (r *Reader) FinishedItems(ctx context.Context) ([]*spec.Item, error) {
	return r.finished(ctx, `state`, `',"status":'`)
}

// KeptWorkspaces returns the finished items whose workspace was not removed.
func (r *Reader) KeptWorkspaces(ctx context.Context) ([]*spec.Item, error) {
	return r.finished(ctx, `state INDEXED BY state_kept`, `',"leftover":'`)
}

func (r *Reader) finished(ctx context.Context, from, field string) ([]*spec.Item, error) {
	var values [][]byte
	// Quotes inside a JSON string are escaped, so only a key matches; parsing each row costs several times more.
	err := r.db.SelectContext(ctx, &values, `SELECT value FROM `+from+` WHERE kind = ? AND NOT open AND instr(value, `+field+`) ORDER BY key`, kindItem)
	if err != nil {
		return nil, explain(r.path, err)
	}
	items := make([]*spec.Item, len(values))
	for i, value := range values {
		if err := decodeRecord(value, &items[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}
