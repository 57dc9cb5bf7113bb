package poll

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
	"loop/spec"
)

// addEjection adds a tracked pull request's removal from the merge queue, and before it the
// workflow runs that failed there. The issue event names neither those nor the reason.
func (c *cycle) addEjection(ctx context.Context, e entry, event gjson.Result) error {
	tracked, err := c.tracked(ctx)
	if err != nil || !slices.Contains(tracked, e.number) && !c.mayBecomeTracked[e.number] {
		return err
	}
	pull, err := c.pullObject(ctx, e.number)
	if err != nil || pull.Get("state").Str != "open" {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reason, err := c.Client.DequeueReason(limited, spec.NewRef(c.cursor.Name, e.number))
	if err != nil {
		c.Log.Debug("cannot read why a pull request left the merge queue", "why", err)
	}
	firstPage := func(gjson.Result) bool { return true }
	runs, err := c.list(ctx, query{address: c.path("actions/runs?event=merge_group"), field: workflowRuns.list, isLastWanted: firstPage})
	if err != nil && !github.Permanent(err) {
		return err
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
	e.rank = rankStop
	c.add(e, c.newPayload("pull_request.dequeued", event.Get("actor"), fields{"id": e.id, "created_at": e.at, "pull_request": raw(pull), "reason": reason}))
	return nil
}
