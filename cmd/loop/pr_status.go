package main

import (
	"fmt"
	"slices"
	"strings"

	"loop/ingress/github"
	"loop/spec/api"
)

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
