package poll_test

import (
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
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

func TestAPullRequestInTheBacklogOutlivesAFailure(t *testing.T) {
	for _, path := range []string{"/reviews", "/check-runs", "issues/1/events"} {
		w := newWorld(t, fake.Quirks{})
		pr := w.repo.OpenPull(owner, fake.Pull{Title: "Fix"})
		pr.Label(owner, "loop")
		w.pass(time.Hour)
		w.watch().inTurn(func() { pr.Review(owner, fake.Commented, "a review") })
		w.hub.Fail(fake.Fault{Path: path, Status: 500, Times: -1})
		w.pollFails("octo/app#1")
		w.hub.Heal()
		w.poll()
		w.wantStatus(pr, spec.Running)
		if path != "issues/1/events" {
			w.wantDelivered("pull_request.labeled", "a review")
		}
	}
}
