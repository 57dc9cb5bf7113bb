package control

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"loop/dispatch/prompt"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
)

func TestAQuestionWaitsForAnAuthorizedReply(t *testing.T) {
	w := newWorld(t)
	issue, target := w.started(maintainer)
	posted := must(api.AskRoute.Call(w.ctx, w.Client, api.TextRequest{Target: target, Text: "Which version?"}))

	question := issue.Comments()[0]
	if body := question.Body(); !strings.HasPrefix(body, spec.Marker+"\n") || !strings.Contains(body, "\nWhich version?\n") {
		t.Errorf("posted %q", body)
	}
	if e := w.lastEvent(); e.Kind != spec.ControlAsk || e.URL != question.URL() || e.Data.Comment.ID != question.ID || posted.URL != e.URL {
		t.Errorf("answered %+v, recorded %+v", posted, e)
	}
	issue.Comment(stranger, "The first.")
	if got := w.item(issue.Ref()).Question; got != posted.URL {
		t.Errorf("after a stranger's reply, the question is %q", got)
	}
	issue.Comment(maintainer, "The second.")
	if got := w.item(issue.Ref()).Question; got != "" {
		t.Errorf("after the answer, the question is %q", got)
	}
}

func TestAPostThatComesBackFromTheOperatorsAccountDoesNothing(t *testing.T) {
	w := newWorld(t)
	issue, target := w.started(maintainer)
	must(api.CommentRoute.Call(w.ctx, w.Client, api.TextRequest{Target: target, Text: "/loop stop\n```\nnever closed"}))

	issue.Comment(maintainer, issue.Comments()[0].Body())
	if item := w.item(issue.Ref()); item.Status != spec.Running || len(item.Queue) != 1 {
		t.Errorf("status %s, queue %+v", item.Status, item.Queue)
	}
}

func TestTextThatGitHubWouldRefuseIsNotSent(t *testing.T) {
	w := newWorld(t)
	_, target := w.started(maintainer)
	_, err := api.CommentRoute.Call(w.ctx, w.Client, api.TextRequest{Target: target, Text: " \n\t"})
	wantFailure(t, err, api.BadRequest, "empty")
	_, err = api.AskRoute.Call(w.ctx, w.Client, api.TextRequest{Target: target, Text: strings.Repeat("<", prompt.MaxPost)})
	wantFailure(t, err, api.TooLarge, "65536")
	if log := w.hub.Requests(); len(log) > 0 {
		t.Errorf("requests %+v", log)
	}
	must(api.CommentRoute.Call(w.ctx, w.Client, api.TextRequest{Target: target, Text: strings.Repeat("语", prompt.MaxPost-200)}))
}

// eachPost runs a test for a comment and for a reply. posts counts what the bot has on GitHub.
func eachPost(t *testing.T, test func(t *testing.T, w *world, post func(context.Context) (api.Posted, error), posts func() int)) {
	for _, kind := range []string{"comment", "reply"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			issue, target := w.started(maintainer)
			pull := w.repo.OpenPull(bot, fake.Pull{Branch: "loop/1"})
			inline := pull.Review(maintainer, fake.Commented, "", fake.Inline{Path: "a.go", Line: 1, Body: "Why?"}).Comments[0]
			test(t, w, func(ctx context.Context) (api.Posted, error) {
				if kind == "reply" {
					return api.ReplyRoute.Call(ctx, &api.Client{Transport: w.server}, api.ReplyRequest{Target: target, Comment: inline.URL(), Text: "Done."})
				}
				return api.CommentRoute.Call(ctx, &api.Client{Transport: w.server}, api.TextRequest{Target: target, Text: "Done."})
			}, func() int { return len(issue.Comments()) + len(pull.InlineComments()) - 1 })
		})
	}
}

func TestAPostIsMadeOnceWhateverBecomesOfTheAnswer(t *testing.T) {
	eachPost(t, func(t *testing.T, w *world, post func(context.Context) (api.Posted, error), posts func() int) {
		for i, fault := range []fake.Fault{
			{Method: "POST", Stored: true},
			{Method: "POST", Stored: true, Status: 502},
			{Method: "POST", Status: 502, Times: 2},
		} {
			w.hub.Fail(fault)
			if posted, err := post(w.ctx); err != nil || posts() != i+1 || posted.URL == "" || w.lastEvent().URL != posted.URL {
				t.Fatalf("with %+v: %+v, %v, and %d posts in all", fault, posted, err, posts())
			}
		}
	})
}

