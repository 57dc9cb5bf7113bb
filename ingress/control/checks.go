package control

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"loop/spec"
	"loop/spec/api"
)

const (
	// defaultLines usually reaches from the end of a failed step back past its error.
	defaultLines = 100
	maxLines     = 2000
	// maxLine cuts minified files and dumps, which would crowd out the rest.
	maxLine = 500
	// maxJobs is enough, since more failed jobs are nearly always one matrix with one cause.
	maxJobs = 10
	// logWindow is how many bytes of a log's end are read. It has room for maxLines and the runner's clean-up.
	logWindow = 1 << 20
)

// pullStatus reads the checks on a pull request's head, and its reviews.
func (c *call) pullStatus(ctx context.Context, req api.StatusRequest) (api.PullStatus, error) {
	ref, pull, err := c.pullOf(ctx, req.PullRequest)
	if err != nil {
		return api.PullStatus{}, err
	}
	status := api.PullStatus{
		Pull: ref, URL: spec.PrintableLine(pull.URL), State: state(pull), Head: spec.PrintableLine(pull.Head),
		Checks: []api.Check{}, Reviews: []api.Remark{}, Branches: pullBranches(pull),
	}
	checks, err := c.opts.GitHub.HeadChecks(ctx, c.global.Remote(ref.Repo()), pull.Head)
	if err != nil {
		return api.PullStatus{}, githubFailure("read the checks of "+string(ref), err)
	}
	for _, check := range checks {
		status.Checks = append(status.Checks, api.Check{
			Name: spec.PrintableLine(check.Name), State: spec.PrintableLine(check.State), URL: spec.PrintableLine(check.URL),
		})
	}
	reviews, err := c.opts.GitHub.Reviews(ctx, c.remote(ref))
	if err != nil {
		return api.PullStatus{}, githubFailure("read the reviews of "+string(ref), err)
	}
	for _, review := range slices.DeleteFunc(reviews, isEmptyReview) {
		review = c.withStanding(review)
		if review.Standing == spec.StandingOutsider && !req.All && review.Body != "" {
			review.Body = ""
			status.Withheld++
		}
		status.Reviews = append(status.Reviews, review)
	}
	return status, nil
}

// pullLogs reads the end of each job that failed on a pull request's head.
func (c *call) pullLogs(ctx context.Context, req api.LogsRequest) (api.PullLogs, error) {
	if req.Lines < 0 || req.Lines > maxLines {
		return api.PullLogs{}, fail(api.BadRequest, "ask for a number in that range", "%d lines are not between 1 and %d", req.Lines, maxLines)
	}
	ref, pull, err := c.pullOf(ctx, req.PullRequest)
	if err != nil {
		return api.PullLogs{}, err
	}
	repo := c.global.Remote(ref.Repo())
	checks, err := c.opts.GitHub.HeadChecks(ctx, repo, pull.Head)
	if err != nil {
		return api.PullLogs{}, githubFailure("read the checks of "+string(ref), err)
	}
	logs := api.PullLogs{Pull: ref, Head: spec.PrintableLine(pull.Head), Jobs: []api.JobLog{}}
	for _, check := range checks {
		if !check.Failed() {
			continue
		}
		if len(logs.Jobs) == maxJobs {
			logs.Omitted++
			continue
		}
		job := api.JobLog{Name: spec.PrintableLine(check.Name), URL: spec.PrintableLine(check.URL)}
		if check.Job == 0 {
			job.Missing = "it is not a GitHub Actions job"
		} else if log, err := c.opts.GitHub.JobLog(ctx, repo, check.Job, logWindow); err != nil {
			job.Missing = spec.PrintableLine(err.Error())
		} else {
			job.Tail = tail(log, cmp.Or(req.Lines, defaultLines))
		}
		logs.Jobs = append(logs.Jobs, job)
	}
	return logs, nil
}

// logNoise is the runner's time on each line, and the escape sequences that colour and link text.
var logNoise = regexp.MustCompile(`(?m)^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b\n]*(?:\a|\x1b\\)`)

// tail returns the last lines of a job's log, up to its last error: what
// follows that is the runner cleaning up.
func tail(log string, n int) string {
	lines := strings.Split(strings.TrimRight(logNoise.ReplaceAllString(log, ""), "\r\n"), "\n")
	for i, line := range slices.Backward(lines) {
		if strings.HasPrefix(line, "##[error]") {
			lines = lines[:i+1]
			break
		}
	}
	lines = lines[max(0, len(lines)-n):]
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		line = line[strings.LastIndexByte(line, '\r')+1:] // what a progress bar left on the screen
		if runes := []rune(line); len(runes) > maxLine {
			line = string(runes[:maxLine]) + " […]"
		}
		lines[i] = spec.Printable(line)
	}
	return strings.Join(lines, "\n")
}
