package github

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	gh "github.com/google/go-github/v66/github"
)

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
// may not use the Checks API (no fine-grained token may), it returns the Actions jobs instead.
func (c *Client) HeadChecks(ctx context.Context, repo, sha string) ([]HeadCheck, error) {
	owner, name := splitRepo(repo)
	var checks []HeadCheck
	runs, err := allPages(func(page gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		list, resp, err := c.api().Checks.ListCheckRunsForRef(ctx, owner, name, sha, &gh.ListCheckRunsOptions{ListOptions: page})
		return orZero(list).CheckRuns, resp, err
	})
	if Status(err) == http.StatusForbidden {
		checks, err = c.actionsJobs(ctx, owner, name, sha)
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
	statuses, err := allPages(func(page gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		list, resp, err := c.api().Repositories.GetCombinedStatus(ctx, owner, name, sha, &page)
		return orZero(list).Statuses, resp, err
	})
	if err != nil {
		return nil, err
	}
	for _, status := range statuses {
		checks = append(checks, HeadCheck{Name: status.GetContext(), State: status.GetState(), URL: status.GetTargetURL()})
	}
	slices.SortStableFunc(checks, func(a, b HeadCheck) int { return cmp.Compare(a.Name, b.Name) })
	return checks, nil
}

func (c *Client) actionsJobs(ctx context.Context, owner, name, sha string) ([]HeadCheck, error) {
	runs, err := allPages(func(page gh.ListOptions) ([]*gh.WorkflowRun, *gh.Response, error) {
		list, resp, err := c.api().Actions.ListRepositoryWorkflowRuns(ctx, owner, name, &gh.ListWorkflowRunsOptions{HeadSHA: sha, ListOptions: page})
		return orZero(list).WorkflowRuns, resp, err
	})
	if err != nil {
		return nil, err
	}
	var checks []HeadCheck
	for _, run := range runs {
		jobs, err := allPages(func(page gh.ListOptions) ([]*gh.WorkflowJob, *gh.Response, error) {
			list, resp, err := c.api().Actions.ListWorkflowJobs(ctx, owner, name, run.GetID(), &gh.ListWorkflowJobsOptions{ListOptions: page})
			return orZero(list).Jobs, resp, err
		})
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

// timeoutNote matches each wording that GitHub has had: "The job has exceeded…", "The job running on runner X has exceeded…".
var timeoutNote = regexp.MustCompile(`(?i)^the job\b.*\bexceeded the maximum execution time`)

// JobTimeout returns the annotation which says that a job ran out of time, or "".
// Nothing else tells such a job from one that was cancelled for another reason.
func (c *Client) JobTimeout(ctx context.Context, repo string, checkRun int64) (message string, err error) {
	owner, name := splitRepo(repo)
	notes, err := allPages(func(page gh.ListOptions) ([]*gh.CheckRunAnnotation, *gh.Response, error) {
		return c.api().Checks.ListCheckRunAnnotations(ctx, owner, name, checkRun, &page)
	})
	for _, note := range notes {
		if timeoutNote.MatchString(note.GetMessage()) {
			return note.GetMessage(), nil
		}
	}
	return "", err
}

// orZero stands in for the list that a failed request does not return.
func orZero[T any](list *T) *T { return cmp.Or(list, new(T)) }

// JobLog returns the end of an Actions job's log, holding about limit bytes of it at most.
func (c *Client) JobLog(ctx context.Context, repo string, job int64, limit int) (string, error) {
	req, err := c.api().NewRequest(http.MethodGet, fmt.Sprintf("repos/%s/actions/jobs/%d/logs", repo, job), nil)
	if err != nil {
		return "", err
	}
	end := lastBytes{limit: limit}
	if _, err := c.api().Do(ctx, req, &end); err != nil {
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
	l.kept = append(l.kept, p...)
	if len(l.kept) > 2*l.limit {
		l.kept = bytes.Clone(l.trim())
	}
	return len(p), nil
}

func (l *lastBytes) trim() []byte { return l.kept[max(0, len(l.kept)-l.limit):] }
