// Package enginetest gives a test a real engine on a temporary ledger.
package enginetest

import (
	"context"
	"encoding/json"
	"sync"
	"testing"

	"loop/dispatch/engine"
	"loop/spec"
	"loop/store"
)

// New returns an engine with the policy set and its timers running. When the test
// ends, replay must agree with the ledger.
func New(t testing.TB, policy spec.Policy) *engine.Engine {
	t.Helper()
	return Open(t, t.TempDir(), policy, engine.Options{})
}

// Open is New for a chosen state directory and options.
func Open(t testing.TB, stateDir string, policy spec.Policy, opts engine.Options) *engine.Engine {
	t.Helper()
	st, err := store.Open(t.Context(), stateDir)
	if err != nil {
		t.Fatal(err)
	}
	var timers sync.WaitGroup
	t.Cleanup(func() {
		timers.Wait()
		CheckReplay(t, st.Reader)
		if err := st.Close(); err != nil {
			t.Error(err)
		}
	})
	e, err := engine.New(t.Context(), st, opts)
	if err == nil {
		err = e.SetPolicy(t.Context(), policy)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	timers.Go(func() { _ = e.Run(t.Context()) })
	return e
}

// CheckReplay fails the test unless replay agrees with the ledger and the reducer handled every event.
func CheckReplay(t testing.TB, ledger *store.Reader) {
	t.Helper()
	report, err := engine.Replay(context.Background(), ledger, engine.ReplayOptions{Visit: func(step *engine.Step) {
		if len(step.Recorded) == 0 || spec.Is(step.Recorded[0].Reason, spec.Unhandled) {
			t.Errorf("event %d (%s) was not handled", step.Event.Seq, step.Event.Kind)
		}
	}})
	if err != nil {
		t.Errorf("replay: %v", err)
	} else if !report.Agrees() {
		text, _ := json.MarshalIndent(report, "", "  ")
		t.Errorf("replay disagrees with the ledger: %s", text)
	}
}
