package tmux_test

import (
	"testing"
	"time"

	"loop/tmux"
)

func TestAKeyGoesOnlyUnderItsGuardAndNotTwiceInARow(t *testing.T) {
	r := newRig(t)
	pane := r.start("octo/app#1")
	for _, in := range []tmux.Input{
		{Key: "a", Guard: "0"},
		{Key: "b", Guard: "1", Quiet: time.Hour},
		{Key: "b", Guard: "1", Quiet: time.Hour},
		{Text: "(words)", Guard: "1", Quiet: time.Hour},
	} {
		check(t, r.Press(t.Context(), pane.Target, in))
	}
	r.expectInput(pane, "b"+bracketed("(words)"))
}
