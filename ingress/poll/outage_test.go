package poll_test

import (
	"testing"
	"time"

	"loop/ingress/github/fake"
)

func TestAnIssueThatEndsWhileTheBacklogIsReadDoesNotStart(t *testing.T) {
	w := newWorld(t, fake.Quirks{})
	for range 25 {
		w.repo.OpenIssue(owner, "Crash", "").Label(owner, "loop")
	}
	w.pass(time.Hour)
	w.once(func() {
		w.inTurn(func() { w.repo.Issue(25).Unlabel(owner, "loop") }, func() { w.repo.Issue(24).Unlabel(stranger, "loop") }, func() { w.repo.Issue(23).Close(owner) })
	}, "issues/5/events")
	w.watch().poll()
	for number := 22; number <= 25; number++ {
		if it := w.item(w.repo.Issue(number)); it.Active() != (number == 22) {
			t.Errorf("#%d is %q", number, it.Status)
		}
	}
}
