package dispatch

import (
	"testing"
	"time"

	"loop/spec"
)

func TestUndatedNewsMayRepeatAfterARestore(t *testing.T) {
	heard := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		source spec.Source
		kind   spec.Kind
		want   bool
	}{
		{spec.SourcePoll, "issues.edited", true},
		{spec.SourceLoop, spec.PullConflicted, true},
		{spec.SourceWebhook, "issues.edited", false},
		{spec.SourcePoll, "issue_comment.created", false},
	} {
		later := heard.Add(time.Minute)
		e := &spec.Event{Source: test.source, Kind: test.kind, At: later, Data: spec.Data{Time: later}}
		if got := MayRepeat(&spec.Item{HeardUntil: heard}, spec.Delivery{}, e); got != test.want {
			t.Errorf("%s from %s may repeat: %t", test.kind, test.source, got)
		}
		if MayRepeat(&spec.Item{}, spec.Delivery{}, e) {
			t.Errorf("%s from %s may repeat without a restore", test.kind, test.source)
		}
	}
}
