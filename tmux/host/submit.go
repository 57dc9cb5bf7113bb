package host

import (
	"context"
	"time"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
)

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
