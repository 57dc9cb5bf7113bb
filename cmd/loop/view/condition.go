package view

import (
	"cmp"

	"loop/dispatch"
	"loop/spec"
	"loop/store/query"
)

// fillCondition works out the condition of an item that only an earlier release has seen, which recorded none.
func fillCondition(s *query.Snapshot, it *spec.Item) {
	if it.Condition.Situation == "" {
		it.Condition = dispatch.ConditionOf(s.Source(), it, cmp.Or(it.Session.Changed, it.StartedAt))
	}
}

// statusOf returns the ledger's status, with a condition for each item.
func statusOf(s *query.Snapshot) *query.Status {
	for _, it := range s.Items {
		fillCondition(s, it)
	}
	return s.Status()
}

// WithCondition returns a session that has a condition, if its item was ever started.
func WithCondition(s *query.Snapshot, session query.Session) query.Session {
	if session.Reason != "" || session.Status == "" {
		return session
	}
	it := s.Source().Item(session.Item)
	fillCondition(s, it)
	filled := query.NewSession(s.Global, it)
	filled.HostError = session.HostError
	return filled
}

// conditionSpan names a session's condition and its reason.
func conditionSpan(s query.Session) span {
	words := string(s.Condition)
	if words != "" && string(s.Reason) != words {
		words += " (" + string(s.Reason) + ")"
	}
	return span{conditionTones[s.Condition], cmp.Or(words, "-")}
}
