package poll

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
	"loop/spec"
)

const (
	// settleAfter is how long a commit's CI is still read while nothing runs, because CI takes a while to start.
	settleAfter = 3 * time.Minute
	// pendingFor is the longest that an Actions job may run. What is pending for longer is left to the sweep.
	pendingFor = 6 * time.Hour
)

// ciSource is one of GitHub's three lists of results.
type ciSource struct {
	kind      spec.Kind
	words     string
	address   string // takes the commit
	list      string
	timeField string
}

var (
	checkRuns    = ciSource{"check_run.completed", "check runs", "commits/%s/check-runs", "check_runs", "completed_at"}
	workflowRuns = ciSource{"workflow_run.completed", "workflow runs", "actions/runs?head_sha=%s", "workflow_runs", "updated_at"}
	statuses     = ciSource{"status", "commit statuses", "commits/%s/status", "statuses", "updated_at"}
)

func (c *cycle) readCI(ctx context.Context, number int) error {
	p := c.pull(number)
	if p.Head == "" {
		return nil
	}
	d := c.detailsOf(number)
	if d.CI.Head != p.Head {
		d.CI = ci{Head: p.Head, Active: earlier(p.Updated, c.cutoff)}
	}
	head := &d.CI
	before, batched := head.Checks, len(c.batch)
	err := c.readResults(ctx, number, checkRuns, &head.Checks)
	// Workflow runs say which workflow a job is in, and show those that have no job. Fine-grained tokens can read only these.
	if err == nil && (!head.Settled || !d.Swept.Equal(c.cursor.LastSweep) || head.Checks.ETag != before.ETag || c.cursor.Details.Refused[checkRuns.list] != "") {
		err = c.readResults(ctx, number, workflowRuns, &head.Runs)
		if err != nil && !github.Permanent(err) { // without them, one workflow's job would replace another's of the same name
			head.Checks, c.batch = before, c.batch[:batched]
		}
	}
	if err == nil {
		err = c.readResults(ctx, number, statuses, &head.Statuses)
	}
	quiet := settleAfter
	if head.Checks.Pending || head.Runs.Pending || head.Statuses.Pending {
		quiet = pendingFor
	}
	head.Settled = c.cutoff.Sub(head.Active) > quiet
	return err
}

func (c *cycle) readResults(ctx context.Context, number int, source ciSource, seen *results) error {
	if c.cursor.Details.Refused[source.list] != "" {
		return nil
	}
	head := &c.detailsOf(number).CI
	l, err := c.listOfTicket(ctx, query{address: c.path(source.address, url.PathEscape(head.Head)), etag: seen.ETag, field: source.list})
	switch status := github.Status(err); {
	case status == http.StatusForbidden: // a missing permission must not hold up comments
		c.cursor.Details.Refused[source.list] = errors.Unwrap(err).Error()
		return nil
	case status == http.StatusUnprocessableEntity: // the commit is no longer there
		return nil
	case err != nil || l.unchanged:
		return err
	}
	wasPending := seen.Pending
	*seen = results{ETag: l.wholeETag()}
	for _, row := range l.rows {
		body, done := fields{source.kind.Name(): raw(row)}, row.Get("status").Str == "completed"
		if source == statuses {
			body, done = with(row, fields{"sha": head.Head}), row.Get("state").Str != "pending"
		}
		if source == workflowRuns && !c.addRequested(row, number) {
			seen.ETag = ""
		}
		seen.Pending = seen.Pending || !done
		hasJobsInChecks := source == workflowRuns && c.cursor.Details.Refused[checkRuns.list] == "" && row.Get("conclusion").Str != "startup_failure"
		if !done && source != workflowRuns && !c.addUnfinished(source, body, row, number) {
			seen.ETag = ""
		}
		if !done || hasJobsInChecks {
			continue
		}
		e := entry{at: row.Get(source.timeField).Time(), rank: rankCI, id: row.Get("id").Int(), number: number}
		head.Active = later(head.Active, earlier(e.at, c.cutoff))
		if !c.add(e, c.newPayload(source.kind, gjson.Result{}, body)) {
			seen.ETag = ""
		}
	}
	if seen.Pending && !wasPending {
		head.Active = c.cutoff
	}
	return nil
}

// addUnfinished adds a job that is queued or running, so that the pull request is not taken for green without it.
func (c *cycle) addUnfinished(source ciSource, body fields, row gjson.Result, number int) (added bool) {
	kind, at := source.kind, row.Get("updated_at").Time()
	if source == checkRuns {
		kind, at = "check_run.created", row.Get("started_at").Time()
	}
	e := entry{at: earlier(cmp.Or(at, c.cutoff), c.cutoff), rank: rankCI, id: row.Get("id").Int(), number: number}
	return c.add(e, c.newPayload(kind, gjson.Result{}, body))
}

// addRequested adds the start of a workflow run, which is ahead of its jobs' results and says if it waits for approval.
func (c *cycle) addRequested(run gjson.Result, number int) (added bool) {
	atTheTime := fields{}
	if run.Get("conclusion").Str != "action_required" {
		atTheTime["conclusion"] = nil
	}
	at := cmp.Or(run.Get("run_started_at").Time(), run.Get("updated_at").Time())
	e := entry{at: at, rank: rankWorkflow, id: run.Get("id").Int(), number: number}
	return c.add(e, c.newPayload("workflow_run.requested", gjson.Result{}, fields{"workflow_run": with(run, atTheTime)}))
}
