package fake

import "slices"

// BlockBy marks the issue as blocked by another, of any repository. GitHub promises
// no issue event for it and no move of updated_at, so there is neither.
func (is *Issue) BlockBy(by string, blocker *Issue) {
	defer is.r.s.lock()()
	if s := is.r.s; !slices.Contains(s.blocked, is) {
		s.blocked = append(s.blocked, is)
	}
	if !slices.Contains(is.blockers, blocker) {
		is.blockers = append(is.blockers, blocker)
		is.emitDependency("added", by, blocker)
	}
}

// Unblock undoes BlockBy.
func (is *Issue) Unblock(by string, blocker *Issue) {
	defer is.r.s.lock()()
	if i := slices.Index(is.blockers, blocker); i >= 0 {
		is.blockers = slices.Delete(is.blockers, i, i+1)
		is.emitDependency("removed", by, blocker)
	}
}

// emitDependency tells the repository at each end, and names the other one.
func (is *Issue) emitDependency(change, by string, blocker *Issue) {
	payload := func(key string, other *Repo) object {
		return object{
			"blocked_issue_id": is.id, "blocked_issue": is.json(), "blocking_issue_id": blocker.id, "blocking_issue": blocker.json(),
			key: other.json(),
		}
	}
	is.r.emit("issue_dependencies", "blocked_by_"+change, by, payload("blocking_issue_repo", blocker.r))
	blocker.r.emit("issue_dependencies", "blocking_"+change, by, payload("blocked_issue_repo", is.r))
}

// blockedBy follows a blocker that was transferred, and leaves out one that was deleted.
func (is *Issue) blockedBy() []*Issue {
	var blockers []*Issue
	for _, blocker := range is.blockers {
		for blocker.movedTo != nil {
			blocker = blocker.movedTo
		}
		if !blocker.gone {
			blockers = append(blockers, blocker)
		}
	}
	return blockers
}

func (is *Issue) dependencySummary() object {
	blocking := filter(is.r.s.blocked, func(other *Issue) bool { return !other.gone && slices.Contains(other.blockedBy(), is) })
	open := func(issues []*Issue) int {
		return len(filter(issues, func(other *Issue) bool { return other.closed.IsZero() }))
	}
	blockers := is.blockedBy()
	return object{"blocked_by": open(blockers), "total_blocked_by": len(blockers), "blocking": open(blocking), "total_blocking": len(blocking)}
}

func listBlockers(c call, is *Issue) *answer {
	return list(c, "", filter(is.blockedBy(), func(blocker *Issue) bool { return !blocker.r.hidden }), (*Issue).json)
}
