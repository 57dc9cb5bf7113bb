package dispatch

import (
	"slices"
	"strings"
	"time"

	"loop/spec"
)

// GitHub takes 500 pieces of content an hour, from all repositories together. The less urgent
// a post is, the sooner it waits for that hour to move on, which keeps the rest for the others.

// The order in which posts are sent, the most urgent first.
const (
	PriorityQuestion = iota
	PriorityAlert    // a notice that a person must act on
	PriorityVerb
	PriorityNotice
	PriorityWaiting // a notice that an item waits and goes on by itself, of which there can be thousands
	PriorityReaction
)

// budgets has the number of writes in the last hour from which each priority waits. An agent's never do.
var budgets = []struct {
	priority, writes int
	what             string
}{
	{PriorityAlert, 400, "notices that need a person"},
	{PriorityNotice, 300, "replies to commands"},
	{PriorityWaiting, 280, "notices that an item waits"},
	{PriorityReaction, 250, "reactions"},
}

// reactionLife bounds the reactions that pile up while the budget stays spent.
const reactionLife = 24 * time.Hour

func Priority(post *spec.Post) int {
	switch {
	case post.Reaction != "":
		return PriorityReaction
	case post.Write != nil && post.Write.Kind == spec.ControlAsk:
		return PriorityQuestion
	case post.Write != nil:
		return PriorityVerb
	}
	switch post.Notice {
	case spec.NoticeWaiting, spec.NoticeBlockedBy:
		return PriorityWaiting
	case spec.NoticeRefused, spec.NoticeHelp, spec.NoticeStatus, spec.NoticeReopened, spec.NoticeCancelled:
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
		if wait := PostLimitWait(&g.Policy, it, now); wait > 0 {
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

// tallied returns a new list, which counts one more and has nothing older than an hour.
func tallied(tallies []spec.Tally, now time.Time) []spec.Tally {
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

// refusePastLimit refuses a verb's write if its agent has had its share, and reports whether it did. A person is told once.
func (r *reducer) refusePastLimit(it *spec.Item) bool {
	wait := PostLimitWait(r.policy(), it, r.e.At)
	if wait == 0 || !countsAsAgentsPost(r.e) {
		return false
	}
	r.emit(spec.Ignore(it.Ref, spec.TooManyPosts, spec.Detail{RetryAt: r.e.At.Add(wait)}))
	if !it.PostLimitTold {
		r.notice(it, spec.NoticePostLimit, spec.Detail{About: ticketObject(it.Ref), Attempts: r.policy().MaxPosts})
	}
	return true
}

// IsOutdated reports whether what a notice says is no longer so, or a reaction has waited too long. it is a notice's item, and on its ticket.
func IsOutdated(g *spec.Global, it, on *spec.Item, post *spec.Post, now time.Time) bool {
	if post.Notice == "" {
		return post.Reaction != "" && now.Sub(post.Created) > reactionLife
	}
	sameWork := it.Active() && it.Start <= post.Seq
	switch post.Notice {
	case spec.NoticeWaiting:
		return !sameWork || it.Hold != spec.HoldNoSlot && it.Hold != spec.HoldOffline
	case spec.NoticeBlockedBy:
		return !sameWork || !it.Blockers.Waiting
	case spec.NoticeOutage:
		return !sameWork || g.OutageOf(it.Ref.Repo()) == nil
	case spec.NoticeBlocked:
		return !sameWork || !it.Session.NoticePosted
	case spec.NoticeUnconfirmed:
		return !slices.ContainsFunc(it.Queue, func(d spec.Delivery) bool { return d.About == post.About && d.NoticePosted })
	case spec.NoticeGaveUp: // all of it has been retried, or deleted
		return sameWork && len(it.GaveUp) == 0
	case spec.NoticeAdviceMuted:
		return len(it.Advice.Held) == 0
	case spec.NoticeCIMuted: // a stop and a start do not end that
		return !on.Pull.Muted || !on.Closed.IsZero()
	case spec.NoticeApproval, spec.NoticePostLimit:
		return !sameWork
	case spec.NoticeReopened:
		return it.Active()
	}
	return false
}
