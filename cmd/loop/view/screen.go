package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"loop/spec"
)

// size returns the terminal's current size, or zeros in a pipe or if it is unknown.
func (p *Printer) size() (cols, rows int) {
	if p.terminal != nil {
		cols, rows, _ = term.GetSize(int(p.terminal.Fd()))
	}
	return cols, rows
}

// columns returns the most columns that spans can take on a terminal.
func columns(spans ...span) (n int) {
	for _, s := range spans {
		for _, r := range s.shown() {
			switch kind := width.LookupRune(r).Kind(); {
			case r == '\t':
				n += 8
			case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
				n += 2
			default:
				n++
			}
		}
	}
	return n
}

// minWrapWidth is about three words. With less, the terminal's own wrapping reads better.
const minWrapWidth = 16

// word matches a word with the space before it. It keeps a `command` whole so that it can be copied.
var word = regexp.MustCompile("\\s*(`[^`]*`|\\S)+")

// wrapped prints head and text. If the terminal is too narrow, the text continues on lines indented past head.
func (p *Printer) wrapped(head []span, text ...span) {
	cols, _ := p.size()
	if cols == 0 || cols-columns(head...) < minWrapWidth || columns(slices.Concat(head, text)...) <= cols {
		p.line(slices.Concat(head, text)...)
		return
	}
	indent := columns(head...)
	row, used := slices.Clone(head), indent
	for _, s := range text {
		for _, next := range word.FindAllString(s.shown(), -1) {
			if used > indent && used+columns(span{text: next}) > cols {
				p.line(row...)
				row, used, next = []span{{plain, strings.Repeat(" ", indent)}}, indent, strings.TrimSpace(next)
			}
			row, used = append(row, span{s.tone, next}), used+columns(span{text: next})
		}
	}
	p.line(row...)
}

// frame counts the rows that are left on the screen, and the lines that were cut off.
type frame struct{ cols, rows, cut int }

// fits reports whether a line still fits, and counts it either way.
func (f *frame) fits(length int) bool {
	f.rows -= max(1, (length+f.cols-1)/f.cols)
	if f.rows < 0 {
		f.cut++
	}
	return f.rows >= 0
}

// Frame prints one update of --watch, and flushes. On a terminal it replaces the previous one,
// and what does not fit is cut from the end, which matters least. In a pipe, an empty line separates updates.
func (p *Printer) Frame(draw func()) error {
	switch {
	case p.terminal != nil && !p.drewFrame:
		fmt.Fprint(p.out, "\x1b[?1049h\x1b[H\x1b[2J") // the alternate screen spares the scrollback
	case p.terminal != nil:
		fmt.Fprint(p.out, "\x1b[H\x1b[2J")
	case p.drewFrame:
		p.line()
	}
	p.drewFrame = true
	cols, rows := p.size()
	f := &frame{cols: cols, rows: rows - 1} // the last row is for the note
	if cols > 0 {
		p.frame = f
	}
	draw()
	p.frame = nil
	if f.cut > 0 {
		fmt.Fprintf(p.out, "… %s more", spec.Count(f.cut, "line"))
	}
	return p.Flush()
}

// EndFrames gives a terminal back what it showed before the watch.
func (p *Printer) EndFrames() error {
	if p.terminal != nil && p.drewFrame {
		fmt.Fprint(p.out, "\x1b[?1049l")
	}
	return p.Flush()
}
