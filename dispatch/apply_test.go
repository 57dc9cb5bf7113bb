package dispatch_test

import (
	"strings"
	"testing"

	"loop/dispatch"
	"loop/spec"
)

func TestApplyRefusesAnUnknownKindOrReason(t *testing.T) {
	for _, d := range []spec.Decision{
		{Kind: "teleport", Reason: spec.Ready},
		{Kind: "", Reason: ""},
		{Kind: spec.DecideSession, Reason: "dreaming"},
		{Kind: spec.DecideSession, Reason: spec.Reason(spec.PhaseLaunching)}, // only a spawn decision sets it
		{Kind: spec.DecideTrack, Reason: "gossip"},
		{Kind: spec.DecideIgnore, Reason: ""},
		{Kind: spec.DecidePost, Reason: "lost"},
		{Kind: spec.DecideHold, Reason: spec.Reason(spec.Rocket)}, // another kind's reason
		{Kind: spec.DecidePause, Reason: spec.Ready},
	} {
		d.Item = "octo/app#7"
		state := dispatch.NewState(nothing{})
		err := state.Apply(&spec.Event{Seq: 12}, []spec.Decision{d})
		if err == nil || !strings.Contains(err.Error(), `event 12 has the decision "`+string(d.Kind)+`" with the reason "`+string(d.Reason)+`"`) {
			t.Errorf("%s %s: got %v", d.Kind, d.Reason, err)
		}
		if len(state.Changed.Items) > 0 {
			t.Errorf("%s %s changed the item", d.Kind, d.Reason)
		}
	}
}
