package host

import (
	"context"
	"time"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
	"loop/tmux/agent"
)

// Answer looks first, since a person at the terminal may just have answered. The news that
// this reads is not lost: the next call has an older Cursor, and so gets it again.
func (h *Local) Answer(ctx context.Context, a host.Agent, answer host.Answer) error {
	_, err := h.visit(ctx, a, func(c *call, ctx context.Context) error {
		if _, err := c.look(ctx); err != nil {
			return err
		}
		return c.spool.Answer(ctx, answer)
	})
	return err
}

// reviewRequests closes the requests that the screen shows to be over.
func (c *call) reviewRequests(view tmux.View) {
	if !c.spool.Turn().Asking {
		return
	}
	keyAt, screen := view.KeyAt, screenOf(view)
	isOwnText := c.echo.Left(c.Now()) > 0 || view.Pasted > view.Sent
	if !isOwnText && c.profile.Phase(screen, agent.Turn{}, true) == spec.PhaseTyping {
		keyAt = time.Now() // a draft shows a person too
	}
	unsure, err := c.spool.Review(screen, keyAt, c.Now())
	if err != nil {
		c.Log.Warn("cannot note what became of a request", "item", c.agent.Item, "error", err)
	}
	c.seen.LookAgain = c.seen.LookAgain || unsure
}
