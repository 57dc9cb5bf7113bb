package query

import (
	"slices"
	"time"

	"loop/spec"
	"loop/store"
)

const (
	// firstDecisionAfter is the id of the first decision after event ?2. The index on
	// item holds its rows' ids, so a search that starts there skips the item's past.
	firstDecisionAfter = `(SELECT id FROM decisions WHERE event_seq > ?2 ORDER BY event_seq, id LIMIT 1)`
	// A CI failure that came before its commit was known was routed to no item. It is
	// found through the later decision that delivers it.
	historyQuery = `SELECT seqs.value FROM json_each(?1) AS refs
		CROSS JOIN decisions d ON d.item = refs.value AND d.id >= ` + firstDecisionAfter + `
		CROSS JOIN json_each(json_array(d.event_seq, iif(d.kind = 'deliver' AND d.reason = 'ci-failed', d.detail ->> '$.deliveries[0]', d.event_seq))) AS seqs
		WHERE d.at >= ?3`
	pageQuery = `SELECT DISTINCT value FROM (` + historyQuery + `) WHERE value < ?4 ORDER BY value DESC LIMIT ?5`
)

// History reads the events of an item and its pull requests. It can be asked again for what is new.
type History struct {
	Ref   spec.Ref
	Since time.Time // older events are left out

	// Next sets the rest.
	Session  Session
	Items    []spec.Ref // the item, then its pull requests
	LastSeq  int64      // the highest that was returned
	returned map[int64]bool
}

// Next returns, in order, the events that it has not returned before.
func (h *History) Next(s *Snapshot) (entries []spec.Entry) {
	it := s.Owner(h.Ref)
	items, after := append([]spec.Ref{it.Ref}, it.Pulls...), h.LastSeq
	if !slices.Equal(items, h.Items) {
		after = 0 // a newly linked pull request may have older events
	}
	h.Session, h.Items = NewSession(s.Global, it), items
	if h.returned == nil {
		h.returned = map[int64]bool{}
	}
	for entry := range s.entries(historyQuery, store.List(items), after, store.FormatTime(h.Since)) {
		if seq := entry.Event.Seq; !h.returned[seq] {
			h.returned[seq], h.LastSeq = true, max(h.LastSeq, seq)
			entries = append(entries, entry)
		}
	}
	return entries
}

// Page returns, in order, the last events of an item and its pull requests that came before a seq.
func (s *Snapshot) Page(it *spec.Item, before int64, limit int) []spec.Entry {
	return slices.Collect(s.entries(pageQuery, store.List(append([]spec.Ref{it.Ref}, it.Pulls...)), 0, "", before, limit))
}
