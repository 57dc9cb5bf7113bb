package github

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// AwaitingApproval is the state of a workflow that does not run until a person approves it.
// GitHub says action_required, as it does for a check that has failed.
const AwaitingApproval = "awaiting_approval"

const actionsApp = "github-actions"

// HeadCheck is a check run, a commit status, or a workflow run that has no jobs.
type HeadCheck struct {
	Name           string
	State          string // its conclusion, or else its status
	URL            string
	Title, Summary string // what it says of itself
	Job            int64  // the Actions job whose log it has, or 0
	IsWorkflow     bool
	MayBeTimeout   bool // it was cancelled, and the reason could not be read
}

// Failed reports a real failure: not a cancellation, and not a wait for approval.
func (c HeadCheck) Failed() bool {
	return slices.Contains([]string{"failure", "timed_out", "startup_failure", "action_required", "error"}, c.State)
}

// jobResult is one result of a job. A commit has several if a workflow ran on it more than once.
type jobResult struct {
	HeadCheck
	id, suite      int64
	app            string
	workflow       workflow // zero if it is not known
	started, ended time.Time
	unannotated    bool // known to have no annotations
}

// workflow includes the trigger, since a run for a push tests other code than one for its pull request.
type workflow struct {
	id      int64
	trigger string
}

func workflowOf(run *gh.WorkflowRun) workflow { return workflow{run.GetWorkflowID(), run.GetEvent()} }

func (r jobResult) replaces(old jobResult) bool {
	sameJob := r.Name == old.Name && r.app == old.app && (r.workflow == old.workflow || r.workflow.id == 0 || old.workflow.id == 0)
	sideBySide := r.suite == old.suite && !r.started.IsZero() && compareTimes(r.started, old.ended) < 0 // a re-run starts after the last attempt has ended
	return sameJob && !sideBySide && cmp.Or(compareTimes(r.started, old.started), compareTimes(r.ended, old.ended), cmp.Compare(r.id, old.id)) > 0
}

