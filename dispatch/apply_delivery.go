package dispatch

import (
	"slices"

	"loop/spec"
)

// maxGaveUp bounds what one retry can send again. Older ones stay in the ledger.
const maxGaveUp = 1000

func (s *State) applyDelivery(it *spec.Item, e *spec.Event, d *spec.Decision) {
	switch d.Kind {
	case spec.DecideDeliver:
		s.enqueue(it, e, d)
	case spec.DecideHold:
		it.Hold = spec.HoldReason(d.Reason)
		if !d.Detail.RetryAt.IsZero() {
			it.Backoff, it.Offline = waitUntil(e, d.Detail.RetryAt), true
		}
	case spec.DecideRelease:
		it.Hold = ""
	case spec.DecidePaste:
		it.Receipt = e.Data.Session.Receipt
		it.Paste = &spec.Paste{Seq: e.Seq, Receipt: it.Receipt, Deliveries: d.Detail.Deliveries}
		return
	case spec.DecidePasted, spec.DecideConfirm:
		session := &it.Session
		session.HasStandingRules, session.Prompted = true, true
		if d.Kind == spec.DecideConfirm {
			session.Resumable = true
		}
		if session.Phase == spec.PhaseIdle && d.Kind == spec.DecideConfirm {
			session.Changed = e.At // a short turn may never be seen as working
		}
	case spec.DecideRetry:
		it.Hold, it.Backoff, it.Offline = spec.BackingOff, waitUntil(e, d.Detail.RetryAt), false
	case spec.DecideGaveUp:
		it.Session.Deaths = 0
	case spec.DecideCancel:
		it.Pending = slices.DeleteFunc(slices.Clone(it.Pending), func(m spec.PendingEvent) bool { return m.About == d.Detail.About })
		it.GaveUp = s.advance(it, it.GaveUp, e, d)
		s.applyEarly(d)
	}
	it.Queue = s.advance(it, it.Queue, e, d)
	if !slices.ContainsFunc(it.Queue, unsent) {
		it.Hold = ""
	}
}

func (s *State) enqueue(it *spec.Item, e *spec.Event, d *spec.Decision) {
	delivery := spec.Delivery{ID: d.Detail.Deliveries[0], About: d.Detail.About}
	if i := slices.IndexFunc(it.GaveUp, func(old spec.Delivery) bool { return old.ID == delivery.ID }); i >= 0 {
		// A retried delivery takes its old place, ahead of later ones that still wait.
		delivery.Repeat, delivery.Written = it.GaveUp[i].Repeat, it.GaveUp[i].Written
		it.GaveUp = slices.Delete(it.GaveUp, i, i+1)
		place := len(it.Queue)
		for place > 0 && waits(it, it.Queue[place-1]) && it.Queue[place-1].ID > delivery.ID {
			place--
		}
		it.Queue = slices.Insert(it.Queue, place, delivery)
		return
	}
	if early := d.Detail.Pending; early != nil {
		delivery.Repeat, delivery.Written = early.Repeat, early.Time
	} else if spec.Is(d.Reason, spec.NewComment) || spec.Is(d.Reason, spec.NewReview) {
		delivery.Written = stampOf(e).Time
	}
	it.Queue = append(it.Queue, delivery)
	if !d.Detail.GatherUntil.IsZero() {
		it.Gather = waitUntil(e, d.Detail.GatherUntil)
	}
	switch about := delivery.About; about.Kind {
	case spec.ObjectComment:
		if it.LastComment = max(it.LastComment, about.ID); about.ID > it.QuestionID {
			it.Question = ""
		}
	case spec.ObjectInlineComment, spec.ObjectReview:
		it.Question = ""
	}
	if d.Detail.Head != "" {
		h := s.head(d.Detail.Head)
		if h.Pending = withoutEarly(h.Pending, delivery.ID); !h.Counted {
			h.Counted = true
			s.item(delivery.About.On).Pull.Streak++
		}
	}
}

// advance moves the deliveries that a decision lists, and returns those of list that are unfinished.
func (s *State) advance(it *spec.Item, list []spec.Delivery, e *spec.Event, d *spec.Decision) []spec.Delivery {
	kept := list[:0]
	for _, delivery := range list {
		if !slices.Contains(d.Detail.Deliveries, delivery.ID) {
			kept = append(kept, delivery)
			continue
		}
		row := spec.DeliveryRow{ID: delivery.ID, Item: it.Ref, Reason: d.Reason, At: e.At, Error: errorOf(e)}
		if row.Error == "" {
			row.Error = s.Changed.Deliveries[row.ID].Error
		}
		finished := move(it, &delivery, e, d)
		row.State, row.Attempts = delivery.State, delivery.Attempts
		put(&s.Changed.Deliveries, row.ID, row)
		if !finished {
			kept = append(kept, delivery)
		}
		if pasting(it, delivery) {
			paste := *it.Paste
			paste.Deliveries = without(slices.Clone(paste.Deliveries), delivery.ID)
			if it.Paste = &paste; len(paste.Deliveries) == 0 {
				it.Paste = nil
			}
		}
	}
	return kept
}

// move sets a delivery's state, and reports whether it leaves the queue.
func move(it *spec.Item, delivery *spec.Delivery, e *spec.Event, d *spec.Decision) (finished bool) {
	delivery.State = spec.Queued
	switch d.Kind {
	case spec.DecideHold:
		delivery.State = stateUnder(spec.HoldReason(d.Reason))
	case spec.DecideRequeue:
		delivery.Repeat = delivery.Repeat || spec.Is(d.Reason, spec.PossibleRepeat)
		delivery.NoticePosted = false
	case spec.DecideRetry:
		delivery.Attempts = d.Detail.Attempts
	case spec.DecidePasted:
		delivery.State, delivery.PastedAt = spec.Pasted, e.At
		return !it.Session.Confirms
	case spec.DecideConfirm:
		delivery.State = spec.Confirmed
		return true
	case spec.DecideCancel:
		delivery.State = spec.Cancelled
		return true
	case spec.DecideGaveUp:
		delivery.State, delivery.Attempts = spec.GaveUp, d.Detail.Attempts
		it.GaveUp = newest(append(it.GaveUp, *delivery), maxGaveUp)
		return true
	}
	return false
}

func errorOf(e *spec.Event) string {
	if e.Data.Session == nil {
		return ""
	}
	return e.Data.Session.Error
}
