package host_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"loop/dispatch"
	"loop/spec"
	"loop/tmux"
	"loop/tmux/host"
)

// moody is a tmux whose next few listings and pastes fail.
type moody struct {
	host.Terminal
	mu               sync.Mutex // the survey lists panes beside the worker
	listings, pastes int
}

func (m *moody) use(r *rig) {
	r.tweak = func(o *host.Options) { m.Terminal, o.Terminal = r.tmux, m }
}

func (m *moody) fails(left *int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	*left--
	return *left >= 0
}

func (m *moody) Panes(ctx context.Context) ([]tmux.Pane, error) {
	if m.fails(&m.listings) {
		return nil, errors.New("tmux: cannot fork")
	}
	return m.Terminal.Panes(ctx)
}

func (m *moody) Paste(ctx context.Context, p tmux.Paste) (tmux.Pane, error) {
	if m.fails(&m.pastes) {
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

// doubter is a tmux that finds every guard false, whatever the screen shows.
type doubter struct{ host.Terminal }

func (d doubter) Paste(ctx context.Context, p tmux.Paste) (tmux.Pane, error) {
	p.Guard = "0"
	return d.Terminal.Paste(ctx, p)
}

func (d doubter) Submit(ctx context.Context, p tmux.Paste) (tmux.Pane, error) {
	p.Guard = "0"
	return d.Terminal.Submit(ctx, p)
}

// doubt restarts the workers with a doubter, on a clock that outruns every wait.
func (r *rig) doubt() {
	now := time.Now()
	r.tweak = func(o *host.Options) {
		o.Terminal, o.Now = doubter{r.tmux}, func() time.Time { now = now.Add(time.Minute); return now }
	}
	r.restart()
}

func TestAPasteThatIsRefusedForEverIsGivenUp(t *testing.T) {
	r := newRig(t)
	r.doubt()
	r.control(spec.ControlStart, item)
	r.stepUntil("the give-up", func(it *spec.Item) bool { return len(it.GaveUp) == 1 })
	if got := r.last(spec.DeliveryRefused).Error; !strings.Contains(got, "agent.blockedPattern") {
		t.Errorf("the error is %q", got)
	}
}

func TestACRThatIsRefusedForEverCountsAsADraft(t *testing.T) {
	p := newPuppet(t, "gemini")
	p.stepUntil("the paste to be decided", due(dispatch.Paste))
	p.step()
	p.draw("[Pasted Text: 9 lines]")
	p.doubt()
	p.stepUntil("a phase that the ticket hears of", inPhase(spec.PhaseTyping))
}
