package host

import (
	"context"
	"errors"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
	"loop/tmux/agent"
)

func (h *Local) Look(ctx context.Context, a host.Agent) (host.Observation, error) {
	return h.visit(ctx, a, func(c *call, ctx context.Context) error {
		_, err := c.look(ctx)
		return err
	})
}

// look fills in the observation. It returns no view of an agent that is gone.
func (c *call) look(ctx context.Context) (*tmux.View, error) {
	view, err := c.Terminal.Look(ctx, c.target)
	newDialog := err == nil && c.profile.Confirms && c.agent.Phase != spec.PhaseBlocked && c.phase(view) == spec.PhaseBlocked
	if newDialog { // a screen that is half redrawn has no input box either
		view, err = c.Terminal.Look(ctx, c.target)
	}
	if err != nil || view.Dead {
		return nil, c.lost(ctx, err)
	}
	c.readReceipt(view.Pane, !c.profile.Emptied(screenOf(view)))
	c.readNews()
	c.reviewRequests(view)
	c.describe(view)
	c.seen.Ahead.Unsent = c.isAhead() && view.Pasted > view.Sent && (c.seen.Phase == spec.PhaseTyping || c.seen.Phase == spec.PhaseBlocked) // a dialog hides the box
	c.seen.InBox = c.owesCR(view)
	isEchoing := c.echo.Left(c.Now()) > 0
	isOwnText := c.seen.Phase == spec.PhaseTyping && (isEchoing || c.seen.InBox)
	// On a busy machine, the redrawing after a paste can outlast both looks.
	mayBeRedrawing := c.seen.Phase == spec.PhaseBlocked && isEchoing && c.agent.Prompt != nil && !view.InputOff && len(c.seen.Requests) == 0
	if isOwnText || mayBeRedrawing {
		c.seen.Phase = c.agent.Phase
	}
	return &view, nil
}

func (c *call) describe(view tmux.View) {
	c.seen.Phase, c.seen.Attached, c.seen.TakesPrompt = c.phase(view), view.Attached, c.pasteGuard(view) != guardAlwaysFalse
	c.seen.Forgets = c.profile.Forgets
	c.seen.Requests, c.seen.Usage, c.seen.Active = c.spool.Requests(), c.spool.Usage(), c.spool.Active()
}

func (c *call) readNews() { c.warnUnread(c.spool.Read(&c.seen.News)) }

func (c *call) warnUnread(err error) {
	if err != nil {
		c.Log.Warn("cannot read the agent's signals", "item", c.agent.Item, "error", err)
	}
}

// owesCR reports that the input box holds the prompt alone, and its CR is yet to go.
func (c *call) owesCR(view tmux.View) bool {
	p := c.agent.Prompt
	if p == nil || c.paste.crTries > c.agent.Limits.CRTries || view.Pasted != p.Receipt || view.Sent == p.Receipt {
		return false
	}
	_, holds := c.profile.Holds(screenOf(view), p.Text)
	return holds
}

func (c *call) phase(view tmux.View) spec.Phase {
	if view.InputOff {
		return spec.PhaseBlocked
	}
	return c.profile.Phase(screenOf(view), c.spool.Turn(), c.agent.Ready)
}

func screenOf(view tmux.View) agent.Screen {
	return agent.Screen{Text: view.Text, Title: view.Title, CursorX: view.CursorX, CursorY: view.CursorY, Raw: view.Raw}
}

// lost handles a pane that is dead (err is nil), missing or out of reach.
func (c *call) lost(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, tmux.ErrMissing) {
		return c.died(ctx)
	}
	return noAnswer(err)
}
