package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"loop/spec"
	"loop/store"
)

// These queries go through partial indexes, so their cost follows the work in the span and not the ledger's size.
const (
	changedItemsQuery = `SELECT item FROM decisions WHERE kind = 'condition' AND at >= ?`
	stretchesQuery    = `SELECT at, reason, detail ->> '$.condition.pull' IS NOT NULL AS pull FROM decisions WHERE kind = 'condition' AND item = ? ORDER BY id`
	usageColumns      = `coalesce(used.value ->> '$.model', '') AS model,
		coalesce(sum(used.value ->> '$.input'), 0) AS input, coalesce(sum(used.value ->> '$.output'), 0) AS output,
		coalesce(sum(used.value ->> '$.cache_read'), 0) AS cacheread, coalesce(sum(used.value ->> '$.cache_write'), 0) AS cachewrite
		FROM decisions d CROSS JOIN json_each(d.detail, '$.usage') AS used WHERE d.kind = 'turn' AND d.reason = 'progressed'`
	dailyUsageQuery = `SELECT substr(d.at, 1, 10) AS day, ` + usageColumns + ` AND d.at >= ? GROUP BY day, model`
)

// Work is an item with the conditions that it has been in.
type Work struct {
	*spec.Item
	Stretches []Stretch // oldest first; empty for an item that only an earlier release has seen
}

// Stretch is a time in which an item's condition stayed the same.
type Stretch struct {
	Situation spec.Situation
	From, To  time.Time
	HasPull   bool
}

// Recent returns the open items and those whose condition has changed since a time, in the order of CompareRefs.
// The last stretch of each lasts until now.
func (s *Snapshot) Recent(since, now time.Time) (all []Work) {
	refs := slices.AppendSeq(selectAll[spec.Ref](s, changedItemsQuery, store.FormatTime(since)), maps.Keys(s.Items))
	slices.SortFunc(refs, CompareRefs)
	for _, ref := range slices.Compact(refs) {
		if it := s.item(ref); it.Status != "" {
			all = append(all, s.WorkOn(it, now))
		}
	}
	return all
}

// WorkOn returns one item's conditions, from its first start until now.
func (s *Snapshot) WorkOn(it *spec.Item, now time.Time) Work {
	rows := selectAll[struct {
		At     store.Time
		Reason spec.Situation
		Pull   bool
	}](s, stretchesQuery, it.Ref)
	work := Work{Item: it}
	for i, row := range rows {
		if i > 0 {
			work.Stretches[i-1].To = row.At.Time
		}
		work.Stretches = append(work.Stretches, Stretch{row.Reason, row.At.Time, now, row.Pull})
	}
	return work
}

// TimeIn returns how long the item has been in a condition, in all.
func (w *Work) TimeIn(kind spec.ConditionKind) time.Duration {
	return w.TimeBetween(kind, time.Time{}, time.Unix(1<<40, 0))
}

// TimeBetween is TimeIn for one span.
func (w *Work) TimeBetween(kind spec.ConditionKind, from, to time.Time) (total time.Duration) {
	for _, s := range w.Stretches {
		if s.Situation.Kind() == kind {
			total += max(0, min(s.To.Sub(s.From), s.To.Sub(from), to.Sub(s.From), to.Sub(from)))
		}
	}
	return total
}

// FirstPull returns when the item first had a pull request, and how long after its start that was. It
// returns the zero time for an item that has none, or had one from the start.
func (w *Work) FirstPull() (at time.Time, took time.Duration) {
	if i := slices.IndexFunc(w.Stretches, func(s Stretch) bool { return s.HasPull }); i > 0 {
		return w.Stretches[i].From, max(0, w.Stretches[i].From.Sub(w.Stretches[0].From))
	}
	return time.Time{}, 0
}

// DailyUsage is what one model has used on one day in UTC.
type DailyUsage struct {
	Day string // as time.DateOnly has it
	spec.Usage
}

// UsageSince returns the tokens that were counted since a time.
func (s *Snapshot) UsageSince(since time.Time) []DailyUsage {
	return selectAll[DailyUsage](s, dailyUsageQuery, store.FormatTime(since))
}

// Tally is what was decided after a point in the ledger.
type Tally struct {
	Last   int64     // the id of the last decision, from which to go on
	Delays []float64 // for each event that was pasted, the seconds since it was recorded
	GaveUp int64     // events
	Usage  []spec.Usage
}

const (
	delaysQuery = `SELECT max(0, unixepoch(d.at, 'subsec') - unixepoch(e.at, 'subsec')) FROM decisions d
		CROSS JOIN json_each(d.detail, '$.deliveries') AS pasted CROSS JOIN events e ON e.seq = pasted.value WHERE d.id > ? AND d.kind = 'pasted'`
	gaveUpQuery     = `SELECT coalesce(sum(json_array_length(detail, '$.deliveries')), 0) FROM decisions WHERE id > ? AND kind = 'gaveUp'`
	laterUsageQuery = `SELECT ` + usageColumns + ` AND d.id > ? GROUP BY model`
)

// TallyAfter counts the decisions after the one with an id.
func (s *Snapshot) TallyAfter(id int64) Tally {
	return Tally{
		Last:   cmp.Or(selectAll[int64](s, `SELECT id FROM decisions ORDER BY id DESC LIMIT 1`)...),
		Delays: selectAll[float64](s, delaysQuery, id),
		GaveUp: cmp.Or(selectAll[int64](s, gaveUpQuery, id)...),
		Usage:  selectAll[spec.Usage](s, laterUsageQuery, id),
	}
}
