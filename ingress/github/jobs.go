package github

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"

	gh "github.com/google/go-github/v66/github"
)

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

// maxTimeoutReads keeps a cancelled matrix of hundreds of jobs from taking a request for each.
const maxTimeoutReads = 30

// markTimeouts gives the state timed_out to the cancelled jobs that ran out of time. It asks about those that ran longest first.
func (c *Client) markTimeouts(ctx context.Context, repo string, results []jobResult) {
	var cancelled []*jobResult
	for i, result := range results {
		if result.State == "cancelled" && result.Job != 0 && !result.unannotated {
			results[i].MayBeTimeout = true
			cancelled = append(cancelled, &results[i])
		}
	}
	slices.SortStableFunc(cancelled, func(a, b *jobResult) int { return cmp.Compare(b.ended.Sub(b.started), a.ended.Sub(a.started)) })
	for _, job := range cancelled[:min(len(cancelled), maxTimeoutReads)] {
		message, err := c.JobTimeout(ctx, repo, job.Job)
		if err != nil {
			return // the other checks are still worth showing
		}
		job.MayBeTimeout = false
		if message != "" {
			job.State, job.Title = "timed_out", message
		}
	}
}

// JobLog streams an Actions job's log to w, until it ends or w returns an error.
func (c *Client) JobLog(ctx context.Context, repo string, job int64, w io.Writer) error {
	req, err := c.api().NewRequest(http.MethodGet, fmt.Sprintf("repos/%s/actions/jobs/%d/logs", repo, job), nil)
	if err != nil {
		return err
	}
	_, err = c.api().Do(ctx, req, w)
	return explain(err)
}
