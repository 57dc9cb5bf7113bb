package view

import (
	"strings"
	"time"

	"loop/spec"
)

// Log prints what an agent has said and run, under a heading for each day.
type Log struct{ day string }

// callLines is how much of a call is shown. One that writes a file can have all of its text.
const callLines = 12

func (l *Log) Print(p *Printer, line spec.LogLine) {
	at := line.At.Local()
	if day := dayHeading(at); day != l.day {
		l.day = day
		p.line(span{dim, day})
	}
	lead, tone, text := span{bold, "said  "}, plain, strings.TrimSpace(spec.Printable(line.Text))
	switch line.Kind {
	case spec.LogPrompt:
		lead, tone, text = span{dim, "told  "}, dim, snippet(text)
	case spec.LogRan:
		lead, tone, text = span{cyan, "ran   "}, cyan, firstLines(strings.TrimPrefix(line.Tool+": "+text, ": "), callLines)
	}
	head := []span{{dim, at.Format(time.TimeOnly) + "  "}, lead}
	for row := range strings.SplitSeq(text, "\n") {
		p.wrapped(head, span{tone, row})
		head = []span{{plain, strings.Repeat(" ", columns(head...))}}
	}
}

// Lines prints text from a terminal, with nothing in it that could act on this one.
func (p *Printer) Lines(lines []string) {
	for _, line := range lines {
		p.line(span{plain, line})
	}
}
