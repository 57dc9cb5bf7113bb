package host

import (
	"context"
	"errors"
	"slices"
	"strings"

	"loop/spec/host"
	"loop/tmux"
	"loop/tmux/agent"
)

// died learns all that it still can from a pane that is dead or missing.
func (c *call) died(ctx context.Context) error {
	pane, text, err := c.Terminal.Scrollback(ctx, c.target)
	missing := errors.Is(err, tmux.ErrMissing)
	if err == nil || missing {
		err = c.endProcesses(ctx, c.agent) // before the report, after which a crash would forget them
	}
	if err != nil {
		return noAnswer(err)
	}
	if missing {
		c.seen.Gone, c.seen.Error = true, "the agent's tmux pane is gone"
		c.settlePrompt(nil)
		return nil
	}
	c.KeepScrollback(c.agent.LaunchID, text)
	c.seen.Gone, c.seen.Error = true, "the agent exited"
	if pane.Exit != "" {
		c.seen.Error += " with " + pane.Exit
	}
	if line := lastLine(text); line != "" && !c.agent.Ready {
		c.seen.Error += " while starting: " + line
	}
	c.settlePrompt(&pane)
	return nil
}

// settlePrompt reads the last news of a pane that will take no more input. If
// the pane is missing, so is its receipt, and the outcome may stay unknown.
func (c *call) settlePrompt(pane *tmux.Pane) {
	c.warnUnread(c.spool.ReadLast(&c.seen.News))
	c.seen.Usage = c.spool.Usage()
	if pane != nil {
		c.readReceipt(*pane, false)
	}
	c.seen.Phase = ""
	if c.agent.Prompt != nil && (pane != nil || c.paste.untried) {
		c.seen.Outcome = host.Refused // unless it was sent
	}
}

func (h *Local) End(ctx context.Context, a host.Agent) (host.Observation, error) {
	return h.visit(ctx, a, (*call).end)
}

func (c *call) end(ctx context.Context) error {
	// A crash may have hidden the pane's start, so it is found by its nonce.
	panes, err := c.Terminal.Panes(ctx)
	if err == nil {
		err = tmux.ErrMissing
	}
	if pane, found := tmux.FindPane(panes, c.agent.Nonce); found {
		if c.agent.Prompt != nil { // its receipt would go with the pane
			c.settlePrompt(&pane)
			return nil
		}
		c.checkAhead(pane)
		var text string
		if _, text, err = c.Terminal.Scrollback(ctx, pane.Target); err == nil {
			c.KeepScrollback(c.agent.LaunchID, text)
			err = c.Terminal.End(ctx, pane.Target)
		}
	}
	if errors.Is(err, tmux.ErrMissing) {
		err = c.endProcesses(ctx, c.agent)
	} else if err == nil {
		err = c.endScriptProcesses(ctx, c.agent)
	}
	if err != nil {
		return noAnswer(err)
	}
	c.seen.Gone = true
	c.settlePrompt(nil)
	return nil
}

func (h *Local) Release(ctx context.Context, a host.Agent) error {
	h.panes.Delete(a.Item)
	if a.Pane != "" {
		h.removeDeadPane(ctx, tmux.Target{ID: a.Pane, Nonce: a.Nonce})
	}
	return agent.Forget(h.opts.Config.StateDir, a.Item, a.Seq)
}

func (h *Local) removeDeadPane(ctx context.Context, dead tmux.Target) {
	if err := h.opts.Terminal.End(ctx, dead); err != nil && ctx.Err() == nil {
		h.opts.Log.Warn("cannot remove a dead pane; the next launch will", "pane", dead.ID, "error", err)
	}
}

// lastLine is the last thing that a dead pane's program printed.
func lastLine(text string) string {
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "Pane is dead") {
			return line
		}
	}
	return ""
}
