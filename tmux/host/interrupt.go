package host

import (
	"context"
	"time"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
)

// interruptPace is how soon the screen may show the effect of a step of an interruption.
const interruptPace = 100 * time.Millisecond

// keyEchoTime is how long an agent may take to draw all that a key has done.
const keyEchoTime = 300 * time.Millisecond

// keyboard is a Terminal that can press keys. Without one, no turn can be interrupted.
type keyboard interface {
	Press(ctx context.Context, t tmux.Target, in tmux.Input) error
}

var _ keyboard = (*tmux.Servers)(nil)

func (h *Local) Interrupt(ctx context.Context, a host.Agent) (host.Observation, error) {
	return h.visit(ctx, a, (*call).interrupt)
}

// interrupt takes one step towards an agent that is at rest. A turn that a queued prompt begins is ended too.
func (c *call) interrupt(ctx context.Context) error {
	view, err := c.look(ctx)
	if view == nil {
		c.seen.Interrupted = c.seen.Gone
		return err
	}
	next, done := c.profile.Interruption(screenOf(*view), c.spool.Turn())
	mayShowMore := c.echo.Left(c.Now()) > 0
	c.seen.Interrupted = done && !mayShowMore && !c.spool.SubagentWorks()
	if c.seen.Interrupted {
		return nil
	}
	c.seen.Wait, c.seen.LookAgain, c.seen.TakesPrompt = interruptPace, true, false
	if c.seen.Phase == spec.PhaseTyping && !done {
		c.seen.Phase = spec.PhaseWorking // the text is loop's own, or stands beside a turn
	}
	keys, canPress := c.Terminal.(keyboard)
	if next.Guard == "" || !canPress {
		return c.spool.DenyAll(ctx)
	}
	c.echo = spec.WaitFor(c.Now(), keyEchoTime)
	if next.Text != "" {
		c.echo = spec.WaitFor(c.Now(), echoTime)
	}
	if err := keys.Press(ctx, c.target, next); err != nil {
		return c.lost(ctx, err)
	}
	return nil
}
