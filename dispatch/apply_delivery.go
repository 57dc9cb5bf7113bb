package dispatch

import (
	"cmp"
	"slices"

	"loop/spec"
)

// maxGaveUp bounds what one retry can send again. Older ones stay in the ledger.
const maxGaveUp = 1000

func (s *State) applyDelivery(it *spec.Item, e *spec.Event, d *spec.Decision) {
	applyBriefing(it, d)
	switch d.Kind {
	case spec.DecideDeliver:
		s.enqueue(it, e, d)
	case spec.DecideHold:
		it.Hold = spec.HoldReason(d.Reason)
		if !d.Detail.RetryAt.IsZero() {
			it.Backoff, it.Offline = waitUntil(e, d.Detail.RetryAt), it.Hold != spec.HoldNoHost
			if !it.Offline {
				it.NoHost, it.Settings.Failed = cmp.Or(errorOf(e), "it gave no reason"), it.Unprompted
			}
		}
	case spec.DecideRelease:
		it.Hold = ""
	case spec.DecidePaste:
		it.Receipt = e.Data.Session.Receipt
		it.Paste = &spec.Paste{Seq: e.Seq, Receipt: it.Receipt, Deliveries: d.Detail.Deliveries, Step: e.Data.Session.Step}
		for i := range it.Queue {
			if isBeingPasted(it, it.Queue[i]) && !s.underRules1() {
				it.Queue[i].Offered = e.At
			}
		}
		return
	case spec.DecidePasted, spec.DecideConfirm:
		session := &it.Session
		session.HasStandingRules, session.Prompted, it.Unprompted = true, true, false
		if it.Paste != nil && d.Kind == spec.DecidePasted && session.Confirms && !s.underRules1() {
			it.Turn.Prompt = it.Paste.Seq
		}
		if d.Kind == spec.DecideConfirm {
			session.Resumable = true
			if session.Phase == spec.PhaseIdle {
				session.Changed = e.At // a short turn may never be seen as working
			}
		}
	case spec.DecideGaveUp:
		s.applyFailedAttempt(it, d)
	case spec.DecideRetry:
		s.applyFailedAttempt(it, d)
		it.Hold, it.Backoff, it.Offline = spec.BackingOff, waitUntil(e, d.Detail.RetryAt), false
	case spec.DecideCancel:
		isAbout := func(event spec.PendingEvent) bool { return event.About == d.Detail.About }
		it.Pending, it.Advice.Held = slices.DeleteFunc(slices.Clone(it.Pending), isAbout), slices.DeleteFunc(slices.Clone(it.Advice.Held), isAbout)
		it.GaveUp = s.advance(it, it.GaveUp, e, d)
		s.applyPending(d)
	}
	it.Queue = s.advance(it, it.Queue, e, d)
	if !slices.ContainsFunc(it.Queue, notPasted) {
		it.Hold = ""
	}
}

// applyFailedAttempt notes a launch that has failed with the item's settings. Those
// that have worked before are not blamed until loop gives up, and a person is told.
func (s *State) applyFailedAttempt(it *spec.Item, d *spec.Decision) {
	if cause := spec.FailureCause(d.Reason); cause != spec.PasteFailed && cause != spec.QueueFull && !s.underRules1() {
		it.Settings.Failed, it.NoHost = cause != spec.SetupFailed && (it.Unprompted || d.Kind == spec.DecideGaveUp), ""
	}
}

