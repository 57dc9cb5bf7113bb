package dispatch

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"loop/spec"
)

// The status comment's post holds no text. It says only that the comment is out of date, and the
// outbox writes the item as it stands when the post's turn comes. So many changes make one edit.

const (
	// statusSettle lets the steps of one change, such as a paste and the turn that it begins, go into one edit.
	statusSettle = time.Second
	// statusGap is the least time between two edits. In an hour with busyWrites it is busyStatusGap.
	statusGap, busyStatusGap, busyWrites = 5 * time.Second, time.Minute, 120
	// StatusRefresh is how often a working agent's time and tokens are brought up to date, so that a dead daemon shows.
	StatusRefresh = 10 * time.Minute
)

func statusPostID(ref spec.Ref) string { return "status:" + string(ref) }

// StatusDigest stands for all that makes an edit of the status comment due. The tokens of a running turn do not.
func StatusDigest(it *spec.Item) string {
	c, tokens := &it.Condition, it.Spent.Tokens.Total()
	if c.Situation.Kind() == spec.Working {
		tokens = 0
	}
	var links []spec.Object
	for _, q := range openRequests(it) {
		links = append(links, q.Posted.Comment)
	}
	return digestOf(fmt.Sprint(c.Situation, c.Since.Unix(), c.Until.Unix(), c.Pull, c.PullState, c.CI, links, tokens, it.Blockers.Open, it.Question, it.Workflow.Name, it.Workflow.At))
}

func digestOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// WantsStatus reports whether an item's status comment is to be kept up to date. Deleting it twice says no.
func WantsStatus(g *spec.Global, it *spec.Item) bool {
	repo := g.FindRepo(it.Ref.Repo())
	isOurs := !it.Gone && repo != nil && it.Start > repo.Replaced
	return isOurs && g.PolicyOf(it.Ref.Repo()).Status && it.StatusComment.Deleted < 2 && it.Condition.Situation != ""
}

// updateStatus queues the status comment if it no longer shows the item as it stands.
func (r *reducer) updateStatus(it *spec.Item) {
	comment := &it.StatusComment
	if (it.Active() || comment.ID != 0 || comment.Deleted > 0) && WantsStatus(r.Global(), it) && comment.Shown != StatusDigest(it) {
		r.queueStatus(it)
	}
}

func (r *reducer) queueStatus(it *spec.Item) {
	detail := spec.Detail{Post: statusPostID(it.Ref), About: ticketObject(it.Ref)}
	if it.Active() && !it.Session.HoldsSlot() && it.Unprompted && len(it.GaveUp) == 0 {
		detail.Cause = spec.InLine
	}
	if queued := r.Post(detail.Post); queued != nil && (queued.Cause == "" || detail.Cause != "") { // else it moves up
		return
	}
	if it.StatusComment.ID != 0 {
		detail.RetryAt = r.e.At.Add(max(statusSettle, spec.WaitFor(it.StatusComment.Written, r.editGap()).Left(r.e.At)))
	}
	r.emit(spec.ShowStatus(it.Ref, detail))
}

func (r *reducer) editGap() time.Duration {
	if untilBelow(r.Global().Writes, busyWrites, r.e.At) > 0 {
		return busyStatusGap
	}
	return statusGap
}

// statusWait is the time until the status comment is due with no change of the item.
func statusWait(s Source, it *spec.Item) spec.Wait {
	switch comment := &it.StatusComment; {
	case !it.Active() || comment.Queued || !WantsStatus(s.Global(), it):
	case comment.Shown == "": // ticket.status has just been turned on
		return spec.WaitFor(it.StartedAt, 0)
	case it.Condition.Situation.Kind() == spec.Working:
		return spec.WaitFor(comment.Written, StatusRefresh)
	}
	return spec.Wait{}
}

// onOwnComment ignores loop's own post, but notes if that is the deletion of a status comment.
func (r *reducer) onOwnComment(item spec.Ref, c *spec.Comment) {
	r.ignore(item, spec.SelfAuthored)
	if r.e.Kind == "issue_comment.deleted" && item != "" {
		r.noteStatusDeleted(r.item(item), c.ID)
	}
}

func (r *reducer) noteStatusDeleted(it *spec.Item, comment int64) {
	if comment != 0 && comment == it.StatusComment.ID {
		r.emit(spec.Track(it.Ref, spec.StatusDeleted, spec.Detail{}))
	}
}
