package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"loop/dispatch/prompt"
	"loop/spec"
)

var tokensLine = regexp.MustCompile(`- Tokens: ([\d,]*)`)

// scene is how an item really stands at a quiet point.
type scene struct {
	*world
	*ticket
	agent *program // nil unless one is alive
	body  string   // of its status comment
}

// truths says when each situation is so. A status comment that shows any other is wrong at a quiet point.
var truths = map[spec.Situation]func(scene) bool{
	spec.SituationWorking: func(s scene) bool {
		return s.goesOn() && s.is(working) && min(s.silence(), s.now.Sub(s.lullSince)) <= s.stalledAfter()*3/2
	},
	spec.SituationStalled: func(s scene) bool {
		return s.goesOn() && s.is(working) && s.silence() >= s.stalledAfter()-time.Millisecond
	},
	spec.SituationUnobserved: func(s scene) bool { return s.goesOn() && s.is(idle) && !s.agent.confirms() },

	spec.SituationPermission: func(s scene) bool { return s.asks(spec.RequestPermission) && !s.agent.requests[0].hidden },
	spec.SituationUnshown:    func(s scene) bool { return s.asks(spec.RequestPermission) && s.agent.requests[0].hidden },
	spec.SituationQuestion:   func(s scene) bool { return s.asks(spec.RequestQuestion) && !s.isPaused() },
	spec.SituationPlan:       func(s scene) bool { return s.asks(spec.RequestPlan) },
	spec.SituationVersion:    func(s scene) bool { return s.isStill() && s.awaitsApproval() },
	spec.SituationCheckFailed: func(s scene) bool {
		return s.isStill() && (s.latest() != nil && s.latest().failed || s.restored && s.counts[checksFailed] > 0)
	},
	spec.SituationTerminal: scene.needsTerminal,

	spec.SituationPaused: func(s scene) bool {
		return !s.plainly(stops) && s.mayBePaused() && (!s.hasRequest() || s.asks(spec.RequestQuestion))
	},
	spec.SituationBudget:   func(s scene) bool { return !s.plainly(stops) && s.mayBeOverBudget() && !s.is(working) },
	spec.SituationBlockers: func(s scene) bool { return s.goesOn() && s.agent == nil && s.blocker != nil },
	spec.SituationOffline:  func(s scene) bool { return s.goesOn() && s.agent == nil && s.mayBeOffline() },
	spec.SituationRetrying: func(s scene) bool { return s.goesOn() && s.counts[attemptsFailed] > 0 },
	spec.SituationNoSlot:   func(s scene) bool { return s.goesOn() && s.agent == nil && s.slotsAreFull() },

	spec.SituationTurnRetry: func(s scene) bool { return s.goesOn() && !s.is(working) && s.failedWith(spec.FaultPassing) },
	spec.SituationTurnFailed: func(s scene) bool {
		return s.goesOn() && !s.is(working) && s.failedWith(spec.FaultPassing, spec.FaultLimit)
	},
	spec.SituationSignIn:     func(s scene) bool { return s.goesOn() && !s.is(working) && s.failedWith(spec.FaultSignIn) },
	spec.SituationUsageLimit: func(s scene) bool { return s.goesOn() && !s.is(working) && s.mayBeLimited() },

	spec.SituationIdle:     func(s scene) bool { return s.rests() && !s.hasOpenPull() && (s.agent == nil || s.agent.confirms()) },
	spec.SituationNoAgent:  func(s scene) bool { return s.rests() && !s.hasOpenPull() && s.agent == nil },
	spec.SituationGaveUp:   func(s scene) bool { return s.rests() && s.counts[attemptsFailed] > 0 },
	spec.SituationCI:       func(s scene) bool { return s.rests() && s.hasOpenPull() },
	spec.SituationReview:   func(s scene) bool { return s.rests() && s.hasOpenPull() && !s.isRed() },
	spec.SituationCIFailed: func(s scene) bool { return s.rests() && s.hasOpenPull() && s.mayBeRed() },
	spec.SituationLeftOpen: func(s scene) bool { return s.rests() && s.isMerged() },

	spec.SituationClosing: func(s scene) bool { return !s.plainly(starts) && s.wasClosed },
	spec.SituationMerged:  func(s scene) bool { return !s.plainly(starts) && s.isMerged() && (s.agent == nil || s.wasClosed) }, // its agent may be finishing
	spec.SituationClosed:  func(s scene) bool { return s.isOver() && s.wasClosed },
	spec.SituationStopped: scene.isOver,
}

