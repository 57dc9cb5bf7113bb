package deliver

import (
	"context"
	"time"

	"loop/spec"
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

// submission is what a worker remembers of a paste whose CR goes in a call of its own.
type submission struct {
	shown   bool      // the box has been seen to hold it
	covered bool      // something else has been seen in the box's place
	waited  bool      // gap was set for the next CR
	tries   int       // calls made for a CR
	gap     spec.Wait // from when the box was seen to hold it
	emptied spec.Wait // from when the box was first seen empty with the CR owed
}

// submit sends the CR of a paste whose text is in, while the screen shows that
// text in the input box. It sends another only after seeing the last become a new line.
func (w *worker) submit(ctx context.Context, it *spec.Item, p tmux.Paste, view tmux.View) error {
	screen := screenOf(view)
	guard, ok := w.profile.SubmitGuard(screen, p.Text)
	if !ok || view.InputOff {
		return w.awaitBox(ctx, it, view)
	}
	p.Guard, w.shown = guard, true
	if view.Sent == p.Receipt {
		if p.Again, _ = w.profile.Holds(screen, p.Text); p.Again == 0 || p.Again >= maxCRs {
			return nil
		}
	}
	if !w.waited && w.profile.Gap > 0 {
		w.waited, w.gap = true, spec.WaitFor(w.Now(), w.profile.Gap)
		return nil
	}
	w.waited, w.tries = false, w.tries+1
	pane, err := w.Terminal.Submit(ctx, p)
	switch {
	case err != nil:
		return w.lost(ctx, it, err)
	case p.Again > 0:
		return nil // the next look tells
	}
	return w.afterCall(ctx, it, pane)
}

// awaitBox settles a paste that is not in the box, though loop has not submitted it.
func (w *worker) awaitBox(ctx context.Context, it *spec.Item, view tmux.View) error {
	phase := w.phase(it, view)
	w.covered = w.covered || phase == spec.PhaseBlocked && !view.InputOff
	switch {
	case !w.profile.Emptied(screenOf(view)):
		w.emptied = spec.Wait{}
	case w.emptied.IsZero():
		w.emptied = spec.WaitFor(w.Now(), emptiedTime)
	case w.emptied.Left(w.Now()) > 0:
	case w.covered && !w.shown && w.profile.Gap > 0 && phase == spec.PhaseIdle:
		// It met a screen that drops pastes: it was never in the box, and no turn has taken it.
		return w.report(ctx, w.outcome(spec.DeliveryRefused, it.Paste, spec.SessionReport{Phase: phase, Attached: view.Attached}))
	default:
		w.sent = it.Paste.Receipt // confirmation tells whether it was submitted or erased
		return w.report(ctx, w.news(it)...)
	}
	return nil
}

// readReceipts notes that the open paste was submitted, if its CR went in and it is not still in the box.
func (w *worker) readReceipts(it *spec.Item, pane tmux.Pane, inBox bool) {
	if it.Paste != nil && pane.Sent == it.Paste.Receipt && (!inBox || w.profile.Gap == 0) {
		w.sent = pane.Sent
	}
}
