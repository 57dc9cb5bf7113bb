package view

import (
	"cmp"
	"context"
	"slices"

	"loop/dispatch/markdown"
	"loop/spec"
	"loop/store"
)

// trail is all that the ledger holds on one comment or review.
type trail struct {
	object   spec.Object
	entries  []spec.Entry // its sightings, edits and deletion, and the events that moved it on
	mentions []spec.Entry
	first    *spec.Entry                 // the sighting that counts; nil if there is none
	delivery *spec.DeliveryRow           // nil if it was never queued
	item     *spec.Item                  // where it was routed, as that stands now
	early    *spec.PendingEvent          // set if it was kept for a start or link
	notices  map[string]spec.PostOutcome // what became of each, by id; PostRetried until it is settled
}

func readTrail(ctx context.Context, ledger *store.Reader, g *spec.Global, object spec.Object) (t *trail, err error) {
	t = &trail{object: object, notices: map[string]spec.PostOutcome{}}
	if t.mentions, err = ledger.Mentions(ctx, object); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(t.mentions, func(m spec.Entry) bool { return isNew(&m.Event) }); i >= 0 {
		t.first = &t.mentions[i]
		t.object.On = g.Canonical(t.first.Event.Item) // the id decides, whatever ticket the URL names
		if t.delivery, err = ledger.Delivery(ctx, t.first.Event.Seq); err != nil {
			return nil, err
		}
	}
	if t.delivery != nil {
		t.item, err = ledger.Item(ctx, t.delivery.Item)
	} else {
		t.item, err = ledger.Owner(ctx, t.object.On)
	}
	if t.entries = t.mentions; err != nil || t.first == nil {
		return t, err
	}
	seqs, err := t.follow(ctx, ledger)
	if err != nil {
		return nil, err
	}
	for _, m := range t.mentions {
		seqs = append(seqs, m.Event.Seq)
	}
	slices.Sort(seqs)
	t.entries, err = ledger.Entries(ctx, slices.Compact(seqs)...)
	return t, err
}

func isNew(e *spec.Event) bool { return e.Kind.Action() == "created" || e.Kind.Action() == "submitted" }

// follow returns the later events that decided on the comment. It reads the item's
// decisions only until the comment and its notices are settled.
func (t *trail) follow(ctx context.Context, ledger *store.Reader) (seqs []int64, err error) {
	for _, d := range t.first.Decisions {
		if t.note(&d); d.Detail.Pending != nil && d.Detail.Pending.ID == t.first.Event.Seq {
			t.early = d.Detail.Pending
		}
	}
	settled := int64(0) // the event that settled it
	if t.delivery == nil && (t.early == nil || t.early.Command == "") {
		settled = t.first.Event.Seq
	}
	failure := ledger.DecisionsAfter(ctx, t.item.Ref, t.first.Event.Seq, func(seq int64, d spec.Decision) bool {
		if settled != 0 && seq > settled && t.notice() != spec.PostRetried {
			return false
		}
		if t.note(&d); t.about(&d) {
			seqs = append(seqs, seq)
		}
		switch {
		case t.delivery == nil && spec.Is(d.Reason, spec.CaughtUp):
			settled = seq
		case t.delivery != nil && d.Reason == t.delivery.Reason && t.about(&d):
			var events []spec.Event
			if events, err = ledger.Events(ctx, seq); err == nil && events[0].At.Equal(t.delivery.At) && !t.queued() {
				settled = seq
			}
		}
		return err == nil
	})
	return seqs, cmp.Or(err, failure)
}

// note keeps track of the notices about the comment.
func (t *trail) note(d *spec.Decision) {
	switch {
	case !t.about(d):
	case d.Kind == spec.DecideNotice:
		t.notices[d.Detail.Post] = spec.PostRetried
	case d.Kind == spec.DecidePost:
		t.notices[d.Detail.Post] = spec.PostOutcome(d.Reason)
	}
}

// notice is the worst that became of those notices, or "" if there are none.
func (t *trail) notice() spec.PostOutcome {
	for _, outcome := range []spec.PostOutcome{spec.PostRetried, spec.PostAbandoned, spec.PostSent} {
		for _, got := range t.notices {
			if got == outcome {
				return outcome
			}
		}
	}
	return ""
}

// about reports whether a decision concerns the comment.
func (t *trail) about(d *spec.Decision) bool {
	switch {
	case t.first == nil, d.Kind == spec.DecideReact:
		return false
	case d.Kind == spec.DecidePost:
		return t.notices[d.Detail.Post] != ""
	}
	return slices.Contains(d.Detail.Deliveries, t.first.Event.Seq) || d.Detail.About == t.object || t.ranLate(d)
}

// ranLate reports the decision that ran the comment's command once the start or link had come.
func (t *trail) ranLate(d *spec.Decision) bool {
	return t.early != nil && t.early.Command != "" && d.Reason == spec.Requested &&
		string(d.Kind) == string(t.early.Command) && d.Detail.ChangedAt.Time.Equal(t.early.Time)
}

func (t *trail) isIt(d spec.Delivery) bool { return d.ID == t.first.Event.Seq }

func (t *trail) queued() bool { return slices.ContainsFunc(t.item.Queue, t.isIt) }

// find returns the last decision about the comment that matches, with its event.
func (t *trail) find(match func(*spec.Decision) bool) (*spec.Event, *spec.Decision) {
	for i := range slices.Backward(t.entries) {
		for _, d := range slices.Backward(t.entries[i].Decisions) {
			if t.about(&d) && match(&d) {
				return &t.entries[i].Event, &d
			}
		}
	}
	return nil, nil
}

func (t *trail) has(reason spec.Reason) bool {
	e, _ := t.find(func(d *spec.Decision) bool { return d.Reason == reason })
	return e != nil
}

// written is the one command in the comment's text, if there is one.
func (t *trail) written() spec.Command {
	data := &t.first.Event.Data
	if commands, _ := markdown.Commands(cmp.Or(data.Comment, data.Review, &spec.Comment{}).Body); len(commands) == 1 {
		return commands[0]
	}
	return ""
}

// refusal is the decision that ignored the comment or its command. Its event may
// also have decided on others, which came early.
func (t *trail) refusal() *spec.Decision {
	for _, d := range t.first.Decisions {
		others := d.Detail.Pending != nil && d.Detail.Pending.ID != t.first.Event.Seq || d.Detail.Command != "" && d.Detail.Command != t.written()
		if d.Kind == spec.DecideIgnore && !others {
			return &d
		}
	}
	return nil
}

// command returns the command that passed the gates, if any, and the event in which it was run, if it was.
func (t *trail) command() (name spec.Command, ran *spec.Event) {
	if e, _ := t.find(t.ranLate); e != nil {
		return t.early.Command, e
	}
	// Text beside a command that ran can still be ignored as not-started.
	if d := t.refusal(); d != nil && (!spec.Is(d.Reason, spec.NotStarted) || d.Detail.Command != "") {
		return d.Detail.Command, nil
	}
	if name = t.written(); name != "" {
		ran = &t.first.Event
	}
	return name, ran
}
