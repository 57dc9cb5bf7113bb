package poll_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"loop/dispatch/outbox"
	"loop/dispatch/prompt"
	"loop/ingress/github/fake"
	"loop/spec"
)

func TestBothIngressesTellTheSame(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		pr := w.linked()
		w.webhooks()
		w.pass(time.Second)
		comment := pr.Comment(owner, "a <b> & \"c\"\r\n@d 你好")
		review := pr.Review(owner, fake.ChangesRequested, "Not yet.", fake.Inline{Path: "a b.go", Line: 7, Body: "Here."})
		pr.Review(owner, fake.Approved, "")
		hooked := slices.DeleteFunc(w.take(), func(e spec.Entry) bool { return e.Event.Kind.Action() == "edited" })
		w.poll()
		polled := w.take()
		if len(hooked) != 4 || len(polled) != 4 {
			t.Fatalf("%d by webhook and %d by polling", len(hooked), len(polled))
		}
		for i, first := range hooked {
			second := polled[i]
			a, b := prompt.Excerpt(first.Event, 8000), prompt.Excerpt(second.Event, 8000)
			if a != b || a == "{}" {
				t.Errorf("excerpts:\n%s\n%s", a, b)
			}
			if first.Decisions[0].Kind != spec.DecideDeliver || len(second.Decisions) != 1 ||
				!spec.Is(second.Decisions[0].Reason, spec.Duplicate) || second.Event.Data.Duplicate != first.Event.Seq {
				t.Errorf("%s: %+v, then %+v", first.Event.Kind, first.Decisions, second.Decisions)
			}
		}
		w.must(outbox.New(outbox.Options{Ledger: w, GitHub: w.client, WebURL: w.cfg.WebURL, Now: w.now}).Drain(t.Context()))
		if got := fmt.Sprint(comment.Reactions(), review.Comments[0].Reactions(), pr.Reactions()); got != "[eyes] [eyes] []" {
			t.Errorf("reactions: %s", got)
		}
	})
}

func TestAWebhookAfterThePollIsADuplicate(t *testing.T) {
	bothWays(t, func(_ *testing.T, w *world) {
		pr := w.linked()
		w.webhooks()
		w.hub.HoldWebhooks()
		pr.Comment(owner, "hello")
		w.repo.SetStatus(pr.Pull().Head, "lint", "failure", "")
		w.poll()
		w.wantDelivered("hello", "lint")
		w.hub.Deliver(w.hub.TakeWebhooks()...)
		w.wantRecorded("hello: duplicate", "lint: duplicate")
	})
}

func TestManyCommentsWhileTheListShifts(t *testing.T) {
	for name, meddle := range map[string]func(comments []*fake.Comment, bodies []string) []string{
		"an unread one is edited": func(comments []*fake.Comment, bodies []string) []string {
			bodies[3] = "edited"
			comments[3].Edit(owner, bodies[3])
			return bodies
		},
		"a read one is deleted": func(comments []*fake.Comment, bodies []string) []string {
			comments[240].Delete(owner)
			return bodies
		},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(_ *testing.T, w *world) {
				comments, bodies := w.chatter(w.started(), 250)
				w.once(func() { bodies = meddle(comments, bodies) }, "/issues/comments", "page=2")
				w.poll()
				w.wantDelivered(bodies...)
				w.sweep()
				w.wantDelivered()
			})
		})
	}
}

func TestACommentInTheSecondOfThePoll(t *testing.T) {
	bothWays(t, func(_ *testing.T, w *world) {
		issue := w.started()
		issue.Comment(owner, "first")
		w.must(w.poller().Once(w.t.Context()))
		issue.Comment(owner, "second")
		w.poll()
		w.wantRecorded("first: comment", "second: comment")
	})
}

