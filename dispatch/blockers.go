package dispatch

import (
	"slices"

	"loop/spec"
)

// A blocker is an issue that blocks another, by GitHub's issue dependencies. An issue that its label started
// waits for its open blockers. GitHub is asked before its first launch, and from time to time while it waits.

// onBlockersRead decides GitHub's list of an item's open blockers.
func (r *reducer) onBlockersRead(it *spec.Item) {
	var open []spec.Ref
	for _, ref := range r.e.Data.Blockers {
		open = append(open, r.Global().Canonical(ref))
	}
	report := r.e.Data.Session
	byLaunch := report != nil && report.Launch == it.Session.Launch && Next(it) == Launch
	if !it.Blockers.Heeded || !byLaunch && !it.Blockers.Waiting {
		r.ignore(it.Ref, spec.Stale)
		return
	}
	if byLaunch {
		r.enterPhase(it, spec.PhaseEnded) // nothing was started, and the slot is free again
	}
	r.setBlockers(it, open)
}

// setBlockers makes the item wait for these issues, and tells the ticket if one of them is news to it.
func (r *reducer) setBlockers(it *spec.Item, open []spec.Ref) {
	if len(open) == 0 {
		r.emit(spec.Track(it.Ref, spec.Unblocked, spec.Detail{}))
		return
	}
	r.emit(spec.Track(it.Ref, spec.Blocked, spec.Detail{Others: ticketObjects(open)}))
	if slices.ContainsFunc(open, func(ref spec.Ref) bool { return !slices.Contains(it.Blockers.Told, ref) }) {
		r.notice(it, spec.NoticeBlockedBy, spec.Detail{About: ticketObject(it.Ref), Others: ticketObjects(open)})
	}
}

// unblockOthers takes a ticket that is closed or gone off the lists of the items that wait for it.
func (r *reducer) unblockOthers(blocker spec.Ref) {
	for _, ref := range slices.Clone(r.Global().Blocked) {
		if open := r.Item(ref).Blockers.Open; slices.Contains(open, blocker) {
			r.setBlockers(r.item(ref), without(slices.Clone(open), blocker))
		}
	}
}

// onDependencyChanged has GitHub asked again at once, if the item waits.
func (r *reducer) onDependencyChanged(it *spec.Item) {
	if it.Blockers.Waiting {
		r.emit(spec.Track(it.Ref, spec.Blocked, spec.Detail{}))
	} else {
		r.ignore(it.Ref, spec.Irrelevant)
	}
}

func (s *State) applyBlockers(it *spec.Item, d *spec.Decision) {
	switch spec.Fact(d.Reason) {
	case spec.Blocked:
		it.Blockers.Waiting, it.Blockers.Open = true, ticketsOf(d.Detail.Others)
		s.global().Blocked = with(s.global().Blocked, it.Ref)
	case spec.Unblocked:
		s.resetBlockers(it, spec.Blockers{Heeded: true, Told: it.Blockers.Told})
	default:
		s.resetBlockers(it, spec.Blockers{})
		s.applyChangeTime(d)
	}
}

// resetBlockers ends an item's wait, if it waits.
func (s *State) resetBlockers(it *spec.Item, to spec.Blockers) {
	if it.Blockers.Waiting {
		s.global().Blocked = without(s.global().Blocked, it.Ref)
	}
	it.Blockers = to
}

func ticketObjects(refs []spec.Ref) (objects []spec.Object) {
	for _, ref := range refs {
		objects = append(objects, ticketObject(ref))
	}
	return objects
}

func ticketsOf(objects []spec.Object) (refs []spec.Ref) {
	for _, object := range objects {
		refs = append(refs, object.On)
	}
	return refs
}
