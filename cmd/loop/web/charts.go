package web

import (
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"loop/cmd/loop/view"
	"loop/spec"
	"loop/store/query"
)

const (
	chartDays = 14
	day       = 24 * time.Hour
)

type chart struct {
	Title, Caption, IfEmpty string
	Bars                    []bar // none if all are zero
}

// bar is one day's figure.
type bar struct {
	Day     time.Time
	Label   string
	Percent float64 // of the longest
}

// daily has a figure for each day, the oldest first.
type daily [chartDays]int64

func (*Site) charts(p *page) (any, error) {
	p.Title = "Charts"
	first := p.Now.UTC().Truncate(day).Add(-(chartDays - 1) * day)
	var tokens, toPull, waited daily
	err := p.read(func(s *query.Snapshot) error {
		used, pulls := map[string]int64{}, map[string][]time.Duration{}
		for _, u := range s.UsageSince(first) {
			used[u.Day] += u.Total()
		}
		all := s.Recent(first, p.Now)
		for _, work := range all {
			if at, took := work.FirstPull(); !at.IsZero() {
				date := at.UTC().Format(time.DateOnly)
				pulls[date] = append(pulls[date], took)
			}
		}
		for i := range chartDays {
			from := first.AddDate(0, 0, i)
			tokens[i] = used[from.Format(time.DateOnly)]
			if took := slices.Sorted(slices.Values(pulls[from.Format(time.DateOnly)])); len(took) > 0 {
				toPull[i] = int64(took[(len(took)-1)/2]+took[len(took)/2]) / 2
			}
			for _, work := range all {
				waited[i] += int64(work.TimeBetween(spec.WaitingForPerson, from, from.Add(day)))
			}
		}
		return nil
	})
	count := func(n int64) string { return strings.ReplaceAll(humanize.SIWithDigits(float64(n), 1, ""), " ", "") }
	length := func(n int64) string { return view.Length(time.Duration(n)) }
	return []chart{
		{"Tokens a day", "Input, output and cache tokens, for all items.", "No tokens have been counted in these days.", tokens.bars(first, count)},
		{"Time to a pull request", "From an item's start; each day's median.", "No item has opened a pull request in these days.", toPull.bars(first, length)},
		{"Time waiting for people", "Of all items together.", "No item has waited for a person in these days.", waited.bars(first, length)},
	}, err
}

// bars returns the newest first.
func (d daily) bars(first time.Time, label func(int64) string) (bars []bar) {
	longest := slices.Max(d[:])
	if longest == 0 {
		return nil
	}
	for i, n := range slices.Backward(d[:]) {
		b := bar{Day: first.AddDate(0, 0, i), Label: "–"}
		if n > 0 {
			b.Label, b.Percent = label(n), max(1, 100*float64(n)/float64(longest))
		}
		bars = append(bars, b)
	}
	return bars
}
