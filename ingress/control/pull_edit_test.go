package control

import (
	"strings"
	"testing"

	"loop/dispatch/prompt"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
)

func TestEditKeepsTheMarkerAndTheClosingReference(t *testing.T) {
	w := newWorld(t)
	_, pull, _, target := w.reviewed()
	edit := func(req api.EditRequest) (api.Changed, error) {
		req.Target = target
		return api.EditRoute.Call(w.ctx, w.Client, req)
	}
	before := pull.Pull()
	if changed := must(edit(api.EditRequest{Title: "Better"})); changed.Note != "" || pull.Pull().Title != "Better" || pull.Pull().Body != before.Body {
		t.Errorf("got %+v and %+v", changed, pull.Pull())
	}
	if e := w.lastEvent(); e.Kind != spec.ControlEdit || e.Item != pull.Ref() || e.Data.PullRequest.Title != "Better" {
		t.Errorf("recorded %+v", e)
	}
	if changed := must(edit(api.EditRequest{Base: "maint-4.2"})); !strings.Contains(changed.Note, "default branch") || pull.Pull().Base != "maint-4.2" {
		t.Errorf("got %+v and %+v", changed, pull.Pull())
	}
	for _, step := range []struct {
		req  api.EditRequest
		want string
	}{
		{api.EditRequest{Body: "As #1 asks."}, "As #1 asks.\n\nCloses #1"},
		{api.EditRequest{Body: "~~~\nopen"}, "~~~\nopen\n~~~\n\nCloses #1"},
		{api.EditRequest{Body: prompt.Signed("A copy.\n\nCloses #1")}, "A copy.\n\nCloses #1"},
		{api.EditRequest{Body: "Fixes #1, fixes #9"}, "Fixes #1, fixes #9"},
		{api.EditRequest{Body: "Only one."}, "Only one.\n\nCloses #1"},
		{api.EditRequest{Body: "Part of #1", NoClose: true}, "Part of #1"},
		{api.EditRequest{Body: "It stays off."}, "It stays off."},
	} {
		must(edit(step.req))
		if got := pull.Pull(); got.Body != prompt.Signed(step.want) || got.Title != "Better" {
			t.Errorf("%q became %+v", step.req.Body, got)
		}
	}

	before = pull.Pull()
	for _, c := range []struct {
		req  api.EditRequest
		code api.Code
		says string
	}{
		{api.EditRequest{Body: " \n"}, api.BadRequest, "nothing to change"},
		{api.EditRequest{Title: " "}, api.BadRequest, "--title"},
		{api.EditRequest{Title: "New", NoClose: true}, api.BadRequest, "new body"},
		{api.EditRequest{Body: strings.Repeat("x", 70000)}, api.TooLarge, "65536"},
		{api.EditRequest{Base: "unpushed"}, api.GitHubFailed, "'unpushed' was not found"},
	} {
		_, err := edit(c.req)
		wantFailure(t, err, c.code, c.says)
	}
	if pull.Pull() != before {
		t.Errorf("a refused edit left %+v", pull.Pull())
	}
}

func TestReadyTakesAPullRequestOutOfDraft(t *testing.T) {
	w := newWorld(t)
	_, pull, _, target := w.reviewed()
	req := api.PullRequest{Target: target}
	if changed := must(api.ReadyRoute.Call(w.ctx, w.Client, req)); pull.Pull().Draft || changed.Note != "" || w.lastEvent().Kind != spec.ControlReady {
		t.Errorf("got %+v, recorded %+v", changed, w.lastEvent())
	}
	if changed := must(api.ReadyRoute.Call(w.ctx, w.Client, req)); !strings.Contains(changed.Note, "already") {
		t.Errorf("again: %+v", changed)
	}
	pull.Close(maintainer)
	_, err := api.ReadyRoute.Call(w.ctx, w.Client, req)
	wantFailure(t, err, api.BadRequest, "is closed")
}

func TestAnAgentChangesOnlyItsOwnItemsPullRequests(t *testing.T) {
	w := newWorld(t)
	_, agent := w.started(maintainer)
	person := api.Target{Item: agent.Item}
	_, others, _, _ := w.reviewed()
	open := func(p fake.Pull, linkedBy *api.Target) *fake.Issue {
		p.Title, p.Draft = "Fix", true
		pull := w.repo.OpenPull(maintainer, p)
		if linkedBy != nil {
			must(api.LinkRoute.Call(w.ctx, w.Client, api.PullRequest{Target: *linkedBy, Pull: string(pull.Ref())}))
		}
		return pull
	}
	labelled := open(fake.Pull{Body: "Fixes other/repo#5"}, nil)
	labelled.Label(maintainer, "loop")
	for name, c := range map[string]struct {
		caller  api.Target
		pull    *fake.Issue
		allowed bool
	}{
		"nobody's":              {agent, open(fake.Pull{}, nil), false},
		"another item's":        {agent, others, false},
		"by naming that item":   {api.Target{Item: "2", Agent: agent.Agent}, others, false},
		"by naming it":          {api.Target{Item: "3", Agent: agent.Agent}, others, false},
		"by linking it first":   {agent, open(fake.Pull{}, &agent), false},
		"a fork's, by its name": {agent, open(fake.Pull{Branch: "loop/1", Body: spec.Marker, Fork: true}, &agent), false},
		"one a person linked":   {agent, open(fake.Pull{}, &person), true},
		"one that closes it":    {agent, open(fake.Pull{Body: "Fixes #1"}, &agent), true},
		"one from its branch":   {agent, open(fake.Pull{Branch: "loop/1"}, &agent), true},
		"the item itself":       {api.Target{Item: "4", Agent: string(labelled.Ref())}, labelled, true},
		"a person, anyone's":    {person, open(fake.Pull{}, nil), true},
	} {
		req := api.PullRequest{Target: c.caller, Pull: string(c.pull.Ref())}
		inline := c.pull.Review(maintainer, fake.Commented, "", fake.Inline{Path: "a.go", Body: "Why?"}).Comments[0]
		_, editErr := api.EditRoute.Call(w.ctx, w.Client, api.EditRequest{PullRequest: req, Title: "Mine", Body: "New."})
		_, readyErr := api.ReadyRoute.Call(w.ctx, w.Client, req)
		_, resolveErr := api.ReplyRoute.Call(w.ctx, w.Client, api.ReplyRequest{Target: c.caller, Comment: inline.URL(), Text: "Done.", Resolve: true})
		for _, err := range []error{editErr, readyErr, resolveErr} {
			if c.allowed && err != nil || !c.allowed && !failedWith(err, api.NotYours) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if got := c.pull.Pull(); (got.Title == "Mine") != c.allowed || got.Draft == c.allowed || inline.Resolved() != c.allowed {
			t.Errorf("%s: it is now %+v", name, got)
		}
	}
	if body := labelled.Pull().Body; !strings.Contains(body, "New.\n\nCloses other/repo#5\n") {
		t.Errorf("a pull request that is its own item has %q", body)
	}
}
