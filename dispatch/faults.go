package dispatch

import (
	"cmp"
	"slices"
	"time"

	"loop/spec"
)

// This file has the rules for a turn that the model's service has ended with an error.

const (
	// maxLimitBackoff bounds the wait for a limit that does not say when it ends.
	maxLimitBackoff = 30 * time.Minute
	// maxLimit is above the longest limit known, a week. A later reset is taken for a mistake.
	maxLimit = 8 * 24 * time.Hour
	// minTurnBackoff keeps a retry.backoff of 0s from sending prompts to a limited account as fast as they fail.
	minTurnBackoff = time.Second
)

func (r *reducer) onTurnFailed(it *spec.Item, fault spec.Fault) {
	r.emit(spec.ChangeTurn(it.Ref, spec.TurnFailed, spec.Detail{Cause: spec.Cause(fault.Kind)}))
	p, faults, isInterrupted := policyOf(r, it), it.Turn.Faults, !it.Turn.Interrupt.IsZero()
	switch {
	case fault.Kind == spec.FaultLimit:
		until := fault.Resets
		if left := until.Sub(r.e.At); left <= 0 || left > maxLimit {
			until = r.e.At.Add(spec.Backoff(max(p.Backoff, minTurnBackoff), maxLimitBackoff, it.Turn.Limits))
		}
		if i := findLimit(r.Global(), it); i < 0 || until.After(r.Global().UsageLimits[i].Wait.Until) {
			r.emit(spec.Track(it.Ref, spec.LimitMet, spec.Detail{RetryAt: until}))
			r.touchSlots()
		}
		if !isInterrupted {
			r.oweTurn(it, r.e.At)
		}
	case !it.Active(), isInterrupted && fault.Kind == spec.FaultPassing:
	case fault.Kind == spec.FaultPassing && faults < p.Attempts:
		r.oweTurn(it, r.backoff(it, faults))
	default:
		r.notice(it, spec.NoticeTurnFailed, spec.Detail{About: conversationOf(it), Cause: spec.Cause(fault.Kind), Attempts: faults})
	}
}

// oweTurn has the agent told to carry on at a time, or as soon after it as nothing holds the item.
func (r *reducer) oweTurn(it *spec.Item, at time.Time) {
	if it.Active() {
		r.emit(spec.ChangeTurn(it.Ref, spec.TurnOwed, spec.Detail{RetryAt: at}))
	}
}

func carryOnWait(s Source, it *spec.Item) spec.Wait {
	if hold, _ := limitOn(s.Global(), it); hold != "" || it.Status != spec.Running || !it.Turn.Interrupt.IsZero() || it.Session.Phase == spec.PhaseWorking {
		return spec.Wait{} // if the agent goes on by itself and finishes, nothing is owed
	}
	return it.Turn.CarryOn
}

func (r *reducer) carryOn(it *spec.Item) {
	r.emit(spec.ChangeTurn(it.Ref, spec.TurnTakenUp, spec.Detail{}))
	if !slices.ContainsFunc(it.Queue, func(d spec.Delivery) bool { return d.CarryOn }) {
		r.deliver(it, r.e.Seq, spec.CarryOn, spec.Detail{About: conversationOf(it)})
	}
	// An agent may offer choices at a limit. loop answers no dialog, so it launches the agent again.
	if s := &it.Session; it.Turn.Fault.Kind != "" && s.Phase == spec.PhaseBlocked && !s.Attached && s.End == "" && !isAsking(it) {
		r.emit(spec.End(it.Ref, spec.Restart, spec.Detail{}))
	}
}

// accountOf names the account that an item's agent uses. Agents of one kind share their sign-in.
func accountOf(g *spec.Global, it *spec.Item) string {
	return cmp.Or(it.Settings.Profile, it.Session.Profile, g.PolicyOf(it.Ref.Repo()).Profile)
}

func findLimit(g *spec.Global, it *spec.Item) int {
	return slices.IndexFunc(g.UsageLimits, func(limit spec.UsageLimit) bool { return limit.Account == accountOf(g, it) })
}

// limitOn returns the limit that keeps an item's agent from beginning a turn, and how long it lasts. The reason is "" if there is none.
func limitOn(g *spec.Global, it *spec.Item) (spec.HoldReason, spec.Wait) {
	if i := findLimit(g, it); i >= 0 {
		return spec.HoldUsageLimit, g.UsageLimits[i].Wait
	}
	if isDaySpent(g) {
		return spec.HoldDailyBudget, spec.WaitFor(g.Day.Start, day)
	}
	return "", spec.Wait{}
}

// limitWait is set for few of the items that a limit holds, since the first timer ends it for all.
func limitWait(s Source, it *spec.Item) (wait spec.Wait) {
	if it.Session.HoldsSlot() || !it.Turn.CarryOn.IsZero() {
		_, wait = limitOn(s.Global(), it)
	}
	return wait
}

// liftLimit ends the limit that holds an item, for every item.
func (r *reducer) liftLimit(it *spec.Item) {
	fact := spec.DayRenewed
	if findLimit(r.Global(), it) >= 0 {
		fact = spec.LimitOver
	}
	r.emit(spec.Track(it.Ref, fact, spec.Detail{}))
	r.touchSlots()
}

// tellOfLimit tells a ticket once that its work waits for a limit.
func (r *reducer) tellOfLimit(it *spec.Item) {
	c := &it.Condition
	isHeld := c.Situation == spec.SituationUsageLimit || c.Situation == spec.SituationDailyBudget
	if isHeld && it.Session.HoldsSlot() && !it.Turn.LimitTold {
		r.notice(it, spec.NoticeUsageLimit, spec.Detail{About: conversationOf(it), Cause: spec.Cause(c.Situation), RetryAt: c.Until})
	}
}

// retryTurn does what `/loop retry` means for a turn that failed, or waits for a usage limit.
func (r *reducer) retryTurn(it *spec.Item) {
	if findLimit(r.Global(), it) >= 0 {
		r.liftLimit(it)
	}
	// The screen may still show the failed turn at work. carryOnWait waits for its end.
	if it.Turn.Fault.Kind != "" {
		r.oweTurn(it, r.e.At)
	}
}

func canRetryTurn(g *spec.Global, it *spec.Item) bool {
	return findLimit(g, it) >= 0 || it.Turn.Fault.Kind != ""
}