func TestACallerThatTimedOutCanRunTheSameCommandAgain(t *testing.T) {
	eachPost(t, func(t *testing.T, w *world, post func(context.Context) (api.Posted, error), posts func() int) {
		ctx, giveUp := context.WithCancel(w.ctx)
		gone := make(chan struct{})
		w.hub.OnWebhook(func(fake.Webhook) { giveUp(); <-gone }) // GitHub has the post, and is slow to say so
		_, err := post(ctx)
		close(gone)
		wantFailure(t, err, api.Unsure, "loop ticket show")

		if posted := must(post(w.ctx)); posts() != 1 || w.lastEvent().URL != posted.URL {
			t.Errorf("%d posts, recorded %+v", posts(), w.lastEvent())
		}
		if must(post(w.ctx)); posts() != 2 {
			t.Error("the same words, said again on purpose, were not posted")
		}
	})
}

func TestTheSameCommandAfterARestartFindsTheUnsurePost(t *testing.T) {
	eachPost(t, func(t *testing.T, w *world, post func(context.Context) (api.Posted, error), posts func() int) {
		ctx, giveUp := context.WithCancel(w.ctx)
		w.hub.Fail(fake.Fault{Method: "POST", Stored: true, Hang: true})
		w.hub.OnWebhook(func(fake.Webhook) { giveUp() })
		_, err := post(ctx)
		wantFailure(t, err, api.Unsure)
		w.restart()
		w.awaitRecord()
		recorded := w.lastEvent() // with nobody there to ask

		if posted := must(post(w.ctx)); posts() != 1 || posted.URL != recorded.URL || w.lastEvent().Seq != recorded.Seq {
			t.Errorf("%d posts; answered %+v, recorded %+v and then %+v", posts(), posted, recorded, w.lastEvent())
		}
	})
}

func TestARepeatedAnswerIsFoundInItsThreadThoughTheAnswerPlaceHasMoved(t *testing.T) {
	w := newWorld(t)
	issue, target := w.started(maintainer)
	pull := w.repo.OpenPull(bot, fake.Pull{Branch: "loop/1"})
	inline := pull.Review(maintainer, fake.Commented, "", fake.Inline{Path: "a.go", Line: 1, Body: "Why?"}).Comments[0]
	w.set(issue, func(it *spec.Item) { it.AnswerOn = inline.Object() })
	req := api.TextRequest{Target: target, Text: "Because.", Answer: true}
	ctx, giveUp := context.WithCancel(w.ctx)
	w.hub.Fail(fake.Fault{Method: "POST", Stored: true, Hang: true})
	w.hub.OnWebhook(func(fake.Webhook) { giveUp() })
	_, err := api.CommentRoute.Call(ctx, &api.Client{Transport: w.server}, req)
	wantFailure(t, err, api.Unsure)
	w.restart()
	w.awaitRecord()

	w.set(issue, func(it *spec.Item) { it.AnswerOn = conversation(pull.Ref()) })
	if posted := must(api.CommentRoute.Call(w.ctx, w.Client, req)); posted.URL != pull.InlineComments()[1].URL() || len(pull.Comments()) != 0 {
		t.Errorf("answered %+v, with %d comments in the conversation", posted, len(pull.Comments()))
	}
}

func TestAnUnsurePostOnAFullDiskIsMadeOnce(t *testing.T) {
	for name, staysFull := range map[string]bool{"still full": true, "freed": false} {
		t.Run(name, func(t *testing.T) {
			eachPost(t, func(t *testing.T, w *world, post func(context.Context) (api.Posted, error), posts func() int) {
				w.ledger.full.Store(true)
				w.hub.Fail(fake.Fault{Method: "POST", Stored: true})
				_, err := post(w.ctx)
				wantFailure(t, err, api.Unsure)
				w.ledger.full.Store(staysFull)
				if posted := must(post(w.ctx)); posts() != 1 || (posted.Unrecorded != "") != staysFull {
					t.Errorf("%+v, and %d posts", posted, posts())
				}
				w.ledger.full.Store(false)
				if posted := must(post(w.ctx)); posts() != 2 || w.lastEvent().URL != posted.URL {
					t.Errorf("said again on purpose: %d posts, recorded %+v", posts(), w.lastEvent())
				}
			})
		})
	}
}

func TestWordsSaidTwiceThroughTheSocketArePostedTwice(t *testing.T) {
	w := newWorld(t)
	issue, target := w.started(maintainer)
	for range 5 {
		must(api.CommentRoute.Call(w.ctx, w.Client, api.TextRequest{Target: target, Text: "Done."}))
	}
	if n, left := len(issue.Comments()), w.item(issue.Ref()).Unacknowledged; n != 5 || len(left) != 0 {
		t.Errorf("%d comments, and unacknowledged: %+v", n, left)
	}
}

func TestWordsSaidTwiceOnAFullDiskArePostedTwice(t *testing.T) {
	eachPost(t, func(t *testing.T, w *world, post func(context.Context) (api.Posted, error), posts func() int) {
		for i, full := range []bool{true, true, false, true} {
			w.ledger.full.Store(full)
			if must(post(w.ctx)); posts() != i+1 {
				t.Fatalf("%d commands made %d posts", i+1, posts())
			}
		}
	})
}

