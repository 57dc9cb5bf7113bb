// Package view puts what store/query has read into words and lays it out, for people and as JSON.
package view

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"

	"loop/spec"
)

// tone is the parameter of an SGR escape sequence.
type tone string

const (
	plain  tone = ""
	bold   tone = "1"
	dim    tone = "2"
	red    tone = "31"
	green  tone = "32"
	yellow tone = "33"
	cyan   tone = "36"
)

type span struct {
	tone tone
	text string
}

func (s span) shown() string { return strings.ReplaceAll(spec.Printable(s.text), "\n", " ") }

// Printer writes for a terminal or a pipe. All text goes through its line
// method, so nothing from GitHub or a pane can act on the terminal or forge a line.
type Printer struct {
	out       *bufio.Writer
	terminal  *os.File // nil in a pipe
	colour    bool
	frame     *frame // set while Frame draws on a terminal
	drewFrame bool   // Frame has been called
}

// NewPrinter returns a printer that uses colour if w is a terminal and NO_COLOR is not set.
func NewPrinter(w io.Writer) *Printer {
	p := &Printer{out: bufio.NewWriter(w)}
	if IsTerminal(w) {
		p.terminal, _ = w.(*os.File)
		p.colour = os.Getenv("NO_COLOR") == ""
	}
	return p
}

// IsTerminal reports whether w understands escape sequences.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Flush writes what was printed, and returns the first error in writing.
func (p *Printer) Flush() error { return p.out.Flush() }

func (p *Printer) line(spans ...span) {
	if p.frame != nil && !p.frame.fits(columns(spans...)) {
		return
	}
	for _, s := range spans {
		text := s.shown()
		if p.colour && s.tone != plain && text != "" {
			text = "\x1b[" + string(s.tone) + "m" + text + "\x1b[0m"
		}
		fmt.Fprint(p.out, text)
	}
	fmt.Fprintln(p.out)
}

// table aligns columns. It counts runes, so text that may hold wide characters belongs in the last column.
func (p *Printer) table(indent string, rows [][]span) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell.text))
		}
	}
	for _, row := range rows {
		for len(row) > 0 && row[len(row)-1].text == "" {
			row = row[:len(row)-1]
		}
		spans := []span{{plain, indent}}
		for i, cell := range row {
			if i < len(row)-1 {
				cell.text = fmt.Sprintf("%-*s", widths[i]+2, cell.text)
			}
			spans = append(spans, cell)
		}
		p.wrapped(spans[:len(spans)-1], spans[len(spans)-1])
	}
}

// JSON prints a value on one line, or indented on a terminal, and flushes.
func (p *Printer) JSON(value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if p.terminal != nil {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON lets through controls that a terminal obeys, such as U+009B.
	for _, r := range text.String() {
		if r <= '~' || spec.Printable(string(r)) == string(r) {
			_, _ = p.out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(p.out, `\u%04x`, unit)
		}
	}
	return p.Flush()
}
