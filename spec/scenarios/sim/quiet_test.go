package sim

import (
	"slices"
	"time"

	"loop/dispatch"
	"loop/spec"
)

// settleWait is longer than GitHub's lag, and than loop's waits before it reports tokens or edits a comment.
const settleWait = 6 * time.Second

// lull makes a quiet point in mid-run. The faults pause, and so do people and the agents' turns, until loop has nothing left to say.
func (w *world) lull() {
	if w.outage.of(w.now) == githubOutage {
		return
	}
	w.logf("a lull begins")
	odds := w.odds
	w.odds = nil
	w.recover()
	w.lullSince = w.now
	until := w.now.Add(pick(w, 0, 0, 0, 0, 2*shortStall))
	if slices.ContainsFunc(w.people.tickets, func(t *ticket) bool { return t.freed > 0 }) {
		until = until.Add(2 * settleWait) // loop asks about blockers every ten seconds
	}
	quietAt := int64(-1)
	for range drainRounds {
		switch {
		case w.round((*program).getReady):
		case len(w.daemon.engine.Posts()) > 0 && w.writesAreSpent():
			w.pass(time.Minute)
			w.inquire()
		case len(w.daemon.engine.Posts()) > 0, w.now.Before(until), w.owesCR():
			w.pass(settleWait)
			w.inquire()
		case quietAt == w.news:
			w.checkQuiet()
			w.odds = odds
			return
		default:
			quietAt = w.news
			w.pass(settleWait)
			w.poll()
			w.inquire()
		}
	}
	w.violate(quiesces, "a lull is still busy after %d rounds", drainRounds)
}

func (w *world) writesAreSpent() bool {
	return dispatch.BudgetWait(w.daemon.engine.Global(), dispatch.PriorityReaction, w.now) > 0
}

// recover undoes what the faults have left: a daemon that is down, and late calls and webhooks.
func (w *world) recover() {
	if w.daemon == nil {
		w.boot()
	}
	w.tmux.catchUp()
	for _, h := range w.webhooks {
		h.due = w.now
	}
	for len(w.webhooks) > 0 {
		w.nextWebhook()
	}
	w.submit(spec.Event{Source: spec.SourceLoop, Kind: spec.TimerDue, Item: w.people.tickets[0].ref}) // reveals a commit that was reported as failed
}

// owesCR reports a prompt that is still on its way into an agent.
func (w *world) owesCR() bool {
	return w.tmux.find(func(p *pane) bool {
		return p.agent.box.text != "" && (p.agent.state == idle || p.agent.state == working)
	}) != nil
}
