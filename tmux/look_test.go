package tmux_test

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"loop/tmux"
	"loop/tmux/tmuxtest"
)

func TestLooksAtOnceShareCallsAndSeeTheirOwnPanes(t *testing.T) {
	const rounds = 40
	r := newRig(t)
	panes := []tmux.Pane{r.start("octo/app#1"), r.start("octo/app#2"), r.start("octo/app#3")}
	alone := map[string]string{}
	for _, pane := range panes {
		view, err := r.Look(t.Context(), pane.Target)
		check(t, err)
		alone[pane.ID] = view.Text
	}
	lookAtAll := func(missing ...tmux.Target) {
		var looks sync.WaitGroup
		for range rounds {
			for _, pane := range panes {
				looks.Go(func() {
					if view, err := r.Look(t.Context(), pane.Target); err != nil || view.Item != pane.Item || view.Text != alone[pane.ID] || !view.Raw {
						t.Errorf("%s: got %+v, %v", pane.Item, view, err)
					}
				})
			}
			for _, target := range missing {
				looks.Go(func() {
					if _, err := r.Look(t.Context(), target); !errors.Is(err, tmux.ErrMissing) {
						t.Errorf("%v: got %v", target, err)
					}
				})
			}
		}
		looks.Wait()
	}
	calls := r.spy()
	lookAtAll()
	if n := strings.Count(calls(), "CALL\n"); n > rounds {
		t.Errorf("%d looks took %d calls", rounds*len(panes), n)
	}
	lookAtAll(tmux.Target{ID: "%99", Nonce: "gone"}, tmux.Target{ID: panes[0].ID, Nonce: "earlier"})
}

func TestAListingInTheSecondOfOutputDiffersFromTheNext(t *testing.T) {
	r := newRig(t)
	l := r.launchOf("octo/app#1")
	l.Argv = []string{"sh", "-c", `while read -r line; do :; done`}
	pane, err := r.Launch(t.Context(), l)
	check(t, err)
	list := func() tmux.Pane {
		panes, err := r.Panes(t.Context())
		check(t, err)
		return panes[0]
	}
	var during tmux.Pane
	var second int64
	tmuxtest.Wait(t, "an echo and a listing within one second", func() bool {
		second = time.Now().Unix()
		column := list().CursorX
		r.Do("send-keys", "-t", pane.ID, "x")
		during = list()
		return during.CursorX != column && time.Now().Unix() == second
	})
	tmuxtest.Wait(t, "the next second", func() bool { return time.Now().Unix() > second })
	if list() == during {
		t.Error("output later in that second would not have been seen")
	}
}
