package dispatch

import (
	"slices"
	"time"

	"loop/spec"
)

const (
	// ciStartWait is how long a new head with no result counts as waiting for CI, which a repository may not have.
	ciStartWait = time.Minute
	// ciRunWait is the longest that GitHub lets a job run. Past it, the end of one was missed.
	ciRunWait = 6 * time.Hour
)

// ConditionOf says how an item stands. Since is that of the recorded condition while the situation is the same.
func ConditionOf(s Source, it *spec.Item, now time.Time) spec.Condition {
	var c spec.Condition
	var ciUntil time.Time
	if pull := shownPull(s, it); pull != nil {
		c.Pull, c.PullState, c.Head = pull.Ref, stateOfPull(pull), pull.Pull.Head
		if c.PullState == spec.PullIsOpen {
			c.CI, ciUntil = ciOf(s, pull, now)
		}
	}
	c.Situation = situationOf(s.Global(), it, &c)
	if c.Situation == "" {
		c.Situation, c.Until = restingSituation(it, &c, ciUntil)
	}
	c.Kind, c.Since = c.Situation.Kind(), now
	if c.Situation == it.Condition.Situation {
		c.Since = it.Condition.Since
	}
	return c
}

// situationOf returns "" for an agent with nothing to do. It sets what else c shows of the situation.
func situationOf(g *spec.Global, it *spec.Item, c *spec.Condition) spec.Situation {
	s, turn := &it.Session, &it.Turn
	if !it.Active() {
		return endedSituation(it, c)
	}
	if it.Spent.Over != "" {
		return spec.SituationBudget
	}
	if open := agentsRequests(it); len(open) > 0 && open[0].IsShown() {
		// A pause holds an answer back, but not a command.
		if at := situationAt(open[0]); at != spec.SituationQuestion || it.Status != spec.Paused {
			c.Request = open[0].Number
			return at
		}
	}
	hasWork := len(it.Queue) > 0 || !turn.CarryOn.IsZero()
	switch hold, wait := limitOn(g, it); {
	case it.Status == spec.Paused:
		return spec.SituationPaused
	case it.Blockers.Waiting:
		return spec.SituationBlockers
	case it.NoHost != "" && len(it.Queue) > 0: // through each new try
		return spec.SituationNoHost
	case it.Hold == spec.HoldOffline:
		return spec.SituationOffline
	case !it.Backoff.IsZero():
		return spec.SituationRetrying
	case !s.HoldsSlot() && len(it.Queue) > 0: // before a limit, whose end is not news to those in line
		return spec.SituationNoSlot
	case hold != "" && hasWork && s.Phase != spec.PhaseWorking:
		c.Until = wait.Until
		return spec.Situation(hold)
	case s.Phase == spec.PhaseUnreachable:
		return spec.SituationUnreachable
	case s.Phase == spec.PhaseLaunching && it.Setup == spec.SetupRunning:
		return spec.SituationSetup
	case s.Phase == spec.PhaseStarting && s.NoticePosted:
		return spec.SituationTerminal
	case s.Phase == spec.PhaseLaunching, s.Phase == spec.PhaseStarting, s.End == spec.Restart:
		return spec.SituationStarting
	case s.Phase == spec.PhaseWorking && turn.Stalled:
		return spec.SituationStalled
	case s.Phase == spec.PhaseWorking, isHandingOver(it):
		return spec.SituationWorking
	case !turn.CarryOn.IsZero():
		c.Until = turn.CarryOn.Until
		return spec.SituationTurnRetry
	case turn.Fault.Kind == spec.FaultSignIn && len(it.Queue) == 0:
		return spec.SituationSignIn
	case s.Phase == spec.PhaseBlocked, s.Phase == spec.PhaseTyping, slices.ContainsFunc(it.Queue, isOverdue):
		return spec.SituationTerminal
	case s.Confirms && len(it.Queue) > 0:
		return spec.SituationWorking
	case turn.Fault.Kind != "":
		return spec.SituationTurnFailed
	}
	return ""
}

func isOverdue(d spec.Delivery) bool { return d.State == spec.Pasted && d.NoticePosted }

func endedSituation(it *spec.Item, c *spec.Condition) spec.Situation {
	switch {
	case it.Status == "":
		return spec.SituationNotStarted
	case c.PullState == spec.PullIsMerged:
		return spec.SituationMerged
	case it.Status == spec.Closing:
		return spec.SituationClosing
	case !it.Closed.IsZero():
		return spec.SituationClosed
	}
	return spec.SituationStopped
}

