package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"loop/migrations"
)

// fullCheckLimit is the size up to which every page is checked at each start. In a
// larger ledger only the first and last rows are read, so that history does not slow the start.
const fullCheckLimit = 8 << 20

// latestVersion relies on the migrations being numbered from 1 without gaps.
func latestVersion() int {
	files, _ := fs.Glob(migrations.FS, "*.sql") // the pattern is valid
	return len(files)
}

func migrate(ctx context.Context, db *sqlx.DB) error {
	provider, err := goose.NewProvider(goose.DialectSQLite3, db.DB, migrations.FS)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// version returns the ledger's format, 0 for an empty file, and refuses one that
// this build must not touch. goose itself would accept a newer one in silence.
func (r *Reader) version(ctx context.Context) (int, error) {
	var tables []string
	err := r.Select(ctx, &tables, `SELECT name FROM sqlite_schema WHERE type = 'table'`)
	if err != nil || len(tables) == 0 {
		return 0, err
	}
	if !slices.Contains(tables, goose.DefaultTablename) {
		return 0, fmt.Errorf("%s is not a loop ledger, and was left untouched: move it away or set another stateDir", r.path)
	}
	var version int
	if err := r.get(ctx, &version, `SELECT coalesce(max(version_id), 0) FROM `+goose.DefaultTablename); err != nil {
		return 0, err
	}
	if version > latestVersion() {
		return 0, fmt.Errorf("the ledger %s is from a newer loop (format %d, this one knows %d), and was left untouched: upgrade loop",
			r.path, version, latestVersion())
	}
	return version, nil
}

func (r *Reader) checkAtStart(ctx context.Context, version int, everyPage bool) error {
	if version == 0 {
		return nil
	}
	var ends int
	if err := r.db.GetContext(ctx, &ends, `SELECT coalesce(
		(SELECT length(data) FROM events ORDER BY seq LIMIT 1) + (SELECT length(data) FROM events ORDER BY seq DESC LIMIT 1) +
		(SELECT max(id) FROM decisions) + (SELECT max(event_seq) FROM decisions) + (SELECT max(event_seq) FROM payloads), 0)`); err != nil {
		return damagedError(r.path, err)
	}
	if info, err := os.Stat(r.path); everyPage || err == nil && info.Size() < fullCheckLimit {
		return r.Check(ctx)
	}
	return nil
}

// Check reads every page of the ledger and reports damage.
func (r *Reader) Check(ctx context.Context) error {
	var verdict string
	if err := r.get(ctx, &verdict, `PRAGMA quick_check(1)`); err != nil {
		return err
	}
	if verdict != "ok" {
		return damagedError(r.path, fmt.Errorf("%q", verdict))
	}
	return nil
}

func damagedError(path string, cause error) error {
	return fmt.Errorf("the ledger %s is damaged (%w), and was left untouched: "+
		"restore a backup, salvage it with `sqlite3 ledger.db .recover`, or move it away to start anew; "+
		"if it was just restored, move the former ledger's -wal and -shm files away", path, cause)
}

// addAdvice says what to do about the SQLite errors that a person can fix.
func addAdvice(path string, err error) error {
	cause, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch cause.Code() & 0xff {
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
		return damagedError(path, err)
	case codes.SQLITE_FULL:
		return fmt.Errorf("the disk that holds %s is full: free some space (%w)", path, err)
	case codes.SQLITE_BUSY:
		return fmt.Errorf("another program holds a write lock on %s: end its transaction (%w)", path, err)
	}
	return fmt.Errorf("ledger %s: %w", path, err)
}
