package dispatch_test

import (
	"testing"

	"loop/dispatch"
	"loop/spec"
)

func TestWhatEarlierSightingsMean(t *testing.T) {
	seen := func(seq int64, source spec.Source, reason spec.Reason) spec.Sighting {
		return spec.Sighting{Seq: seq, Source: source, Reasons: []spec.Reason{reason}}
	}
	for name, c := range map[string]struct {
		earlier  []spec.Sighting
		original int64
		repeat   bool
	}{
		"none":                       {},
		"by the same source":         {[]spec.Sighting{seen(3, spec.SourcePoll, spec.Reason(spec.NewComment))}, 0, true},
		"by another source":          {[]spec.Sighting{seen(3, spec.SourceWebhook, spec.Reason(spec.Unauthorized))}, 3, false},
		"by two others":              {[]spec.Sighting{seen(3, spec.SourceControl, spec.Reason(spec.Posted)), seen(4, spec.SourceWebhook, spec.Reason(spec.Duplicate))}, 3, false},
		"by another, then the same":  {[]spec.Sighting{seen(3, spec.SourceWebhook, spec.Reason(spec.NewComment)), seen(4, spec.SourcePoll, spec.Reason(spec.Duplicate))}, 0, true},
		"by another, not configured": {[]spec.Sighting{seen(3, spec.SourceWebhook, spec.Reason(spec.UnknownRepo))}, 0, false},
		"by itself, not configured":  {[]spec.Sighting{seen(3, spec.SourcePoll, spec.Reason(spec.UnknownRepo))}, 0, true},
	} {
		original, repeat := dispatch.CheckDuplicate(&spec.Event{Source: spec.SourcePoll}, c.earlier)
		if original != c.original || repeat != c.repeat {
			t.Errorf("%s: got %d and %t, want %d and %t", name, original, repeat, c.original, c.repeat)
		}
	}
}
