package control

import (
	"cmp"
	"context"

	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
)

const (
	// defaultLines usually reaches from the end of a failed step back past its error.
	defaultLines = 100
	maxLines     = 2000
	// maxJobs is enough, since more failed jobs are nearly always one matrix with one cause.
	maxJobs = 10
	// maxSummary is in bytes. It holds a sign-off check's repair, of the 65,535 characters that a check may write.
	maxSummary = 6000
)

// pullLogs reads what led up to each failure on a pull request's head, and to that head's last failure in the merge queue.
func (c *call) pullLogs(ctx context.Context, req api.LogsRequest) (api.PullLogs, error) {
	if req.Lines < 0 || req.Lines > maxLines {
		return api.PullLogs{}, fail(api.BadRequest, "ask for a number in that range", "%d lines are not between 1 and %d", req.Lines, maxLines)
	}
	ref, pull, err := c.pullOf(ctx, req.PullRequest)
	if err != nil {
		return api.PullLogs{}, err
	}
	item, err := c.opts.Ledger.Item(ctx, ref)
	if err != nil {
		return api.PullLogs{}, err
	}
	commits := []string{pull.Head}
	if item.Pull.QueueCommit != "" && item.Pull.Head == pull.Head && pull.State == "open" { // the ledger may be a push behind
		commits = append(commits, item.Pull.QueueCommit)
	}
	repo := c.global.Remote(ref.Repo())
	logs := api.PullLogs{Pull: ref, Head: spec.PrintableLine(pull.Head), Jobs: []api.JobLog{}}
	for _, commit := range commits {
		checks, err := c.opts.GitHub.HeadChecks(ctx, repo, commit)
		if err != nil {
			return api.PullLogs{}, githubFailure("read the checks of "+string(ref), err)
		}
		for _, check := range checks {
			switch {
			case check.MayBeTimeout:
				logs.Unexplained++
			case !check.Failed():
			case len(logs.Jobs) == maxJobs:
				logs.Omitted++
			default:
				job := c.jobLog(ctx, repo, check, cmp.Or(req.Lines, defaultLines))
				if commit != pull.Head {
					job.QueueCommit = spec.PrintableLine(commit)
				}
				logs.Jobs = append(logs.Jobs, job)
			}
		}
	}
	return logs, nil
}

// jobLog has a failed check's log, or else what the check says of itself.
func (c *call) jobLog(ctx context.Context, repo string, check github.HeadCheck, lines int) api.JobLog {
	job := api.JobLog{
		Name: spec.PrintableLine(check.Name), State: spec.PrintableLine(check.State), URL: spec.PrintableLine(check.URL),
		Title: shortLine(spec.PrintableLine(check.Title), maxLine),
	}
	switch {
	case check.IsWorkflow:
		job.Missing = "the workflow started no job"
	case check.Job == 0:
		job.Missing = "it is not a GitHub Actions job"
	default:
		excerpt := logExcerpt{size: lines}
		err := c.opts.GitHub.JobLog(ctx, repo, check.Job, &excerpt)
		if err == nil || excerpt.firstError != nil { // a download that breaks off after the failure has done its job
			job.Tail = excerpt.finish()
			return job
		}
		job.Missing = spec.PrintableLine(err.Error())
	}
	summary := spec.Printable(check.Summary)
	job.Summary = cut(summary, maxSummary)
	if job.Summary != summary {
		job.Summary += ellipsis
	}
	return job
}
