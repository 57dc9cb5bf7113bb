// Package store reads and writes the ledger, an SQLite file. It and store/query hold all of loop's SQL.
package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"
	_ "modernc.org/sqlite" // the driver
)

// A person's sqlite3 may hold the write lock. Waiting five seconds outlasts a statement,
// and a webhook is still answered within the ten that GitHub allows. Checkpoints come
// every 16 MB in place of 4 MB, which saves fsyncs in a burst and is just as durable.
// On macOS a plain fsync leaves the data in the drive's cache, and fullfsync does not.
const (
	lockWait  = "busy_timeout(5000)"
	readOnly  = "mode=ro&_pragma=" + lockWait
	readWrite = "_pragma=" + lockWait + "&_pragma=wal_autocheckpoint(4000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
		"&_pragma=fullfsync(1)&_pragma=journal_size_limit(67108864)&_txlock=immediate"
)

// ErrNoLedger says that nothing has run in the state directory yet.
var ErrNoLedger = errors.New("there is no ledger yet")

func Path(stateDir string) string { return filepath.Join(stateDir, "ledger.db") }

// Reader reads a ledger, whether or not a daemon is writing it.
type Reader struct {
	lookups
	db *sqlx.DB
}

// OpenReader opens the ledger of a state directory for reading. It accepts an older
// format, which lacks only views and indexes that a reader can do without.
func OpenReader(ctx context.Context, stateDir string) (*Reader, error) {
	path := Path(stateDir)
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w at %s: start `loop run`, or name its configuration with --config", ErrNoLedger, path)
	} else if err != nil {
		return nil, fmt.Errorf("open the ledger: %w", err)
	}
	r := newReader(path)
	version, err := r.version(ctx)
	if err == nil && version == 0 {
		err = fmt.Errorf("%w in %s: start `loop run`", ErrNoLedger, path)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func newReader(path string) *Reader {
	db := connect(path, readOnly)
	// Each connection has a page cache of its own, and workers only look up a few rows.
	db.SetMaxOpenConns(4)
	db.SetConnMaxIdleTime(time.Minute)
	return &Reader{lookups{db, path}, db}
}

func connect(path, options string) *sqlx.DB {
	// Opening only looks up the driver; the file is not touched before the first query.
	return sqlx.MustOpen("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+"?"+options)
}

func (r *Reader) Close() error { return r.db.Close() }

// Store is the ledger's one writer. Only one goroutine at a time may have a Tx.
type Store struct {
	*Reader
	lock   *flock.Flock
	writes *sqlx.DB
	conn   *conn

	beginFailedAt time.Time // when the last transaction failed to begin; zero if it did not
}

// LockedError says that another process is the writer of a state directory.
type LockedError struct {
	StateDir string
	PID      int
}

func (e *LockedError) Error() string {
	return fmt.Sprintf("another loop (pid %d) is using %s: stop it, or set another stateDir", e.PID, e.StateDir)
}

// Open locks a state directory and opens its ledger, creating or upgrading it. A
// ledger that is damaged or from a newer version is refused before any write.
func Open(ctx context.Context, stateDir string) (_ *Store, err error) {
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return nil, fmt.Errorf("create stateDir: %w", err)
	}
	lock, err := lockDir(stateDir)
	if err != nil {
		return nil, err
	}
	path := Path(stateDir)
	s := &Store{Reader: newReader(path), lock: lock, writes: connect(path, readWrite)}
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	// SQLite would make it 0644. Its -wal and -shm files take this mode.
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, fmt.Errorf("create the ledger: %w", err)
		}
	}
	doubtful, err := receiveRestored(path)
	if err != nil {
		return nil, err
	}
	if !doubtful { // else the mode must stay until the check has passed, so that the next start doubts it too
		makePrivate(path)
	}
	version, err := s.version(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.checkAtStart(ctx, version, doubtful); err != nil {
		return nil, err
	}
	makePrivate(path)
	if version < latestVersion() {
		if err := migrate(ctx, s.writes); err != nil {
			return nil, fmt.Errorf("upgrade the ledger %s: %w", path, err)
		}
	}
	if s.conn, err = newConn(ctx, s.writes); err != nil {
		return nil, addAdvice(path, err)
	}
	return s, nil
}

func lockDir(stateDir string) (*flock.Flock, error) {
	path := filepath.Join(stateDir, "loop.lock")
	lock := flock.New(path, flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	if !locked {
		text, _ := os.ReadFile(path)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		return nil, &LockedError{StateDir: stateDir, PID: pid}
	}
	// The pid only improves the next process's error, so a full disk must not stop this one.
	_ = os.WriteFile(path, []byte(strconv.Itoa(os.Getpid())+"\n"), 0o600)
	return lock, nil
}

func (s *Store) Close() error {
	// The writer goes last, so that it can move the write-ahead log into the file.
	err := s.Reader.Close()
	if s.conn != nil {
		err = errors.Join(err, s.conn.close())
	}
	return errors.Join(err, s.writes.Close(), s.lock.Unlock())
}
