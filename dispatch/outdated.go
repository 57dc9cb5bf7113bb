package dispatch

import (
	"slices"
	"time"

	"loop/spec"
)

// IsOutdated reports whether what a post says is no longer so, or a reaction has waited too long.
// it is the post's item, and on its ticket; a reaction and a verb's write need neither.
func IsOutdated(g *spec.Global, it, on *spec.Item, post *spec.Post, now time.Time) bool {
	switch {
	case post.Status:
		return !WantsStatus(g, it)
	case post.Relay == spec.RelayRequest, post.Notice == spec.NoticeUseCommand:
		q := RequestNumbered(it, post.Request)
		return q == nil || !q.IsOpen()
	case post.Notice == "":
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
	case spec.NoticeStalled:
		return !sameWork || !it.Turn.Stalled
	case spec.NoticeTurnFailed:
		return !sameWork || it.Turn.Fault.Kind == ""
	case spec.NoticeCheckFailed:
		return !sameWork || it.Workflow.Withheld == 0
	case spec.NoticeBudget:
		return it.Spent.Over == ""
	case spec.NoticeUsageLimit:
		hold, _ := limitOn(g, it)
		return !sameWork || hold == ""
	case spec.NoticeReview:
		return !sameWork || !on.Closed.IsZero() || on.Pull.Head != it.Announced.Head
	case spec.NoticeLeftOpen:
		return !sameWork
	case spec.NoticeReopened:
		return it.Active()
	}
	return false
}
