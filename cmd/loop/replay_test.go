package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loop/cmd/loop/view"
)

func TestReplayAgrees(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.story()
	events := r.sqlite("SELECT count(*) FROM events")
	r.has(r.loop(0, "replay"), "Replay agrees: "+events+" events", "!octocat")
	r.has(r.loop(0, "replay", "8", "--verbose"), `added the label "loop" to octo/app#8`, "start labelled", "agrees: 2 events,", "!#7")
	r.has(r.loop(0, "replay", "--until", "17"), "After event 17", "1 of 8 taken", "blocked, needs-person (terminal), 1 in its queue", "event 15 held dialog:", "!#8")
	var report view.Replay
	if r.json(&report, 0, "replay", "12", "--until", "17"); !report.Agrees || report.Seq != 17 || report.State.Items[0].Hold != "dialog" {
		t.Errorf("got %+v", report)
	}
	r.has(r.loop(1, "replay", "99"), "nothing on octo/app#99")
	r.has(r.loop(2, "replay", "--until", "0"), "from 1 on")
	r.has(r.loop(2, "replay", "7", "--rebuild"), "alone")
}

func TestReplayFindsTampering(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.story()
	r.sqlite(`DROP TRIGGER decisions_no_update; UPDATE decisions SET reason = 'irrelevant' WHERE reason = 'unauthorized'`)
	r.has(r.loop(1, "replay"), "13 stranger commented on octo/app#7", "- ignore irrelevant", "+ ignore unauthorized", "differs at event 13", "!First!")
	var report view.Replay
	if r.json(&report, 1, "replay"); report.Agrees || report.Difference.Event.Seq != 13 {
		t.Errorf("got %+v", report)
	}
	r.loop(0, "replay", "--until", "12")
	r.loop(0, "replay", "8")
}

func TestReplayReportsDrift(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.comment(7, "stranger", "Hello")
	r.stop()
	r.sqlite(`DROP TRIGGER decisions_no_update; UPDATE decisions SET reason = 'irrelevant' WHERE reason = 'unauthorized';
		DROP TRIGGER events_no_update; UPDATE events SET data = json_set(data, '$.policy.rules', -1) WHERE seq = 1`)
	r.loop(0, "replay", "--rebuild")
	r.has(r.loop(0, "replay"), "Replay agrees", "older rules decided 1 event differently")
	r.has(r.loop(0, "replay", "-v"), "+ ignore unauthorized", "drift:")
}

func TestReplayWithAnotherConfiguration(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.story()
	r.has(r.loop(0, "replay", "--with", r.path), "would have changed nothing") // octocat is still the token's login
	other := filepath.Join(t.TempDir(), "other.yaml")
	r.must(os.WriteFile(other, []byte("authorizedUsers: [octocat, stranger]\nretry: {attempts: 2}\n"), 0o600))
	r.has(r.loop(1, "replay", "--with", other), "- ignore unauthorized", "+ deliver comment", "would have changed 2 of", "!Rebase")
	var report view.Replay
	if r.json(&report, 1, "replay", "--with", other); len(report.Changes) != 2 || report.Changes[0].Event.Seq != 13 {
		t.Errorf("got %+v", report)
	}
	for repo, changes := range map[string]int{"octo/app": 2, "octo/api": 0} {
		r.must(os.WriteFile(other, []byte("repos: [octo/app, octo/api]\nretry: {attempts: 2}\noverrides:\n  "+repo+": {authorizedUsers: [octocat, stranger]}\n"), 0o600))
		if r.json(&report, min(changes, 1), "replay", "--with", other); len(report.Changes) != changes {
			t.Errorf("with an override for %s, got %+v", repo, report)
		}
	}
	r.has(r.loop(2, "replay", "--with", other+".missing"), "other.yaml.missing")
}

func TestReplayRebuilds(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.story()
	r.has(r.loop(1, "replay", "--rebuild"), "the daemon (pid", "stop it")
	r.stop()
	const caches = `SELECT * FROM state ORDER BY 1, 2; SELECT * FROM deliveries`
	want := r.sqlite(caches)
	r.sqlite(`UPDATE state SET value = '{' WHERE kind = 'item'; DELETE FROM deliveries`)
	r.has(r.loop(1, "replay"), "loop replay --rebuild")
	r.has(r.loop(1, "ledger", "show", "7"), "loop replay --rebuild")
	r.has(r.loop(0, "replay", "--rebuild"), "Recreated the caches")
	if got := r.sqlite(caches); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	r.loop(0, "replay")
}

func TestReplayProgressIsForLongRuns(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	meter := progressMeter{out: &log, due: time.Now().Add(time.Hour)}
	meter.show(1, 4)
	meter.due = time.Time{}
	meter.show(2, 4)
	meter.clear()
	if got := strings.TrimSpace(log.String()); got != "replayed 2 of 4 events (50%)" || !meter.due.After(time.Time{}) {
		t.Errorf("got %q", got)
	}
}
