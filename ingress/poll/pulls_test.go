package poll_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
)

// cost polls, and returns the number of requests and how many of them spent quota.
func (w *world) cost(poll func()) (requests, spent int) {
	w.hub.TakeRequests()
	poll()
	for _, r := range w.hub.TakeRequests() {
		if requests++; r.Status != http.StatusNotModified {
			spent++
		}
	}
	return requests, spent
}

func (w *world) wantIdle(most int) {
	w.t.Helper()
	if requests, spent := w.cost(w.poll); requests > most || spent != 0 {
		w.t.Errorf("an idle cycle made %d requests, %d of them not answered 304", requests, spent)
	}
}

func TestCostWithFiftyPullRequests(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		for i := range 50 {
			issue := w.repo.OpenIssue(owner, "Crash", "")
			issue.Label(owner, "loop")
			pr := w.repo.OpenPull(owner, fake.Pull{Branch: issue.Ref().Branch()})
			if i%2 == 0 { // the others have no CI at all
				w.repo.RunWorkflow(pr.Pull().Head, "CI", fake.Job{Name: "test", Conclusion: "success"})
			}
		}
		w.kept = w.poller()
		w.settle()
		w.cfg.Poll.Sweep.Duration = time.Hour
		for range 50 { // until each has had its turn
			w.poll()
		}
		for range 2 {
			w.wantIdle(13)
		}
		if requests, spent := w.cost(w.sweep); requests != 210 || spent != 5 {
			t.Errorf("a sweep made %d requests, %d of them not answered 304", requests, spent)
		}
		w.wantIdle(13)

		w.chatter(w.repo.Issue(1), 2) // held, since no agent is running
		if requests, spent := w.cost(w.poll); requests != 16 || spent != 5 {
			t.Errorf("two comments cost %d requests, %d of them not answered 304", requests, spent)
		}
		w.poll()
		w.wantIdle(15)

		w.take()
		w.repo.Issue(60).Review(owner, fake.Approved, "on a quiet pull request")
		w.sweep()
		w.wantDelivered("on a quiet pull request")
	})
}

func TestLinks(t *testing.T) {
	bothWays(t, func(_ *testing.T, w *world) {
		w.started()
		for _, pr := range []struct {
			name, author string
			fake.Pull
		}{
			{"own branch", owner, fake.Pull{Branch: "loop/1"}},
			{"keyword", owner, fake.Pull{Body: "Closes #1", Fork: true}},
			{"a stranger's keyword", stranger, fake.Pull{Body: "Fixes #1"}},
			{"a fork's branch", stranger, fake.Pull{Branch: "loop/1", Fork: true}},
			{"a similar branch", owner, fake.Pull{Branch: "issue-1"}},
		} {
			w.repo.OpenPull(pr.author, pr.Pull).Comment(owner, pr.name)
		}
		w.poll()
		w.wantDelivered("own branch", "keyword")

		w.repo.Issue(3).Edit(owner, "", "Nothing to do with it.")
		w.repo.Issue(3).Comment(owner, "still linked")
		w.repo.Issue(6).Edit(owner, "", "Fixes #1")
		w.poll()
		w.wantDelivered("a similar branch", "still linked")
	})
}

func TestAPullRequestsLife(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		pr := w.linked()
		pr.Push(owner, "")
		w.must(w.poller().Once(t.Context()))
		head := pr.Push(owner, "") // in the same second
		w.poll()
		w.wantRecorded("pull_request.synchronize: pr-seen", "pull_request.synchronize: pr-seen")
		if got := w.item(pr).Pull.Head; got != head {
			t.Errorf("the head is %s, want %s", got, head)
		}
		w.inTurn(func() { pr.Close(owner) }, func() { pr.Reopen(owner) }, func() { pr.Merge(owner) })
		w.settle()
		var told []spec.Reason
		for _, d := range w.take() {
			about := slices.DeleteFunc(d.Decisions, func(d spec.Decision) bool { return d.Kind == spec.DecideCondition || d.Kind == spec.DecideStatus })
			told = append(told, about[min(1, len(about)-1)].Reason)
		}
		if fmt.Sprint(told) != "[pr-closed reopened pr-merged]" {
			t.Errorf("decided %v", told)
		}
		w.wantStatus(w.repo.Issue(1), spec.Running)
		w.wantIdle(7)
		w.sweep()
		w.wantRecorded()
	})
}

