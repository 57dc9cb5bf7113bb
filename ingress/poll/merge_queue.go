package poll

import (
	"context"
	"errors"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
	"loop/spec"
)

// addEjection adds a tracked pull request's removal from the merge queue, and before it the
// workflow runs that failed there. The issue event names neither those nor the reason.
func (c *cycle) addEjection(ctx context.Context, e entry, event gjson.Result) error {
	if !c.isTracked(e.number) && !c.mayBecomeTracked[e.number] {
		return nil
	}
	body := fields{"id": e.id, "created_at": e.at, "pull_request": raw(minimalPull(e.number))}
	open, err := c.readEjection(ctx, e, body)
	e.rank = rankStop
	if open || err != nil {
		c.add(e, c.newPayload("pull_request.dequeued", event.Get("actor"), body))
	}
	return c.noteIncomplete(ctx, e.number, err)
}

// readEjection fills in the body of that event, if the pull request is still open.
func (c *cycle) readEjection(ctx context.Context, e entry, body fields) (open bool, err error) {
	pull, err := c.pullObject(ctx, e.number)
	if err != nil || pull.Get("state").Str != "open" {
		return false, err
	}
	body["pull_request"] = raw(pull)
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body["reason"], err = c.Client.DequeueReason(limited, spec.NewRef(c.cursor.Name, e.number))
	if err != nil && !github.Permanent(err) && !errors.As(err, new(*github.GraphQLError)) {
		return true, err
	}
	runs, err := c.list(ctx, query{address: c.path("actions/runs?event=merge_group"), field: workflowRuns.list, isLastWanted: firstPage})
	if err != nil && !github.Permanent(err) {
		return true, err
	}
	var commit string // the newest that the queue made for this pull request
	for _, run := range runs.rows {
		check := spec.Check{Branch: run.Get("head_branch").Str, Trigger: run.Get("event").Str}
		if check.QueuedPull() != e.number || commit != "" && commit != run.Get("head_sha").Str {
			continue
		}
		commit = run.Get("head_sha").Str
		if run.Get("status").Str == "completed" {
			c.add(entry{at: e.at, rank: rankCI, id: run.Get("id").Int(), number: e.number},
				c.newPayload(workflowRuns.kind, gjson.Result{}, fields{"workflow_run": raw(run)}))
		}
	}
	return true, nil
}
