package main

import (
	"errors"
	"fmt"
	"strings"

	"loop/spec/api"
)

type prEditCmd struct {
	pullArgs
	Title freeText `short:"t" placeholder:"TEXT" help:"The new title."`
	textFlags
	Base    string `short:"B" placeholder:"BRANCH" help:"The new branch to merge into."`
	NoClose bool   `help:"Do not carry the closing reference over to the new body."`
}

func (prEditCmd) Help() string {
	return "The text is the new body, which keeps loop's marker and the closing reference. What is not given stays as it is, " +
		"so stdin is read only with `--file -` or when nothing else is given. An agent can edit only its work item's pull requests.\n\n" +
		"Examples:\n\n\tloop pr edit --file .loop/pr.md\n\tloop pr edit 8 --title 'Accept a BOM' --base maint-4.2"
}

func (c *prEditCmd) Run(a *app) (err error) {
	if len(strings.Fields(c.Pull)) > 1 { // where `pr create` takes its text
		return usageError{errors.New("the argument names the pull request: give the body with --file or --body")}
	}
	req := api.EditRequest{PullRequest: c.request(), Title: string(c.Title), Base: c.Base, NoClose: c.NoClose}
	if c.textFlags != (textFlags{}) || c.Title == "" && c.Base == "" {
		if req.Body, err = (textInput{textFlags: c.textFlags}).read(a); err != nil {
			return err
		}
	}
	return a.warnOfChange(runVerb(a, c.flags(), api.EditRoute, formatChanged, req))
}

type prReadyCmd struct{ pullArgs }

func (prReadyCmd) Help() string {
	return "An agent can do this only to its work item's pull requests.\n\nExamples:\n\n\tloop pr ready\n\tloop pr ready 8"
}

func (c *prReadyCmd) Run(a *app) error {
	return a.warnOfChange(runVerb(a, c.flags(), api.ReadyRoute, formatChanged, c.request()))
}

func formatChanged(changed api.Changed) string { return changed.URL + "\n" }

func (a *app) warnOfChange(changed api.Changed, err error) error {
	if changed.Note != "" {
		fmt.Fprintf(a.stderr, "loop: %s\n", changed.Note)
	}
	if changed.Unrecorded != "" {
		fmt.Fprintf(a.stderr, "loop: changed, but not recorded in the ledger (%s)\n", changed.Unrecorded)
	}
	return err
}
