package poll_test

import (
	"strings"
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

// pollAnyway polls n times, whether that fails or not.
func (w *world) pollAnyway(n int) {
	for range n {
		w.pass(30 * time.Second)
		_ = w.poller().Once(w.t.Context())
	}
}

func TestAStartOnAnUntrackedPullRequestOutlivesFailures(t *testing.T) {
	for name, c := range map[string]struct {
		text, inline string
		downtime     time.Duration
	}{
		"inline":                {inline: "/loop start"},
		"inline after downtime": {inline: "/loop start", downtime: 5 * time.Minute},
		"in the text":           {text: "/loop start", inline: "A remark."},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fake.Quirks{}).watch()
			pr := w.repo.OpenPull(owner, fake.Pull{Title: "Fix"})
			w.settle()
			w.inTurn(func() { pr.Review(owner, fake.Commented, c.text, fake.Inline{Path: "a.go", Line: 1, Body: c.inline}) })
			w.pass(c.downtime)
			w.hub.Fail(fake.Fault{Path: "/reviews", Status: 500, Times: -1})
			w.pollAnyway(6)
			w.pollFails("octo/app#1")
			w.hub.Heal()
			w.pass(5 * time.Minute)
			w.poll()
			w.wantStatus(pr, spec.Running)
		})
	}
}

func TestAStartInAReviewIsFoundAfterDowntime(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	for range 3 {
		w.repo.OpenPull(owner, fake.Pull{Title: "Fix"})
	}
	w.settle()
	w.inTurn(func() { w.repo.Issue(1).Review(owner, fake.Commented, "/loop start") })
	for number := 2; number <= 3; number++ {
		w.pass(time.Hour)
		w.repo.Issue(number).Push(owner, "")
	}
	w.pass(time.Hour)
	w.poll()
	w.wantStatus(w.repo.Issue(1), spec.Running)
	w.settle()
	w.hub.TakeRequests()
	w.settle()
	for _, r := range w.hub.TakeRequests() {
		if strings.Contains(r.Path, "pulls/2/") {
			t.Errorf("%s is still read", r.Path)
		}
	}
}

func TestAPauseDuringAFailureKeepsTheOrder(t *testing.T) {
	for _, path := range []string{"/pulls/comments", "/check-runs"} {
		w := newWorld(t, fake.Quirks{}).watch()
		pr, issue := w.linked(), w.repo.Issue(1)
		w.hub.Fail(fake.Fault{Path: path, Status: 500, Times: -1})
		w.inTurn(func() { pr.Review(owner, fake.Commented, "first") }, func() { issue.Comment(owner, "/loop pause") },
			func() { pr.Review(owner, fake.Commented, "second") }, func() { issue.Comment(owner, "third") })
		w.pollFails("500")
		w.wantStatus(issue, spec.Paused)
		w.wantDelivered("first")
		w.hub.Heal()
		w.poll()
		var got []string
		for _, entry := range w.take() {
			got = append(got, gist(entry.Event))
		}
		w.same("recorded after the failure", got, []string{"second", "third"})
	}
}

func TestAStopIsSeenWhateverElseFails(t *testing.T) {
	stops := map[string]func(issue, pr *fake.Issue){
		"unlabel": func(issue, _ *fake.Issue) { issue.Unlabel(owner, "loop") },
		"close":   func(issue, _ *fake.Issue) { issue.Close(owner) },
		"review":  func(_, pr *fake.Issue) { pr.Review(owner, fake.Commented, "/loop stop") },
	}
	for _, fault := range []fake.Fault{{Path: "issues/comments"}, {Path: "pulls/comments"}, {Path: "/pulls", Query: "state=all"}, {Path: "/check-runs"}, {Path: "/reviews"}} {
		for name, stop := range stops {
			if name == "review" && fault.Path == "/reviews" {
				continue
			}
			t.Run(name+" "+fault.Path, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, fake.Quirks{}).watch()
				pr, issue, fault := w.linked(), w.repo.Issue(1), fault
				fault.Status, fault.Times = 500, -1
				w.hub.Fail(fault)
				w.inTurn(func() { pr.Comment(owner, "hm") })
				w.pollFails("500")
				w.inTurn(func() { stop(issue, pr) })
				w.pollAnyway(1)
				if it := w.item(issue); it.Active() {
					t.Errorf("it is %q", it.Status)
				}
			})
		}
	}
}

func TestAMergeWaitsOneIntervalForFailingReviews(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	pr := w.linked()
	w.hub.Fail(fake.Fault{Path: "/reviews", Status: 500, Times: -1})
	w.inTurn(func() { pr.Merge(owner) })
	w.pollFails("500")
	w.wantDelivered()
	w.pollFails("500")
	w.wantDelivered("pull_request.closed")
}

func TestATicketThatKeepsFailingIsTriedLessOften(t *testing.T) {
	for _, path := range []string{"/reviews", "/check-runs", "issues/1"} {
		w := newWorld(t, fake.Quirks{}).watch()
		pr := w.linked()
		w.hub.Fail(fake.Fault{Path: path, Status: 500, Times: -1})
		w.hub.TakeRequests()
		for range 30 {
			w.pollFails("500")
		}
		tries := 0
		for _, r := range w.hub.TakeRequests() {
			if r.Status == 500 {
				tries++
			}
		}
		if tries > 8 {
			t.Errorf("%s was tried %d times in 30 cycles", path, tries)
		}
		w.hub.Heal()
		w.inTurn(func() { pr.Review(owner, fake.Commented, "at once") })
		w.pollAnyway(1)
		w.wantDelivered("at once")
		w.pass(4 * time.Minute)
		if w.poll(); w.health("octo/app").Error != "" {
			t.Errorf("%s still has trouble: %s", path, w.health("octo/app").Error)
		}
	}
}

func TestACommentOnAReviewedPullRequestSpendsNothingOnItsReviews(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	pr := w.linked()
	w.inTurn(func() {
		pr.Review(owner, fake.Commented, "a review", fake.Inline{Path: "a.go", Line: 1, Body: "inline"})
	})
	w.settle()
	w.inTurn(func() { pr.Comment(owner, "more") })
	w.hub.TakeRequests()
	w.poll()
	for _, r := range w.hub.TakeRequests() {
		if strings.Contains(r.Path, "pulls/2/") && r.Status != 304 {
			t.Errorf("%s was answered %d", r.Path, r.Status)
		}
	}
	w.wantDelivered("a review", "inline", "more")
}
