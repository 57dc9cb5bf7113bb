package fake

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
)

// SetMergeable sets a pull request's mergeable_state: "clean", "dirty" or "unknown". As on GitHub, nothing announces it.
func (is *Issue) SetMergeable(state string) {
	defer is.r.s.lock()()
	is.mergeable = state
}

// baseCommit is the tip of the default branch, and the base of every pull request.
func (r *Repo) baseCommit() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, "base", r.ID, r.basePushes)))[:40]
}

// PushBase moves the default branch.
func (r *Repo) PushBase(by string) {
	defer r.s.lock()()
	before := r.baseCommit()
	r.basePushes++
	r.emit("push", "", by, object{
		"ref": "refs/heads/" + defaultBranch, "before": before, "after": r.baseCommit(),
		"created": false, "deleted": false, "forced": false, "pusher": object{"name": by},
	})
}

const queueBot = "github-merge-queue[bot]"

// Enqueue adds a pull request to the merge queue, which runs the workflow "CI" on a commit of its own.
func (is *Issue) Enqueue(by string, jobs ...Job) *Run {
	r := is.r
	defer r.s.lock()()
	is.addEvent("added_to_merge_queue", by, "")
	is.emit("enqueued", by, object{})
	run := r.addRun(r.newCommit(), actionsApp, "CI")
	run.queueBranch = fmt.Sprintf("gh-readonly-queue/%s/pr-%d-%s", is.pull.Base, is.Number, r.baseCommit())
	run.start(jobs)
	return run
}

// Dequeue takes a pull request out of the merge queue. The reason is spelled as in
// the webhook: CI_FAILURE, CI_TIMEOUT, MERGE_CONFLICT, MANUAL, or MERGE when it was merged.
func (is *Issue) Dequeue(reason string) {
	defer is.r.s.lock()()
	is.dequeued = reason
	is.addEvent("removed_from_merge_queue", queueBot, "")
	is.emit("dequeued", queueBot, object{"reason": reason})
}

// timelineReasons are those that GraphQL has other words for than the webhook.
var timelineReasons = map[string]string{"CI_FAILURE": "failed_checks", "CI_TIMEOUT": "checks_timed_out", "MERGE": "merged"}

func (s *Server) lastRemoval(name string, number int) object {
	r := s.names[strings.ToLower(name)]
	if r == nil || r.hidden || r.issue(number) == nil || r.issue(number).pull == nil {
		return nil
	}
	nodes := []object{}
	if reason := r.issue(number).dequeued; reason != "" {
		nodes = append(nodes, object{"reason": cmp.Or(timelineReasons[reason], strings.ToLower(reason))})
	}
	return object{"repository": object{"pullRequest": object{"timelineItems": object{"nodes": nodes}}}}
}
