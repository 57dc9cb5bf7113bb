package host

import (
	"context"
	"sync"
	"sync/atomic"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
	"loop/tmux/agent"
)

// pane is what the host remembers of one launch. Losing it costs nothing but
// certainty about a paste whose pane has vanished.
type pane struct {
	mu    sync.Mutex
	spool *agent.Spool
	echo  spec.Wait // in which text in the input box is still the last paste
	paste progress
	nonce string

	handled host.Ahead // what the item's receipt file has

	// These are as of the last call.
	ignoresOutput atomic.Bool
	watch         atomic.Pointer[agent.Watch]
}

// call is one Look, Deliver, Answer, Interrupt or End.
type call struct {
	*Options
	*pane
	agent   host.Agent
	target  tmux.Target
	profile *agent.Profile
	seen    host.Observation
}

// visit runs do on an agent's pane, and returns what it saw.
func (h *Local) visit(ctx context.Context, a host.Agent, do func(*call, context.Context) error) (_ host.Observation, err error) {
	c := &call{Options: &h.opts, agent: a, target: tmux.Target{ID: a.Pane, Nonce: a.Nonce}}
	if c.profile, err = h.profileOf(a.Item, a.Profile, []string{a.Profile}, a.Patterns); err != nil { // only a launch needs its real command
		return host.Observation{}, err
	}
	known, _ := h.panes.LoadOrStore(a.Item, new(pane))
	c.pane = known.(*pane)
	c.ignoresOutput.Store(a.Ready && !c.profile.ReadsScreen())
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nonce != a.Nonce {
		c.nonce, c.spool, c.echo, c.paste = a.Nonce, nil, spec.Wait{}, progress{}
		c.handled = c.loadHandled()
	}
	if c.spool == nil || c.spool.Cursor() != a.Cursor {
		c.spool = c.profile.Spool(c.Config.StateDir, a.Item, a.Seq)
	}
	if p := a.Prompt; p != nil && (p.Receipt != c.paste.receipt || p.Text != c.paste.text) {
		c.paste = progress{receipt: p.Receipt, text: p.Text, untried: p.Fresh}
	}
	if c.handled.Receipt > c.knownReceipt() {
		c.seen.Ahead = c.handled
	}

	if err := do(c, ctx); err != nil {
		return host.Observation{}, err
	}
	if c.isAhead() {
		c.seen.Outcome, c.paste = "", progress{}
	} else if a.Prompt != nil && c.paste.sent {
		c.seen.Outcome = host.Submitted
	}
	c.watch.Store(c.spool.Watch())
	c.seen.Cursor, c.seen.Wait = c.spool.Cursor(), max(c.seen.Wait, c.paste.gap.Left(c.Now()))
	c.seen.LookAgain = c.seen.LookAgain || c.echo.Left(c.Now()) > 0 || c.spool.Turn().Ending
	return c.seen, nil
}
