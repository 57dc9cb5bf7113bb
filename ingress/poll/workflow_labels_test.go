package poll_test

import (
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
)

func TestAWorkflowsLabelIsFoundOnTheFirstRunAndAfterIt(t *testing.T) {
	w := newWorld(t, fake.Quirks{})
	open := func() *fake.Issue { return w.repo.OpenIssue(owner, "Crash", "") }
	before, swapped, overlaid, other, after := open(), open(), open(), open(), open()
	w.inTurn(
		func() { before.Label(owner, "loop:plan"); other.Label(owner, "loophole") },
		func() { swapped.Label(owner, "loop"); overlaid.Label(owner, "loop") },
		func() { swapped.Label(owner, "Loop:Spec"); overlaid.Label(stranger, "loop:plan") },
		func() { swapped.Unlabel(owner, "loop") },
	)
	w.pass(time.Minute)
	w.watch().poll()
	after.Label(owner, "loop:plan")
	w.poll()
	for _, issue := range []*fake.Issue{before, swapped, overlaid, after} {
		w.wantStatus(issue, spec.Running)
	}
	w.wantStatus(other, "")
	w.settle()
	w.wantIdle(12)
}
