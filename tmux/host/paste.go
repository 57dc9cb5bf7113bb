package host

import (
	"context"
	"errors"
	"time"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
)

const (
	// echoTime is how long a busy agent may take to show a paste, or to clear it from its box.
	echoTime = time.Second
	// guardAlwaysFalse has tmux reject the paste and mark its receipt as used, so that a delayed duplicate cannot land.
	guardAlwaysFalse = "0"
)

// progress is how far one prompt has got. A CR is the carriage return that submits it.
type progress struct {
	receipt int64
	text    string
	untried bool // certainly nothing of it went in
	sent    bool // it was seen to be submitted

	// The rest is for a CR that goes in a call of its own.
	shown   bool      // the input box has been seen to hold the text
	covered bool      // something else has been seen in the box's place
	waited  bool      // gap was set for the next CR
	crTries int       // calls made for a CR
	gap     spec.Wait // from when the box was seen to hold the text
	emptied spec.Wait // from when the box was first seen empty with the CR owed
}

func (h *Local) Deliver(ctx context.Context, a host.Agent) (host.Observation, error) {
	return h.visit(ctx, a, (*call).deliver)
}

// deliver pastes the prompt, or does whatever its receipt says is left to do.
func (c *call) deliver(ctx context.Context) error {
	if c.paste.gap.Left(c.Now()) > 0 {
		return nil
	}
	p := tmux.Paste{
		Target: c.target, Receipt: c.agent.Prompt.Receipt, Text: c.agent.Prompt.Text,
		TextOnly: c.profile.Gap > 0,
	}
	if c.paste.untried && !c.profile.Confirms && !c.isAhead() { // this profile's guard is the same for every screen, so it needs no look
		p.Guard, _ = c.profile.PasteGuard(screenOf(tmux.View{}))
	} else {
		view, err := c.look(ctx)
		if view == nil || c.sawNews() {
			return err
		}
		if view.Pasted == p.Receipt {
			return c.submit(ctx, p, *view)
		}
		p.Guard = c.pasteGuard(*view)
	}

	c.noteHandled(c.agent.Prompt)
	pane, err := c.Terminal.Paste(ctx, p)
	if errors.Is(err, tmux.ErrMissing) {
		return c.died(ctx)
	}
	c.checkAhead(pane)
	if c.isAhead() {
		return nil
	}
	c.paste.untried = err == nil && pane.Pasted != p.Receipt
	switch {
	case errors.Is(err, tmux.ErrNoAnswer):
		return noAnswer(err)
	case err != nil || pane.Pasted != p.Receipt:
		return c.notPasted(ctx, err)
	}
	c.seen.InBox = p.TextOnly
	c.afterInput(pane)
	return nil
}

// sawNews reports something that the ledger must hear of before the paste goes on, as it may no longer be wanted.
func (c *call) sawNews() bool {
	changed := c.seen.Phase != c.agent.Phase || c.seen.Attached != c.agent.Attached
	return changed || c.isAhead() || c.paste.sent || len(c.seen.Signals)+len(c.seen.Consumed) > 0
}

func (c *call) pasteGuard(view tmux.View) string {
	guard, ok := c.profile.PasteGuard(screenOf(view))
	phase := c.phase(view)
	if ok && (phase == spec.PhaseIdle || phase == spec.PhaseWorking && c.profile.MidTurn) {
		return guard
	}
	return guardAlwaysFalse
}

// afterInput follows a call that gave the pane the text or its CR.
func (c *call) afterInput(pane tmux.Pane) {
	if c.profile.Confirms {
		c.echo = spec.WaitFor(c.Now(), echoTime)
	}
	c.readReceipt(pane, true)
	if c.paste.sent { // else the next look tells
		c.readNews()
	}
}

// notPasted settles a paste that was refused, or that failed with cause, once the receipt shows that nothing went in.
func (c *call) notPasted(ctx context.Context, cause error) error {
	view, err := c.Terminal.Look(ctx, c.target)
	switch {
	case err != nil || view.Dead:
		return c.lost(ctx, err)
	case view.Pasted == c.paste.receipt, host.IsDiskFull(cause):
		return cause // the next call finishes it
	case cause != nil:
		c.seen.Outcome, c.seen.Error = host.Failed, cause.Error()
	default:
		c.seen.Outcome = host.Refused
		c.describe(view)
	}
	return nil
}

// readReceipt notes that the prompt was submitted, if its CR went in and it cannot still be in the box.
func (c *call) readReceipt(pane tmux.Pane, mayBeInBox bool) {
	c.checkAhead(pane)
	if c.agent.Prompt != nil && pane.Sent == c.paste.receipt && (!mayBeInBox || c.profile.Gap == 0) {
		c.paste.sent = true
	}
}

const (
	// emptiedTime is how long a busy agent may take to show a paste. A box that is
	// empty for longer, with the CR owed, was submitted or erased by a person.
	emptiedTime = 5 * time.Second
	// maxCRs bounds the CRs that an agent may take for new lines. Gemini does so
	// with one when the machine is busy; after this many, a person is needed.
	maxCRs = 5
)

// submit sends the CR of a paste whose text is in, while the screen shows that
// text in the input box. It sends another only after seeing the last become a new line.
func (c *call) submit(ctx context.Context, p tmux.Paste, view tmux.View) error {
	screen := screenOf(view)
	guard, ok := c.profile.SubmitGuard(screen, p.Text)
	if !ok || view.InputOff {
		c.awaitBox(view)
		return nil
	}
	p.Guard, c.paste.shown = guard, true
	if view.Sent == p.Receipt {
		p.Again, _ = c.profile.Holds(screen, p.Text)
		if p.Again == 0 || p.Again >= maxCRs {
			return nil
		}
	}
	if !c.paste.waited && c.profile.Gap > 0 {
		c.paste.waited, c.paste.gap = true, spec.WaitFor(c.Now(), c.profile.Gap)
		return nil
	}
	c.paste.waited = false
	c.paste.crTries++
	pane, err := c.Terminal.Submit(ctx, p)
	if err != nil {
		return c.lost(ctx, err)
	}
	if p.Again == 0 { // else the next look tells
		c.afterInput(pane)
	}
	return nil
}

// awaitBox settles a paste that is not in the input box, though loop has not submitted it.
func (c *call) awaitBox(view tmux.View) {
	phase, paste := c.phase(view), &c.paste
	if phase == spec.PhaseBlocked && !view.InputOff {
		paste.covered = true
	}
	// Some screens drop a paste: it is then never in the box, and no turn takes it.
	dropped := paste.covered && !paste.shown && c.profile.Gap > 0 && phase == spec.PhaseIdle
	switch {
	case !c.profile.Emptied(screenOf(view)):
		paste.emptied = spec.Wait{}
	case paste.emptied.IsZero():
		paste.emptied = spec.WaitFor(c.Now(), emptiedTime)
	case paste.emptied.Left(c.Now()) > 0:
	case dropped:
		c.seen.Outcome, c.seen.TakesPrompt = host.Refused, false // tmux did its part
	default:
		paste.sent = true // confirmation tells whether it was submitted or erased
	}
}
