package view

import (
	"cmp"
	"slices"
	"strings"

	"loop/spec"
)

var outcomeTones = map[Outcome]tone{Delivered: green, Commanded: green, GaveUp: red}

// Why prints the answer, the next step, and the events that lead there.
func (p *Printer) Why(w *Why) {
	verdict, rest, _ := strings.Cut(w.Answer, ": ")
	p.wrapped(nil, span{bold + ";" + cmp.Or(outcomeTones[w.Outcome], yellow), verdict}, span{plain, ": " + rest})
	for _, note := range w.Notes {
		p.wrapped(nil, span{plain, note})
	}
	p.line()
	p.wrapped([]span{{bold, "Next: "}}, span{plain, w.Next})
	var timeline Timeline
	if n := len(w.Events); n > 0 {
		timeline.LastSeq = w.Events[n-1].Seq
	}
	for _, entry := range w.Entries() {
		timeline.print(p, entry)
	}
}

// Entries returns the events that lead to the answer, with only the decisions that bear on it.
func (w *Why) Entries() (entries []*Entry) {
	t := w.trail
	timeline := Timeline{Items: append([]spec.Ref{w.Item, t.Object.On}, t.Item.Pulls...)}
	for _, e := range w.Events {
		own := slices.ContainsFunc(t.Mentions, func(m spec.Entry) bool { return m.Event.Seq == e.Seq })
		var shown []Decision
		for _, d := range e.Decisions {
			notable := own && timeline.concerns(d) && !d.routine()
			aboutComment := t.Concerns(&d.Decision) && d.Kind != spec.DecidePaste
			if notable || aboutComment {
				shown = append(shown, d)
			}
		}
		if entry := timeline.entry(&e, shown); entry != nil {
			entries = append(entries, entry)
		}
	}
	return entries
}
