package view

import (
	"strconv"
	"time"

	"loop/spec"
	"loop/store/query"
)

var stateTones = map[query.State]tone{
	query.State(spec.PhaseWorking): green, query.State(spec.PhaseStarting): green,
	query.NeedsAnswer: yellow, query.NeedsSlot: yellow, query.State(spec.Paused): yellow, query.State(spec.PhaseTyping): yellow,
	query.State(spec.PhaseBlocked): red, query.State(spec.PhaseDead): red, query.State(spec.PhaseUnreachable): red,
}

// Sessions prints a table of sessions.
func (p *Printer) Sessions(sessions []query.Session, now time.Time) { p.sessions("", sessions, now) }

func (p *Printer) sessions(indent string, sessions []query.Session, now time.Time) {
	rows := [][]span{{{dim, "ITEM"}, {dim, "STATE"}, {dim, "QUEUE"}, {dim, "AGE"}, {dim, "TITLE"}}}
	for _, s := range sessions {
		rows = append(rows, []span{
			{cyan, string(s.Item)}, {stateTones[s.State], string(s.State)}, {plain, strconv.Itoa(s.Queue)},
			{plain, age(now.Sub(s.StartedAt))}, {plain, snippet(s.Title)},
		})
	}
	p.table(indent, rows)
}
