package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"loop/spec"
)

// Trail is all that the ledger holds on one comment or review, called "the comment" below.
type Trail struct {
	Object   spec.Object
	Mentions []spec.Entry       // the events that created, edited or deleted it
	Entries  []spec.Entry       // those, and the later events that decided on it
	First    *spec.Entry        // the event that first brought it as new; nil if there is none
	Delivery *spec.DeliveryRow  // nil if it was never queued
	Item     *spec.Item         // the item that it was routed to, as that stands now
	Pending  *spec.PendingEvent // set if it came before the start or link that it needed
	Answer   *spec.Entry        // the event with which the agent's answer reached GitHub; nil if none has

	HostError   string // of Item
	Global      *spec.Global
	LastPoll    spec.Poll // of its repository
	LastWebhook time.Time

	notices map[string]spec.PostOutcome // what became of each notice about it, by the post's id
}

const (
	mentionsQuery = `SELECT seq FROM events WHERE key = ?1
		UNION SELECT seq FROM events WHERE key = ?2 || '.deleted:' || ?3
		UNION SELECT seq FROM events WHERE key > ?2 || '.edited:' || ?3 || ':' AND key < ?2 || '.edited:' || ?3 || ';'`
	laterEventsQuery = `SELECT event_seq FROM decisions WHERE item = ?1 AND id >= ` + firstDecisionAfter
	// Answers to earlier messages can come first, but not many.
	answersQuery = laterEventsQuery + ` AND kind = 'turn' AND reason = 'answered' ORDER BY id LIMIT 20`
)

// Trail returns what the ledger holds on a comment or review.
func (s *Snapshot) Trail(object spec.Object) *Trail {
	t := &Trail{Object: object, Global: s.Global, LastWebhook: s.LastWebhook, notices: map[string]spec.PostOutcome{}}
	t.Mentions = slices.Collect(s.entries(mentionsQuery, object.Key(), object.Kind, object.ID))
	if i := slices.IndexFunc(t.Mentions, func(m spec.Entry) bool { return m.Event.Kind.IsNew() }); i >= 0 {
		t.First = &t.Mentions[i]
		t.Object.On = s.Global.Canonical(t.First.Event.Item) // the id decides, whatever ticket the URL names
		t.Delivery = s.delivery(t.First.Event.Seq)
	}
	t.Item, t.LastPoll = s.Owner(t.Object.On), s.lastPoll(t.Object.On.Repo())
	if t.Delivery != nil {
		t.Item = s.item(t.Delivery.Item)
	}
	t.HostError = s.HostError(t.Item)
	t.Entries = slices.Concat(t.Mentions, t.laterEntries(s))
	t.Answer = t.findAnswer(s)
	if t.Answer != nil {
		t.Entries = append(t.Entries, *t.Answer)
	}
	slices.SortFunc(t.Entries, func(a, b spec.Entry) int { return cmp.Compare(a.Event.Seq, b.Event.Seq) })
	t.Entries = slices.CompactFunc(t.Entries, func(a, b spec.Entry) bool { return a.Event.Seq == b.Event.Seq })
	return t
}

