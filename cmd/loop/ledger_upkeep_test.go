package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"loop/spec"
	"loop/store"
)

func TestLedgerBackupWhileRunning(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.story()
	restored := newAuditRig(t)
	restored.stop()
	r.must(os.RemoveAll(restored.cfg.StateDir))
	r.must(os.Mkdir(restored.cfg.StateDir, 0o700))
	file := store.Path(restored.cfg.StateDir)

	var writer sync.WaitGroup
	done := make(chan struct{})
	writer.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				if _, err := r.engine.Submit(t.Context(), spec.Event{Source: spec.SourceControl, Kind: spec.ControlPause, Item: "octo/app#7"}); err != nil {
					t.Error(err)
				}
			}
		}
	})
	func() {
		defer writer.Wait()
		defer close(done)
		r.has(r.loop(0, "ledger", "backup", file), "Backed up")
	}()
	if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 {
		t.Fatalf("got %v, %v", info, err)
	}
	if files, _ := os.ReadDir(restored.cfg.StateDir); len(files) != 1 {
		t.Errorf("it left %v", files)
	}
	restored.start()
	restored.now = r.now
	restored.comments = r.comments
	restored.comment(7, "octocat", "After the restore")
	restored.has(restored.loop(0, "replay"), "agrees")
	restored.has(restored.loop(0, "ledger", "show", "7"), "Rebase, please.", "After the restore")
}

func TestLedgerBackupNeverOverwrites(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	dir := t.TempDir()
	file, link := filepath.Join(dir, "empty"), filepath.Join(dir, "link")
	r.must(os.WriteFile(file, nil, 0o600))
	r.must(os.Symlink(filepath.Join(dir, "nowhere"), link))
	for _, path := range []string{file, link, dir, store.Path(r.cfg.StateDir)} {
		r.has(r.loop(1, "ledger", "backup", path), "exists, and was left untouched")
	}
	r.has(r.loop(1, "ledger", "backup", filepath.Join(dir, "missing", "copy.db")), "no such file or directory", "!.loop-backup")
	r.has(r.loop(2, "ledger", "backup", "-"), "name a new file")

	// This one fails halfway.
	r.story()
	r.stop()
	page, _ := strconv.ParseInt(r.sqlite(`SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'payloads'`), 10, 64)
	ledger, err := os.OpenFile(store.Path(r.cfg.StateDir), os.O_WRONLY, 0)
	r.must(err)
	_, err = ledger.WriteAt([]byte("damage"), page)
	r.must(err)
	r.must(ledger.Close())
	r.has(r.loop(1, "ledger", "backup", filepath.Join(dir, "copy.db")), "malformed")
	files, _ := os.ReadDir(dir)
	if text, err := os.ReadFile(file); len(files) != 2 || len(text) > 0 || err != nil {
		t.Errorf("it left %v, and %d bytes: %v", files, len(text), err)
	}
}

func TestLedgerPrune(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	ping := func(n int, ago time.Duration, size int) {
		r.now = time.Now().Add(-ago)
		events := make([]spec.Event, n)
		for i := range events {
			events[i] = spec.Event{Source: spec.SourceWebhook, Kind: "ping", Payload: []byte(strings.Repeat(" ", size) + "{}")}
		}
		_, err := r.engine.Submit(t.Context(), events...)
		r.must(err)
	}
	const day = 24 * time.Hour
	ping(1, -400*day, 0) // a clock that was wrong must not stop pruning
	ping(3, 40*day, 1<<20)
	ping(600, 40*day, 0)
	ping(2, 10*day, 0)
	ping(1, 0, 0)
	r.has(r.loop(0, "ledger", "prune"), "Pruned 603 payloads older than 30d")
	var result struct{ Pruned int }
	if r.json(&result, 0, "ledger", "prune", "--older-than", "1w"); result.Pruned != 2 {
		t.Errorf("pruned %d, want 2", result.Pruned)
	}
	// With nothing to do it needs no write lock.
	tx := r.store.Begin()
	r.has(r.loop(0, "ledger", "prune"), "Pruned 0 payloads")
	tx.Rollback()
	r.has(r.sqlite(`SELECT group_concat(event_seq) || '.' FROM payloads`), "2,608.")
	r.has(r.loop(0, "replay"), "agrees: 608 events")

	r.has(r.loop(2, "ledger", "prune", "--older-than", "soon"), "not a duration")
	r.has(r.loop(2, "ledger", "prune", "--older-than", "7"), "needs a unit")
	r.must(os.WriteFile(r.path, []byte("\nledger: {keepPayloads: 30}"), 0o600))
	r.has(r.loop(2, "ledger", "prune"), ":2: ledger.keepPayloads: needs a unit")
	r.configure("ledger: {keepPayloads: 0}")
	r.has(r.loop(2, "ledger", "prune"), "--older-than 30d")
}