func (s *State) enqueue(it *spec.Item, e *spec.Event, d *spec.Decision) {
	delivery := spec.Delivery{ID: d.Detail.Deliveries[0], About: d.Detail.About, Advice: spec.Is(d.Reason, spec.NewAdvice)}
	delivery.Aside, delivery.Urgent, delivery.Bare = d.Detail.Cause == spec.Aside, d.Detail.Cause == spec.Urgent, spec.Is(d.Reason, spec.NextStep)
	delivery.CarryOn = spec.Is(d.Reason, spec.CarryOn) || spec.Is(d.Reason, spec.Interrupted) && !s.underRules1()
	if i := slices.IndexFunc(it.GaveUp, func(old spec.Delivery) bool { return old.ID == delivery.ID }); i >= 0 {
		// A retried delivery takes its old place, ahead of later ones that still wait.
		old := it.GaveUp[i]
		delivery.Repeat, delivery.Written, delivery.Advice = old.Repeat, old.Written, old.Advice
		delivery.Bare, delivery.Aside, delivery.CarryOn = old.Bare, old.Aside, old.CarryOn
		it.GaveUp = slices.Delete(it.GaveUp, i, i+1)
		place := len(it.Queue)
		for place > 0 && isWaiting(it, it.Queue[place-1]) && it.Queue[place-1].ID > delivery.ID {
			place--
		}
		it.Queue = slices.Insert(it.Queue, place, delivery)
		return
	}
	if pending := d.Detail.Pending; pending != nil {
		delivery.Repeat, delivery.Written = pending.Repeat, pending.Time
	} else if spec.Is(d.Reason, spec.NewComment) || spec.Is(d.Reason, spec.NewReview) {
		delivery.Written = timeOf(e).Time
	}
	it.Queue = append(it.Queue, delivery)
	if delivery.Advice && delivery.ID == e.Seq {
		it.Advice.Review = reviewOf(e)
	}
	if spec.Is(d.Reason, spec.KeptForRestart) {
		it.Pending = withoutPending(slices.Clone(it.Pending), delivery.ID)
	}
	if !d.Detail.GatherUntil.IsZero() {
		it.Gather = waitUntil(e, d.Detail.GatherUntil)
	}
	if delivery.About.Kind == spec.ObjectComment {
		it.LastComment = max(it.LastComment, delivery.About.ID)
	}
	if d.Detail.Head != "" {
		h := s.head(d.Detail.Head)
		h.Pending = withoutPending(h.Pending, delivery.ID)
		if !h.Counted {
			h.Counted = true
			s.item(delivery.About.On).Pull.Streak++
		}
	}
}

// advance applies d to those deliveries in list that it names, and returns list without the ones that are finished.
func (s *State) advance(it *spec.Item, list []spec.Delivery, e *spec.Event, d *spec.Decision) []spec.Delivery {
	kept := list[:0]
	for _, delivery := range list {
		if !slices.Contains(d.Detail.Deliveries, delivery.ID) {
			kept = append(kept, delivery)
			continue
		}
		finished := s.setDeliveryState(it, &delivery, e, d)
		put(&s.Changed.Deliveries, delivery.ID, spec.DeliveryRow{
			ID: delivery.ID, Item: it.Ref, State: delivery.State, Reason: d.Reason, Attempts: delivery.Attempts,
			Error: cmp.Or(errorOf(e), s.Changed.Deliveries[delivery.ID].Error), At: e.At,
		})
		if !finished {
			kept = append(kept, delivery)
		}
		if isBeingPasted(it, delivery) {
			paste := *it.Paste
			paste.Deliveries = without(slices.Clone(paste.Deliveries), delivery.ID)
			it.Paste = &paste
			if len(paste.Deliveries) == 0 {
				it.Paste = nil
			}
		}
	}
	return kept
}

// setDeliveryState applies d to one delivery, and reports whether that leaves the queue.
func (s *State) setDeliveryState(it *spec.Item, delivery *spec.Delivery, e *spec.Event, d *spec.Decision) (finished bool) {
	delivery.State = spec.Queued
	switch d.Kind {
	case spec.DecideHold:
		delivery.State = stateWhileHeld(spec.HoldReason(d.Reason))
	case spec.DecideRequeue:
		delivery.Repeat = delivery.Repeat || spec.Is(d.Reason, spec.PossibleRepeat)
		delivery.NoticePosted = false
	case spec.DecideRetry:
		delivery.Attempts = d.Detail.Attempts
	case spec.DecidePasted:
		delivery.State, delivery.PastedAt = spec.Pasted, e.At
		if !it.Session.Confirms && !s.underRules1() {
			hear(it, delivery, e.At)
		}
		return !it.Session.Confirms
	case spec.DecideConfirm:
		delivery.State = spec.Confirmed
		if !s.underRules1() {
			hear(it, delivery, e.At)
		}
		return true
	case spec.DecideCancel:
		delivery.State = spec.Cancelled
		return true
	case spec.DecideGaveUp:
		delivery.State, delivery.Attempts = spec.GaveUp, d.Detail.Attempts
		if !s.underRules1() {
			delivery.Cause, delivery.Untold, delivery.GaveUpAt = spec.FailureCause(d.Reason), spec.FailureCause(d.Reason), e.At
		}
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
