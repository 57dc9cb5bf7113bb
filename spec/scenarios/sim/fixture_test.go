package sim

import (
	"flag"
	"os"
	"slices"
	"testing"

	"loop/spec"
)

var fixture = flag.String("fixture", "", "write to this file the ledger of the first seed that has some of everything")

// TestWriteFixture makes the ledger that a new format needs in dispatch/engine/testdata:
//
//	go test ./spec/scenarios/sim -run TestWriteFixture -fixture $PWD/dispatch/engine/testdata/format-N.db
func TestWriteFixture(t *testing.T) {
	if *fixture == "" {
		t.Skip("-fixture names no file")
	}
	const tries = 5000
	for seed := range uint64(tries) {
		r := simulate(t.Context(), seed+1, false, breakage{lively: true, keepsLedger: true})
		if r.ledger != nil {
			t.Logf("seed %d: %d events", seed+1, r.counts["events"])
			must(os.WriteFile(*fixture, r.ledger, 0o644))
			return
		}
	}
	t.Fatalf("none of %d seeds has some of everything", tries)
}

// keepLedger copies a sound ledger that has polls, open work, and a decision for each view to show.
func (a *audit) keepLedger() {
	for _, reason := range fixtureReasons {
		if !slices.ContainsFunc(a.steps, func(s step) bool { return s.Reason == reason }) {
			return
		}
	}
	open := a.daemon.engine.OpenItems()
	if len(a.violations) > 0 || !a.polls || a.counts[gaveUps] == 0 || a.counts[tokensAgree] == 0 || len(open) == 0 || open[0].Status != spec.Running {
		return
	}
	path := a.cfg.StateDir + "/fixture"
	must(a.store.Backup(a.ctx, path))
	var err error
	a.ledger, err = os.ReadFile(path)
	must(err)
}

var fixtureReasons = []spec.Reason{spec.Reason(spec.RequestMade)}
