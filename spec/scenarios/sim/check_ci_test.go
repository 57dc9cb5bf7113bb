package sim

import (
	"slices"
	"strings"

	"loop/spec"
)

// failuresIn returns the jobs that really failed, of those that an event is about. A suite or a workflow run is about all of its own.
func (a *audit) failuresIn(e *spec.Event) (failures []*job) {
	for _, at := range a.people.builds.attempts {
		for _, j := range at.jobs {
			if j.failed() && (j.reportedBy(e) || at.summedUpBy(e)) {
				failures = append(failures, j)
			}
		}
	}
	return failures
}

func isSummary(e *spec.Event) bool {
	return e.Kind.Name() == "check_suite" || e.Kind.Name() == "workflow_run"
}

func (at *attempt) summedUpBy(e *spec.Event) bool {
	return isSummary(e) && at.run != nil && at.run.Suite == e.Check().Suite && at.ended.Equal(e.Data.Time)
}

func (j *job) reportedBy(e *spec.Event) bool {
	kind := "check_run"
	if j.of.run == nil {
		kind = "status"
	}
	return e.Kind.Name() == kind && e.Check().ID == j.id
}

// hadNewerResult reports whether a failure that was cancelled had been overtaken by then.
func (a *audit) hadNewerResult(d *delivery) bool {
	return slices.ContainsFunc(a.failuresIn(d.event), func(j *job) bool {
		return slices.ContainsFunc(a.people.builds.newer(j), func(newer *job) bool { return newer.seq < d.lastSeq })
	})
}

// checkResultsHeard holds each result that woke an agent against what the jobs really did.
func (a *audit) checkResultsHeard() {
	heardAs, prompts, summed := map[*job]int64{}, map[*attempt]int{}, map[*attempt]bool{}
	for _, d := range a.deliveries {
		if d.event.Check() == nil || len(d.heard) == 0 {
			continue
		}
		failures := a.failuresIn(d.event)
		if len(failures) == 0 || d.item != a.people.pull.item.ref {
			a.violate(onlyFailures, "the agent of %s heard %q", d.item, d.heard[0].text)
			continue
		}
		j := failures[0]
		a.counts[failuresHeard]++
		if !isSummary(d.event) {
			if heardAs[j] != 0 {
				a.violate(resultOnce, "job %d was heard as deliveries %d and %d", j.id, heardAs[j], d.event.Seq)
			}
			if heardAs[j] = d.event.Seq; j.conclusion == timesOut {
				a.counts[timeoutsHeard]++
			}
		}
		// A suite and its workflow run may stand in for a job, but add nothing to it.
		// If the results of several runs of a workflow arrive out of order, it may not be clear which one a summary is of.
		prompts[j.of]++
		summed[j.of] = summed[j.of] || isSummary(d.event)
		switch extra := prompts[j.of] - count(j.of.jobs, (*job).failed); {
		case extra == 1 && summed[j.of] && a.ranAgain(j.of):
			a.counts["failures heard both as a job and as its workflow, which had run twice"]++
		case extra > 0:
			a.violate(resultOnce, "delivery %d is one more than the jobs that failed with job %d", d.event.Seq, j.id)
		}
	}
}

func (a *audit) ranAgain(at *attempt) bool {
	return count(a.people.builds.attempts, func(other *attempt) bool { return other.head == at.head && other.workflow == at.workflow }) > 1
}

// checkFailuresTold looks for each job that is left failing on the last head.
func (a *audit) checkFailuresTold() {
	b := a.people.builds
	for _, at := range b.attempts {
		for _, j := range at.jobs {
			if at.head != b.head || !j.failed() || len(b.newer(j)) > 0 || !a.runsSince(j.moment) {
				continue
			}
			a.counts[failuresOwed]++
			switch {
			case a.told(func(e *spec.Event) bool { return slices.Contains(a.failuresIn(e), j) }):
			case a.muted():
				a.counts[failuresMuted]++
			default:
				a.violate(failureTold, "%s/%s, job %d, on %.7s was not", at.workflow, j.name, j.id, at.head)
			}
		}
	}
}

