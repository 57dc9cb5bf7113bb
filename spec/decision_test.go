package spec_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"loop/spec"
)

func TestEachDeadlineIsStoredAsUntilAndReadBackByKind(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for _, want := range []spec.Decision{
		spec.Stop("", spec.StopClosed, spec.Detail{GraceUntil: noon}),
		spec.Deliver("", spec.NewReview, spec.Detail{GatherUntil: noon}),
		spec.Retry("", spec.PasteFailed, spec.Detail{RetryAt: noon}),
		spec.Hold("", spec.HoldOffline, spec.Detail{RetryAt: noon}),
		spec.RecordPost("", spec.PostRetried, spec.Detail{RetryAt: noon}),
	} {
		stored, err := json.Marshal(want.Detail)
		if err != nil || string(stored) != `{"until":"2026-01-01T12:00:00Z"}` {
			t.Errorf("%s is stored as %s, %v", want.Kind, stored, err)
		}
		got := spec.Decision{Kind: want.Kind, Reason: want.Reason}
		if err := got.UnmarshalDetail(stored); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}