// restingSituation says what an agent with nothing to do waits for, and until when.
func restingSituation(it *spec.Item, c *spec.Condition, ciUntil time.Time) (spec.Situation, time.Time) {
	switch s := &it.Session; {
	case len(it.GaveUp) > 0 && it.GaveUp[len(it.GaveUp)-1].Cause == spec.SetupFailed && !s.HoldsSlot():
		return spec.SituationSetupFailed, time.Time{}
	case CheckDue(it) != nil:
		return spec.SituationChecking, time.Time{}
	case it.Workflow.Withheld != 0:
		return spec.SituationCheckFailed, time.Time{}
	case OpenVersion(it) != nil && isUnposted(*OpenVersion(it)):
		return spec.SituationUnposted, time.Time{}
	case OpenVersion(it) != nil && it.Question == "":
		c.Request = OpenVersion(it).Number
		return spec.SituationVersion, time.Time{}
	case len(it.GaveUp) > 0:
		return spec.SituationGaveUp, time.Time{}
	case it.Question != "":
		return spec.SituationQuestion, time.Time{}
	case c.PullState == spec.PullIsMerged:
		return spec.SituationLeftOpen, time.Time{}
	case c.CI == spec.CINeedsApproval:
		return spec.SituationApproval, time.Time{}
	case !ciUntil.IsZero():
		return spec.SituationCI, ciUntil
	case c.CI == spec.CIGreen, c.CI == spec.CINone && c.Pull != it.Via, c.CI == spec.CIRunning:
		return spec.SituationReview, time.Time{}
	case s.HoldsSlot() && !s.Confirms:
		return spec.SituationUnobserved, time.Time{}
	case c.CI == spec.CIRed, c.CI == spec.CIConflict:
		return spec.SituationCIFailed, time.Time{}
	case s.HoldsSlot(), s.Phase == spec.PhaseParked:
		return spec.SituationIdle, time.Time{}
	}
	return spec.SituationNoAgent, time.Time{}
}

// shownPull returns an item's newest open pull request, or else its newest, or nil.
func shownPull(s Source, it *spec.Item) (shown *spec.Item) {
	if it.Pull.Head != "" || it.Via == it.Ref {
		shown = it
	}
	for _, ref := range it.Pulls {
		if pull := s.Item(ref); shown == nil || pull.Closed.IsZero() || stateOfPull(shown) == spec.PullIsClosed {
			shown = pull
		}
	}
	return shown
}

func stateOfPull(pull *spec.Item) spec.PullState {
	switch {
	case pull.Closed.IsZero():
		return spec.PullIsOpen
	case pull.Pull.Merged:
		return spec.PullIsMerged
	}
	return spec.PullIsClosed
}

// ciOf sums up CI on a pull request's head, and says until when more results are waited for, if they are.
func ciOf(s Source, pull *spec.Item, now time.Time) (spec.CIState, time.Time) {
	h := s.Head(headKey(pull.Ref.Repo(), pull.Pull.Head))
	if h == nil {
		h = &spec.Head{}
	}
	until := func(d time.Duration) time.Time {
		if wait := spec.WaitFor(pull.Pull.Seen, d); wait.Left(now) > 0 {
			return wait.Until
		}
		return time.Time{}
	}
	switch {
	case pull.Pull.Conflict != spec.Conflict{}:
		return spec.CIConflict, time.Time{}
	case len(h.Failing) > 0:
		return spec.CIRed, time.Time{}
	case len(h.Unapproved) > 0:
		return spec.CINeedsApproval, time.Time{}
	case len(h.Unfinished) > 0:
		return spec.CIRunning, until(ciRunWait)
	case h.Passed:
		return spec.CIGreen, time.Time{}
	}
	return spec.CINone, until(ciStartWait)
}

// noteCondition records a started item's condition if that has changed.
func (r *reducer) noteCondition(it *spec.Item) {
	if c := ConditionOf(&r.State, it, r.e.At); c != it.Condition && it.Status != "" && !r.underRules1() {
		r.emit(spec.EnterSituation(it.Ref, c.Situation, spec.Detail{Condition: &c}))
		r.updateReport()
	}
}

// conditionWait is the time until the condition changes with no other event: for CI
// that never reports, and at once for an item that an earlier release has started.
func conditionWait(s Source, it *spec.Item) spec.Wait {
	switch c := &it.Condition; {
	case c.Situation == spec.SituationCI:
		return spec.Wait{From: c.Since, Until: c.Until}
	case c.Situation == "" && it.Active() && s.Global().Policy.Rules > 1:
		return spec.WaitFor(it.StartedAt, 0)
	}
	return spec.Wait{}
}

// tellStatus answers `/loop status`.
func (r *reducer) tellStatus(it *spec.Item, about spec.Object) {
	c, tickets := ConditionOf(&r.State, it, r.e.At), it.Pulls
	if c.Situation == spec.SituationBlockers {
		tickets = it.Blockers.Open
	}
	r.notice(it, spec.NoticeStatus, spec.Detail{
		About: about, Cause: spec.Cause(c.Situation), Attempts: len(Waiting(it)), Others: ticketObjects(tickets), Request: c.Request, RetryAt: c.Until,
	})
}
