package agent

import (
	"strings"

	"loop/spec"
	"loop/tmux"
)

// Screen is one look at a pane. Take all of it in one tmux call.
type Screen struct {
	// Text is the output of `capture-pane -p -e`: the visible lines, not joined,
	// with their attributes, which tell a placeholder from a draft.
	Text             string
	Title            string // #{pane_title}
	CursorX, CursorY int    // #{cursor_x}, #{cursor_y}
	// Raw says that the pane's terminal is not in canonical mode.
	Raw bool
}

// Phase says what the agent is doing: starting, idle, working, blocked or
// typing. ready is Session.Ready: this launch has been at its input box before.
// A dead pane and input that is off are the caller's to see.
func (p *Profile) Phase(s Screen, turn Turn, ready bool) spec.Phase {
	lines := s.lines()
	switch {
	case turn.Asking || p.blocked.matchesAny(lines) || p.dialogTitle.matches(s.Title):
		return spec.PhaseBlocked
	case !ready && !p.started(s, lines):
		return spec.PhaseStarting
	case p.box == nil:
		return spec.PhaseIdle
	}
	in, found := p.box.find(s, lines)
	awaitsTitle := p.readyTitle != nil && !p.readyTitle.matches(s.Title)
	awaitsHook := p.startsByHook && !turn.Started
	switch {
	case !found && !ready && !p.box.option.matchesAny(lines):
		return spec.PhaseStarting
	case !found:
		return spec.PhaseBlocked
	case !ready && (awaitsTitle || awaitsHook):
		return spec.PhaseStarting
	case !in.empty():
		return spec.PhaseTyping
	// No hook fires when a turn is interrupted, and the title can be turned off.
	case p.busyTitle.matches(s.Title) || turn.Working && in.showsWork() || turn.Ending:
		return spec.PhaseWorking
	}
	return spec.PhaseIdle
}

// showsDialog reports a dialog with options, and not just a screen without its box.
func (p *Profile) showsDialog(s Screen) bool {
	return p.dialogTitle.matches(s.Title) || !p.showsBox(s) && p.box.option.matchesAny(s.lines())
}

func (p *Profile) showsBox(s Screen) bool {
	_, found := p.box.find(s, s.lines())
	return found
}

// ReadsScreen reports whether anything that the agent shows can change its phase, once it has been ready.
func (p *Profile) ReadsScreen() bool { return p.box != nil || p.blocked != nil || p.dialogTitle != nil }

func (p *Profile) started(s Screen, lines []string) bool {
	if p.ready != nil {
		return p.ready.matchesAny(lines)
	}
	return s.Raw && strings.TrimSpace(strings.Join(lines, "")) != ""
}

// PasteGuard returns a tmux format that is true while it is safe to paste into
// a pane that has just looked like s, or false if s itself is not safe. Give it
// to `if-shell -F -t PANE`, and-ed with the caller's own conditions. It may hold
// any character but a newline, so pass it as one argument. Do not give it to
// display-message, which also expands %.
func (p *Profile) PasteGuard(s Screen) (format string, ok bool) {
	phase := p.Phase(s, Turn{}, true)
	return p.guard(s), phase == spec.PhaseIdle || phase == spec.PhaseWorking && p.MidTurn
}

// SubmitGuard is PasteGuard for a CR that does not go in the same call as its
// paste. It is offered only while the box Holds the prompt. If it is not, or
// tmux finds it false, look again later: the text stays in the box.
func (p *Profile) SubmitGuard(s Screen, prompt string) (format string, ok bool) {
	_, holds := p.Holds(s, prompt)
	return p.guard(s), (holds || p.box == nil) && p.Phase(s, Turn{}, true) != spec.PhaseBlocked
}

// pasteTail is how much of a prompt's end is looked for: loop's own closing words.
const pasteTail = 12

// Holds reports that the input box holds a pasted prompt, and that nobody has
// typed after it. newlines counts the CRs that the agent took for a new line.
func (p *Profile) Holds(s Screen, prompt string) (newlines int, ok bool) {
	if p.box == nil {
		return 0, false
	}
	in, found := p.box.find(s, s.lines())
	if !found || !in.talksToModel() {
		return 0, false
	}
	for y := s.CursorY; y > in.top && in.lines[y] == ""; y-- {
		newlines++
	}
	prompt = squeeze(prompt)
	return newlines, p.box.folded.matches(in.text()) || strings.HasSuffix(in.text(), prompt[max(0, len(prompt)-pasteTail):])
}

// Emptied reports that the input box shows and holds nothing. If a CR has been
// owed for some seconds, a person has then submitted or erased the paste, and
// no CR is to be sent: count it as pasted, and confirmation tells which it was.
func (p *Profile) Emptied(s Screen) bool {
	if p.box == nil {
		return false
	}
	in, found := p.box.find(s, s.lines())
	return found && in.empty()
}

// guard holds while no dialog has opened since s, and none is about to where that matters.
func (p *Profile) guard(s Screen) string {
	if p.busyTitle != nil && !p.MidTurn {
		return tmux.AllOf(p.guardAgainstDialogs(s), equal(p.busyTitle.inTitle(), 0))
	}
	return p.guardAgainstDialogs(s)
}

func (p *Profile) guardAgainstDialogs(s Screen) string {
	var conditions []string
	if p.blocked != nil {
		conditions = append(conditions, equal(p.blocked.onScreen(), 0))
	}
	if p.dialogTitle != nil {
		conditions = append(conditions, equal(p.dialogTitle.inTitle(), 0))
	}
	if p.box != nil {
		conditions = append(conditions, p.box.conditions(s, s.lines())...)
	}
	return tmux.AllOf(conditions...)
}
