package poll_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
)

// story makes something happen in every source, and returns what the agent should get of it.
func (w *world) story(pr *fake.Issue) []string {
	issue := w.repo.Issue(1)
	w.inTurn(
		func() { issue.Comment(owner, "one") },
		func() {
			pr.Review(owner, fake.ChangesRequested, "two", fake.Inline{Path: "a.go", Line: 1, Body: "three"})
		},
		func() { w.repo.RunWorkflow(pr.Push(owner, ""), "CI", fake.Job{Name: "four", Conclusion: "failure"}) },
		func() { w.repo.SetStatus(pr.Pull().Head, "five", "failure", "") },
		func() { pr.Comment(owner, "six") },
		func() { issue.Close(owner) },
	)
	return []string{"one", "two", "three", "four", "five", "six"}
}

func TestAFailureAtAnyRequestRecordsNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		want := w.story(w.linked())
		before := w.health("octo/app")
		failures := 0
		for ; ; failures++ {
			w.hub.Fail(fake.Fault{Skip: failures, Status: []int{503, 0, 401}[failures%3]})
			if w.poller().Once(t.Context()) == nil {
				break
			}
			w.wantRecorded()
			if after := w.health("octo/app"); after.Error == "" || after.Cursor != before.Cursor || !after.At.Equal(before.At) {
				t.Fatalf("after a failure at request %d: %+v", failures, after)
			}
		}
		w.wantDelivered(want...)
		if after := w.health("octo/app"); failures < 9 || after.Error != "" || !after.At.Equal(w.now()) || after.Quota.Limit != 5000 {
			t.Errorf("after %d failures: %+v", failures, after)
		}
	})
}

func TestAnInterruptionAtAnyRequestIsNoFailure(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		want := w.story(w.linked())
		for at, done := 1, false; !done; at++ {
			ctx, cancel := context.WithCancel(t.Context())
			left := at
			w.hub.Before(func(fake.Request) {
				if left--; left == 0 {
					cancel()
				}
			})
			done = w.poller().Once(ctx) == nil
			cancel()
			if problem := w.health("octo/app").Error; problem != "" {
				t.Fatalf("interrupted at request %d: %s", at, problem)
			}
		}
		w.poll()
		w.wantDelivered(want...)
	})
}

func TestACatchUpThatDiesBetweenItsCommits(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	_, bodies := w.chatter(w.started(), 520)
	commits := 0
	w.onCommit = func() error {
		if commits++; commits > 1 {
			return errDiskFull
		}
		return nil
	}
	w.pollFails("disk full")
	if n := len(w.entries); n == 0 || n >= len(bodies) {
		t.Errorf("the first part had %d events", n)
	}
	w.onCommit = nil
	w.poll()
	w.wantDelivered(bodies...)
}

func TestAShortLimitIsWaitedOut(t *testing.T) {
	for _, fault := range []fake.Fault{{Status: 403, Message: fake.SecondaryLimit}, {Status: 429, RetryAfter: 20}} {
		w := newWorld(t, fake.Quirks{}).watch()
		want := w.story(w.linked())
		fault.Path = "/reviews"
		w.hub.Fail(fault)
		w.poll()
		w.wantDelivered(want...)
	}
}

// run starts the poller's own loop, and returns a wait for a commit after which a condition holds.
func (w *world) run() (until func(func() bool)) {
	w.cfg.Poll.Interval.Duration = time.Millisecond
	committing := make(chan struct{}, 1)
	w.onCommit = func() error {
		select {
		case committing <- struct{}{}:
		default:
		}
		return nil
	}
	ctx, cancel := context.WithCancel(w.t.Context())
	ended := make(chan error)
	go func() { ended <- w.poller().Run(ctx) }()
	w.t.Cleanup(func() {
		cancel()
		w.must(<-ended)
	})
	return func(holds func() bool) {
		w.t.Helper()
		for deadline := time.After(time.Minute); !holds(); {
			select {
			case <-committing:
			case <-deadline:
				w.t.Fatal("the condition never held")
			}
		}
	}
}

func TestALongLimit(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	want := w.story(w.linked())
	w.hub.SetQuota(3, 40*time.Minute)
	w.hub.TakeRequests()
	w.pollFails("poll octo/app", "hourly rate limit holds until")
	asked := len(w.hub.Requests())
	w.pollFails("hourly rate limit holds until")
	if health := w.health("octo/app"); len(w.hub.Requests()) != asked || health.Quota.Remaining != 0 || !strings.Contains(health.Error, "rate limit") {
		t.Errorf("%d more requests while limited; %+v", len(w.hub.Requests())-asked, health)
	}
	w.wantRecorded()

	// The daemon waits instead.
	until := w.run()
	until(func() bool { return w.item(w.repo.Issue(1)).Status != spec.Running })
	w.wantDelivered(want...)
}

func TestABrokenRepositorySlowsNoOther(t *testing.T) {
	w := newWorld(t, fake.Quirks{})
	w.cfg.Repos = []string{"octo/typo", "octo/hangs", "octo/app"}
	w.hub.AddRepo("octo/hangs")
	issue := w.repo.OpenIssue(owner, "Crash", "")
	issue.Label(owner, "loop")
	w.watch().pollFails("poll octo/typo: ", "no repository octo/typo that the token can see")
	w.wantDelivered("issues.labeled")

	w.hub.Fail(fake.Fault{Path: "/hangs", Hang: true, Times: -1})
	until := w.run()
	for i, body := range []string{"one", "two"} {
		issue.Comment(owner, body)
		until(func() bool { return len(w.item(issue).Queue) == 2+i })
	}
	if w.health("octo/typo").Error == "" || w.health("octo/app").Error != "" {
		t.Errorf("reported %+v and %+v", w.health("octo/typo"), w.health("octo/app"))
	}
}

func TestALostCursorRepeatsNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		want := w.story(w.linked())
		w.poll()
		w.wantDelivered(want...)
		_, err := w.SubmitPoll(t.Context(), spec.Poll{Repo: "octo/app", Cursor: `{"pulls":7}`})
		w.must(err)
		w.poll()
		w.wantRecorded("repo.watched: repo")
	})
}

func TestAPageThatGitHubCannotBuildInTimeIsAskedForInSmallerOnes(t *testing.T) {
	for _, status := range []int{502, 504} {
		w := newWorld(t, fake.Contrary()).watch()
		pr := w.linked()
		w.hub.Fail(fake.Fault{Query: "per_page=100", Status: status, Times: -1})
		for range 30 {
			pr.Review(stranger, fake.Commented, "noise")
		}
		w.poll()
		_, want := w.chatter(pr, 30)
		want = append(want, w.story(pr)...)
		w.hub.Fail(fake.Fault{Path: "/reviews", Status: status, Times: -1})
		w.pollFails("list pulls/2/reviews", fmt.Sprint(status))
		w.hub.Heal()
		w.hub.Fail(fake.Fault{Query: "per_page=100", Status: status, Times: -1})
		w.poll()
		w.wantDelivered(want...)
	}
}