// checkQuiet holds each ticket against the world, at a moment when loop has nothing left to say.
func (w *world) checkQuiet() {
	w.logf("it is quiet")
	w.counts[quietPoints]++
	for _, t := range w.people.tickets {
		s, comments := scene{world: w, ticket: t}, t.statusComments()
		if p := w.tmux.live(t.ref); p != nil {
			s.agent = p.agent
			w.checkVerdictsArrived(s)
		}
		switch {
		case w.restored && (len(comments) == 2 && len(t.changes) > 1 || len(comments) == 1 && len(t.deleted) > 1):
			w.counts["status comments left as they were, as a restore has lost the start that posted them"]++
		case len(comments) > 1, len(comments) == 1 && !slices.ContainsFunc(t.changes, func(c change) bool { return c.start }):
			w.violate(oneStatus, "%s has %d", t.ref, len(comments))
		case len(comments) == 1 && w.lacksStart(t):
			w.counts["status comments left as they were, as a restore has lost their item's start"]++
		case len(comments) == 1:
			s.body = comments[0].Body()
			s.checkCondition()
			s.checkTokens()
			s.checkChecklist()
			s.checkApprovalArrived()
			if len(t.deleted) > 0 {
				w.counts[statusReposted]++
			}
		case s.agent == nil && !s.plainly(starts), len(t.deleted) > 1:
		case len(t.deleted) == 1 && !w.toldDeleted[t.deleted[0]]:
			w.counts["status comments missing, as GitHub had not told of their deletion"]++
		case len(t.deleted) == 0 || s.plainly(starts):
			w.violate(oneStatus, "%s has none", t.ref)
		}
	}
}

// lacksStart reports work that began and ended after the backup, which polling does not bring again.
func (w *world) lacksStart(t *ticket) bool {
	it, err := w.daemon.engine.Item(w.ctx, t.ref)
	must(err)
	return w.restored && it.Start == 0 && !t.running()
}

func (s scene) checkCondition() {
	for situation, holds := range truths {
		if s.shows(situation) {
			if s.counts[shown(situation)]++; !holds(s) {
				s.violate(trueStatus, "%s shows %s, and %s", s.ref, situation, s)
			}
			return
		}
	}
	s.violate(trueStatus, "%s shows what cannot last: %q", s.ref, s.body)
}

func (s scene) shows(situation spec.Situation) bool {
	words, _, _ := strings.Cut(prompt.ConditionText(spec.Condition{Situation: situation}), "0001-01-01")
	return strings.Contains(s.body, words)
}

func shown(situation spec.Situation) string { return "status checked: " + string(situation) }

// checkTokens allows for a turn that is under way, and for the agents that came and went in a ledger that is lost.
func (s scene) checkTokens() {
	counted, _ := strconv.ParseInt(strings.ReplaceAll(tokensLine.FindStringSubmatch(s.body)[1], ",", ""), 10, 64) // none is 0
	used := s.ticket.tokens
	if counted > used || counted < used && !s.is(working) && !s.restored {
		s.violate(countedOnce, "%s shows %d of %d", s.ref, counted, used)
	} else if used > 0 && counted == used {
		s.counts[tokensAgree]++
	}
}

func (s scene) String() string {
	agent := "has no agent"
	if s.agent != nil {
		agent = fmt.Sprintf("its agent is %s, with %d requests", [...]string{"starting", "idle", "working", "asking"}[s.agent.state], len(s.agent.requests))
	}
	return fmt.Sprintf("%s (stopped %t, paused %t, still %t, version %t, open pull %t, red %t)",
		agent, s.plainly(stops), s.isPaused(), s.isStill(), s.version != nil, s.hasOpenPull(), s.hasPull() && s.isRed())
}

func (s scene) is(state state) bool         { return s.agent != nil && s.agent.state == state }
func (s scene) hasRequest() bool            { return s.agent != nil && len(s.agent.requests) > 0 }
func (s scene) silence() time.Duration      { return s.now.Sub(s.agent.active) }
func (s scene) stalledAfter() time.Duration { return s.cfg.Agent.StalledAfter.Duration }
func (s scene) isOver() bool                { return !s.plainly(starts) && s.agent == nil }
func (s scene) goesOn() bool                { return !s.plainly(stops) && !s.isPaused() && !s.hasRequest() }
func (s scene) failedWith(kinds ...spec.FaultKind) bool {
	return s.lastTurn != nil && slices.Contains(kinds, s.lastTurn.fault.Kind) || s.restored && s.lively // the ledger may lack the later turns
}

const starts, stops = true, false

// plainly reports whether the item's last change is a start, or a stop, and loop can have no doubt of that.
func (s scene) plainly(start bool) bool {
	last := len(s.changes) - 1
	if !start && last >= 0 && s.changes[last].at.Sub(s.restarted) < tie { // a restart of what is stopped is a start
		return false
	}
	// A pause or a resume outdates an earlier stop that loop hears of only later.
	if !start && last >= 0 && len(s.pauses) > 0 && s.pauses[len(s.pauses)-1].at.After(s.changes[last].at) {
		return false
	}
	return last >= 0 && s.changes[last].start == start &&
		!slices.ContainsFunc(s.changes[:last], func(c change) bool { return s.changes[last].at.Sub(c.at) < tie })
}

