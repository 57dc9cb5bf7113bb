package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Backup writes the ledger as of one moment to a new file that only its owner can
// read. The file appears whole or not at all, and never replaces another.
func (r *Reader) Backup(ctx context.Context, path string) error {
	err := r.backup(ctx, path)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and was left untouched: name a new file", path)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // without the temporary name
	}
	if err != nil {
		return fmt.Errorf("back up %s to %s: %w", r.path, path, err)
	}
	return nil
}

func (r *Reader) backup(ctx context.Context, path string) error {
	path, err := filepath.Abs(path) // SQLite would read "file:…" as a URI
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".loop-backup-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer os.Remove(partial.Name() + "-journal")
	defer partial.Close()
	if _, err := r.db.ExecContext(ctx, `VACUUM INTO ?`, partial.Name()); err != nil {
		return err
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	// Create the name first, so that the rename cannot replace a file that appeared meanwhile.
	// A hard link would do too, but not on every file system.
	claim, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(claim.Close(), os.Rename(partial.Name(), path)); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // some file systems cannot sync a directory
		dir.Close()
	}
	return nil
}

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
