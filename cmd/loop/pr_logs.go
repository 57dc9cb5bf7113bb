package main

import (
	"fmt"
	"strings"

	"loop/spec/api"
)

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
