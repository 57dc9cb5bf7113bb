package view

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"loop/spec"
	"loop/spec/config"
	"loop/store/query"
)

var stateTones = map[query.State]tone{
	query.State(spec.PhaseWorking): green, query.State(spec.PhaseStarting): green,
	query.NeedsAnswer: yellow, query.NeedsSlot: yellow, query.NeedsNetwork: yellow, query.NeedsBlockers: yellow,
	query.State(spec.Paused): yellow, query.State(spec.PhaseTyping): yellow,
	query.State(spec.PhaseBlocked): red, query.State(spec.PhaseDead): red, query.State(spec.PhaseUnreachable): red,
}

var (
	conditionTones = map[spec.ConditionKind]tone{spec.Working: green, spec.WaitingForPerson: yellow, spec.Done: dim}
	ciTones        = map[spec.CIState]tone{spec.CIGreen: green, spec.CIRed: red, spec.CIConflict: red, spec.CINeedsApproval: yellow}
)

// Sessions prints a table, which has a column for hosts only if an item is on one. Their errors follow it.
func (p *Printer) Sessions(indent string, sessions []query.Session, now time.Time) {
	const hostColumn = 7
	rows := [][]span{nil}
	for _, name := range []string{"ITEM", "STATE", "CONDITION", "PULL", "CI", "QUEUE", "AGE", "HOST", "TITLE"} {
		rows[0] = append(rows[0], span{dim, name})
	}
	for _, s := range sessions {
		pull := shortRef(s.Item, s.Pull)
		if s.Pull != "" && s.PullState != spec.PullIsOpen {
			pull += " " + string(s.PullState)
		}
		rows = append(rows, []span{
			{cyan, string(s.Item)}, {stateTones[s.State], string(s.State)}, conditionSpan(s),
			{plain, cmp.Or(pull, "-")}, {ciTones[s.CI], cmp.Or(string(s.CI), "-")}, {plain, strconv.Itoa(s.Queue)},
			{plain, age(now.Sub(s.StartedAt))}, {plain, cmp.Or(s.Host, config.HostLocal)}, {plain, snippet(s.Title)},
		})
	}
	if !slices.ContainsFunc(sessions, func(s query.Session) bool { return s.Host != "" }) {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], hostColumn, hostColumn+1)
		}
	}
	p.table(indent, rows)
	for _, s := range sessions {
		if s.HostError != "" {
			p.wrapped([]span{{cyan, indent + string(s.Item) + "  "}}, span{red, "waits for its host: " + spec.PrintableLine(s.HostError)})
		}
	}
}