// laterEntries returns the later events that decided on the comment. It stops reading
// the item's events once the comment and its notices have reached their last state.
func (t *Trail) laterEntries(s *Snapshot) (entries []spec.Entry) {
	if t.First == nil {
		return nil
	}
	for _, d := range t.First.Decisions {
		t.trackNotice(&d)
		if d.Detail.Pending != nil && d.Detail.Pending.ID == t.First.Event.Seq {
			t.Pending = d.Detail.Pending
		}
	}
	finished := t.Delivery == nil && !t.commandCameEarly() && !slices.ContainsFunc(t.First.Decisions, keepsVerdict)
	for entry := range s.entries(laterEventsQuery, t.Item.Ref, t.First.Event.Seq) {
		if finished && t.NoticeOutcome() != spec.PostRetried {
			break
		}
		concerned := false
		for _, d := range entry.Decisions {
			if d.Item == t.Item.Ref {
				t.trackNotice(&d)
				concerned = concerned || t.Concerns(&d)
				finished = finished || t.isLastState(&entry.Event, &d)
			}
		}
		if concerned {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (t *Trail) findAnswer(s *Snapshot) *spec.Entry {
	if t.Delivery == nil {
		return nil
	}
	for entry := range s.entries(answersQuery, t.Item.Ref, t.First.Event.Seq) {
		if slices.ContainsFunc(entry.Decisions, func(d spec.Decision) bool { return d.Kind == spec.DecideTurn && t.Concerns(&d) }) {
			return &entry
		}
	}
	return nil
}

// isLastState reports whether a decision left the comment as it stands now, with nothing more to come.
func (t *Trail) isLastState(e *spec.Event, d *spec.Decision) bool {
	if t.Delivery == nil {
		return spec.Is(d.Reason, spec.CaughtUp) || spec.Is(d.Reason, spec.VerdictsTaken)
	}
	wroteTheRow := t.Concerns(d) && d.Reason == t.Delivery.Reason && e.At.Equal(t.Delivery.At)
	return wroteTheRow && !t.In(t.Item.Queue)
}

func keepsVerdict(d spec.Decision) bool { return spec.Is(d.Reason, spec.VerdictKept) }

func (t *Trail) trackNotice(d *spec.Decision) {
	switch {
	case d.Kind == spec.DecideNotice && t.Concerns(d):
		t.notices[d.Detail.Post] = spec.PostRetried // it is not posted yet
	case d.Kind == spec.DecidePost && t.Concerns(d):
		t.notices[d.Detail.Post] = spec.PostOutcome(d.Reason)
	}
}

// NoticeOutcome returns the worst outcome among the notices about the comment, or "" if there are none.
func (t *Trail) NoticeOutcome() spec.PostOutcome {
	outcomes := slices.Collect(maps.Values(t.notices))
	for _, outcome := range []spec.PostOutcome{spec.PostRetried, spec.PostAbandoned, spec.PostSent, spec.PostDropped} {
		if slices.Contains(outcomes, outcome) {
			return outcome
		}
	}
	return ""
}

// Concerns reports whether a decision is about the comment.
func (t *Trail) Concerns(d *spec.Decision) bool {
	switch {
	case t.First == nil, d.Kind == spec.DecideReact:
		return false
	case d.Kind == spec.DecidePost:
		return t.notices[d.Detail.Post] != ""
	}
	return slices.Contains(d.Detail.Deliveries, t.First.Event.Seq) || d.Detail.About == t.Object || t.runsEarlyCommand(d)
}

func (t *Trail) commandCameEarly() bool { return t.Pending != nil && t.Pending.Command != "" }

// runsEarlyCommand reports whether a decision ran the comment's command after the start or link had come.
func (t *Trail) runsEarlyCommand(d *spec.Decision) bool {
	if !t.commandCameEarly() || d.Reason != spec.Requested {
		return false
	}
	return string(d.Kind) == string(t.Pending.Command) && d.Detail.ChangedAt.Time.Equal(t.Pending.Time)
}

// In reports whether the comment is among these deliveries.
func (t *Trail) In(deliveries []spec.Delivery) bool {
	return slices.ContainsFunc(deliveries, func(d spec.Delivery) bool { return d.ID == t.First.Event.Seq })
}

// FindLast returns the last decision about the comment that matches, with its event, or two nils.
func (t *Trail) FindLast(match func(*spec.Decision) bool) (*spec.Event, *spec.Decision) {
	for i := range slices.Backward(t.Entries) {
		for _, d := range slices.Backward(t.Entries[i].Decisions) {
			if t.Concerns(&d) && match(&d) {
				return &t.Entries[i].Event, &d
			}
		}
	}
	return nil, nil
}

// HasReason reports whether any decision about the comment has this reason.
func (t *Trail) HasReason(reason spec.Reason) bool {
	e, _ := t.FindLast(func(d *spec.Decision) bool { return d.Reason == reason })
	return e != nil
}
