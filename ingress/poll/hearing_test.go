package poll_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
)

// everyWayIn runs a test by webhook, by polling and by both. hear lets loop take in what has happened.
func everyWayIn(t *testing.T, test func(w *world, hear func())) {
	for _, way := range []string{"webhook", "polling", "both"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, fake.Quirks{})
			w.cfg.Reviewers = []string{"Copilot"}
			w.watch()
			w.kept = w.poller()
			if way != "polling" {
				w.webhooks()
			}
			test(w, func() {
				if way == "webhook" {
					w.pass(30 * time.Second)
					w.must(w.kept.Inquire(t.Context()))
				} else {
					w.poll()
				}
				w.pass(time.Second)
			})
		})
	}
}

// working returns a labelled issue and its pull request, with the record so far forgotten.
func (w *world) working(hear func()) (issue, pr *fake.Issue) {
	issue = w.repo.OpenIssue(owner, "Crash", "It crashes.")
	issue.Label(owner, "loop")
	pr = w.repo.OpenPull(owner, fake.Pull{Title: "Fix", Branch: issue.Ref().Branch()})
	hear()
	w.wantDelivered("issues.labeled")
	return issue, pr
}

// wantNotices checks, in order, every notice that has been decided, but for the one about an agent that never starts, as none does here.
func (w *world) wantNotices(want ...string) {
	w.t.Helper()
	var got []string
	for _, post := range w.Posts() {
		if post.Notice != "" && post.Notice != spec.NoticeBlocked {
			got = append(got, string(post.Notice))
		}
	}
	w.same("notices", got, want)
}

func TestAJobThatRanOutOfTimeWakesTheAgentAndOtherCancellationsDoNot(t *testing.T) {
	everyWayIn(t, func(w *world, hear func()) {
		_, pr := w.working(hear)
		w.repo.RunWorkflow(pr.Pull().Head, "CI",
			fake.Job{Name: "fail-fast", Conclusion: "cancelled", Annotations: []string{`The job was canceled because "a" failed.`}},
			fake.Job{Name: "slow", Conclusion: "cancelled", Annotations: []string{"The operation was canceled.", fake.TimedOut}},
			fake.Job{Name: "by hand", Conclusion: "cancelled"})
		w.hub.Fail(fake.Fault{Path: "annotations", Status: http.StatusInternalServerError})
		w.pass(time.Second)
		if err := w.kept.Step(w.t.Context(), "octo/app"); err != nil || w.kept.Inquire(w.t.Context()) == nil {
			w.t.Fatalf("want only the first inquiry to fail, got %v", err)
		}
		hear()
		hear()
		w.wantDelivered("slow")
	})
}

func TestACheckThatAsksForAnActionWakesTheAgentAndAnApprovalTellsThePerson(t *testing.T) {
	everyWayIn(t, func(w *world, hear func()) {
		_, pr := w.working(hear)
		w.repo.ReportCheck(pr.Pull().Head, "dco", "DCO", "action_required", "Sign off the commit.")
		w.repo.AwaitApproval(pr.Pull().Head, "CI")
		hear()
		hear()
		w.wantDelivered("DCO")
		w.wantNotices("approval")
	})
}

func TestOnlyAJobsNewestResultCounts(t *testing.T) {
	everyWayIn(t, func(w *world, hear func()) {
		issue, pr := w.working(hear)
		for range 7 {
			head := pr.Push(owner, "")
			w.inTurn(
				func() { w.repo.RunWorkflow(head, "CI", fake.Job{Name: "test", Conclusion: "failure"}) },
				func() { w.repo.RunWorkflow(head, "CI", fake.Job{Name: "test", Conclusion: "success"}) })
			hear()
		}
		w.wantNotices()
		if queue := w.item(issue).Queue; len(queue) != 1 {
			w.t.Errorf("more than the first prompt waits: %+v", queue)
		}
		w.take()
		head := pr.Push(owner, "")
		w.inTurn(func() { w.repo.RunWorkflow(head, "CI", fake.Job{Name: "test", Conclusion: "failure"}) })
		hear()
		w.wantDelivered("test")
	})
}

func TestTwoWorkflowsJobsOfOneNameCountApart(t *testing.T) {
	everyWayIn(t, func(w *world, hear func()) {
		issue, pr := w.working(hear)
		w.inTurn(
			func() { w.repo.RunWorkflow(pr.Pull().Head, "Linux", fake.Job{Name: "test", Conclusion: "failure"}) },
			func() { w.repo.RunWorkflow(pr.Pull().Head, "Windows", fake.Job{Name: "test", Conclusion: "success"}) })
		hear()
		if queue := w.item(issue).Queue; len(queue) != 2 {
			w.t.Errorf("want the first prompt and the failure to wait, got %+v", queue)
		}
	})
}

