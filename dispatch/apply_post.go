package dispatch

import (
	"cmp"
	"slices"
	"time"

	"loop/spec"
)

func (s *State) applyPost(e *spec.Event, d *spec.Decision) {
	id := d.Detail.Post
	post := &spec.Post{ID: id, Seq: e.Seq, Created: e.At, Item: d.Item, About: d.Detail.About, Mention: d.Detail.Mention, Request: d.Detail.Request}
	post.Cause, post.Attempts, post.Step, post.Names = d.Detail.Cause, d.Detail.Attempts, d.Detail.Step, d.Detail.Names
	switch {
	case d.Kind == spec.DecideReact:
		post.Reaction = spec.Reaction(d.Reason)
	case d.Kind == spec.DecideNotice:
		post.Notice = spec.Notice(d.Reason)
		post.Command, post.Others, post.Until = d.Detail.Command, d.Detail.Others, d.Detail.RetryAt
		s.markNoticePosted(s.item(d.Item), e, d)
	case d.Kind == spec.DecideRelay:
		s.applyRelay(post, e, d)
	case d.Kind == spec.DecideStatus:
		it := s.item(d.Item)
		post.Status, post.Backoff, it.StatusComment.Queued = true, waitUntil(e, d.Detail.RetryAt), true
	case d.Kind == spec.DecideAlert:
		post.Alert = true
	case spec.Is(d.Reason, spec.PostReportDue):
		post.Report, post.Backoff = true, waitUntil(e, d.Detail.RetryAt)
	case spec.Is(d.Reason, spec.PostQueued), spec.Is(d.Reason, spec.PostRepeated):
		s.applyWrite(post, e, d)
	case spec.Is(d.Reason, spec.PostForgotten):
		it := s.item(d.Item)
		it.Unacknowledged = slices.DeleteFunc(it.Unacknowledged, func(u spec.UnacknowledgedPost) bool { return u.ID == id })
		return
	case spec.Is(d.Reason, spec.PostRetried):
		*post = *s.Post(id)
		post.Failures, post.Backoff = post.Failures+1, waitUntil(e, d.Detail.RetryAt)
	default:
		if !s.underRules1() {
			s.applyPostFinished(s.Post(id), e)
		}
		post = nil
	}
	put(&s.Changed.Posts, id, post)
}

func (s *State) applyRelay(post *spec.Post, e *spec.Event, d *spec.Decision) {
	post.Relay, post.Seq, post.Answers = spec.Relay(d.Reason), cmp.Or(d.Detail.Event, e.Seq), d.Detail.Deliveries
	it := s.item(d.Item)
	if post.Relay == spec.RelayRequest {
		q := RequestNumbered(it, post.Request)
		q.Relayed, q.Post = true, post.ID
	}
	if post.Relay == spec.RelayLastWord || post.Step != "" { // an agent can make any other request only as fast as a person answers
		countAgentsPost(it, e.At)
	}
}

// applyPostFinished notes what a post that was sent, dropped or abandoned leaves behind.
func (s *State) applyPostFinished(post *spec.Post, e *spec.Event) {
	sent := e.Kind == spec.PostDone
	if sent && !post.Alert && (post.Reaction == "" || s.Global().Policy.RationReactions) {
		s.global().Writes = addToTally(s.Global().Writes, e.At)
	}
	switch {
	case post.Status:
		applyStatusOutcome(s.item(post.Item), e)
	case post.Relay == spec.RelayRequest:
		applyRequestPosted(s.item(post.Item), e, post)
	case sent && speaksForAgent(post):
		notePost(s.item(post.Item), post.Created)
	}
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

// applyWrite fills in the post for a verb's write, and remembers a comment until it is acknowledged.
func (s *State) applyWrite(post *spec.Post, e *spec.Event, d *spec.Decision) {
	post.Write, post.Actor, post.Repeat = e.Data.Write, e.Actor, spec.Is(d.Reason, spec.PostRepeated)
	it := s.item(d.Item)
	if !post.Repeat && countsAsAgentsPost(e) {
		countAgentsPost(it, e.At)
	}
	if post.Write.Kind == spec.ControlEdit && post.About.On == d.Item {
		applyOwnEdit(it, &post.Write.Pull)
	}
	if post.Write.IsComment() {
		others := slices.DeleteFunc(it.Unacknowledged, func(u spec.UnacknowledgedPost) bool { return u.Key == post.Write.Key })
		it.Unacknowledged = newest(append(others, spec.UnacknowledgedPost{Key: post.Write.Key, ID: post.ID, To: post.About, Requested: e.At}), maxUnacknowledged)
	}
}

// applyStatusOutcome notes that the outbox has finished with the status comment's post.
func applyStatusOutcome(it *spec.Item, e *spec.Event) {
	comment, report := &it.StatusComment, e.Data.Post
	comment.Queued, comment.Shown = false, report.Shown // after a refusal too, or it would be tried again at once
	if report.Shown != "" {
		comment.Written = e.At
	}
	switch {
	case e.Kind != spec.PostDone:
	case report.Comment == comment.Gone && comment.Gone != 0: // its deletion has overtaken this report
		comment.Shown = ""
	default:
		comment.ID, comment.MayExist = report.Comment, false
	}
}
