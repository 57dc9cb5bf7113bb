package dispatch

import (
	"slices"
	"time"

	"loop/spec"
)

const (
	day = 24 * time.Hour
	// Progress enters the ledger this often at most, in a turn and between turns, unless something depends on it.
	progressEvery, idleProgressEvery = time.Minute, 5 * time.Second
	// maxTotals bounds the running totals that an item keeps. Only its latest conversations can still grow.
	maxTotals = 200
)

// ProgressWait says whether an agent's totals and its last activity are news, and how long their report is to wait after the last.
func ProgressWait(g *spec.Global, it *spec.Item, totals []spec.Usage, active time.Time) (isNews bool, gap time.Duration) {
	used, p := totalOf(usedSince(it, totals)), g.PolicyOf(it.Ref.Repo())
	working := it.Session.Phase == spec.PhaseWorking
	isActive := working && p.StalledAfter > 0 && active.After(it.Turn.Active) && active.After(it.Session.Changed)
	spends := func(budget, before int64) bool { return before < budget && budget <= before+used }
	switch {
	case used == 0 && !isActive:
		return false, 0
	case it.Turn.Stalled, spends(p.Budget.Tokens, it.Spent.Tokens.Total()-it.Spent.TokensBefore), spends(g.Policy.Budget.DailyTokens, g.Day.Tokens):
		return true, 0
	case !working:
		return true, idleProgressEvery
	case p.StalledAfter > 0:
		return true, min(progressEvery, p.StalledAfter/4)
	}
	return true, progressEvery
}

// usedSince returns, by model, what running totals add to those that the item has. So a total that comes again counts once.
func usedSince(it *spec.Item, totals []spec.Usage) (used []spec.Usage) {
	for _, total := range totals {
		if i := findUsage(it.Spent.Totals, total); i >= 0 {
			total.Tokens = total.Beyond(it.Spent.Totals[i].Tokens)
		}
		total.Conversation, total.Tokens = "", total.Beyond(spec.Tokens{})
		if i := findUsage(used, total); i >= 0 {
			used[i].Tokens = used[i].Plus(total.Tokens)
		} else if total.Total() > 0 {
			used = append(used, total)
		}
	}
	return used
}

func findUsage(list []spec.Usage, like spec.Usage) int {
	return slices.IndexFunc(list, func(u spec.Usage) bool { return u.Conversation == like.Conversation && u.Model == like.Model })
}

func totalOf(list []spec.Usage) (total int64) {
	for _, u := range list {
		total += u.Total()
	}
	return total
}

func (r *reducer) onProgress(it *spec.Item, report *spec.SessionReport) {
	wasSpent := isDaySpent(r.Global())
	r.emit(spec.ChangeTurn(it.Ref, spec.TurnProgressed, spec.Detail{Usage: usedSince(it, report.Usage)}))
	if wasSpent != isDaySpent(r.Global()) {
		r.touchSlots()
	}
}

func (s *State) applyProgress(it *spec.Item, e *spec.Event, used []spec.Usage) {
	if at := signalTime(e); !e.Data.Session.At.IsZero() && !at.Equal(it.Turn.Active) {
		it.Turn.Active, it.Turn.Stalled = at, false
	}
	if len(used) == 0 {
		return
	}
	if it.Session.Phase == spec.PhaseWorking && e.At.Sub(it.Session.Changed) >= maxBackoff { // the next fault is not one in a row
		it.Turn.Faults, it.Turn.Limits, it.Turn.LimitTold = 0, 0, false
	}
	totals := slices.Clone(it.Spent.Totals)
	for _, total := range e.Data.Session.Usage {
		if i := findUsage(totals, total); i >= 0 {
			total.Tokens = totals[i].Plus(total.Beyond(totals[i].Tokens))
			totals = slices.Delete(totals, i, i+1)
		}
		totals = append(totals, total)
	}
	it.Spent.Totals = newest(totals, max(maxTotals, len(e.Data.Session.Usage)))
	for _, u := range used {
		it.Spent.Tokens = it.Spent.Tokens.Plus(u.Tokens)
	}
	today := &s.global().Day
	if start := e.At.Truncate(day); !start.Equal(today.Start) {
		*today = spec.Day{Start: start}
	}
	today.Tokens += totalOf(used)
}

func isDaySpent(g *spec.Global) bool {
	return g.Policy.Budget.DailyTokens > 0 && g.Day.Tokens >= g.Policy.Budget.DailyTokens
}

// enforceBudgets pauses an item that has spent one, and ends each turn that it then begins by itself.
func (r *reducer) enforceBudgets(it *spec.Item) {
	g, working := r.Global(), it.Session.Phase == spec.PhaseWorking
	budget := policyOf(r, it).Budget
	switch {
	case !it.Active():
	case it.Spent.Over != "":
		wokeUp := r.e.Kind == spec.SessionChanged || r.e.Kind == spec.AgentProgressed
		if working && wokeUp && r.e.Item == it.Ref && !it.Session.Attached {
			r.interrupt(it)
		}
	case budget.Tokens > 0 && it.Spent.Tokens.Total()-it.Spent.TokensBefore >= budget.Tokens:
		r.pauseForBudget(it, spec.OverTokens)
	case working && isDaySpent(g) && spec.WaitFor(g.Day.Start, day).Left(r.e.At) > 0:
		r.pauseForBudget(it, spec.OverDailyTokens)
	}
}

func (r *reducer) pauseForBudget(it *spec.Item, which spec.Cause) {
	r.emit(spec.PauseForBudget(it.Ref, spec.Detail{Cause: which}))
	r.interrupt(it)
	r.notice(it, spec.NoticeBudget, spec.Detail{About: conversationOf(it), Cause: which})
}

// activeTimeWait is what a working agent has left of budget.activeTime.
func activeTimeWait(s Source, it *spec.Item) spec.Wait {
	budget := policyOf(s, it).Budget.ActiveTime
	if budget == 0 || !it.Active() || it.Session.Phase != spec.PhaseWorking || it.Spent.Over != "" {
		return spec.Wait{}
	}
	return afterPatience(it, spec.WaitFor(it.Session.Changed, max(0, budget-it.Spent.Active+it.Spent.ActiveBefore)))
}

func (r *reducer) onActiveTimeSpent(it *spec.Item) {
	if !r.putOffIfLate(it, activeTimeWait(r, it)) {
		r.pauseForBudget(it, spec.OverActiveTime)
	}
}

// resume lets held events go. After a spent budget it grants another, and has the agent carry on.
func (r *reducer) resume(it *spec.Item, at spec.SourcedTime) {
	over, wasHeld := it.Spent.Over, it.Condition.Situation == spec.SituationDailyBudget
	r.emit(spec.Resume(it.Ref, spec.Detail{ChangedAt: at}))
	if isDaySpent(r.Global()) && (over == spec.OverDailyTokens || wasHeld) {
		r.emit(spec.Track(it.Ref, spec.DayRenewed, spec.Detail{}))
		r.touchSlots()
	}
	if over != "" {
		r.oweTurn(it, r.e.At)
	}
}

// renewBudgets has an item's own budgets count from now.
func renewBudgets(it *spec.Item, now time.Time) {
	spent := &it.Spent
	spent.TokensBefore, spent.ActiveBefore, spent.Over = spent.Tokens.Total(), spent.Active, ""
	if it.Session.Phase == spec.PhaseWorking {
		spent.ActiveBefore += max(0, now.Sub(it.Session.Changed))
	}
}
