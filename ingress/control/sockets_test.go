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
		must(session.Comment(w.ctx, api.TextRequest{Target: api.Target{Item: "1", Agent: agent}, Text: "Hello."}))
		if actor := w.lastEvent().Actor; !strings.HasPrefix(actor, "agent:octo/app#1 ") {
			t.Errorf("calling itself %q, it was recorded as %q", agent, actor)
		}
	}
	for _, route := range []api.SteerRoute{
		api.StartRoute, api.StopRoute, api.PauseRoute, api.ResumeRoute, api.RetryRoute, api.CleanupRoute, api.RestartRoute,
	} {
		_, err := session.Steer(w.ctx, route, api.Target{Item: "1"})
		wantFailure(t, err, api.NotYours, "for the operator")
	}
	if err := session.Nudge(w.ctx, spec.Ref(asOther.Item)); err != nil || <-w.nudged != issue.Ref() {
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
		"comment":    errorOf(session.Comment(w.ctx, api.TextRequest{Target: foreign, Text: "Hello."})),
		"ask":        errorOf(session.Ask(w.ctx, api.TextRequest{Target: foreign, Text: "Hello?", Answer: true})),
		"unlinked":   errorOf(session.Comment(w.ctx, api.TextRequest{Target: api.Target{Item: string(unlinked.Ref())}, Text: "Hello."})),
		"reply":      errorOf(session.Reply(w.ctx, api.ReplyRequest{Target: own, Comment: inline.URL(), Text: "Because."})),
		"resolve":    errorOf(session.Reply(w.ctx, api.ReplyRequest{Target: foreign, Comment: inline.URL(), Resolve: true})),
		"create":     errorOf(session.CreatePull(w.ctx, api.CreateRequest{Target: foreign, Title: "Fix", Head: "fix"})),
		"edit":       errorOf(session.EditPull(w.ctx, api.EditRequest{PullRequest: theirPull, Title: "Mine"})),
		"ready":      errorOf(session.ReadyPull(w.ctx, theirPull)),
		"their link": errorOf(session.LinkPull(w.ctx, api.PullRequest{Target: foreign, Pull: string(unlinked.Ref())})),
	} {
		t.Run(name, func(t *testing.T) { wantFailure(t, err, api.NotYours) })
	}
	for _, request := range w.hub.Requests() {
		if request.Method != http.MethodGet {
			t.Errorf("GitHub was sent %+v", request)
		}
	}

	if shown := must(session.ShowTicket(w.ctx, api.ShowRequest{Target: foreign})); shown.Item != other.Ref() {
		t.Errorf("read %+v", shown)
	}
	must(session.LinkPull(w.ctx, api.PullRequest{Target: own, Pull: string(unlinked.Ref())}))
	must(session.Comment(w.ctx, api.TextRequest{Target: api.Target{Item: string(unlinked.Ref())}, Text: "Hello."}))
	if n := len(unlinked.Comments()); n != 1 {
		t.Errorf("its own pull request has %d comments", n)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestASessionsSocketLastsAsLongAsTheSession(t *testing.T) {
	w := newWorldIn(t, filepath.Join(t.TempDir(), strings.Repeat("long", 40)))
	issue, target := w.started(maintainer)
	w.restart()
	must(w.session(issue).Comment(w.ctx, api.TextRequest{Target: target, Text: "Still here."}))

	must(w.Steer(w.ctx, api.StopRoute, api.Target{Item: "1"}))
	report := &spec.SessionReport{Launch: w.item(issue.Ref()).Session.Launch}
	must(w.ledger.Submit(w.ctx, spec.Event{Source: spec.SourceLoop, Kind: spec.SessionEnded, Item: issue.Ref(), Data: spec.Data{Session: report}}))
	if _, err := w.session(issue).Comment(w.ctx, api.TextRequest{Target: target, Text: "Gone."}); !errors.Is(err, api.ErrNoDaemon) {
		t.Errorf("after the session's end: %v", err)
	}
}