// muted reports whether enough other commits have failed, and the pull request was told that no more is forwarded.
func (a *audit) muted() bool {
	b, failing := a.people.builds, map[string]bool{}
	for _, at := range b.attempts {
		if at.head != b.head && slices.ContainsFunc(at.jobs, (*job).failed) {
			failing[at.head] = true
		}
	}
	for _, c := range b.pull.Comments() {
		if strings.Contains(c.Body(), "its failures are no longer sent") {
			return len(failing) >= a.cfg.CI.MaxFailingHeads
		}
	}
	return false
}

// checkMerging compares the news of conflicts and of the merge queue with what happened.
func (a *audit) checkMerging() {
	b := a.people.builds
	isConflict := func(e *spec.Event) bool { return e.Kind == spec.PullConflicted }
	isEjection := func(e *spec.Event) bool { return e.Kind == "pull_request.dequeued" }
	heard := func(is func(*spec.Event) bool) int {
		return count(a.deliveries, func(d *delivery) bool { return is(d.event) && len(d.heard) > 0 })
	}
	a.counts[conflictsHeard], a.counts[ejectionsHeard] = heard(isConflict), heard(isEjection)
	allowed := len(b.conflicts)
	if allowed > 0 { // the agent of a later start hears of it again
		allowed += count(b.pull.item.changes, func(c change) bool { return !c.start })
	}
	if n := heard(isConflict); n > allowed {
		a.violate(conflictTold, "%d were heard, of %d", n, len(b.conflicts))
	}
	if b.conflict {
		last := b.conflicts[len(b.conflicts)-1]
		if a.runsSince(last) && !a.told(func(e *spec.Event) bool { return isConflict(e) && e.Seq > last.seq }) {
			a.violate(conflictTold, "the last was not")
		}
	}
	// If GitHub fails to give a removal's reason, the poller passes it on without: a lost ejection costs more than a needless prompt.
	unexplained := heard(func(e *spec.Event) bool {
		return isEjection(e) && b.ejected == nil && e.Source == spec.SourcePoll && e.Data.Reason == ""
	})
	a.counts["removals from the merge queue by a person, heard without their reason"] += unexplained
	if n := heard(isEjection); n > 1 || n > unexplained && b.ejected == nil {
		a.violate(ejectionTold, "%d were heard, and it was ejected: %t", n, b.ejected != nil)
	}
	// An ejection is not kept for a start or a link that it overtakes.
	if b.ejected != nil && a.runsSince(*b.ejected) && a.knewWork(b.ejected.seq) && !a.told(isEjection) {
		a.violate(ejectionTold, "it was not")
	}
}

// knewWork reports whether the pull request and its item's last start had reached the ledger by seq.
func (a *audit) knewWork(seq int64) bool {
	pull := a.people.pull
	return a.hadStart(seq, pull.item, pull.item.changes[len(pull.item.changes)-1]) && a.had(seq, opensPull)
}

// runsSince reports whether the pull request has stayed open, and its item was running at m and has been ever since.
func (a *audit) runsSince(m moment) bool {
	pull := a.people.pull
	return !pull.wasClosed && m.changes == len(pull.item.changes) && plainlyStarted(pull.item.changes)
}

// told reports whether the agent heard such an event, or else loop gave it up, which checkNotices sees said on the ticket.
func (a *audit) told(match func(*spec.Event) bool) bool {
	return slices.ContainsFunc(a.deliveries, func(d *delivery) bool {
		return match(d.event) && (d.reached() || d.last.Kind == spec.DecideGaveUp)
	})
}

func count[T any](all []T, match func(T) bool) (n int) {
	for _, each := range all {
		if match(each) {
			n++
		}
	}
	return n
}
