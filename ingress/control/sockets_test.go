package control

import (
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
)

func (w *world) session(issue *fake.Issue) *api.Client {
	return api.NewClientAt(api.SessionSocketPath(w.dir, issue.Ref()))
}

func TestASessionsSocketNamesTheCallerAndServesNoSteering(t *testing.T) {
	w := newWorld(t)
	issue, _ := w.started(maintainer)
	other, asOther := w.started(maintainer)
	session := w.session(issue)
	for _, agent := range []string{"", string(other.Ref()), "nonsense"} {
		must(api.CommentRoute.Call(w.ctx, session, api.TextRequest{Target: api.Target{Item: "1", Agent: agent}, Text: "Hello."}))
		if actor := w.lastEvent().Actor; !strings.HasPrefix(actor, "agent:octo/app#1 ") {
			t.Errorf("calling itself %q, it was recorded as %q", agent, actor)
		}
	}
	for _, route := range []api.SteerRoute{
		api.StartRoute, api.StopRoute, api.PauseRoute, api.ResumeRoute, api.RetryRoute, api.CleanupRoute, api.RestartRoute,
	} {
		_, err := route.Call(w.ctx, session, api.Target{Item: "1"})
		wantFailure(t, err, api.NotYours, "for the operator")
	}
	if _, err := api.NudgeRoute.Call(w.ctx, session, asOther); err != nil || <-w.nudged != issue.Ref() {
		t.Errorf("a nudge was not for the session's own item (%v)", err)
	}
}

func TestASessionWritesOnlyOnItsItemAndItsPullRequests(t *testing.T) {
	w := newWorld(t)
	issue, own := w.started(maintainer)
	other, foreign := w.started(maintainer)
	theirs := w.repo.OpenPull(bot, fake.Pull{Branch: "loop/2", Draft: true})
	inline := theirs.Review(maintainer, fake.Commented, "", fake.Inline{Path: "a.go", Line: 1, Body: "Why?"}).Comments[0]
	unlinked := w.repo.OpenPull(stranger, fake.Pull{Branch: "topic"})
	session := w.session(issue)

	theirPull := api.PullRequest{Target: own, Pull: string(theirs.Ref())}
	for name, err := range map[string]error{
		"comment":    errorOf(api.CommentRoute.Call(w.ctx, session, api.TextRequest{Target: foreign, Text: "Hello."})),
		"ask":        errorOf(api.AskRoute.Call(w.ctx, session, api.TextRequest{Target: foreign, Text: "Hello?", Answer: true})),
		"unlinked":   errorOf(api.CommentRoute.Call(w.ctx, session, api.TextRequest{Target: api.Target{Item: string(unlinked.Ref())}, Text: "Hello."})),
		"reply":      errorOf(api.ReplyRoute.Call(w.ctx, session, api.ReplyRequest{Target: own, Comment: inline.URL(), Text: "Because."})),
		"resolve":    errorOf(api.ReplyRoute.Call(w.ctx, session, api.ReplyRequest{Target: foreign, Comment: inline.URL(), Resolve: true})),
		"create":     errorOf(api.CreateRoute.Call(w.ctx, session, api.CreateRequest{Target: foreign, Title: "Fix", Head: "fix"})),
		"edit":       errorOf(api.EditRoute.Call(w.ctx, session, api.EditRequest{PullRequest: theirPull, Title: "Mine"})),
		"ready":      errorOf(api.ReadyRoute.Call(w.ctx, session, theirPull)),
		"their link": errorOf(api.LinkRoute.Call(w.ctx, session, api.PullRequest{Target: foreign, Pull: string(unlinked.Ref())})),
	} {
		t.Run(name, func(t *testing.T) { wantFailure(t, err, api.NotYours) })
	}
	for _, request := range w.hub.Requests() {
		if request.Method != http.MethodGet {
			t.Errorf("GitHub was sent %+v", request)
		}
	}

	if shown := must(api.ShowRoute.Call(w.ctx, session, api.ShowRequest{Target: foreign})); shown.Item != other.Ref() {
		t.Errorf("read %+v", shown)
	}
	must(api.LinkRoute.Call(w.ctx, session, api.PullRequest{Target: own, Pull: string(unlinked.Ref())}))
	must(api.CommentRoute.Call(w.ctx, session, api.TextRequest{Target: api.Target{Item: string(unlinked.Ref())}, Text: "Hello."}))
	if n := len(unlinked.Comments()); n != 1 {
		t.Errorf("its own pull request has %d comments", n)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestASessionsSocketLastsAsLongAsTheSession(t *testing.T) {
	w := newWorldIn(t, filepath.Join(t.TempDir(), strings.Repeat("long", 40)))
	issue, target := w.started(maintainer)
	w.restart()
	must(api.CommentRoute.Call(w.ctx, w.session(issue), api.TextRequest{Target: target, Text: "Still here."}))

	must(api.StopRoute.Call(w.ctx, w.Client, api.Target{Item: "1"}))
	report := &spec.SessionReport{Launch: w.item(issue.Ref()).Session.Launch}
	must(w.ledger.Submit(w.ctx, spec.Event{Source: spec.SourceLoop, Kind: spec.SessionEnded, Item: issue.Ref(), Data: spec.Data{Session: report}}))
	if _, err := api.CommentRoute.Call(w.ctx, w.session(issue), api.TextRequest{Target: target, Text: "Gone."}); !errors.Is(err, api.ErrNoDaemon) {
		t.Errorf("after the session's end: %v", err)
	}
}
