package dispatch

import (
	"slices"

	"loop/spec"
)

// settle follows every event: it starts the agents that are wanted and have room,
// and records why anything else waits.
func (r *reducer) settle() {
	for _, ref := range r.touched {
		r.seat(r.item(ref))
	}
	for len(r.Global().SlotQueue) > 0 && r.slotFree() {
		r.spawn(r.item(r.Global().SlotQueue[0]))
	}
	for _, ref := range r.touched {
		r.hold(r.item(ref))
	}
}

func (r *reducer) slotFree() bool { return len(r.Global().Slots) < r.policy().MaxSessions }

// seat gives an item a slot or a place in line, or takes it out of line. A slot
// can be free with others in line only if this item has just left it.
func (r *reducer) seat(it *spec.Item) {
	if it.Status == spec.Closing && !it.Session.HoldsSlot() {
		r.finishClose(it, spec.SourcedTime{})
	}
	wanted := it.Status == spec.Running && len(it.Queue) > 0 && it.Backoff.IsZero() && !it.Session.HoldsSlot()
	switch inLine := slices.Contains(r.Global().SlotQueue, it.Ref); {
	case inLine && !wanted:
		r.emit(spec.Track(it.Ref, spec.LeftSlotQueue, spec.Detail{}))
	case inLine || !wanted:
	case r.slotFree():
		r.spawn(it)
	default:
		r.emit(spec.WaitForSlot(it.Ref, spec.Detail{}))
		if !it.WaitNoticePosted {
			r.notice(it, spec.NoticeWaiting, spec.Detail{About: ticket(it.Queue[0].About.On)})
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

// parkable reports whether ending an item's agent would lose nothing and let another start.
// An agent that does not signal could be in the middle of its work.
func parkable(s Source, it *spec.Item) bool {
	g, session := s.Global(), &it.Session
	if len(g.SlotQueue) == 0 || !it.Active() || !session.Confirms || session.Phase != spec.PhaseIdle || session.Attached ||
		session.End != "" || it.Paste != nil || slices.ContainsFunc(it.Queue, expected) ||
		it.Status != spec.Paused && slices.ContainsFunc(it.Queue, unsent) {
		return false
	}
	staying := 0
	for _, ref := range g.Slots {
		if end := s.Item(ref).Session.End; end == "" || end == spec.Restart {
			staying++
		}
	}
	return staying+len(g.SlotQueue) > g.Policy.MaxSessions
}
