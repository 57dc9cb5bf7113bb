package dispatch

import (
	"cmp"
	"slices"

	"loop/spec"
)

// fillSlots launches the agents that are next in line, and whose repository has not had its share.
func (r *reducer) fillSlots() {
	for len(r.Global().Slots) < r.Global().Policy.MaxSessions {
		ready := readyForSlot(&r.State)
		next := slices.IndexFunc(ready, func(ref spec.Ref) bool { return shareLeft(r.Global(), r.Global().Slots, ref.Repo()) > 0 })
		if next < 0 {
			break
		}
		r.spawn(r.item(ready[next]))
	}
}

func (r *reducer) slotFree(it *spec.Item) bool {
	g := r.Global()
	return len(g.Slots) < g.Policy.MaxSessions && shareLeft(g, g.Slots, it.Ref.Repo()) > 0
}

// shareLeft returns how many more agents a repository may have beside those in slots.
func shareLeft(g *spec.Global, slots []spec.Ref, repo string) int {
	return g.PolicyOf(repo).MaxSessions - countIn(slots, repo)
}

func countIn(refs []spec.Ref, repo string) (n int) {
	for _, ref := range refs {
		if ref.Repo() == repo {
			n++
		}
	}
	return n
}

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
	case r.slotFree(it):
		r.spawn(it)
	default:
		r.emit(spec.WaitForSlot(it.Ref, spec.Detail{}))
		if !it.WaitNoticePosted {
			r.notice(it, spec.NoticeWaiting, spec.Detail{About: ticketObject(it.Queue[0].About.On)})
		}
	}
}

func (r *reducer) spawn(it *spec.Item) {
	r.renewSettings(it, false)
	reason := spec.NewConversation
	if r.canResume(it) {
		reason = spec.SameConversation
	}
	r.emit(spec.Spawn(it.Ref, reason, spec.Detail{Port: r.portFor(it)}))
}

// canPark reports whether ending an item's agent would lose nothing and let another start.
func canPark(s Source, it *spec.Item) bool {
	g, session := s.Global(), &it.Session
	if len(g.SlotQueue) == 0 || !it.Active() || session.End != "" {
		return false
	}
	// An agent that does not signal could look idle in the middle of its work, unless it has said that it waits for approval.
	atGate := OpenVersion(it) != nil && len(it.Workflow.Remarks) == 0
	idle := (session.Confirms || atGate) && session.Phase == spec.PhaseIdle && !session.Attached && CheckDue(it) == nil
	promptUnderWay := it.Paste != nil || !it.Turn.Interrupt.IsZero() || slices.ContainsFunc(it.Queue, awaitingConfirmation)
	promptDue := it.Status != spec.Paused && slices.ContainsFunc(it.Queue, notPasted)
	if !idle || promptUnderWay || promptDue {
		return false
	}
	staying := slices.DeleteFunc(slices.Clone(g.Slots), func(ref spec.Ref) bool {
		return s.Item(ref).Session.End != "" && s.Item(ref).Session.End != spec.Restart
	})
	// Count those in line that would get a slot, were there enough, once this item has left its own.
	wanting, left := len(staying), map[string]int{}
	for _, ref := range readyForSlot(s) {
		repo := ref.Repo()
		if _, counted := left[repo]; !counted {
			left[repo] = shareLeft(g, staying, repo)
		}
		left[repo]--
		if left[repo] >= 0 {
			wanting++
		}
		if wanting > max(g.Policy.MaxSessions, len(staying)) || left[repo] < 0 && repo == it.Ref.Repo() {
			return true
		}
	}
	return false
}

// canResume reports whether the item's next agent goes on with its conversation. No agent can resume another's.
func (r *reducer) canResume(it *spec.Item) bool {
	s, profile := &it.Session, cmp.Or(it.Settings.Profile, policyOf(r, it).Profile)
	sameAgent := profile == "" || profile == s.Profile // an earlier release recorded no profile
	return s.Resumable && s.Conversation != "" && sameAgent && !r.predatesReplacement(it.Ref, s.Launch)
}
