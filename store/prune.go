package store

import (
	"context"
	"time"
)

const (
	// A batch holds the write lock for a few milliseconds.
	pruneRows  = 512
	pruneBytes = 2 << 20
	// prunePause is the step at which SQLite retries a busy lock, so a writer that waits gets in between batches.
	prunePause = 25 * time.Millisecond

	payloadsQuery = `SELECT event_seq, at, octet_length(body) FROM payloads CROSS JOIN events ON seq = event_seq
		WHERE event_seq > ? ORDER BY event_seq`
)

// Prune deletes the raw payloads of events recorded before a time, oldest first,
// and returns how many, also after an error. It is safe beside a running daemon,
// and takes no write lock if there is nothing to do.
func Prune(ctx context.Context, stateDir string, before time.Time) (pruned int64, err error) {
	r, err := OpenReader(ctx, stateDir)
	if err != nil {
		return 0, err
	}
	writes := connect(r.path, readWrite)
	defer writes.Close() // last, so that it can fold the WAL into the file
	defer r.Close()
	for after := int64(0); ; {
		seqs, more, err := r.oldPayloads(ctx, after, before)
		if err != nil || len(seqs) == 0 {
			return pruned, explain(r.path, err)
		}
		result, err := writes.ExecContext(ctx, `DELETE FROM payloads WHERE event_seq IN (SELECT value FROM json_each(?))`, jsonList(seqs))
		if err != nil {
			return pruned, explain(r.path, err)
		}
		n, _ := result.RowsAffected() // SQLite always knows
		if pruned, after = pruned+n, seqs[len(seqs)-1]; !more {
			return pruned, nil
		}
		time.Sleep(prunePause)
	}
}

// oldPayloads returns the next batch. It ends at the first payload that is to be
// kept, unless that one is dated in the future by a clock that was wrong.
func (r *Reader) oldPayloads(ctx context.Context, after int64, before time.Time) (seqs []int64, more bool, err error) {
	rows, err := r.db.QueryContext(ctx, payloadsQuery, after)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	limit, now := formatTime(before), formatTime(time.Now())
	for total := 0; rows.Next(); {
		var seq int64
		var at string
		var size int
		switch err := rows.Scan(&seq, &at, &size); {
		case err != nil:
			return nil, false, err
		case at < limit:
			if seqs, total = append(seqs, seq), total+size; len(seqs) == pruneRows || total >= pruneBytes {
				return seqs, true, nil
			}
		case at <= now:
			return seqs, false, nil
		}
	}
	return seqs, false, rows.Err()
}
