package control

import (
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
)

// reviewed is a started issue with a pull request, on which the maintainer has written an inline comment.
func (w *world) reviewed() (issue, pull *fake.Issue, inline *fake.Comment, target api.Target) {
	issue, target = w.started(maintainer)
	pull = w.repo.Issue(must(api.CreateRoute.Call(w.ctx, w.Client, api.CreateRequest{Target: target, Title: "Fix", Draft: true})).Pull.Number())
	return issue, pull, pull.Review(maintainer, fake.Commented, "", fake.Inline{Path: "a.go", Line: 3, Body: "Why?"}).Comments[0], target
}

func TestAnAnswerGoesWhereTheLatestMessageWasWritten(t *testing.T) {
	w := newWorld(t)
	issue, pull, inline, target := w.reviewed()
	deleted := pull.Review(maintainer, fake.Commented, "", fake.Inline{Path: "a.go", Body: "Never mind."}).Comments[0]
	deleted.Delete(maintainer)
	const onIssue, onPull, inThread = "/issues/1#issuecomment-", "/pull/2#issuecomment-", "/pull/2#discussion_r"
	check := func(name string, on spec.Object, answer bool, want string) {
		t.Helper()
		w.set(issue, func(it *spec.Item) { it.AnswerOn = on })
		req, kind := api.TextRequest{Target: target, Text: "Because.", Answer: answer}, spec.ControlComment
		if want == inThread {
			kind = spec.ControlReply
		}
		if posted := must(api.CommentRoute.Call(w.ctx, w.Client, req)); !strings.Contains(posted.URL, want) || w.lastEvent().Kind != kind {
			t.Errorf("%s: commented at %s, recorded as %s", name, posted.URL, w.lastEvent().Kind)
		}
		posted := must(api.AskRoute.Call(w.ctx, w.Client, req))
		if e := w.lastEvent(); !strings.Contains(posted.URL, want) || e.Kind != spec.ControlAsk || (e.Data.Comment.Path != "") != (want == inThread) {
			t.Errorf("%s: asked at %s, recorded %+v", name, posted.URL, e)
		}
		if question := w.item(issue.Ref()).Question; question != posted.URL {
			t.Errorf("%s: the item waits on %q", name, question)
		}
	}
	check("the item", spec.Object{}, true, onIssue)
	check("a pull request", spec.Object{Kind: spec.ObjectTicket, On: pull.Ref()}, true, onPull)
	check("a thread", inline.Object(), true, inThread)
	check("a reply in it", inline.Reply(maintainer, "Well?").Object(), true, inThread)
	check("a request that does not ask for it", inline.Object(), false, onIssue)
	check("a thread that is gone", deleted.Object(), true, onPull)
	check("a repository that has left", spec.Object{Kind: spec.ObjectTicket, On: "octo/lib#2"}, true, onIssue)
	pull.Draft(bot, fake.Inline{Path: "b.go", Body: "Hm."})
	check("a thread that takes no reply", inline.Object(), true, onPull)
}

func TestAnAnswerThatMayBeInItsThreadIsNotPostedElsewhere(t *testing.T) {
	w := newWorld(t)
	issue, pull, inline, target := w.reviewed()
	w.set(issue, func(it *spec.Item) { it.AnswerOn = inline.Object() })
	for code, method := range map[api.Code]string{api.Unsure: "POST", api.GitHubFailed: "GET"} {
		w.hub.Fail(fake.Fault{Method: method, Path: "/pulls/", Status: 502, Times: -1})
		_, err := api.CommentRoute.Call(w.ctx, w.Client, api.TextRequest{Target: target, Text: "Because.", Answer: true})
		wantFailure(t, err, code)
		w.hub.Heal()
	}
	if n := len(pull.Comments()); n > 0 {
		t.Errorf("%d comments are in the conversation", n)
	}
}

func TestAReplyCanResolveItsThread(t *testing.T) {
	w := newWorld(t)
	_, pull, other, target := w.reviewed()
	w.hub.OnWebhook(nil)
	many := make([]fake.Inline, 120) // so that the last is on the second page of threads
	first := pull.Review(maintainer, fake.Commented, "", many...).Comments[119]
	req := api.ReplyRequest{Target: target, Comment: first.Reply(maintainer, "Well?").URL(), Text: "Done.", Resolve: true}

	w.hub.Fail(fake.Fault{Path: "graphql", Status: 502, Times: 2})
	if posted := must(api.ReplyRoute.Call(w.ctx, w.Client, req)); !strings.Contains(posted.Unresolved, "502") || first.Resolved() {
		t.Errorf("with GraphQL down: %+v", posted)
	}
	req.Text = ""
	_, err := api.ReplyRoute.Call(w.ctx, w.Client, req)
	wantFailure(t, err, api.GitHubFailed, "resolve the thread")

	count := len(pull.InlineComments())
	if posted := must(api.ReplyRoute.Call(w.ctx, w.Client, req)); posted.URL != first.URL() || !first.Resolved() || other.Resolved() || len(pull.InlineComments()) != count {
		t.Errorf("with no text: %+v", posted)
	}
	if e := w.lastEvent(); e.Kind != spec.ControlResolve || e.URL != first.URL() {
		t.Errorf("recorded %+v", e)
	}
	posted := must(api.ReplyRoute.Call(w.ctx, w.Client, api.ReplyRequest{Target: target, Comment: other.URL(), Text: "Done.", Resolve: true}))
	if posted.Unresolved != "" || !other.Resolved() || pull.InlineComments()[count].InReplyTo() != other.ID {
		t.Errorf("got %+v", posted)
	}
}
