package control

import (
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
)

func TestCreatePromisesNoPushThatMissesThePullRequest(t *testing.T) {
	w := newWorld(t)
	pull := w.repo.OpenPull(stranger, fake.Pull{Fork: true})
	pull.Label(maintainer, "loop")
	w.set(pull, func(it *spec.Item) { it.Checkout.MissesPull = true })
	got := must(api.CreateRoute.Call(w.ctx, w.Client, api.CreateRequest{Target: api.Target{Item: string(pull.Ref())}, Title: "Fix"}))
	if got.Created || !strings.Contains(got.Note, "does not update it") {
		t.Errorf("got %+v", got)
	}
}

func TestAnIssueGetsItsOwnPullRequestIfNoPushReachesTheOneItStartedOn(t *testing.T) {
	w := newWorld(t)
	issue, pull := w.repo.OpenIssue(maintainer, "Bug", ""), w.repo.OpenPull(stranger, fake.Pull{Fork: true})
	issue.Label(maintainer, "loop")
	w.set(issue, func(it *spec.Item) { it.Via, it.Checkout.MissesPull = pull.Ref(), true })
	got := must(api.CreateRoute.Call(w.ctx, w.Client, api.CreateRequest{Target: api.Target{Item: string(issue.Ref())}, Title: "Fix", Head: "other"}))
	if !got.Created || got.Pull == pull.Ref() {
		t.Errorf("got %+v", got)
	}
}
