package dispatch

import (
	"slices"
	"strings"
	"time"

	"loop/spec"
)

// GitHub takes 500 pieces of content an hour, from all repositories together. The less urgent
// a post is, the sooner it waits for that hour to move on, which keeps the rest for the others.

// Posts are sent in this order, the most urgent first.
const (
	PriorityQuestion = iota // and any other request
	PriorityAlert           // a notice that a person must act on
	PriorityVerb
	PriorityNotice
	PriorityWaiting // a notice that an item waits and goes on by itself, of which there can be thousands
	PriorityStatus
	PriorityWaitingStatus // of such an item
	PriorityReaction
)

// budgets has the number of writes in the last hour from which each priority waits. An agent's never do.
var budgets = []struct {
	priority, writes int
	what             string
}{
	{PriorityAlert, 400, "notices that need a person"},
	{PriorityNotice, 360, "replies to commands"},
	{PriorityStatus, 340, "status comments"},
	{PriorityWaiting, 280, "notices that an item waits"},
	{PriorityWaitingStatus, 280, "status comments of items that wait"},
	{PriorityReaction, 250, "reactions"},
}

// reactionLife bounds the reactions that pile up while the budget stays spent.
const reactionLife = 24 * time.Hour

// Priority returns how urgent a post is. The lowest number is sent first.
func Priority(post *spec.Post) int {
	switch {
	case post.Reaction != "":
		return PriorityReaction
	case post.Alert, post.Relay == spec.RelayRequest, post.Write != nil && post.Write.Kind == spec.ControlAsk:
		return PriorityQuestion
	case post.Write != nil, post.Relay != "":
		return PriorityVerb
	case post.Status && post.Cause == spec.InLine:
		return PriorityWaitingStatus
	case post.Status:
		return PriorityStatus
	case post.Report: // ahead of the status comments, as a late one would say that the daemon is down
		return PriorityNotice
	}
	return priorityOfNotice(post.Notice)
}

func priorityOfNotice(notice spec.Notice) int {
	switch notice {
	case spec.NoticeWaiting, spec.NoticeBlockedBy:
		return PriorityWaiting
	case spec.NoticeRefused, spec.NoticeHelp, spec.NoticeStatus, spec.NoticeReopened, spec.NoticeCancelled,
		spec.NoticeUseCommand, spec.NoticeUsageLimit, spec.NoticeWorkflow, spec.NoticeSetupSkipped:
		return PriorityNotice
	}
	return PriorityAlert
}

// BudgetWait is how long posts of a priority must wait for the hourly budget.
func BudgetWait(g *spec.Global, priority int, now time.Time) time.Duration {
	for _, budget := range budgets {
		if budget.priority == priority && (priority != PriorityReaction || g.Policy.RationReactions) {
			return untilBelow(g.Writes, budget.writes, now)
		}
	}
	return 0
}

// PostLimitWait is how long an item's agent must wait before it may write to GitHub again.
func PostLimitWait(p *spec.Policy, it *spec.Item, now time.Time) time.Duration {
	if p.MaxPosts == 0 {
		return 0
	}
	return untilBelow(it.AgentWrites, p.MaxPosts, now)
}

// Limits returns loop's own limits that are in force.
func Limits(g *spec.Global, items []*spec.Item, now time.Time) (limits []spec.Limit) {
	for _, budget := range budgets {
		if wait := BudgetWait(g, budget.priority, now); wait > 0 {
			limits = append(limits, spec.Limit{What: "loop's hourly budget for " + budget.what, Until: now.Add(wait)})
		}
	}
	for _, it := range items {
		if wait := PostLimitWait(g.PolicyOf(it.Ref.Repo()), it, now); wait > 0 {
			limits = append(limits, spec.Limit{What: "ticket.maxPosts", Item: it.Ref, Until: now.Add(wait)})
		}
	}
	return limits
}

// untilBelow is how long it takes for the count of the last hour to fall below limit.
func untilBelow(tallies []spec.Tally, limit int, now time.Time) time.Duration {
	count := 0
	for _, tally := range slices.Backward(tallies) {
		left := spec.WaitFor(tally.Last, time.Hour).Left(now)
		if left > 0 {
			count += tally.Count
		}
		if count >= limit {
			return left
		}
	}
	return 0
}

// addToTally returns a new list, which counts one more and has nothing older than an hour.
func addToTally(tallies []spec.Tally, now time.Time) []spec.Tally {
	tallies = slices.DeleteFunc(slices.Clone(tallies), func(t spec.Tally) bool { return spec.WaitFor(t.Last, time.Hour).Left(now) == 0 })
	if n := len(tallies); n > 0 && tallies[n-1].Last.Truncate(time.Minute).Equal(now.Truncate(time.Minute)) {
		tallies[n-1] = spec.Tally{Last: now, Count: tallies[n-1].Count + 1}
		return tallies
	}
	return append(tallies, spec.Tally{Last: now, Count: 1})
}

// countsAsAgentsPost leaves out a person's use of a verb, and the resolving that goes with a reply.
func countsAsAgentsPost(e *spec.Event) bool {
	return strings.HasPrefix(e.Actor, spec.AgentActor) && e.Data.Write.Kind != spec.ControlResolve
}

func countAgentsPost(it *spec.Item, now time.Time) {
	it.AgentWrites = addToTally(it.AgentWrites, now)
	if len(it.AgentWrites) == 1 && it.AgentWrites[0].Count == 1 { // after a quiet hour, reaching the limit is news again
		it.PostLimitTold = false
	}
}

// refusePost refuses a post of an agent that has had its share. A person is told once.
func (r *reducer) refusePost(it *spec.Item) {
	p := policyOf(r, it)
	r.emit(spec.Ignore(it.Ref, spec.TooManyPosts, spec.Detail{RetryAt: r.e.At.Add(PostLimitWait(p, it, r.e.At))}))
	if !it.PostLimitTold {
		r.notice(it, spec.NoticePostLimit, spec.Detail{About: ticketObject(it.Ref), Attempts: p.MaxPosts})
	}
}