// compareTimes takes the zero time for one that is still to come.
func compareTimes(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// HeadChecks returns the newest result of each check on a commit, by name. Where the token
// may not use the Checks API (no fine-grained token may), it reads the Actions jobs instead.
func (c *Client) HeadChecks(ctx context.Context, repo, sha string) ([]HeadCheck, error) {
	results, runs, err := c.jobResults(ctx, repo, sha)
	if err != nil {
		return nil, err
	}
	checks := joblessWorkflows(runs, results)
	newest := slices.DeleteFunc(slices.Clone(results), func(old jobResult) bool {
		return slices.ContainsFunc(results, func(r jobResult) bool { return r.replaces(old) })
	})
	c.markTimeouts(ctx, repo, newest)
	for _, result := range newest {
		checks = append(checks, result.HeadCheck)
	}
	owner, name := splitRepo(repo)
	statuses, err := allPages(func(page gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		list, resp, err := c.api().Repositories.GetCombinedStatus(ctx, owner, name, sha, &page)
		return orZero(list).Statuses, resp, err
	})
	if err != nil {
		return nil, err
	}
	for _, status := range statuses {
		checks = append(checks, HeadCheck{Name: status.GetContext(), State: status.GetState(), URL: status.GetTargetURL(), Summary: status.GetDescription()})
	}
	slices.SortStableFunc(checks, func(a, b HeadCheck) int { return cmp.Compare(a.Name, b.Name) })
	return checks, nil
}

// jobResults returns every result on a commit, and its workflow runs. The token needs access to Checks or to Actions.
func (c *Client) jobResults(ctx context.Context, repo, sha string) ([]jobResult, []*gh.WorkflowRun, error) {
	owner, name := splitRepo(repo)
	results, err := c.checkRuns(ctx, owner, name, sha)
	checksClosed := Status(err) == http.StatusForbidden
	if err != nil && !checksClosed {
		return nil, nil, err
	}
	runs, err := allPages(func(page gh.ListOptions) ([]*gh.WorkflowRun, *gh.Response, error) {
		list, resp, err := c.api().Actions.ListRepositoryWorkflowRuns(ctx, owner, name, &gh.ListWorkflowRunsOptions{HeadSHA: sha, ListOptions: page})
		return orZero(list).WorkflowRuns, resp, err
	})
	actionsClosed := Status(err) == http.StatusForbidden || Status(err) == http.StatusNotFound
	if err != nil && (checksClosed || !actionsClosed) {
		return nil, nil, err
	}
	workflows := map[int64]workflow{} // by suite
	for _, run := range runs {
		workflows[run.GetCheckSuiteID()] = workflowOf(run)
		if checksClosed {
			jobs, err := c.actionsJobs(ctx, owner, name, run)
			if err != nil {
				return nil, nil, err
			}
			results = append(results, jobs...)
		}
	}
	for i, result := range results {
		results[i].workflow = workflows[result.suite]
	}
	return results, runs, nil
}

func (c *Client) checkRuns(ctx context.Context, owner, name, sha string) ([]jobResult, error) {
	runs, err := allPages(func(page gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		list, resp, err := c.api().Checks.ListCheckRunsForRef(ctx, owner, name, sha, &gh.ListCheckRunsOptions{ListOptions: page})
		return orZero(list).CheckRuns, resp, err
	})
	var results []jobResult
	for _, run := range runs {
		output := orZero(run.Output)
		result := jobResult{
			HeadCheck: HeadCheck{
				Name: run.GetName(), State: cmp.Or(run.GetConclusion(), run.GetStatus()), URL: run.GetHTMLURL(),
				Title: output.GetTitle(), Summary: output.GetSummary(),
			},
			id: run.GetID(), suite: run.GetCheckSuite().GetID(), app: run.GetApp().GetSlug(),
			started: run.GetStartedAt().Time, ended: run.GetCompletedAt().Time,
			unannotated: output.AnnotationsCount != nil && *output.AnnotationsCount == 0,
		}
		if result.app == actionsApp {
			result.Job = run.GetID() // a job and its check run share an id
		}
		results = append(results, result)
	}
	return results, err
}

func (c *Client) actionsJobs(ctx context.Context, owner, name string, run *gh.WorkflowRun) ([]jobResult, error) {
	jobs, err := allPages(func(page gh.ListOptions) ([]*gh.WorkflowJob, *gh.Response, error) {
		list, resp, err := c.api().Actions.ListWorkflowJobs(ctx, owner, name, run.GetID(), &gh.ListWorkflowJobsOptions{ListOptions: page})
		return orZero(list).Jobs, resp, err
	})
	if Status(err) == http.StatusNotFound {
		return nil, nil
	}
	var results []jobResult
	for _, job := range jobs {
		results = append(results, jobResult{
			HeadCheck: HeadCheck{Name: job.GetName(), State: cmp.Or(job.GetConclusion(), job.GetStatus()), URL: job.GetHTMLURL(), Job: job.GetID()},
			id:        job.GetID(), suite: run.GetCheckSuiteID(), app: actionsApp,
			started: job.GetStartedAt().Time, ended: job.GetCompletedAt().Time,
		})
	}
	return results, err
}

// joblessWorkflows returns the workflows whose newest run has no job to speak for it:
// it is queued, it waits for approval, or its file is broken.
func joblessWorkflows(runs []*gh.WorkflowRun, results []jobResult) []HeadCheck {
	var checks []HeadCheck
	for _, run := range runs {
		isNewer := func(other *gh.WorkflowRun) bool {
			return workflowOf(other) == workflowOf(run) &&
				cmp.Or(other.GetRunStartedAt().Compare(run.GetRunStartedAt().Time), cmp.Compare(other.GetID(), run.GetID())) > 0
		}
		isItsJob := func(r jobResult) bool { return r.suite == run.GetCheckSuiteID() }
		if slices.ContainsFunc(runs, isNewer) || slices.ContainsFunc(results, isItsJob) {
			continue
		}
		check := HeadCheck{Name: run.GetName(), State: cmp.Or(run.GetConclusion(), run.GetStatus()), URL: run.GetHTMLURL(), IsWorkflow: true}
		if check.State == "action_required" {
			check.State = AwaitingApproval
		}
		checks = append(checks, check)
	}
	return checks
}

// orZero stands in for what an answer lacks, such as the list of a failed request.
func orZero[T any](value *T) *T { return cmp.Or(value, new(T)) }
