package dispatch

import (
	"cmp"
	"time"

	"loop/spec"
)

// The comment on report.issue always has a post in the outbox, which waits for its next edit. Like
// a status comment's post it holds no text. It is about the comment, or the issue while there is none.

// ReportRefresh is the longest time between two edits of the report, so that a dead daemon shows.
const ReportRefresh = 10 * time.Minute

func reportPostID(issue spec.Ref) string { return "report:" + string(issue) }

func (r *reducer) queueReport(about spec.Object, after time.Duration) {
	r.emit(spec.RecordPost(about.On, spec.PostReportDue, spec.Detail{Post: reportPostID(about.On), About: about, RetryAt: r.e.At.Add(after)}))
}

// updateReport brings the report's next edit forward. If that is due, it may be under way with older facts, so another follows.
func (r *reducer) updateReport() {
	issue := r.Global().Policy.Report
	if issue == "" {
		return
	}
	post := r.Post(reportPostID(issue))
	if post == nil {
		r.queueReport(ticketObject(issue), 0)
	} else if left := post.Backoff.Left(r.e.At); post.Failures == 0 && (left == 0 || left > r.editGap()) {
		r.queueReport(post.About, r.editGap())
	}
}

// dropOtherReport comes before a change of the policy. The comment on the former issue stays as it is.
func (r *reducer) dropOtherReport(wanted spec.Ref) {
	if post := r.Post(reportPostID(r.Global().Policy.Report)); post != nil && post.Item != wanted {
		r.emit(spec.RecordPost(post.Item, spec.PostDropped, spec.Detail{Post: post.ID}))
	}
}

// onReportTried queues the report's next edit, whatever became of this one.
func (r *reducer) onReportTried(post *spec.Post, outcome *spec.PostReport) {
	detail := spec.Detail{Post: post.ID}
	switch {
	case r.e.Kind == spec.PostDone:
		r.emit(spec.RecordPost(post.Item, spec.PostSent, detail))
		comment := spec.Object{Kind: spec.ObjectComment, On: post.Item, ID: outcome.Comment}
		r.queueReport(comment, cmp.Or(post.Backoff.Left(r.e.At), ReportRefresh))
	case outcome.Missing:
		r.queueReport(ticketObject(post.Item), r.editGap())
	default: // even a refusal can end, as when the issue is unlocked
		detail.RetryAt = r.e.At.Add(spec.Backoff(statusGap, ReportRefresh, post.Failures+1))
		r.emit(spec.RecordPost(post.Item, spec.PostRetried, detail))
	}
}
