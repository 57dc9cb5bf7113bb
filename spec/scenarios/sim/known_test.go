package sim

import (
	"slices"

	"loop/spec"
)

// This file has the faults of the product that the rules have found, and that are not fixed yet.
// Each is excused as narrowly as can be, and counted. Delete an excuse with its fault.

func (a *audit) excuse(fault string, applies bool) bool {
	if applies {
		a.counts["KNOWN FAULT: "+fault]++
	}
	return applies
}

// lostItsReason excuses the poller's taking a person's removal from the merge queue for an ejection, when it failed to read the reason.
func (a *audit) lostItsReason(e *spec.Event) bool {
	return a.excuse("a removal from the merge queue whose reason was not read",
		a.people.builds.ejected == nil && e.Source == spec.SourcePoll && e.Data.Reason == "")
}

// cancelledByOwnJob excuses the cancelling of a re-run's summary by one of that re-run's own jobs.
func (a *audit) cancelledByOwnJob(d *delivery) bool {
	by, failures := &a.entries[d.lastSeq-1].Event, a.failuresIn(d.event)
	return a.excuse("a re-run's summary superseded by its own job",
		isSummary(d.event) && len(failures) > 0 &&
			slices.ContainsFunc(failures[0].of.jobs, func(j *job) bool { return j.reportedBy(by) }))
}

// timedOutEarly excuses the loss of a timeout that overtook its item's start, its link or its push.
func (a *audit) timedOutEarly(j *job) bool {
	seq := a.arrival(j)
	showsHead := func(e *spec.Event) bool {
		return e.Source != spec.SourceLoop && e.Data.PullRequest != nil && e.Data.PullRequest.Head == j.of.head
	}
	return a.excuse("a timeout that overtook the start, link or push",
		j.conclusion == timesOut && seq > 0 && (!a.knewWork(seq) || !a.had(seq, showsHead)))
}

// takenForEarlierAttempt excuses the loss of a re-run's failure, when only a summary had reported the attempt before it.
func (a *audit) takenForEarlierAttempt(j *job) bool {
	seq := a.arrival(j)
	return a.excuse("a re-run's failure taken for the earlier attempt's", slices.ContainsFunc(a.deliveries, func(d *delivery) bool {
		return isSummary(d.event) && d.event.Seq < seq && j.of.run != nil && d.event.Check().Suite == j.of.run.Suite && d.event.Data.Time.Before(j.at)
	}))
}

// rerunSummedUpTwice excuses a re-run's workflow run that is heard after its check suite.
func (a *audit) rerunSummedUpTwice(e *spec.Event) bool {
	return a.excuse("a re-run heard as its suite and as its workflow run",
		e.Kind.Name() == "workflow_run" && e.Check().Attempt > 1 && slices.ContainsFunc(a.deliveries, func(d *delivery) bool {
			return d.event.Kind.Name() == "check_suite" && d.event.Check().Suite == e.Check().Suite && d.event.Data.Time.Equal(e.Data.Time)
		}))
}

// forgottenAtPass excuses a failure that is heard again after the summary of another attempt of its workflow, which passed.
func (a *audit) forgottenAtPass(e *spec.Event, of *attempt) bool {
	return a.excuse("a failure heard again after another attempt's pass", a.had(e.Seq, func(pass *spec.Event) bool {
		return isSummary(pass) && pass.Check().Conclusion == passes && slices.ContainsFunc(a.people.builds.attempts, func(other *attempt) bool {
			return other.head == of.head && other.workflow == of.workflow && other.summedUpBy(pass)
		})
	}))
}

// arrival returns the seq of the first event with a job's result, or 0.
func (a *audit) arrival(j *job) int64 {
	return 1 + int64(slices.IndexFunc(a.entries, func(entry spec.Entry) bool { return j.reportedBy(&entry.Event) }))
}
