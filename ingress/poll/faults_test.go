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

func TestAFailureAtAnyRequestKeepsTheOrder(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		want := w.story(w.linked())
		failures := 0
		for ; ; failures++ {
			w.hub.Fail(fake.Fault{Skip: failures, Status: []int{503, 0, 401}[failures%3]})
			if w.poller().Once(t.Context()) == nil {
				break
			}
			if after := w.health("octo/app"); after.Error == "" {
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

func TestAFailingPullRequestHoldsUpOnlyItsOwnItemAndNoStop(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		pr, other := w.linked(), w.started()
		issue := w.repo.Issue(1)
		w.hub.Fail(fake.Fault{Path: "pulls/2/reviews", Status: 500, Times: -1})
		w.inTurn(func() { pr.Comment(owner, "first") }, func() { pr.Review(owner, fake.Commented, "second") },
			func() { issue.Comment(owner, "third") }, func() { other.Comment(owner, "elsewhere") })
		w.pollFails("octo/app#2", "500")
		w.pollFails("octo/app#2", "500")
		w.wantDelivered("elsewhere")
		if health := w.health("octo/app"); !strings.Contains(health.Error, "#2: list pulls/2/reviews") || !health.At.Equal(w.now()) {
			t.Errorf("its health is %q at %v", health.Error, health.At)
		}
		w.hub.Heal()
		w.poll()
		w.wantDelivered("first", "second", "third")

		w.hub.Fail(fake.Fault{Path: "pulls/2/reviews", Status: 500, Times: -1})
		w.inTurn(func() { pr.Comment(owner, "late, but not never") })
		for range 12 {
			w.pollFails("octo/app#2")
		}
		w.wantDelivered("late, but not never")
		w.inTurn(func() { pr.Comment(owner, "/loop stop") })
		w.pollFails("octo/app#2")
		w.wantStatus(issue, spec.Stopped)
	})
}

func TestAStopIsSeenWhileAnotherListFailsOrWritesAreLimited(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	issue, other := w.started(), w.started()
	w.hub.Fail(fake.Fault{Method: "POST", Status: 403, Message: fake.SecondaryLimit, RetryAfter: 3600})
	if _, err := w.client.Comment(spec.WithoutWaiting(t.Context()), issue.Ref(), "hello"); err == nil {
		t.Fatal("the write was not limited")
	}
	w.hub.Fail(fake.Fault{Path: "issues/events", Status: 500, Times: -1})
	w.inTurn(func() { issue.Comment(owner, "/loop stop") }, func() { other.Comment(owner, "later") })
	before := w.now()
	w.pollFails("issues/events")
	w.wantStatus(issue, spec.Stopped)
	w.hub.Heal()
	w.poll()
	w.wantDelivered("later")
	if waited := w.now().Sub(before); waited > time.Minute {
		t.Errorf("two polls took %v", waited)
	}
}

func TestABacklogIsReadInPartsAndOneFailingIssueHoldsUpNoOther(t *testing.T) {
	w := newWorld(t, fake.Quirks{})
	for range 130 {
		w.repo.OpenIssue(owner, "Crash", "").Label(owner, "loop")
	}
	w.pass(time.Hour)
	w.hub.Fail(fake.Fault{Path: "issues/7/events", Status: 500, Times: -1})
	w.hub.Fail(fake.Fault{Path: "issues/100/events", Status: 401})
	w.watch().pollFails("401")
	if started := len(w.OpenItems()); started != 49 {
		t.Errorf("%d were started before the failure", started)
	}
	w.pollFails("octo/app#7")
	w.hub.Heal()
	if requests, _ := w.cost(w.poll); len(w.OpenItems()) != 130 || requests > 15 {
		t.Errorf("%d are started, the last with %d requests", len(w.OpenItems()), requests)
	}
}