func TestAnEditIsNotANewComment(t *testing.T) {
	bothWays(t, func(_ *testing.T, w *world) {
		comment := w.started().Comment(owner, "tpyo")
		w.inTurn(func() { comment.Edit(owner, "typo") })
		w.poll()
		w.wantRecorded("typo: comment")
		w.pass(time.Hour)
		comment.Edit(owner, "/loop stop")
		w.poll()
		w.wantRecorded("/loop stop: edited")
	})
}

func TestRowsThatShowLate(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	issue := w.started()
	backdated := func(age time.Duration, body string) {
		w.hub.Advance(-age)
		issue.Comment(owner, body)
		w.hub.Advance(age)
	}
	w.pass(7 * time.Minute)
	issue.Comment(owner, "on time")
	w.poll()
	backdated(90*time.Second, "late")
	backdated(6*time.Minute, "very late")
	w.poll()
	w.wantDelivered("on time", "late")
	w.sweep()
	w.wantDelivered("very late")

	w = newWorld(t, fake.Quirks{Lag: time.Minute}).watch()
	w.started().Comment(owner, "lagging")
	w.poll()
	w.wantDelivered()
	w.poll()
	w.wantDelivered("lagging")
}

func TestADraftCountsFromItsSubmission(t *testing.T) {
	for name, quirks := range map[string]fake.Quirks{"plain": {}, "old times": {DraftKeepsTime: true}, "contrary": fake.Contrary()} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, quirks)
			issue := w.repo.OpenIssue(owner, "Crash", "")
			pr := w.repo.OpenPull(owner, fake.Pull{Body: "Fixes #1"})
			draft := pr.Draft(owner, fake.Inline{Path: "a.go", Line: 1, Body: "one"}, fake.Inline{Path: "b.go", Line: 2, Body: "two"})
			w.pass(72 * time.Hour)
			w.watch()
			issue.Label(owner, "loop")
			pr.Draft(owner, fake.Inline{Path: "c.go", Line: 3, Body: "never submitted"})
			w.settle()
			w.wantDelivered("issues.labeled")
			w.inTurn(
				func() { issue.Comment(owner, "before") },
				func() { draft.Submit(fake.Commented, "review") },
				func() { issue.Comment(owner, "after") },
			)
			w.poll()
			w.wantDelivered("before", "review", "one", "two", "after")
			draft.Comments[0].Reply(owner, "reply")
			w.settle()
			w.wantRecorded("pull_request_review.submitted: empty-review", "reply: comment")
		})
	}
}

func TestDeletingAHeldComment(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world) {
		pr := w.linked()
		issue := w.repo.Issue(1)
		issue.Comment(owner, "/loop pause")
		w.pass(time.Second)
		inline := pr.Review(owner, fake.Commented, "", fake.Inline{Path: "a.go", Line: 1, Body: "here"}).Comments[0]
		w.settle()
		w.take()

		// Losing access in mid-cycle makes every comment 404.
		w.once(func() { w.repo.SetHidden(true) }, "/pulls/comments/")
		w.pollFails("no repository octo/app")
		w.repo.SetHidden(false)
		w.poll()
		w.wantRecorded()

		inline.Delete(owner)
		w.poll()
		w.wantRecorded("pull_request_review_comment.deleted: deleted")

		comments, _ := w.chatter(issue, 12)
		w.poll()
		for _, comment := range comments[1:] {
			comment.Delete(owner)
		}
		issue.Comment(owner, "/loop resume")
		w.poll()
		if it := w.item(issue); it.Status != spec.Running || len(it.Queue) != 2 || it.Queue[1].About.ID != comments[0].ID {
			t.Errorf("%s with %+v; want the first prompt and one comment", it.Status, it.Queue)
		}
	})
}

func TestAWebhookAheadOfTheAPIIsNoDeletion(t *testing.T) {
	w := newWorld(t, fake.Quirks{}).watch()
	issue := w.started()
	w.webhooks()
	issue.Comment(owner, "hello")
	w.hub.Fail(fake.Fault{Path: "/issues/comments/", Status: 404})
	w.must(w.poller().Once(t.Context()))
	w.wantRecorded("hello: comment", "hello: duplicate")
}
