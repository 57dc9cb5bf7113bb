package deliver

import (
	"context"
	"errors"

	"loop/spec"
	"loop/tmux"
	"loop/tmux/agent"
)

// watch looks at the pane and reports what is new. It returns the view only if
// there was nothing, so that the item as given still holds.
func (w *worker) watch(ctx context.Context, it *spec.Item) (*tmux.View, error) {
	w.lookDue.Store(false)
	view, err := w.look(ctx, it)
	if err != nil || view.Dead {
		return nil, w.lost(ctx, it, err)
	}
	w.readReceipts(it, view.Pane, !w.profile.Emptied(screenOf(view)))
	events := w.news(it)
	w.seen = w.phase(it, view)
	if w.seen == spec.PhaseTyping && (w.echo.Left(w.Now()) > 0 || w.owesCR(it, view)) {
		w.seen = it.Session.Phase // the text is loop's own
	}
	if events = append(events, w.change(it, w.seen, view.Attached)...); len(events) > 0 {
		return nil, w.report(ctx, events...)
	}
	return &view, nil
}

// look looks twice before it believes in a new dialog: a screen that is half redrawn has no input box either.
func (w *worker) look(ctx context.Context, it *spec.Item) (tmux.View, error) {
	view, err := w.Terminal.Look(ctx, w.target)
	if err == nil && w.profile.Confirms && it.Session.Phase != spec.PhaseBlocked && w.phase(it, view) == spec.PhaseBlocked {
		return w.Terminal.Look(ctx, w.target)
	}
	return view, err
}

// owesCR reports that the box holds the open paste alone, and its CR is yet to go.
// One that tmux keeps refusing is left to count as a draft, of which the ticket is told.
func (w *worker) owesCR(it *spec.Item, view tmux.View) bool {
	if it.Paste == nil || w.tries > maxRefusals || it.Paste.Seq != w.prepared.Seq || view.Pasted != it.Paste.Receipt || view.Sent == view.Pasted {
		return false
	}
	_, holds := w.profile.Holds(screenOf(view), w.prepared.Data.Session.Prompt)
	return holds
}

func (w *worker) phase(it *spec.Item, view tmux.View) spec.Phase {
	if view.InputOff {
		return spec.PhaseBlocked
	}
	return w.profile.Phase(screenOf(view), w.spool.Turn(), it.Session.Ready)
}

func screenOf(view tmux.View) agent.Screen {
	return agent.Screen{Text: view.Text, Title: view.Title, CursorX: view.CursorX, CursorY: view.CursorY, Raw: view.Raw}
}

// change returns session.changed, if it has.
func (w *worker) change(it *spec.Item, phase spec.Phase, attached bool) []spec.Event {
	if phase == it.Session.Phase && attached == it.Session.Attached {
		return nil
	}
	return []spec.Event{w.event(spec.SessionChanged, spec.SessionReport{Phase: phase, Attached: attached})}
}

// lost reports a pane that is dead (err is nil), missing or out of reach.
func (w *worker) lost(ctx context.Context, it *spec.Item, err error) error {
	if err == nil || errors.Is(err, tmux.ErrMissing) {
		return w.died(ctx, it)
	}
	return w.unreachable(ctx, it, err)
}

func (w *worker) unreachable(ctx context.Context, it *spec.Item, cause error) error {
	w.lookDue.Store(true)
	if !it.Session.Live() || it.Session.Phase == spec.PhaseUnreachable {
		return cause
	}
	report := spec.SessionReport{Phase: spec.PhaseUnreachable, Attached: it.Session.Attached, Error: cause.Error()}
	return errors.Join(cause, w.report(ctx, w.event(spec.SessionChanged, report)))
}
