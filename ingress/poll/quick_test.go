package poll_test

import (
	"testing"
	"testing/synctest"
	"time"

	"loop/ingress/github/fake"
)

// looking runs the poller in a synctest bubble, and returns a way to let seconds pass on both clocks.
func (w *world) looking() (wait func(seconds int)) {
	w.kept = w.poller()
	go func() { _ = w.kept.Run(w.t.Context()) }()
	w.t.Cleanup(synctest.Wait)
	synctest.Wait()
	return func(seconds int) {
		for range seconds {
			w.pass(time.Second)
			time.Sleep(time.Second)
			synctest.Wait()
		}
	}
}

func TestTheQuickLookPaysForAllThatItCauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, fake.Quirks{}).watch()
		pr, wait := w.linked(), w.looking()
		wait(1)
		pr.Review(owner, fake.Commented, "a review", fake.Inline{Path: "a.go", Line: 1, Body: "inline"})
		_, spent := w.cost(func() { wait(10) })
		w.wantDelivered("a review", "inline")
		if charged := w.kept.QuickSpent(); charged != spent {
			t.Errorf("it spent %d, and was charged %d", spent, charged)
		}
	})
}

func TestAWithheldCommentStartsOnlyOneEarlyCycle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, fake.Quirks{}).watch()
		pr, wait := w.linked(), w.looking()
		w.hub.Fail(fake.Fault{Path: "/reviews", Status: 502, Times: -1})
		wait(1)
		pr.Comment(owner, "withheld")
		wait(11)
		if _, spent := w.cost(func() { wait(15) }); spent != 0 {
			t.Errorf("the later looks spent %d", spent)
		}
		w.wantDelivered()
	})
}
