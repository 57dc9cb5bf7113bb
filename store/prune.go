package store

import (
	"context"
	"time"
)

const (
	// A batch holds the write lock for a few milliseconds.
	pruneRows  = 512
	pruneBytes = 2 << 20
	// prunePause is how often SQLite retries a busy lock, so a waiting writer gets its turn between batches.
	prunePause = 25 * time.Millisecond

	// An event that is dated in the future (after ?3), by a clock that was wrong, must not hold up those after it.
	payloadsQuery = `SELECT seq, at < ?2 AS due, octet_length(body) AS size FROM payloads CROSS JOIN events ON seq = event_seq
		WHERE event_seq > ?1 AND at <= max(?2, ?3) ORDER BY event_seq LIMIT ?4`
)

// Prune deletes the raw payloads of events recorded before a time, oldest first,
// and returns how many it deleted, even with an error. It is safe beside a running daemon,
// and takes no write lock if there is nothing to do.
func Prune(ctx context.Context, stateDir string, before time.Time) (pruned int64, err error) {
	r, err := OpenReader(ctx, stateDir)
	if err != nil {
		return 0, err
	}
	writes := connect(r.path, readWrite)
	defer writes.Close() // last, so that it can move the write-ahead log into the file
	defer r.Close()
	for after := int64(0); ; {
		seqs, more, err := r.oldPayloads(ctx, after, before)
		if err != nil || len(seqs) == 0 {
			return pruned, err
		}
		result, err := writes.ExecContext(ctx, `DELETE FROM payloads WHERE event_seq IN (SELECT value FROM json_each(?))`, List(seqs))
		if err != nil {
			return pruned, addAdvice(r.path, err)
		}
		n, _ := result.RowsAffected() // SQLite always knows
		pruned, after = pruned+n, seqs[len(seqs)-1]
		if !more {
			return pruned, nil
		}
		time.Sleep(prunePause)
	}
}

// oldPayloads returns the next batch, which ends at the first payload that is to be kept.
func (r *Reader) oldPayloads(ctx context.Context, after int64, before time.Time) (seqs []int64, more bool, err error) {
	var rows []struct {
		Seq, Size int64
		Due       bool
	}
	err = r.Select(ctx, &rows, payloadsQuery, after, FormatTime(before), FormatTime(time.Now()), pruneRows)
	var total int64
	for _, row := range rows {
		if !row.Due || total >= pruneBytes {
			return seqs, row.Due, err
		}
		seqs, total = append(seqs, row.Seq), total+row.Size
	}
	return seqs, len(rows) == pruneRows, err
}