func TestAMergeSeenByBothIsToldOnce(t *testing.T) {
	bothWays(t, func(_ *testing.T, w *world) {
		w.started()
		w.webhooks()
		pr := w.repo.OpenPull(owner, fake.Pull{Branch: "loop/1"})
		w.inTurn(func() { pr.Merge(owner) }, func() { pr.Comment(owner, "thanks") })
		w.poll()
		w.wantDelivered("pull_request.closed", "thanks")
	})
}

func TestAPullRequestThatIsTrackedLater(t *testing.T) {
	for name, start := range map[string]func(*world, *fake.Issue){
		"pull_request.labeled": func(_ *world, pr *fake.Issue) { pr.Label(owner, "loop") },
		"/loop start":          func(_ *world, pr *fake.Issue) { pr.Comment(owner, "/loop start") },
		"control.start": func(w *world, pr *fake.Issue) {
			ticket, err := w.client.Ticket(w.t.Context(), pr.Ref())
			w.must(err)
			_, err = w.Submit(w.t.Context(), spec.Event{Source: spec.SourceControl, Kind: spec.ControlStart, Item: pr.Ref(), Data: spec.Data{PullRequest: &ticket}})
			w.must(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(_ *testing.T, w *world) {
				pr := w.repo.OpenPull(stranger, fake.Pull{Fork: true})
				w.poll()
				head := pr.Push(stranger, "")
				w.settle()
				w.inTurn(
					func() { start(w, pr) },
					func() { pr.Review(owner, fake.Approved, "review") },
					func() { w.repo.RunWorkflow(head, "CI", fake.Job{Name: "test", Conclusion: "failure"}) },
				)
				w.poll()
				w.wantDelivered(name, "review", "test")
			})
		})
	}
}

func TestCI(t *testing.T) {
	for failure, refused := range map[string]bool{"test": false, "CI": true} {
		t.Run(fmt.Sprint("checks refused ", refused), func(t *testing.T) {
			bothWays(t, func(t *testing.T, w *world) {
				if refused {
					w.repo.RefuseChecks()
				}
				w.kept = w.poller()
				pr := w.linked()
				old, head := pr.Pull().Head, pr.Push(owner, "")
				w.repo.SetStatus(old, "on the old head", "failure", "")
				w.repo.SetStatus(head, "deploy", "pending", "")
				run := w.repo.RunWorkflow(head, "CI", fake.Job{Name: "lint", Conclusion: "success"}, fake.Job{Name: "test"})
				w.settle()
				w.wantDelivered()
				if requests, spent := w.cost(w.poll); spent != 0 || requests > 12 {
					t.Errorf("waiting for CI took %d requests, %d not answered 304", requests, spent)
				}
				w.inTurn(func() { run.Finish("failure") }, func() { w.repo.SetStatus(head, "deploy", "error", "") })
				w.settle()
				w.wantDelivered(failure, "deploy")
				run.Rerun(fake.Job{Name: "test", Conclusion: "failure"})
				w.sweep()
				w.wantDelivered(failure)
				run.Rerun(fake.Job{Name: "test", Conclusion: "success"})
				w.sweep()
				w.wantRecorded(failure + ": ci-passed")
				if problem := w.health("octo/app").Error; problem != "" {
					t.Error(problem)
				}
			})
		})
	}
}

func TestALongRunIsFollowedWithoutItsTurn(t *testing.T) {
	w := newWorld(t, fake.Quirks{})
	w.cfg.Poll.Sweep.Duration = 24 * time.Hour
	w.watch()
	var runs []*fake.Run
	for i := range 3 {
		runs = append(runs, w.repo.RunWorkflow(w.linked().Push(owner, ""), "CI", fake.Job{Name: fmt.Sprint("job ", i)}))
	}
	w.poll()
	w.pass(time.Hour)
	w.poll()
	for _, run := range runs {
		run.Finish("timed_out")
	}
	w.poll()
	w.wantDelivered("job 0", "job 1", "job 2")
}

