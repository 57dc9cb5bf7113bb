package dispatch

import (
	"slices"

	"loop/spec"
)

// fillSlots launches the agents that are next in line.
func (r *reducer) fillSlots() {
	for r.slotFree() {
		ready := readyForSlot(&r.State)
		if len(ready) == 0 {
			break
		}
		r.spawn(r.item(ready[0]))
	}
}

func (r *reducer) slotFree() bool { return len(r.Global().Slots) < r.policy().MaxSessions }

// assignSlot gives an item a slot or a place in the slot queue, or takes it out of that queue.
// A slot is free while others are ready for it only if this item has just left it, so it may take that one back.
func (r *reducer) assignSlot(it *spec.Item) {
	r.stopIfWithdrawn(it)
	if it.Status == spec.Closing && !it.Session.HoldsSlot() {
		r.finishClose(it, spec.SourcedTime{})
	}
	wanted := it.Status == spec.Running && len(it.Queue) > 0 && it.Backoff.IsZero() && !it.Blockers.Waiting && !it.Session.HoldsSlot()
	outage := outageHolding(r.Global(), it)
	switch inQueue := slices.Contains(r.Global().SlotQueue, it.Ref); {
	case inQueue && !wanted:
		r.emit(spec.Track(it.Ref, spec.LeftSlotQueue, spec.Detail{}))
	case inQueue || !wanted:
	case outage != nil:
		r.emit(spec.WaitForSlot(it.Ref, spec.Detail{Cause: spec.KeepsPlace}))
		if outage.Told && it.Start == r.e.Seq { // whoever has just started it would otherwise hear nothing
			r.tellOfOutage(it)
		}
	case r.slotFree():
		r.spawn(it)
	default:
		r.emit(spec.WaitForSlot(it.Ref, spec.Detail{}))
		if !it.WaitNoticePosted {
			r.notice(it, spec.NoticeWaiting, spec.Detail{About: ticketObject(it.Queue[0].About.On)})
		}
	}
}

func (r *reducer) spawn(it *spec.Item) {
	reason := spec.NewConversation
	if r.canResume(it) {
		reason = spec.SameConversation
	}
	r.emit(spec.Spawn(it.Ref, reason, spec.Detail{}))
}

// canPark reports whether ending an item's agent would lose nothing and let another start.
func canPark(s Source, it *spec.Item) bool {
	g, session := s.Global(), &it.Session
	if len(g.SlotQueue) == 0 || !it.Active() || session.End != "" {
		return false
	}
	// An agent that does not signal could look idle in the middle of its work.
	idle := session.Confirms && session.Phase == spec.PhaseIdle && !session.Attached
	promptUnderWay := it.Paste != nil || !it.Turn.Interrupt.IsZero() || slices.ContainsFunc(it.Queue, awaitingConfirmation)
	promptDue := it.Status != spec.Paused && slices.ContainsFunc(it.Queue, notPasted)
	if !idle || promptUnderWay || promptDue {
		return false
	}
	staying := 0
	for _, ref := range g.Slots {
		if end := s.Item(ref).Session.End; end == "" || end == spec.Restart {
			staying++
		}
	}
	ready := len(readyForSlot(s))
	return ready > 0 && staying+ready > g.Policy.MaxSessions
}

// canResume reports whether the item's next agent goes on with its conversation. No agent can resume another's.
func (r *reducer) canResume(it *spec.Item) bool {
	s, profile := &it.Session, r.policy().Profile
	sameAgent := profile == "" || profile == s.Profile // an earlier release recorded no profile
	return s.Resumable && s.Conversation != "" && sameAgent && !r.predatesReplacement(it.Ref, s.Launch)
}