func TestAPostThatLandsOnTheLastTryIsFound(t *testing.T) {
	eachPost(t, func(t *testing.T, w *world, post func(context.Context) (api.Posted, error), posts func() int) {
		w.hub.Fail(fake.Fault{Method: "POST", Status: 502, Times: 2})
		w.hub.Fail(fake.Fault{Method: "POST", Status: 502, Stored: true})
		if posted, err := post(w.ctx); err != nil || posts() != 1 || w.lastEvent().URL != posted.URL {
			t.Errorf("%+v, %v, and %d posts", posted, err, posts())
		}
	})
}

func TestARefusedPostIsNotTriedAgain(t *testing.T) {
	eachPost(t, func(t *testing.T, w *world, post func(context.Context) (api.Posted, error), posts func() int) {
		w.hub.Fail(fake.Fault{Method: "POST", Status: 403, Message: "The issue is locked"})
		_, err := post(w.ctx)
		wantFailure(t, err, api.GitHubFailed, "locked")
		if posts() != 0 || w.ledger.last.Load() != nil {
			t.Errorf("%d posts, recorded %v", posts(), w.ledger.last.Load())
		}
	})
}

func TestAPostThatCannotBeRecordedStillHasItsURL(t *testing.T) {
	eachPost(t, func(t *testing.T, w *world, post func(context.Context) (api.Posted, error), posts func() int) {
		w.ledger.full.Store(true)
		if posted := must(post(w.ctx)); posted.URL == "" || posted.Unrecorded != "disk full" || posts() != 1 {
			t.Errorf("%+v, and %d posts", posted, posts())
		}
	})
}

func TestAPostUnderWayAtAStopIsFinishedAndRecorded(t *testing.T) {
	w := newWorld(t)
	_, target := w.started(maintainer)
	w.hub.Before(func(fake.Request) {
		go w.stop()
		for err := error(nil); !errors.Is(err, api.ErrNoDaemon); {
			_, err = w.Health(context.Background())
		}
	})
	if posted := must(api.CommentRoute.Call(w.ctx, w.Client, api.TextRequest{Target: target, Text: "Done."})); w.lastEvent().URL != posted.URL {
		t.Errorf("answered %+v, recorded %+v", posted, w.lastEvent())
	}
}

func TestAReplyJoinsTheThreadOfAnyCommentInIt(t *testing.T) {
	w := newWorld(t)
	issue, target := w.started(maintainer)
	pull := w.repo.OpenPull(bot, fake.Pull{Branch: "loop/1"})
	first := pull.Review(maintainer, fake.Commented, "", fake.Inline{Path: "a.go", Line: 1, Body: "Why?"}).Comments[0]
	second := first.Reply(maintainer, "Well?")

	for _, named := range []string{first.URL(), second.URL(), fmt.Sprint(second.ID)} {
		posted := must(api.ReplyRoute.Call(w.ctx, w.Client, api.ReplyRequest{Target: target, Comment: named, Text: "Because."}))
		reply := pull.InlineComments()[len(pull.InlineComments())-1]
		if reply.InReplyTo() != first.ID || reply.URL() != posted.URL || !strings.HasPrefix(reply.Body(), spec.Marker) {
			t.Errorf("to %s: %q in reply to %d", named, reply.Body(), reply.InReplyTo())
		}
		if e := w.lastEvent(); e.Kind != spec.ControlReply || e.Item != issue.Ref() {
			t.Errorf("recorded %+v", e)
		}
	}
	for named, code := range map[string]api.Code{
		pull.Comment(maintainer, "Hm.").URL(): api.BadRequest,
		"12345":                               api.NotFound,
		"https://github.com/evil/app/pull/2#discussion_r1": api.UnknownRepo,
	} {
		_, err := api.ReplyRoute.Call(w.ctx, w.Client, api.ReplyRequest{Target: target, Comment: named, Text: "Because."})
		wantFailure(t, err, code)
	}
}

func TestAFailureNamesItsTicketOnce(t *testing.T) {
	w := newWorld(t)
	issue, target := w.started(maintainer)
	w.hub.Fail(fake.Fault{Status: 403, Message: "Not now", Times: -1})
	_, read := api.ShowRoute.Call(w.ctx, w.Client, api.ShowRequest{Target: target})
	_, post := api.CommentRoute.Call(w.ctx, w.Client, api.TextRequest{Target: target, Text: "On it."})
	for step, err := range map[string]error{"read": read, "comment on": post} {
		wantFailure(t, err, api.GitHubFailed, step+" "+string(issue.Ref())+" (GitHub answered 403: Not now)")
	}
}
