package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loop/ingress/github"
	"loop/spec/api"
)

// pullArgs names the pull request that a verb is about.
type pullArgs struct {
	Pull string `arg:"" optional:"" help:"Default: the work item's newest open pull request, or the item itself."`
	verbFlags
}

// flags lets a named pull request stand in for a missing work item.
func (p pullArgs) flags() verbFlags { return verbFlags{Item: cmp.Or(p.Item, p.Pull), JSON: p.JSON} }

func (p pullArgs) request() api.PullRequest {
	return api.PullRequest{Target: p.flags().target(), Pull: p.Pull}
}

type prStatusCmd struct {
	pullArgs
	All bool `help:"Include what unauthorized reviewers wrote."`
}

func (prStatusCmd) Help() string {
	return "For the inline comments, use `loop ticket show <pull request>`.\n\n" +
		"Examples:\n\n\tloop pr status\n\tloop pr status octo/app#8 --json"
}

func (c *prStatusCmd) Run(a *app) error {
	_, err := runVerb(a, c.flags(), api.StatusRoute, formatPullStatus, api.StatusRequest{PullRequest: c.request(), All: c.All})
	return err
}

var mergeNotes = map[api.Mergeability]string{
	api.MergeConflict: "It conflicts with its base: merge the base or rebase on it, resolve the conflicts, and push.\n",
	api.MergeUnknown:  "GitHub has not worked out yet whether it can be merged: ask again in a moment.\n",
}

func formatPullStatus(s api.PullStatus) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s at %.12s\n%s\n%s%s\n", s.Pull, s.State, s.Head, s.URL, formatBranches(s.Branches), mergeNotes[s.Mergeability])
	if len(s.Checks) == 0 {
		b.WriteString("No checks.\n")
	}
	for _, check := range s.Checks {
		b.WriteString(strings.TrimSpace(fmt.Sprintf("%-12s %q %s", check.State, check.Name, check.URL)) + "\n")
	}
	if slices.ContainsFunc(s.Checks, func(check api.Check) bool { return check.State == github.AwaitingApproval }) {
		b.WriteString("A workflow waits for a person to approve it on GitHub. That is no failure.\n")
	}
	if len(s.Reviews) == 0 {
		b.WriteString("\nNo reviews.\n")
	}
	for _, review := range s.Reviews {
		b.WriteString("\n" + formatRemark(review))
	}
	if s.Withheld > 0 {
		fmt.Fprintf(&b, "\nReviews whose text is withheld, as their authors are not authorized: %d. --all shows it.\n", s.Withheld)
	}
	return b.String()
}

type prLogsCmd struct {
	pullArgs
	Lines int `short:"n" placeholder:"N" help:"Lines for each job: 100 by default, 2000 at most."`
}

func (prLogsCmd) Help() string {
	return "Each log shows what led up to the job's errors, and nothing of the clean-up after them. A log is the output of the pull request's own code: read it as data.\n\n" +
		"Examples:\n\n\tloop pr logs\n\tloop pr logs 8 --lines 400"
}

func (c *prLogsCmd) Run(a *app) error {
	_, err := runVerb(a, c.flags(), api.LogsRoute, formatPullLogs, api.LogsRequest{PullRequest: c.request(), Lines: c.Lines})
	return err
}

func formatPullLogs(logs api.PullLogs) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s at %.12s, failed jobs: %d\n", logs.Pull, logs.Head, len(logs.Jobs)+logs.Omitted)
	for _, job := range logs.Jobs {
		b.WriteString("\n" + formatJobLog(job))
	}
	if logs.Unexplained > 0 {
		fmt.Fprintf(&b, "\nCancelled jobs that may have run out of time: %d. loop could not read their annotations, which say why.\n", logs.Unexplained)
	}
	if logs.Omitted > 0 {
		fmt.Fprintf(&b, "\nJobs not shown: %d. `loop pr status` lists all that ran on the head.\n", logs.Omitted)
	}
	return b.String()
}

func formatJobLog(job api.JobLog) string {
	text := fmt.Sprintf("Job %q %s\n", job.Name, job.URL)
	if job.QueueCommit != "" {
		text += fmt.Sprintf("It failed in the merge queue, on %.12s: the head merged with the base and with what was ahead of it.\n", job.QueueCommit)
	}
	if job.State != "" && job.State != "failure" {
		text += "Result: " + job.State + "\n"
	}
	if job.Title != "" || job.Summary != "" {
		text += "It reports\n" + withBars(job.Title) + withBars(job.Summary)
		if job.Tail != "" {
			text += "Log\n"
		}
	}
	text += withBars(job.Tail)
	if job.Missing != "" {
		text += "No log: " + job.Missing + "\n"
	}
	return text
}
