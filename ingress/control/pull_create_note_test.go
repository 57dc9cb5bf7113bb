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
	got := must(w.CreatePull(w.ctx, api.CreateRequest{Target: api.Target{Item: string(pull.Ref())}, Title: "Fix"}))
	if got.Created || !strings.Contains(got.Note, "does not update it") {
		t.Errorf("got %+v", got)
	}
}
