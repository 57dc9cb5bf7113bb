package agent

import (
	"slices"
	"strings"
	"unicode"
)

// box describes an agent's input box. A dialog takes the box's place and the
// cursor with it, which no words in the conversation can do. So the box is
// looked for at the cursor, and whatever else is there counts as a dialog.
type box struct {
	// marker matches the start of the box's first line in any mode, and prompt
	// only in the mode that talks to the model, not a shell.
	marker, prompt *pattern
	indent         int // the column at which text starts, on every line
	// placeholder matches the first line of an empty box, where its words are not dim.
	placeholder *pattern
	// folded matches the whole of the text, without spaces, that stands for a long paste.
	folded *pattern
	// option matches the selected line of a dialog.
	option *pattern
	// working matches a line near the box during a turn.
	working *pattern
	// cursor says that the box shows the terminal's own cursor, and dialogs hide it.
	cursor bool
}

// input is a box as it stands on a screen.
type input struct {
	*box
	screen Screen
	lines  []string
	top    int
}

// find looks upwards from the cursor for the box's first line.
func (b *box) find(s Screen, lines []string) (input, bool) {
	if s.CursorY >= len(lines) || s.CursorX < b.indent {
		return input{}, false
	}
	margin := strings.Repeat(" ", b.indent)
	for y := s.CursorY; y >= 0; y-- {
		line := lines[y] + margin
		if b.marker.matches(line) && !b.option.matches(line) {
			return input{box: b, screen: s, lines: lines, top: y}, true
		}
		if !strings.HasPrefix(line, margin) {
			break
		}
	}
	return input{}, false
}

func (in input) talksToModel() bool { return in.prompt.matches(in.lines[in.top] + " ") }

// text is what stands in the box from its first line to the cursor's, without
// spaces, which wrapping adds and removes.
func (in input) text() string {
	first := []rune(in.lines[in.top])
	rest := in.lines[in.top+1 : in.screen.CursorY+1]
	return squeeze(string(first[min(in.indent, len(first)):]) + strings.Join(rest, ""))
}

func (in input) empty() bool {
	if in.screen.CursorY != in.top || in.screen.CursorX != in.indent || !in.talksToModel() {
		return false
	}
	if in.text() == "" { // a draft may start with an empty line
		return in.top+1 < len(in.lines) && strings.HasPrefix(in.lines[in.top+1], "─")
	}
	return in.placeholder.matches(in.lines[in.top]) || in.screen.dim(in.top, in.indent+1)
}

// hintLines is how far above the box an agent's spinner can be, past a tip and a rule.
const hintLines = 6

func (in input) showsWork() bool {
	return in.working.matchesAny(in.lines[max(0, in.top-hintLines):])
}

// conditions hold while the screen is still as it was. None has any of its text.
func (b *box) conditions(s Screen, lines []string) []string {
	conditions := []string{
		equal("#{cursor_x}", s.CursorX), equal("#{cursor_y}", s.CursorY),
		equal(b.option.onScreen(), slices.IndexFunc(lines, b.option.matches)+1),
	}
	if b.cursor {
		conditions = append(conditions, equal("#{cursor_flag}", 1))
	}
	return conditions
}

func squeeze(text string) string { return strings.Join(strings.FieldsFunc(text, unicode.IsSpace), "") }