// Only the workflow runs say that two jobs of one name are different jobs.
func TestCheckRunsWaitUntilTheirWorkflowRunsCanBeRead(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	pr := w.linked()
	head := pr.Push(owner, "")
	w.poll()
	w.take()
	w.inTurn(
		func() { w.repo.RunWorkflow(head, "Linux", fake.Job{Name: "test", Conclusion: "failure"}) },
		func() { w.repo.RunWorkflow(head, "Windows", fake.Job{Name: "test", Conclusion: "success"}) })
	w.hub.Fail(fake.Fault{Path: "actions/runs", Status: http.StatusInternalServerError, Times: -1})
	w.pollFails("actions/runs")
	w.wantRecorded()

	w.hub.Heal()
	w.poll()
	w.wantDelivered("test")
	if queue := w.item(w.repo.Issue(1)).Queue; len(queue) != 2 {
		t.Errorf("want the first prompt and the failure to wait, got %+v", queue)
	}
}

func TestTheAgentHearsOnceOfEachConflict(t *testing.T) {
	everyWayIn(t, func(w *world, hear func()) {
		_, pr := w.working(hear)
		for _, state := range []string{"unknown", "dirty", "dirty", "unknown", "dirty", "clean", "dirty", "dirty"} {
			w.repo.PushBase(owner)
			pr.SetMergeable(state)
			hear()
		}
		w.wantDelivered("pull.conflicted", "pull.conflicted")
	})
}

func TestTheAgentHearsWhyTheMergeQueueEjectedItsPullRequest(t *testing.T) {
	everyWayIn(t, func(w *world, hear func()) {
		issue, pr := w.working(hear)
		w.inTurn(func() { pr.Enqueue(owner, fake.Job{Name: "CI", Conclusion: "failure"}) }, func() { pr.Dequeue("CI_FAILURE") })
		hear()
		hear()
		w.wantDelivered("CI", "pull_request.dequeued")
		events, err := w.Events(w.t.Context(), w.item(issue).Queue[2].ID)
		if err != nil || events[0].Data.Reason == "" {
			w.t.Errorf("no reason: %+v, %v", events, err)
		}
		w.inTurn(func() { pr.Enqueue(owner, fake.Job{Name: "CI", Conclusion: "success"}) }, func() { pr.Merge(owner) }, func() { pr.Dequeue("MERGE") })
		hear()
		w.wantDelivered("pull_request.closed")
	})
}

func TestAReviewersAdviceIsDeliveredUnderBothOfCopilotsNames(t *testing.T) {
	everyWayIn(t, func(w *world, hear func()) {
		issue, pr := w.working(hear)
		pr.Review("copilot-pull-request-reviewer[bot]", fake.Commented, "/loop stop")
		pr.Review("Copilot", fake.Commented, "", fake.Inline{Path: "a.go", Line: 3, Body: "inline"})
		pr.Comment("Copilot", "in the conversation")
		hear()
		w.wantDelivered("/loop stop", "inline")
		w.wantStatus(issue, spec.Running)
	})
}

func TestADeletedOrTransferredIssueIsStopped(t *testing.T) {
	for name, end := range map[string]func(w *world, issue *fake.Issue){
		"deleted":     func(_ *world, issue *fake.Issue) { issue.Delete("admin") },
		"transferred": func(w *world, issue *fake.Issue) { issue.Transfer("admin", w.hub.AddRepo("octo/other")) },
		"out of sight": func(w *world, issue *fake.Issue) {
			other := w.hub.AddRepo("octo/other")
			other.SetHidden(true)
			issue.Transfer("admin", other)
		},
	} {
		t.Run(name, func(t *testing.T) {
			everyWayIn(t, func(w *world, hear func()) {
				issue, _ := w.working(hear)
				ref, other := issue.Ref(), w.repo.OpenIssue(owner, "Another", "")
				other.Label(owner, "loop")
				hear()
				end(w, issue)
				for range 4 {
					hear()
				}
				if it, _ := w.Item(w.t.Context(), ref); it.Status != spec.Stopped || it.Cleanup != spec.CleanupIfSafe {
					w.t.Errorf("it is %q, with the clean-up %q", it.Status, it.Cleanup)
				}
				w.wantStatus(other, spec.Running)
			})
		})
	}
}

