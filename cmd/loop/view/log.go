package view

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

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
		lead, tone, text = span{dim, "told  "}, dim, spec.Printable(gist(strings.TrimSpace(line.Text)))
	case spec.LogRan:
		lead, tone, text = span{cyan, "ran   "}, cyan, firstLines(strings.TrimPrefix(line.Tool+": "+text, ": "), callLines)
	}
	head := []span{{dim, at.Format(time.TimeOnly) + "  "}, lead}
	for row := range strings.SplitSeq(text, "\n") {
		p.wrapped(head, span{tone, row})
		head = []span{{plain, strings.Repeat(" ", columns(head...))}}
	}
}

// gist returns each heading of a prompt and what its excerpt says, without the wording that every prompt has.
// Of a prompt that is not loop's, it returns the first lines.
func gist(prompt string) string {
	var rows []string
	for line := range strings.SplitSeq(prompt, "\n") {
		if strings.HasPrefix(line, "Update from loop, ") {
			rows = append(rows, line)
		} else if start := strings.Index(line, `{"`); start >= 0 && rows != nil {
			about := gjson.Get(line[start:], "[comment,review,issue,pull_request].0")
			if words := cmp.Or(about.Get("body").Str, about.Get("title").Str); words != "" {
				words = firstLines(strings.TrimPrefix(about.Get("author").Str+": "+words, ": "), saidLines)
				rows = append(rows, "> "+strings.ReplaceAll(strings.ReplaceAll(words, "\r\n", "\n"), "\n", "\n> "))
			}
		}
	}
	return cmp.Or(strings.Join(rows, "\n"), firstLines(prompt, saidLines))
}

// Lines prints text from a terminal, with nothing in it that could act on this one.
func (p *Printer) Lines(lines []string) {
	for _, line := range lines {
		p.line(span{plain, line})
	}
}
