package poll_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
)

func TestFirstRun(t *testing.T) {
	for _, skew := range []time.Duration{0, -time.Hour, time.Hour} {
		w := newWorld(t, fake.Quirks{SinceExclusive: true})
		w.hub.Advance(skew)
		open := func() *fake.Issue { return w.repo.OpenIssue(stranger, "Crash", "") }
		wanted, unauthorized, unlabelled, closed := open(), open(), open(), open()
		var old *fake.Comment
		var labelledAt time.Time
		w.inTurn(
			func() { wanted.Label(stranger, "loop"); unlabelled.Label(owner, "loop"); closed.Label(owner, "loop") },
			func() { wanted.Unlabel(owner, "loop"); unlabelled.Unlabel(owner, "loop"); closed.Close(owner) },
			func() { wanted.Label(owner, "Loop"); labelledAt = w.hub.Now() },
			func() { unauthorized.Label(stranger, "loop") },
			func() { old = wanted.Comment(owner, "old"); wanted.Comment(owner, "/loop stop") },
			func() { w.repo.OpenPull(owner, fake.Pull{Body: "Fixes #1"}).Review(owner, fake.Approved, "old review") },
			func() { w.repo.OpenPull(owner, fake.Pull{Body: "Fixes #1"}).Merge(owner) },
			func() { w.watch(); wanted.Comment(owner, "new"); old.Edit(owner, "old, edited") },
		)
		w.poll()
		w.wantRecorded("repo.watched: repo", "issues.labeled: labelled", "issues.labeled: unauthorized",
			"old, edited: before-watch", "pull_request.opened: closing-keyword", "new: comment")
		if it := w.item(wanted); !it.Since.Equal(labelledAt) || len(w.OpenItems()) != 1 {
			t.Errorf("with a skew of %v: started at %v, labelled at %v; %d open items", skew, it.Since, labelledAt, len(w.OpenItems()))
		}
		w.sweep()
		w.wantRecorded()
	}
}

func TestANewLabelInTheConfigurationTakesStockAgain(t *testing.T) {
	w := newWorld(t, fake.Quirks{})
	issue := w.repo.OpenIssue(owner, "Crash", "")
	issue.Label(owner, "agent")
	w.pass(time.Minute)
	w.watch().poll()
	w.wantStatus(issue, "")
	policy := w.cfg.Policy(owner)
	policy.Label = "agent" // the poller goes by the ledger, not by its own configuration
	w.must(w.SetPolicy(t.Context(), policy))
	w.poll()
	w.wantStatus(issue, spec.Running)
}

func TestTheFirstRunGoesByTheRepositorysOwnLabel(t *testing.T) {
	w := newWorld(t, fake.Quirks{})
	w.cfg.Overrides = map[string]config.Override{"octo/app": {Label: new("agent")}}
	own, shared := w.repo.OpenIssue(owner, "Crash", ""), w.repo.OpenIssue(owner, "Hang", "")
	own.Label(owner, "agent")
	shared.Label(owner, "loop")
	w.pass(time.Minute)
	w.watch().poll()
	if entries := w.take(); len(entries) != 2 || entries[1].Event.Item != own.Ref() {
		t.Errorf("recorded %+v", entries)
	}
}

func TestWhoMayStart(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		issue := w.repo.OpenIssue(stranger, "Crash", "It crashes.")
		w.poll()
		w.take()
		w.inTurn(
			func() { issue.Label(stranger, "loop") },
			func() { issue.Comment(stranger, "/loop start") },
			func() { issue.Comment("", "/loop start") },
		)
		w.poll()
		w.wantRecorded("issues.labeled: unauthorized", "/loop start: unauthorized", "/loop start: unauthorized")
		issue.Comment(owner, "/loop start")
		w.poll()
		w.wantStatus(issue, spec.Running)
		if got := w.take()[0].Event.Data.Issue; got.Title != "Crash" || got.Body != "It crashes." || got.Author != stranger {
			t.Errorf("started with %+v", got)
		}
	})
}

func TestALateLabelDoesNotUndoAStop(t *testing.T) {
	for _, gap := range []time.Duration{0, time.Second, time.Minute} {
		for _, late := range []spec.Source{spec.SourcePoll, spec.SourceWebhook} {
			t.Run(fmt.Sprint(late, " after ", gap), func(t *testing.T) {
				w := newWorld(t, fake.Quirks{}).watch()
				w.webhooks()
				if late == spec.SourceWebhook {
					w.hub.HoldWebhooks()
				}
				issue := w.repo.OpenIssue(owner, "Crash", "")
				issue.Label(owner, "loop")
				w.pass(gap)
				issue.Comment(owner, "/loop stop")
				w.poll()
				w.hub.Deliver(w.hub.TakeWebhooks()...)
				w.sweep()
				w.wantStatus(issue, spec.Stopped)
				w.wantDelivered("issues.labeled")
			})
		}
	}
}

