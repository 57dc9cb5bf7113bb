package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loop/spec"
)

func mustOpen(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func appendPings(t *testing.T, s *Store, n int) {
	t.Helper()
	tx := s.Begin()
	for seq := range int64(n) {
		e := &spec.Event{Seq: seq + 1, At: time.Now().UTC(), Source: spec.SourceWebhook, Kind: "ping", Payload: []byte(`{"zen":"é"}`)}
		tx.Append(e, []spec.Decision{spec.Ignore("", spec.Irrelevant, spec.Detail{})})
	}
	if err := tx.Commit(); err != nil {
		t.Fatal(err)
	}
}

func TestTheLedgerIsPrivateAndDurableAtAnyPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a #b?c%20d")
	s := mustOpen(t, dir)
	defer s.Close()
	appendPings(t, s, 1)
	for query, want := range map[string]string{
		`PRAGMA journal_mode`: "wal", `PRAGMA synchronous`: "2", `PRAGMA busy_timeout`: "5000",
		`SELECT body ->> 'zen' FROM payloads`: "é", `SELECT unixepoch(at) > 0 FROM events`: "1",
	} {
		var got string
		if s.conn.get(query, nil, &got); got != want {
			t.Errorf("%s: got %q, want %q (%v)", query, got, want, s.conn.err)
		}
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if info, err := os.Stat(Path(dir) + suffix); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("ledger.db%s: %v, %v", suffix, info, err)
		}
	}
}

func TestHistoryCannotBeChanged(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	defer s.Close()
	appendPings(t, s, 1)
	for _, query := range []string{
		`UPDATE events SET actor = 'x'`, `DELETE FROM events`, `REPLACE INTO events SELECT * FROM events`,
		`UPDATE decisions SET reason = 'x'`, `DELETE FROM decisions`, `REPLACE INTO decisions SELECT * FROM decisions`,
	} {
		if _, err := s.writes.Exec(query); err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("%s: %v", query, err)
		}
	}
}

func TestASecondWriterIsToldOfTheFirst(t *testing.T) {
	dir := t.TempDir()
	first := mustOpen(t, dir)
	_, err := Open(t.Context(), dir)
	if locked, ok := errors.AsType[*LockedError](err); !ok || locked.PID != os.Getpid() {
		t.Errorf("got %v", err)
	}
	first.Close()
	mustOpen(t, dir).Close()
}

func TestALedgerThatCannotBeTrustedIsLeftUntouched(t *testing.T) {
	for _, c := range []struct {
		name, sql string
		spoil     func([]byte) []byte
		want      string
	}{
		{name: "newer", sql: `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)`, want: "upgrade loop"},
		{name: "another program's", sql: `DROP TABLE goose_db_version`, want: "not a loop ledger"},
		{name: "a table gone", sql: `DROP TABLE decisions`, want: "damaged"},
		{name: "not SQLite", spoil: func([]byte) []byte { return bytes.Repeat([]byte("text"), 999) }, want: "damaged"},
		{name: "cut short", spoil: func(b []byte) []byte { return b[:len(b)/2] }, want: "damaged"},
		{name: "a page lost", spoil: func(b []byte) []byte { clear(b[len(b)/8192*4096:][:4096]); return b }, want: "damaged"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			s := mustOpen(t, dir)
			appendPings(t, s, 2000)
			if c.sql != "" {
				s.writes.MustExec(c.sql)
			}
			s.Close()
			before, _ := os.ReadFile(Path(dir))
			if c.spoil != nil {
				before = c.spoil(before)
				if err := os.WriteFile(Path(dir), before, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if after, _ := os.ReadFile(Path(dir)); !bytes.Equal(before, after) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestReadingCreatesNoLedger(t *testing.T) {
	dir := t.TempDir()
	if _, err := OpenReader(t.Context(), dir); !errors.Is(err, ErrNoLedger) {
		t.Errorf("got %v", err)
	}
	if files, _ := os.ReadDir(dir); len(files) != 0 {
		t.Errorf("it left %v", files)
	}
}

func TestAWriteLockIsWaitedForOnce(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, dir)
	defer s.Close()
	db := connect(Path(dir), readWrite)
	defer db.Close()
	person := db.MustBegin()
	s.conn.exec(`PRAGMA busy_timeout(1)`)
	if err := s.Begin().Commit(); err == nil || !strings.Contains(err.Error(), "holds a write lock") || s.beginFailedAt.IsZero() {
		t.Fatalf("got %v, locked out at %v", err, s.beginFailedAt)
	}

	// A transaction that waited now would outlast the person's.
	s.beginFailedAt = time.Now().Add(time.Hour)
	s.conn.err = nil
	s.conn.exec(`PRAGMA busy_timeout(120000)`)
	defer time.AfterFunc(time.Minute, func() { _ = person.Rollback() }).Stop()
	if s.Begin().Commit() == nil {
		t.Fatal("it waited for the lock again")
	}

	_ = person.Rollback()
	appendPings(t, s, 1)
	var wait int
	if s.conn.get(`PRAGMA busy_timeout`, nil, &wait); wait != 5000 || !s.beginFailedAt.IsZero() {
		t.Errorf("afterwards it waits %d ms, locked out at %v", wait, s.beginFailedAt)
	}
}
