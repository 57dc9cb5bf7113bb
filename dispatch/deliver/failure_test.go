package deliver_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"loop/dispatch/deliver"
	"loop/spec"
	"loop/tmux"
)

// moody is a tmux whose next few listings and pastes fail.
type moody struct {
	deliver.Terminal
	listings, pastes int
}

func (m *moody) use(r *rig) {
	r.tweak = func(o *deliver.Options) { m.Terminal, o.Terminal = r.tmux, m }
}

func (m *moody) Panes(ctx context.Context) ([]tmux.Pane, error) {
	if m.listings--; m.listings >= 0 {
		return nil, errors.New("tmux: cannot fork")
	}
	return m.Terminal.Panes(ctx)
}

func (m *moody) Paste(ctx context.Context, p tmux.Paste) (tmux.Pane, error) {
	if m.pastes--; m.pastes >= 0 {
		return tmux.Pane{}, errors.New("tmux: cannot fork")
	}
	return m.Terminal.Paste(ctx, p)
}

func TestPassingTmuxErrorHidesNoStart(t *testing.T) {
	var m moody
	r := newRig(t, m.use)
	r.control(spec.ControlStart, item)
	r.stepOnFullDisk()
	m.listings = 1
	if err := r.workers.Step(t.Context(), item); err == nil {
		t.Error("the step did not fail")
	}
	r.stepUntil("the first prompt", drained)
	if panes := r.panes(); len(panes) != 1 {
		t.Errorf("the panes are %+v", panes)
	}
}

func TestLastingTmuxErrorFailsTheLaunch(t *testing.T) {
	r := newRig(t, (&moody{listings: 1000}).use)
	r.control(spec.ControlStart, item)
	r.run()
	r.await(item, "the give-up", func(it *spec.Item) bool { return len(it.GaveUp) == 1 })
	if got := r.last(spec.SessionFailed).Error; !strings.HasPrefix(got, "tmux: cannot fork") {
		t.Errorf("the error is %q", got)
	}
}

func TestFailureIsRecordedBeforeAnotherTry(t *testing.T) {
	r := newRig(t, (&moody{pastes: 1}).use)
	r.control(spec.ControlStart, item)
	r.stepUntil("the paste", func(it *spec.Item) bool { return it.Paste != nil })
	r.stepOnFullDisk()
	r.stepUntil("the first prompt", drained)
	r.expectReports("started changed:idle prepared failed prepared pasted")
}
