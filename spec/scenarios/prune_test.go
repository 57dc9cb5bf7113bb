package scenarios

import (
	"testing"
	"time"
)

func TestAPayloadIsPrunedOnlyWhenGitHubsClockAgrees(t *testing.T) {
	w := newWorld(t)
	w.Config.Ledger.KeepPayloads.Duration, w.Config.Poll.Interval.Duration = time.Millisecond, time.Hour
	w.GitHub.Advance(-time.Hour) // the same as this machine's clock being ahead
	w.Start()
	w.Repo.OpenIssue(user, "Fix the login", "")
	w.Stop()
	kept := func() bool {
		w.Loop("run", "--once")
		return len(w.Query(`SELECT seq FROM payloads JOIN events ON seq = event_seq WHERE source = 'webhook'`)) > 0
	}
	if !kept() {
		t.Error("it was pruned by this machine's clock alone")
	}
	if w.GitHub.Advance(2 * time.Hour); kept() {
		t.Error("it is old by both clocks, and still there")
	}
}
