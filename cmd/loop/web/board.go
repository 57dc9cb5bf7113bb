package web

import (
	"context"
	"fmt"
	"slices"
	"time"

	"loop/cmd/loop/view"
	"loop/spec"
	"loop/store/query"
)

// maxCards keeps a long line for slots from making a page that a phone cannot hold.
const maxCards = 50

type board struct {
	*view.Report
	Columns []column
	IsEmpty bool
	Labels  string
	Span    string
}

// column is the items in one condition.
type column struct {
	Kind        spec.ConditionKind
	Cards       []view.Card
	Count, More int
	IfEmpty     string
}

// tokenCheck keeps the daemon's last answer about its token. Each question is a request to GitHub, and the board is read every 2 seconds.
type tokenCheck struct {
	at    time.Time
	needs []view.Need
}

func (s *Site) tokenNeeds(p *page) []view.Need {
	last := s.token.Load()
	if last == nil || p.Now.Sub(last.at) > 30*time.Second {
		last = &tokenCheck{p.Now, view.TokenNeeds(context.WithoutCancel(p.request.Context()), p.config)}
		s.token.Store(last)
	}
	return last.needs
}

func (s *Site) board(p *page) (any, error) {
	r := view.NewReport(p.Now.Add(-view.ReportSpan), p.Now, p.DaemonRuns)
	err := p.read(func(s *query.Snapshot) error { r.AddLedger(s, p.config); return nil })
	if p.DaemonRuns {
		r.Attention = append(r.Attention, s.tokenNeeds(p)...)
	}
	b := board{Report: r, Columns: columnsOf(r), Labels: view.StartLabels(p.config), Span: view.Length(view.ReportSpan)}
	b.IsEmpty = !slices.ContainsFunc(b.Columns, func(c column) bool { return c.Count > 0 })
	p.Title = "Board"
	if b.Columns[0].Count > 0 {
		p.Title = fmt.Sprintf("(%d) Board", b.Columns[0].Count)
	}
	return b, err
}

func columnsOf(r *view.Report) []column {
	of := func(kind spec.ConditionKind, ifEmpty string, lists ...[]view.Card) column {
		cards := slices.Concat(lists...)
		shown := min(len(cards), maxCards)
		return column{kind, cards[:shown], len(cards), len(cards) - shown, ifEmpty}
	}
	return []column{
		of(spec.WaitingForPerson, "No item needs you.", r.NeedsYou, r.Review),
		of(spec.Working, "No agent is in a turn.", r.Working),
		of(spec.WaitingForSomething, "Nothing waits for a slot, CI or a retry.", r.Waiting),
		of(spec.Done, "Nothing has ended lately.", r.Merged, r.Ended),
	}
}