func TestMoreReviewsThanAPage(t *testing.T) {
	w := newWorld(t, fake.Contrary()).watch()
	pr := w.linked()
	for range 100 {
		pr.Review(stranger, fake.Commented, "noise")
	}
	w.settle()
	pr.Review(owner, fake.Approved, "on the second page")
	w.poll()
	w.wantDelivered("on the second page")
}

func TestUnreadableCIHoldsUpNoComment(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	pr := w.linked()
	w.hub.Fail(fake.Fault{Path: "/status", Status: 403, Message: "Resource not accessible by integration", Times: -1})
	pr.Comment(owner, "hello")
	w.settle()
	w.wantDelivered("hello")
	if problem := w.health("octo/app").Error; !strings.Contains(problem, "commit statuses cannot be read") {
		t.Errorf("reported %q", problem)
	}
	w.hub.Heal()
	w.repo.SetStatus(pr.Pull().Head, "deploy", "failure", "")
	w.sweep()
	w.wantDelivered("deploy")
	if problem := w.health("octo/app").Error; problem != "" {
		t.Errorf("still reported: %q", problem)
	}
}

// No event of this story but the poller's own tells the ledger the head.
func TestOnePollFollowsAPullRequestThatItStarts(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	pr := w.repo.OpenPull(stranger, fake.Pull{Fork: true})
	w.settle()
	w.inTurn(func() { pr.Comment(owner, "/loop start") }, func() { w.repo.SetStatus(pr.Pull().Head, "test", "failure", "") })
	w.poll()
	w.wantDelivered("/loop start", "test")
}

func TestCostOfTheFirstRunDoesNotGrowWithHistory(t *testing.T) {
	w := newWorld(t, fake.Quirks{})
	for range 300 {
		old := w.repo.OpenPull(owner, fake.Pull{})
		old.Label(owner, "loop")
		old.Comment(owner, "old")
		old.Review(owner, fake.Approved, "old", fake.Inline{Path: "a.go", Line: 1, Body: "old"})
		old.Merge(owner)
	}
	for range 101 {
		w.repo.OpenPull(stranger, fake.Pull{Fork: true})
	}
	w.repo.OpenIssue(owner, "Crash", "").Label(owner, "loop")
	w.pass(time.Hour)
	// The repository, four feeds, two pages of open pull requests and the first again, the labels, the labelled items, one's events and that one.
	if requests, _ := w.cost(w.watch().poll); requests != 12 {
		t.Errorf("the first run made %d requests", requests)
	}
	w.wantDelivered("issues.labeled")
}

func TestUntrackedPullRequestsOfABusyRepositoryCostNothingButTheirLists(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	var pulls []*fake.Issue
	for range 10 {
		pulls = append(pulls, w.repo.OpenPull(stranger, fake.Pull{Body: strings.Repeat("long ", 6000)}))
	}
	w.settle()
	for _, entry := range w.take()[1:] {
		if d := entry.Event.Data; len(d.PullRequest.Body) > 500 || d.Trimmed == 0 || entry.Event.Payload != nil {
			t.Fatalf("%s keeps %d bytes of text, and a payload of %d", entry.Event.Kind, len(d.PullRequest.Body), len(entry.Event.Payload))
		}
	}
	for _, pr := range pulls {
		pr.Push(stranger, "")
		pr.Review(owner, fake.Commented, "", fake.Inline{Path: "a.go", Line: 1, Body: "A remark."})
	}
	if requests, _ := w.cost(w.poll); requests != 5 {
		t.Errorf("the cycle made %d requests", requests)
	}
	w.wantRecorded()
	pulls[3].Review(owner, fake.Commented, "", fake.Inline{Path: "a.go", Line: 1, Body: "/loop start"})
	w.poll()
	w.wantStatus(pulls[3], spec.Running)
}