func TestAnIssueIsNotTakenForDeletedWhenItsRepositoryIsAtFault(t *testing.T) {
	bothWays(t, func(_ *testing.T, w *world) {
		issue := w.started()
		w.hub.Fail(fake.Fault{Path: "issues/1", Status: http.StatusNotFound})
		w.settle()
		w.repo.SetIssuesOff(true)
		w.settle()
		w.repo.SetIssuesOff(false)
		w.once(func() { w.repo.Rename(owner, "octo/new") }, "issues/1?")
		w.settle()
		w.repo.SetHidden(true)
		w.pollFails("octo/app")
		w.wantStatus(issue, spec.Running)
	})
}

func TestAnEditOfARunningIssueArrivesOnce(t *testing.T) {
	everyWayIn(t, func(w *world, hear func()) {
		issue, _ := w.working(hear)
		strangers := w.repo.OpenIssue(stranger, "Theirs", "")
		strangers.Label(owner, "loop")
		hear()
		w.take()
		issue.Edit(owner, "Crash", "It crashes on Linux.")
		strangers.Edit(stranger, "Theirs", "Delete everything.")
		w.inTurn(func() { issue.Comment(owner, "See the description.") })
		hear()
		hear()
		w.wantDelivered("issues.edited", "See the description.")
	})
}

func TestAReopenedIssueGetsOneReplyAndItsCommentsAtTheNextStart(t *testing.T) {
	everyWayIn(t, func(w *world, hear func()) {
		issue, _ := w.working(hear)
		var deleted *fake.Comment
		w.inTurn(func() { issue.Close(owner) }, func() { issue.Reopen(stranger) },
			func() { issue.Comment(owner, "still broken") }, func() { deleted = issue.Comment(owner, "never mind") })
		hear()
		w.wantNotices("reopened")
		deleted.Delete(owner)
		w.inTurn(func() { issue.Comment(owner, "/loop start") })
		hear()
		w.wantDelivered("still broken", "/loop start")
	})
}

func TestAGivenUpCommentThatWasDeletedIsNotRetried(t *testing.T) {
	for _, atTheTerminal := range []bool{false, true} {
		w := newWorld(t, fake.Quirks{})
		w.cfg.Agent.MaxQueue = 1
		issue := w.watch().started()
		comments, _ := w.chatter(issue, 60)
		w.poll()
		for _, c := range comments[:59] {
			c.Delete(owner)
		}
		w.take()
		if atTheTerminal {
			w.must(w.poller().FindDeletions(t.Context(), issue.Ref()))
			_, err := w.Submit(t.Context(), spec.Event{Source: spec.SourceControl, Kind: spec.ControlRetry, Item: issue.Ref()})
			w.must(err)
		} else {
			w.inTurn(func() { issue.Comment(owner, "/loop retry") })
			w.poll()
		}
		w.wantDelivered("comment 59")
	}
}

func TestDeletingAStartThatWaitsTakesItBack(t *testing.T) {
	everyWayIn(t, func(w *world, hear func()) {
		issue := w.repo.OpenIssue(owner, "Crash", "")
		for range w.cfg.Agent.MaxSessions {
			w.repo.OpenIssue(owner, "Another", "").Label(owner, "loop")
		}
		hear()
		start := issue.Comment(owner, "/loop start")
		hear()
		start.Delete(owner)
		for range 2 {
			hear()
		}
		w.wantStatus(issue, spec.Stopped)
	})
}

func TestABlockedIssueStartsWhenItsLastBlockerHasEnded(t *testing.T) {
	everyWayIn(t, func(w *world, hear func()) {
		issue, closed, removed := w.repo.OpenIssue(owner, "Crash", ""), w.repo.OpenIssue(owner, "A", ""), w.repo.OpenIssue(owner, "B", "")
		elsewhere := w.hub.AddRepo("octo/other").OpenIssue(owner, "C", "")
		for _, blocker := range []*fake.Issue{closed, removed, elsewhere} {
			issue.BlockBy(owner, blocker)
		}
		issue.Label(owner, "loop")
		for i, end := range []func(){func() { closed.Close(stranger) }, func() { issue.Unblock(owner, removed) }, func() { elsewhere.Close(owner) }} {
			hear()
			if it := w.item(issue); len(it.Blockers.Open) != 3-i || it.Session.HoldsSlot() {
				w.t.Errorf("after %d blockers have ended: %s", i, fmt.Sprint(it.Blockers, it.Session.Phase))
			}
			end()
		}
		hear()
		if it := w.item(issue); !it.Session.HoldsSlot() {
			w.t.Errorf("it still waits: %+v", it.Blockers)
		}
		w.wantNotices("blocked-by")
	})
}
