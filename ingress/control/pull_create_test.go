package control

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"loop/dispatch/markdown"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
)

func TestCreateAddsTheClosingReferenceUnlessTheBodyNamesTheIssue(t *testing.T) {
	w := newWorld(t)
	issue, target := w.started(maintainer)
	for i, c := range []struct {
		body          string
		noClose       bool
		added, closes bool
	}{
		{body: "", added: true, closes: true},
		{body: "## Summary\r\n\r\n- Like #10 and other/repo#1", added: true, closes: true},
		{body: "```go\n// Fixes #1", added: true, closes: true},
		{body: "> A quote", added: true, closes: true},
		{body: "<!-- a note", added: true, closes: true},
		{body: "Uses <code>x", added: true, closes: true},
		{body: "Fixes #1", closes: true},
		{body: "Part of #1"},
		{body: "Part of Octo/App#1."},
		{body: "See " + w.hub.URL() + "octo/app/issues/1"},
		{body: "A first step.", noClose: true},
	} {
		linked := must(api.CreateRoute.Call(w.ctx, w.Client, api.CreateRequest{Target: target, Title: "Fix", Body: c.body, Head: fmt.Sprint("topic-", i), NoClose: c.noClose}))
		body := w.repo.Issue(linked.Pull.Number()).Pull().Body
		closes := slices.Contains(markdown.Closes(body, "octo/app"), issue.Ref())
		if strings.Contains(body, "\nCloses #1\n") != c.added || closes != c.closes || !strings.HasPrefix(body, spec.Marker) || !strings.Contains(body, c.body) {
			t.Errorf("%q became %q", c.body, body)
		}
		if warned := strings.Contains(linked.Note, "leave it open"); warned != (!c.closes && !c.noClose) {
			t.Errorf("%q has the note %q", c.body, linked.Note)
		}
	}
}

func TestCreateGoesFromTheItemsBranchIntoItsBase(t *testing.T) {
	w := newWorld(t)
	w.cfg.Workspace.Base = "develop"
	for checkout, want := range map[spec.Checkout]string{{}: "loop/%d into develop", {Branch: "fix", Base: "maint-4.2"}: "fix into maint-4.2"} {
		issue, target := w.started(maintainer)
		w.set(issue, func(it *spec.Item) { it.Checkout, it.Session.Branch = checkout, "launched" })
		want = strings.ReplaceAll(want, "%d", fmt.Sprint(issue.Number))
		linked := must(api.CreateRoute.Call(w.ctx, w.Client, api.CreateRequest{Target: target, Title: "Fix"}))
		status := must(api.StatusRoute.Call(w.ctx, w.Client, api.StatusRequest{PullRequest: api.PullRequest{Target: target}}))
		for _, got := range []api.Branches{w.show(issue.Ref(), false).Branches, w.show(linked.Pull, false).Branches, status.Branches} {
			if got.Branch+" into "+got.Base != want {
				t.Errorf("got %+v, want %s", got, want)
			}
		}
	}
}

func TestCreateOpensNothingForWorkThatStartedOnAPullRequest(t *testing.T) {
	w := newWorld(t)
	create := func(item *fake.Issue) (api.Linked, error) {
		return api.CreateRoute.Call(w.ctx, w.Client, api.CreateRequest{Target: api.Target{Item: string(item.Ref())}, Title: "Fix", Head: "other"})
	}
	issue := w.repo.OpenIssue(maintainer, "Crash", "")
	via := w.repo.OpenPull(maintainer, fake.Pull{Body: "Fixes #1"})
	alone := w.repo.OpenPull(stranger, fake.Pull{Fork: true})
	via.Label(maintainer, "loop")
	alone.Label(maintainer, "loop")

	if got := must(create(alone)); got.Created || got.Pull != alone.Ref() || !strings.Contains(got.Note, "octo/app#3 is itself a pull request") {
		t.Errorf("got %+v", got)
	}
	if got := must(create(issue)); got.Created || got.Pull != via.Ref() || !strings.Contains(got.Note, "started on the pull request octo/app#2") {
		t.Errorf("got %+v", got)
	}
	alone.Merge(maintainer)
	_, err := create(alone)
	wantFailure(t, err, api.BadRequest, "itself a pull request, and is merged")
	via.Merge(maintainer)
	if got := must(create(issue)); !got.Created || got.Pull != "octo/app#4" {
		t.Errorf("after the merge: %+v", got)
	}
}
