package deliver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loop/spec"
	"loop/tmux"
	"loop/tmux/agent"
)

// keptScrollbacks is how many of an item's sessions leave a file: parking ends one often.
const keptScrollbacks = 10

// died reports an agent whose pane is dead or missing, after all that can still be learned from it.
func (w *worker) died(ctx context.Context, it *spec.Item) error {
	pane, text, err := w.Terminal.Scrollback(ctx, w.target)
	missing := errors.Is(err, tmux.ErrMissing)
	if err != nil && !missing {
		return w.unreachable(ctx, it, err)
	}
	cause := "the agent's tmux pane is gone"
	if !missing {
		w.keep(text)
		cause = "the agent exited"
		if pane.Exit != "" {
			cause += " with " + pane.Exit
		}
		if line := lastLine(text); line != "" && !it.Session.Ready {
			cause += " while starting: " + line
		}
	}
	events := append(w.lastNews(it, pane, missing), w.event(spec.SessionDied, spec.SessionReport{Error: cause}))
	if err := w.report(ctx, events...); err != nil {
		return err
	}
	w.remove(ctx, w.target) // only now: the pane holds the receipts
	return agent.Forget(w.Config.StateDir, w.ref)
}

// lastNews is news of a pane that will take no more input. The open paste stays
// open only if it may have been submitted.
func (w *worker) lastNews(it *spec.Item, pane tmux.Pane, missing bool) []spec.Event {
	w.readReceipts(it, pane, false)
	events := w.news(it)
	if p := it.Paste; p != nil && w.sent != p.Receipt && (!missing || w.untried == p.Receipt) {
		events = append(events, w.outcome(spec.DeliveryRefused, p, spec.SessionReport{}))
	}
	return events
}

func (w *worker) remove(ctx context.Context, dead tmux.Target) {
	if err := w.Terminal.End(ctx, dead); err != nil && ctx.Err() == nil {
		w.Log.Warn("cannot remove a dead pane; the next launch will", "item", w.ref, "error", err)
	}
}

func (w *worker) end(ctx context.Context, it *spec.Item) error {
	// A crash may have hidden the pane's start, so it is found by its nonce.
	panes, err := w.Terminal.Panes(ctx)
	if err != nil {
		return w.unreachable(ctx, it, err)
	}
	i := slices.IndexFunc(panes, func(p tmux.Pane) bool { return p.Nonce == w.target.Nonce })
	if i < 0 {
		return w.ended(ctx, it)
	}
	pane := panes[i]
	if it.Paste != nil { // its receipt goes with the pane
		return w.report(ctx, w.lastNews(it, pane, false)...)
	}
	if it.Session.End == spec.Parking && !pane.Dead {
		if view, err := w.watch(ctx, it); view == nil {
			return err
		}
	}
	_, text, err := w.Terminal.Scrollback(ctx, pane.Target)
	if err == nil {
		w.keep(text)
		err = w.Terminal.End(ctx, pane.Target)
	}
	if err != nil && !errors.Is(err, tmux.ErrMissing) {
		return w.unreachable(ctx, it, err)
	}
	return w.ended(ctx, it)
}

func (w *worker) ended(ctx context.Context, it *spec.Item) error {
	events := append(w.lastNews(it, tmux.Pane{}, true), w.event(spec.SessionEnded, spec.SessionReport{}))
	if err := w.report(ctx, events...); err != nil {
		return err
	}
	return agent.Forget(w.Config.StateDir, w.ref)
}

func (w *worker) cleanup(ctx context.Context, it *spec.Item) error {
	if err := w.Workspaces.Remove(ctx, w.ref, it.Cleanup == spec.CleanupForced); err != nil {
		return w.report(ctx, w.event(spec.WorkspaceKept, spec.SessionReport{Error: err.Error()}))
	}
	return w.report(ctx, w.event(spec.WorkspaceRemoved, spec.SessionReport{}))
}

// ScrollbackDir holds the text of an item's past sessions, in files that sort by age.
func ScrollbackDir(stateDir string, item spec.Ref) string {
	return filepath.Join(stateDir, "scrollback", item.FileName())
}

// keep saves a session's text. A failure must not keep the session from ending.
func (w *worker) keep(text string) {
	dir := ScrollbackDir(w.Config.StateDir, w.ref)
	text = strings.TrimRight(w.Boundary.Redact(text), " \n") + "\n"
	err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, fmt.Sprintf("%012d.txt", w.id)), []byte(text), 0o600))
	files, _ := os.ReadDir(dir) // without them, none is pruned
	for _, old := range files[:max(0, len(files)-keptScrollbacks)] {
		err = errors.Join(err, os.Remove(filepath.Join(dir, old.Name())))
	}
	if err != nil {
		w.Log.Warn("cannot keep the scrollback", "item", w.ref, "error", err)
	}
}

// lastLine is the last thing that a dead pane's program printed.
func lastLine(text string) string {
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "Pane is dead") {
			return line
		}
	}
	return ""
}