// lastPause returns the last pause or resume, if nothing else came after it or too near to it.
func (s scene) lastPause() (_ change, isPlain bool) {
	if len(s.pauses) == 0 {
		return change{}, false
	}
	last := s.pauses[len(s.pauses)-1]
	return last, !slices.ContainsFunc(slices.Concat(s.changes, s.pauses[:len(s.pauses)-1]), func(c change) bool { return last.at.Sub(c.at) < tie })
}

func (s scene) isPaused() bool {
	last, isPlain := s.lastPause()
	return isPlain && !last.start && s.plainly(starts)
}

func (s scene) mayBePaused() bool {
	last, isPlain := s.lastPause()
	return slices.ContainsFunc(s.pauses, func(c change) bool { return !c.start }) && (!isPlain || !last.start)
}

// asks reports whether the oldest open request is of a kind, and the status comment links the post that shows it.
func (s scene) asks(kind spec.RequestKind) bool {
	if !s.hasRequest() || s.plainly(stops) {
		return false
	}
	q := s.agent.requests[0]
	return q.Kind == kind && !q.TerminalOnly && s.links(q)
}

func (s scene) links(q *request) bool {
	return slices.ContainsFunc(q.posts, func(post requestPost) bool {
		return strings.Contains(s.body, fmt.Sprintf("#issuecomment-%d)", post.id))
	})
}

func (s scene) needsTerminal() bool {
	if s.hasRequest() {
		return s.agent.requests[0].TerminalOnly
	}
	return s.goesOn() && s.agent != nil && (s.is(asking) || s.agent.draft || s.agent.box.text != "")
}

// rests reports an item that needs nothing.
func (s scene) rests() bool { return s.isStill() && s.version == nil }

// isStill reports an agent that does nothing and needs nothing. A turn that failed is no rest, unless a person has ended the matter.
func (s scene) isStill() bool {
	last := s.lastTurn
	failed := last != nil && last.fault.Kind != "" && last.changes == len(s.changes) && !s.interrupted && !s.mayBeOverBudget() && !s.restored
	return s.goesOn() && (s.agent == nil || s.is(idle) && !s.agent.draft) && !failed
}

func (s scene) mayBeOverBudget() bool {
	budget := s.cfg.Budget
	return budget.Tokens > 0 && s.ticket.tokens >= int64(budget.Tokens) || budget.ActiveTime.Duration > 0 && s.ticket.tokens > 0
}

func (s scene) slotsAreFull() bool {
	return count(s.tmux.panes, func(p *pane) bool { return p.agent.state != dead }) >= s.cfg.Agent.MaxSessions
}

// mayBeOffline allows for the wait until a probe, which needs a slot too.
func (s scene) mayBeOffline() bool {
	return s.counts[string(offline)] > 0 || s.outage.fault != "" && s.slotsAreFull() || s.now.Before(s.outage.until.Add(maxProbeWait+settleWait))
}

// mayBeLimited reports whether any agent has met a limit that is not known to be over.
func (s scene) mayBeLimited() bool {
	return slices.ContainsFunc(s.turns, func(t *turn) bool {
		return t.fault.Kind == spec.FaultLimit && (t.fault.Resets.IsZero() || s.now.Before(t.fault.Resets.Add(settleWait)))
	})
}

func (s scene) hasPull() bool     { return s.people.pull != nil && s.people.pull.item == s.ticket }
func (s scene) isMerged() bool    { return s.hasPull() && s.people.pull.merged }
func (s scene) hasOpenPull() bool { return s.hasPull() && !s.people.pull.closed && !s.isMerged() }

// failing returns the jobs on the head that have failed.
func (s scene) failing() (jobs []*job) {
	b := s.people.builds
	for _, at := range b.attempts {
		if at.head == b.head {
			jobs = append(jobs, slices.DeleteFunc(slices.Clone(at.jobs), func(j *job) bool { return !j.failed() })...)
		}
	}
	return jobs
}

func (s scene) isRed() bool {
	return slices.ContainsFunc(s.failing(), func(j *job) bool {
		isUnasked := j.conclusion == timesOut && j.changes < len(s.changes) // it reads as cancelled, and a stop ends the asking
		return len(s.people.builds.newer(j)) == 0 && !isUnasked
	})
}

func (s scene) mayBeRed() bool { return len(s.failing()) > 0 || s.people.builds.conflict }
