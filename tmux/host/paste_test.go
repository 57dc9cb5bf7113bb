package host_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/scenarios/standin"
	"loop/tmux"
	"loop/tmux/host"
)

const repeatMark = "repeat"

// pasteOnly fails the test by a nil dereference at any other use of tmux, once Terminal is nil.
type pasteOnly struct {
	host.Terminal
	paste func(context.Context, tmux.Paste) (tmux.Pane, error)
}

func (p pasteOnly) Paste(ctx context.Context, paste tmux.Paste) (tmux.Pane, error) {
	return p.paste(ctx, paste)
}

func TestReadyAgentCostsOneCallBetweenTwoCommits(t *testing.T) {
	r := newRig(t)
	r.start()
	r.expectReports("started changed:idle prepared pasted")

	calls := 0
	terminal := &pasteOnly{Terminal: r.tmux, paste: func(ctx context.Context, p tmux.Paste) (tmux.Pane, error) {
		calls++
		return r.tmux.Paste(ctx, p)
	}}
	r.tweak = func(o *host.Options) { o.Terminal = terminal }
	r.restart()
	r.step() // a daemon reads each pane's receipts once
	terminal.Terminal = nil
	r.comment(item, "first")
	r.comment(item, "second")
	r.step()
	r.step()
	recorded := r.last(spec.DeliveryPrepared).Prompt
	r.expectReports("prepared pasted")
	prompt := r.prompts(item, 2)[1]
	if _, rest, _ := strings.Cut(prompt, `"first"`); calls != 1 || prompt != recorded || !strings.Contains(rest, `"second"`) {
		t.Errorf("after %d calls the agent has %q; the ledger has %q", calls, prompt, recorded)
	}
}

func TestDialogHoldsWithoutSpendingAnAttempt(t *testing.T) {
	r := newRig(t)
	r.start()
	r.ledger.take()
	r.tell(standin.OpenDialog)
	r.comment(item, "hello")
	for range 4 {
		r.step()
	}
	r.expectReports("prepared refused:blocked")
	if it := r.item(item); it.Hold != spec.HoldDialog || it.Queue[0].Attempts != 0 {
		t.Errorf("the hold is %q and the queue %+v", it.Hold, it.Queue)
	}
	r.tell(standin.CloseDialog)
	r.stepUntil("the delivery", drained)
	r.expectReports("changed:idle prepared pasted")
	r.prompts(item, 2)
}

func TestInputOffHolds(t *testing.T) {
	r := newRig(t)
	r.start()
	r.tmux.Do("select-pane", "-d", "-t", r.pane().ID)
	r.comment(item, "hello")
	r.stepUntil("the hold", inPhase(spec.PhaseBlocked))
	r.tmux.Do("select-pane", "-e", "-t", r.pane().ID)
	r.stepUntil("the delivery", drained)
	r.prompts(item, 2)
}

func TestCrashAtEachPointOfAPaste(t *testing.T) {
	for name, before := range map[string]func(*rig){
		"before the call":   func(*rig) {},
		"before the CR":     (*rig).pasteText,
		"before the report": (*rig).stepOnFullDisk,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.start()
			r.prepare()
			r.ledger.take()
			before(r)
			r.restart()
			r.step()
			r.expectReports("pasted")
			r.comment(item, "next")
			r.stepUntil("the next delivery", drained)
			if prompts := r.prompts(item, 3); strings.Count(strings.Join(prompts, ""), "hello") != 1 {
				t.Errorf("the prompts are %q", prompts)
			}
		})
	}
}

func TestOwedCRWaitsForADialog(t *testing.T) {
	r := newRig(t)
	r.start()
	r.prepare()
	r.ledger.take()
	r.pasteText()
	r.tell(standin.OpenDialog)
	r.restart()
	for range 3 {
		r.step()
	}
	r.expectReports("changed:blocked")
	r.tell(standin.CloseDialog)
	r.stepUntil("the delivery", drained)
	r.expectReports("changed:idle pasted")
	r.prompts(item, 2)
}

func TestOnlyAnUnknownOutcomeIsMarkedAsARepeat(t *testing.T) {
	die := func(r *rig) { r.tell(standin.Die) }
	vanish := func(r *rig) { r.tmux.Do("kill-pane", "-t", r.pane().ID) }
	pasteUnreported := func(r *rig) { r.stepOnFullDisk(); r.prompts(item, 2) }
	restart := (*rig).restart
	for name, c := range map[string]struct {
		story   []func(*rig)
		reports string
		repeat  bool
	}{
		"dead":                        {[]func(*rig){die}, "refused+died", false},
		"missing":                     {[]func(*rig){vanish}, "refused+died", false},
		"missing, and the disk full":  {[]func(*rig){vanish, (*rig).stepOnFullDisk}, "refused+died", false},
		"dead after a crash":          {[]func(*rig){die, restart}, "refused+died", false},
		"missing after a crash":       {[]func(*rig){vanish, restart}, "died", true},
		"pasted, dead after a crash":  {[]func(*rig){pasteUnreported, die, restart}, "pasted+died", false},
		"pasted, unreported, missing": {[]func(*rig){pasteUnreported, vanish}, "pasted+died", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.start()
			r.tmux.Do("set-option", "-g", "exit-empty", "off") // a paste that catches the server exiting has an unknown outcome
			r.prepare()
			r.ledger.take()
			for _, happen := range c.story {
				happen(r)
			}
			r.step()
			r.expectReports(c.reports)
			r.stepUntil("the delivery", drained)
			if prompt := r.prompts(item, 2)[1]; !strings.Contains(prompt, "hello") || strings.Contains(prompt, repeatMark) != c.repeat {
				t.Errorf("the prompt is %q", prompt)
			}
		})
	}
}

func TestHungTmuxHoldsAndLaunchesNothing(t *testing.T) {
	r := newRig(t, func(r *rig) { r.tweak = func(o *host.Options) { o.Terminal = r.tmux.Servers } })
	r.start()
	r.prepare()
	r.ledger.take()
	thaw := r.tmux.Hang()
	r.tmux.Timeout = 50 * time.Millisecond
	r.control(spec.ControlStart, "octo/a.js#2")
	for _, ref := range []spec.Ref{item, item, "octo/a.js#2"} {
		if err := r.workers.Step(t.Context(), ref); !errors.Is(err, tmux.ErrNoAnswer) {
			t.Fatalf("the step for %s returned %v", ref, err)
		}
	}
	r.expectReports("changed:unreachable")
	thaw()
	r.tmux.Timeout = 0
	r.stepUntil("the delivery", drained)
	r.expectReports("changed:idle pasted")
	r.prompts(item, 2)
}

type failingPaste struct{ host.Terminal }

func (failingPaste) Paste(context.Context, tmux.Paste) (tmux.Pane, error) {
	return tmux.Pane{}, errors.New("tmux: no space left")
}

func TestPasteThatFailsSpendsAnAttempt(t *testing.T) {
	r := newRig(t, func(r *rig) { r.tweak = func(o *host.Options) { o.Terminal = failingPaste{r.tmux} } })
	r.control(spec.ControlStart, item)
	r.stepUntil("the give-up", func(it *spec.Item) bool { return len(it.GaveUp) == 1 })
	if got := r.last(spec.DeliveryFailed).Error; got != "tmux: no space left" || dispatch.Next(r.item(item)) != dispatch.Watch {
		t.Errorf("the error is %q", got)
	}
	r.expectReports("started changed:idle prepared failed prepared failed")
}
