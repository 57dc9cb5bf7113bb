package dispatch

import (
	"slices"
	"time"

	"loop/spec"
)

// notice posts fixed wording on a ticket. One that needs a person mentions them, and runs notify.command.
func (r *reducer) notice(it *spec.Item, which spec.Notice, detail spec.Detail) {
	detail.Post = r.newPostID()
	needsPerson := priorityOfNotice(which) == PriorityAlert && !r.underRules1()
	if needsPerson {
		detail.Mention = r.personFor(it)
	}
	r.emit(spec.Notify(it.Ref, which, detail))
	if needsPerson {
		r.alert(it, spec.Cause(which), detail.About)
	}
}

// alert runs notify.command, if there is one. It does not wait for the post, since GitHub may be what is wrong.
func (r *reducer) alert(it *spec.Item, cause spec.Cause, about spec.Object) {
	if policyOf(r, it).Notify {
		r.emit(spec.Alert(it.Ref, spec.Detail{Post: r.newPostID(), Cause: cause, About: ticketObject(about.On)}))
	}
}

// personFor returns whoever started an item. If that was no person on GitHub, or they may no longer answer, it is the first who may.
func (r *reducer) personFor(it *spec.Item) string {
	p := policyOf(r, it)
	for _, login := range slices.Concat([]string{it.StartedBy}, p.AuthorizedUsers) {
		if p.Authorized(login) && !spec.IsBot(login) {
			return login
		}
	}
	return ""
}

// conversationOf is the ticket on which the latest message to an item's agent was written.
func conversationOf(it *spec.Item) spec.Object {
	if it.AnswerOn.On != "" {
		return ticketObject(it.AnswerOn.On)
	}
	return ticketObject(it.Ref)
}

// markNoticePosted remembers a notice that must be given only once.
func (s *State) markNoticePosted(it *spec.Item, e *spec.Event, d *spec.Decision) {
	switch spec.Notice(d.Reason) {
	case spec.NoticeWaiting:
		it.WaitNoticePosted = true
	case spec.NoticeBlocked:
		it.Session.NoticePosted = true
	case spec.NoticeCIMuted:
		s.item(d.Detail.About.On).Pull.Muted = true
	case spec.NoticeGaveUp:
		for i := range it.GaveUp {
			if given := &it.GaveUp[i]; slices.Contains(d.Detail.Deliveries, given.ID) {
				given.Untold, given.GaveUpAt = "", time.Time{}
			}
		}
	case spec.NoticePostLimit:
		it.PostLimitTold = true
	case spec.NoticeApproval:
		s.head(d.Detail.Head).ApprovalTold = true
	case spec.NoticeBlockedBy:
		it.Blockers.Told = ticketsOf(d.Detail.Others)
	case spec.NoticeOutage:
		it.WaitNoticePosted, s.global().OutageOf(it.Ref.Repo()).Told = true, true
	case spec.NoticeCheckFailed:
		it.Workflow.Withheld = e.Seq
	case spec.NoticeWorkflow:
		if !d.Detail.ChangedAt.IsZero() {
			s.item(d.Detail.About.On).RefusedLabel = spec.RefusedLabel{Digest: d.Detail.Workflow, At: d.Detail.ChangedAt}
		}
	case spec.NoticeStalled:
		it.Turn.Stalled = true
	case spec.NoticeUsageLimit:
		it.Turn.LimitTold = true
	case spec.NoticeTurnFailed:
		it.Turn.Faults = 0
	case spec.NoticeReopened:
		it.Reopening.Told = true
	case spec.NoticeUnconfirmed:
		for i := range it.Queue {
			if slices.Contains(d.Detail.Deliveries, it.Queue[i].ID) {
				it.Queue[i].NoticePosted = true
			}
		}
	}
}