func TestOrderWithinOneSecond(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		issue, other := w.repo.OpenIssue(owner, "Crash", ""), w.repo.OpenIssue(owner, "Hang", "")
		issue.Label(owner, "loop")
		issue.Unlabel(owner, "loop")
		issue.Label(owner, "loop")
		other.Label(owner, "loop")
		w.repo.OpenPull(owner, fake.Pull{Branch: "loop/1"}).Comment(owner, "on the pull request")
		other.Comment(owner, "closing words")
		other.Close(owner)
		w.poll()
		w.wantStatus(issue, spec.Running)
		w.wantDelivered("issues.labeled", "issues.labeled", "issues.labeled", "on the pull request", "closing words")
		if w.item(other).Active() {
			t.Error("the closed issue is still active")
		}
	})
}

func TestCatchUpKeepsGitHubsOrder(t *testing.T) {
	bothWays(t, func(_ *testing.T, w *world) {
		w.poll()
		w.take()
		issue := w.repo.OpenIssue(owner, "Crash", "")
		var pr *fake.Issue
		w.inTurn(
			func() { issue.Comment(owner, "too early") },
			func() { issue.Label(owner, "bug"); issue.Label(owner, "loop") },
			func() { issue.Comment(owner, "one") },
			func() { pr = w.repo.OpenPull(owner, fake.Pull{Branch: "loop/1"}) },
			func() {
				pr.Review(owner, fake.ChangesRequested, "two", fake.Inline{Path: "a.go", Line: 1, Body: "three"})
			},
			func() { w.repo.RunWorkflow(pr.Push(owner, ""), "CI", fake.Job{Name: "four", Conclusion: "failure"}) },
			func() { pr.Comment(owner, "five") },
			func() { issue.Unlabel(owner, "loop") },
			func() { issue.Comment(owner, "too late") },
		)
		w.pass(30 * 24 * time.Hour)
		w.poll()
		w.wantRecorded("too early: not-started", "issues.labeled: other-label", "issues.labeled: labelled", "one: comment",
			"pull_request.opened: own-branch", "two: review", "three: comment", "four: ci-failed", "five: comment",
			"issues.unlabeled: unlabelled", "too late: not-started")
	})
}

func TestWhatHappensInMidCycleKeepsItsOrder(t *testing.T) {
	bothWays(t, func(_ *testing.T, w *world) {
		issue := w.started()
		w.once(func() {
			w.inTurn(func() { issue.Comment(owner, "last words") }, func() { issue.Unlabel(owner, "loop") })
		}, "/issues/events")
		w.poll()
		w.wantRecorded()
		w.poll()
		w.wantRecorded("last words: comment", "issues.unlabeled: unlabelled")
	})
}

func TestARenamedRepositoryKeepsItsSessions(t *testing.T) {
	for _, reused := range []bool{false, true} {
		w := newWorld(t, fake.Quirks{}).watch()
		w.kept = w.poller()
		pr := w.linked()
		w.repo.Rename(owner, "octo/new")
		if reused {
			w.hub.AddRepo("octo/app").OpenIssue(owner, "Another", "").Comment(owner, "in another repository")
		}
		w.inTurn(func() { w.repo.Issue(1).Comment(owner, "one") }, func() { pr.Review(owner, fake.Approved, "two") })
		w.poll()
		w.wantRecorded("repo.watched: repo", "one: comment", "two: review")
		w.settle()
		w.wantIdle(12)

		w.cfg.Repos = []string{"octo/new"}
		w.must(w.SetPolicy(t.Context(), w.cfg.Policy(owner)))
		pr.Comment(owner, "three")
		w.poll()
		w.wantDelivered("three")
		if items := w.OpenItems(); len(items) != 1 || items[0].Ref != "octo/app#1" || len(items[0].Queue) != 4 {
			t.Errorf("open items: %+v", items)
		}
	}
}

