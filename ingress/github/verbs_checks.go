package github

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v66/github"
)

// HeadCheck is one result of CI on a commit.
type HeadCheck struct {
	Name  string
	State string // its conclusion, or else its status
	URL   string
	Job   int64 // the Actions job whose log it has, or 0
}

// Failed reports a real failure: not a cancellation, and not a wait for approval.
func (c HeadCheck) Failed() bool {
	return slices.Contains([]string{"failure", "timed_out", "startup_failure", "error"}, c.State)
}

// HeadChecks returns a commit's check runs and statuses, by name. Where the token
// may not use the Checks API, as no fine-grained one may, Actions jobs stand in.
func (c *Client) HeadChecks(ctx context.Context, repo, sha string) ([]HeadCheck, error) {
	commit := "repos/" + repo + "/commits/" + sha
	var checks []HeadCheck
	runs, err := allRows[gh.CheckRun](ctx, c, commit+"/check-runs?per_page=100", "check_runs")
	if Status(err) == http.StatusForbidden {
		checks, err = c.actionsJobs(ctx, repo, sha)
	}
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		check := HeadCheck{Name: run.GetName(), State: cmp.Or(run.GetConclusion(), run.GetStatus()), URL: run.GetHTMLURL()}
		if run.GetApp().GetSlug() == "github-actions" {
			check.Job = run.GetID() // a job and its check run share an id
		}
		checks = append(checks, check)
	}
	statuses, err := allRows[gh.RepoStatus](ctx, c, commit+"/status?per_page=100", "statuses")
	if err != nil {
		return nil, err
	}
	for _, status := range statuses {
		checks = append(checks, HeadCheck{Name: status.GetContext(), State: status.GetState(), URL: status.GetTargetURL()})
	}
	slices.SortStableFunc(checks, func(a, b HeadCheck) int { return cmp.Compare(a.Name, b.Name) })
	return checks, nil
}

func (c *Client) actionsJobs(ctx context.Context, repo, sha string) ([]HeadCheck, error) {
	runs, err := allRows[gh.WorkflowRun](ctx, c, "repos/"+repo+"/actions/runs?per_page=100&head_sha="+sha, "workflow_runs")
	if err != nil {
		return nil, err
	}
	var checks []HeadCheck
	for _, run := range runs {
		jobs, err := allRows[gh.WorkflowJob](ctx, c, fmt.Sprintf("repos/%s/actions/runs/%d/jobs?per_page=100", repo, run.GetID()), "jobs")
		if err != nil && Status(err) != http.StatusNotFound {
			return nil, err
		}
		if len(jobs) == 0 { // it is queued, or its workflow file is broken
			checks = append(checks, HeadCheck{Name: run.GetName(), State: cmp.Or(run.GetConclusion(), run.GetStatus()), URL: run.GetHTMLURL()})
		}
		for _, job := range jobs {
			checks = append(checks, HeadCheck{Name: job.GetName(), State: cmp.Or(job.GetConclusion(), job.GetStatus()), URL: job.GetHTMLURL(), Job: job.GetID()})
		}
	}
	return checks, nil
}

// JobLog returns the end of an Actions job's log, holding about limit bytes of it at most.
func (c *Client) JobLog(ctx context.Context, repo string, job int64, limit int) (string, error) {
	req, err := c.api.NewRequest(http.MethodGet, fmt.Sprintf("repos/%s/actions/jobs/%d/logs", repo, job), nil)
	if err != nil {
		return "", err
	}
	end := lastBytes{limit: limit}
	if _, err := c.api.Do(ctx, req, &end); err != nil {
		return "", explain(err)
	}
	return string(end.trim()), nil
}

// lastBytes is a writer that forgets all but the end of what it is given.
type lastBytes struct {
	limit int
	kept  []byte
}

func (l *lastBytes) Write(p []byte) (int, error) {
	if l.kept = append(l.kept, p...); len(l.kept) > 2*l.limit {
		l.kept = bytes.Clone(l.trim())
	}
	return len(p), nil
}

func (l *lastBytes) trim() []byte { return l.kept[max(0, len(l.kept)-l.limit):] }
