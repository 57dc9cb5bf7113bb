package agent

import (
	"slices"
	"strings"
	"time"

	"loop/tmux"
)

const (
	// repeatGap is well beyond the time in which an agent takes a second Escape for a wish
	// to rewind its conversation. It also lets a busy one show a text before that is given again.
	repeatGap = 1500 * time.Millisecond
	// keyGap lets an agent act on any other key.
	keyGap = 300 * time.Millisecond
)

// claudePlaceholder keeps Claude Code's box from being empty at an Escape. Into an empty
// box it puts a prompt that has had no answer, which it then drops from the conversation.
const claudePlaceholder = "(loop is interrupting)"

// codexStop ends the commands that Codex leaves running when its turn is interrupted.
const codexStop = "/stop"

// mayHaveLeftCommands reports an interruption on the screen that no stopCommand has followed.
func (p *Profile) mayHaveLeftCommands(lines []string) bool {
	for _, line := range slices.Backward(lines) {
		if p.interruptedLine.matches(line) || p.stoppedLine.matches(line) {
			return p.interruptedLine.matches(line)
		}
	}
	return false
}

// Interruption returns the next input on the way to an agent that is at rest, with its guard. If there is
// none to give now, its Guard is empty. Each step follows from the screen, so a crash between two loses nothing.
func (p *Profile) Interruption(s Screen, turn Turn) (next tmux.Input, done bool) {
	if p.box == nil {
		return tmux.Input{}, true
	}
	in, found := p.box.find(s, s.lines())
	asks := turn.Asking || p.dialogTitle.matches(s.Title)
	if asks || turn.Ending || !found || p.blocked.matchesAny(in.lines) {
		return tmux.Input{}, !asks && !turn.Ending && !turn.Working
	}
	holds := func(text string) bool {
		return text != "" && in.text() != "" && strings.ReplaceAll(in.text(), squeeze(text), "") == ""
	}
	busy := p.busyTitle.matches(s.Title)
	working := busy || turn.Working && (in.showsWork() || holds(p.placeholder))
	next = tmux.Input{Guard: p.guardAgainstDialogs(s), Quiet: repeatGap}
	switch {
	case working && p.placeholder != "" && in.empty():
		next.Text = p.placeholder
	case busy:
		next.Key, next.Guard = "Escape", tmux.AllOf(next.Guard, p.busyTitle.inTitle())
	case working:
		next.Key = "Escape"
	case p.stopCommand != "" && in.text() == p.stopCommand:
		next.Key, next.Guard, next.Quiet = "Enter", p.guard(s), keyGap
	case holds(p.placeholder) || holds(p.stopCommand):
		next.Key, next.Quiet = "C-u", keyGap
	case in.empty() && p.mayHaveLeftCommands(in.lines):
		next.Text, next.Guard = p.stopCommand, p.guard(s)
	default:
		return tmux.Input{}, true
	}
	return next, false
}