func TestIssuesTurnedOffBesideAHealthyRepository(t *testing.T) {
	for _, gone := range []bool{false, true} {
		w := newWorld(t, fake.Quirks{IssuesOffIsGone: gone})
		w.cfg.Repos = []string{"octo/app", "octo/fork"}
		fork := w.hub.AddRepo("octo/fork")
		fork.SetIssuesOff(true)
		pr := fork.OpenPull(owner, fake.Pull{})
		pr.Label(owner, "loop")
		w.pass(time.Hour)
		w.watch().poll()
		w.wantDelivered("pull_request.labeled")
		w.started().Comment(owner, "healthy")
		w.poll()
		w.wantDelivered("healthy")
		w.inTurn(func() { pr.Comment(owner, "one") }, func() { pr.Review(owner, fake.Approved, "two") }, func() { pr.Merge(owner) })
		w.poll()
		w.wantDelivered("one", "two", "pull_request.closed")
		if problem := w.health("octo/fork").Error; strings.Contains(problem, "issues are turned off") != gone || w.health("octo/app").Error != "" {
			t.Errorf("reported %q and %q", problem, w.health("octo/app").Error)
		}
	}
}

func TestAClockSetBackBeforeTheFirstPoll(t *testing.T) {
	const jump = 9000 * time.Hour
	for _, wasAhead := range []time.Duration{0, jump} {
		w := newWorld(t, fake.Quirks{})
		w.hub.Advance(-wasAhead)
		issue := w.watch().repo.OpenIssue(owner, "Crash", "")
		issue.Label(owner, "loop")
		w.pass(-jump)
		w.hub.Advance(jump)
		w.poll()
		issue.Comment(owner, "new")
		w.poll()
		w.wantRecorded("repo.watched: repo", "issues.labeled: labelled", "new: comment")
	}
}

func TestPullRequestsTurnedOff(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	w.hub.Fail(fake.Fault{Path: "/pulls", Status: 404, Times: -1})
	issue := w.started()
	issue.Comment(owner, "one")
	w.poll()
	w.wantDelivered("one")
	if problem := w.health("octo/app").Error; !strings.Contains(problem, "pull requests are turned off") {
		t.Errorf("reported %q", problem)
	}

	w.repo.OpenPull(owner, fake.Pull{Branch: "loop/1"}).Review(owner, fake.Approved, "two")
	w.once(func() { w.repo.SetHidden(true) }, "/pulls")
	w.pollFails("no repository")
	w.repo.SetHidden(false)
	w.hub.Heal()
	w.poll()
	w.wantDelivered("two")
}

func TestAWebhookForAnUnknownRepositoryDoesNotWasteThePolledSighting(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	w.webhooks()
	w.repo.Rename(owner, "octo/new") // which only the first poll can tell
	issue := w.repo.OpenIssue(owner, "Crash", "")
	w.inTurn(func() { issue.Label(owner, "loop") }, func() { issue.Comment(owner, "one") })
	w.wantDelivered()
	w.poll()
	w.wantDelivered("issues.labeled", "one")
}

func TestARepositoryThatIsMadeAnewInheritsNoSession(t *testing.T) {
	for _, before := range []func(*world){
		func(*world) {},
		(*world).webhooks,
		func(w *world) { w.repo.Rename(owner, "octo/old"); w.poll() },
	} {
		w := newWorld(t, fake.Quirks{}).watch()
		w.linked()
		before(w)
		w.repo.SetHidden(true)
		w.repo = w.hub.AddRepo("octo/app")
		first, second := w.repo.OpenIssue(owner, "Another", ""), w.repo.OpenIssue(owner, "And another", "")
		w.inTurn(func() { first.Comment(owner, "for no agent") }, func() { second.Comment(owner, "nor this") })
		w.poll()
		w.wantDelivered()
		w.inTurn(func() { second.Label(owner, "loop") }, func() { second.Comment(owner, "one") })
		w.poll()
		w.wantDelivered("issues.labeled", "one")
		w.wantStatus(first, spec.Stopped)
		w.wantStatus(second, spec.Running)
	}
}

func TestAWebhookThatOvertakesAnUnpolledRestartIsKept(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	issue := w.started()
	w.inTurn(func() { issue.Unlabel(owner, "loop") }, func() { issue.Label(owner, "loop") }, w.webhooks, func() { issue.Comment(owner, "one") })
	w.wantDelivered("one")
	w.poll()
	w.wantDelivered("issues.labeled", "one")
	if queue := w.item(issue).Queue; len(queue) != 2 {
		t.Errorf("the queue is %+v", queue)
	}
}
