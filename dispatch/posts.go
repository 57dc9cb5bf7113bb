package dispatch

import (
	"fmt"
	"strconv"
	"time"

	"loop/spec"
)

const (
	// fewTries is for a reaction, which is only a courtesy, and for a verb, whose
	// caller is there to decide on more. All else is tried until GitHub takes it.
	fewTries = 3
	// minPostBackoff makes the wait double even from a retry.backoff of 0s. A notice has no last try.
	minPostBackoff = 500 * time.Millisecond
	// verbPause gives a post whose answer was lost a moment to show on GitHub.
	verbPause = time.Second
	// VerbDeadline is how long a verb's write may still be sent. After that its caller has stopped waiting.
	VerbDeadline = 95 * time.Second
	// repeatWindow is how long the same command counts as another try at an unacknowledged post.
	repeatWindow = time.Hour
	// maxUnacknowledged bounds what an item remembers of callers that never came back.
	maxUnacknowledged = 100
)

// IsPastDeadline reports that it is too late to send a post. An earlier try may have reached GitHub all the same.
func IsPastDeadline(post *spec.Post, now time.Time) bool {
	return post.Write != nil && now.Sub(post.Created) > VerbDeadline
}

// EarlierTry returns the post that a command with this key repeats, if it repeats one.
func EarlierTry(it *spec.Item, key string, now time.Time) (spec.UnacknowledgedPost, bool) {
	for _, earlier := range it.Unacknowledged {
		if earlier.Key == key && now.Sub(earlier.Requested) <= repeatWindow {
			return earlier, true
		}
	}
	return spec.UnacknowledgedPost{}, false
}

// queueWrite puts a verb's write in the outbox. A repeated command gets the id and
// the place of its earlier post, so that the outbox finds that post and makes no other.
func (r *reducer) queueWrite(write *spec.Write) {
	it := r.item(r.e.Item)
	if earlier, ok := EarlierTry(it, write.Key, r.e.At); ok {
		r.emit(spec.RecordPost(r.e.Item, spec.PostRepeated, spec.Detail{Post: earlier.ID, About: earlier.To}))
		return
	}
	detail := spec.Detail{Post: write.ID, About: write.To}
	if countsAsAgentsPost(r.e) && PostLimitWait(policyOf(r, it), it, r.e.At) > 0 {
		r.refusePost(it)
		return
	}
	if write.Kind == spec.ControlAsk {
		detail.Mention = r.personFor(it)
	}
	r.emit(spec.RecordPost(r.e.Item, spec.PostQueued, detail))
}

// newPostID includes the time, to differ from the ids that an earlier ledger left on the ticket.
func (r *reducer) newPostID() string {
	return fmt.Sprintf("%d-%d-%s", r.e.Seq, len(r.decisions), strconv.FormatInt(r.e.At.UnixMilli(), 36))
}

// onPostOutcome decides what follows from a report of the outbox.
func (r *reducer) onPostOutcome(report *spec.PostReport) {
	post := r.Post(report.ID)
	detail := spec.Detail{Post: report.ID}
	if post != nil && (post.Status || post.Relay == spec.RelayRequest) {
		r.touched = with(r.touched, post.Item)
	}
	switch {
	case r.e.Kind == spec.PostAcknowledged:
		r.emit(spec.RecordPost(r.e.Item, spec.PostForgotten, detail))
	case post == nil:
		r.ignore(r.e.Item, spec.Stale)
	case r.e.Kind == spec.PostOutdated && IsOutdated(r.Global(), r.item(post.Item), r.item(post.About.On), post, r.e.At):
		r.emit(spec.RecordPost(post.Item, spec.PostDropped, detail))
	case r.e.Kind == spec.PostOutdated:
		r.ignore(post.Item, spec.Stale)
	case post.Report:
		r.onReportTried(post, report)
	case r.e.Kind == spec.PostDone:
		r.emit(spec.RecordPost(post.Item, spec.PostSent, detail))
		r.noteAnswered(post)
	case report.Missing:
		r.emit(spec.RecordPost(post.Item, spec.PostDropped, detail))
		r.noteStatusDeleted(r.item(post.Item), report.Comment)
	case report.Permanent && post.Relay != "" && post.About.Kind == spec.ObjectInlineComment: // the thread is gone, or takes no reply now
		r.emit(spec.RecordPost(post.Item, spec.PostAbandoned, detail))
		r.emit(spec.RelayText(post.Item, post.Relay, spec.Detail{
			Post: post.ID, Event: post.Seq, About: ticketObject(post.About.On), Deliveries: post.Answers, Mention: post.Mention,
		}))
	case report.Permanent && post.Write != nil: // GitHub has nothing that a repeated command could find
		r.emit(spec.RecordPost(post.Item, spec.PostAbandoned, detail))
		r.emit(spec.RecordPost(post.Item, spec.PostForgotten, detail))
	case report.Permanent, IsLastTry(post), IsPastDeadline(post, r.e.At):
		r.emit(spec.RecordPost(post.Item, spec.PostAbandoned, detail))
	default:
		detail.RetryAt = r.e.At.Add(spec.Backoff(max(r.policy().Backoff, minPostBackoff), maxBackoff, post.Failures+1))
		if post.Write != nil {
			detail.RetryAt = r.e.At.Add(verbPause)
		}
		r.emit(spec.RecordPost(post.Item, spec.PostRetried, detail))
	}
}

// IsLastTry reports that the post is abandoned if its next try fails.
func IsLastTry(post *spec.Post) bool {
	if w := post.Write; w != nil && !w.IsComment() && w.Kind != spec.ControlLink {
		return true // it creates nothing, so its caller can safely run it again
	}
	return post.Alert || (post.Write != nil || post.Reaction != "") && post.Failures+1 >= fewTries
}
