package store

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

func TestALargeCopyBesideAnotherFilesLogIsCheckedWhole(t *testing.T) {
	former, dir := t.TempDir(), t.TempDir()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s := mustOpen(t, former)
	defer s.Close()
	s.conn.exec(`CREATE TABLE filler (x)`)
	s.conn.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000) INSERT INTO filler SELECT zeroblob(1000) FROM n`)
	s.conn.exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	check(s.conn.err)
	appendPings(t, s, 1)
	ledger, err := os.ReadFile(Path(former))
	check(err)
	log, err := os.ReadFile(Path(former) + "-wal")
	check(err)
	copy(ledger[len(ledger)/2:], bytes.Repeat([]byte{0xff}, 1<<16)) // pages that do not fit the log's
	check(os.WriteFile(Path(dir), ledger, 0o600))
	check(os.Chmod(Path(dir), 0o644))
	check(os.WriteFile(Path(dir)+"-wal", log, 0o600))

	for range 2 {
		if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "-wal and -shm files away") {
			t.Fatalf("got %v, want advice about the log", err)
		}
	}
}
