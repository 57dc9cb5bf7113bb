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
	req := api.EditRequest{Title: string(c.Title), Base: c.Base, NoClose: c.NoClose}
	if c.textFlags != (textFlags{}) || c.Title == "" && c.Base == "" {
		if req.Body, err = (textInput{textFlags: c.textFlags}).read(a); err != nil {
			return err
		}
	}
	return a.changePull(c.pullArgs, func(verbs api.Verbs, pull api.PullRequest) (api.Changed, error) {
		req.PullRequest = pull
		return verbs.EditPull(a.ctx, req)
	})
}

type prReadyCmd struct{ pullArgs }

func (prReadyCmd) Help() string {
	return "An agent can do this only to its work item's pull requests.\n\nExamples:\n\n\tloop pr ready\n\tloop pr ready 8"
}

func (c *prReadyCmd) Run(a *app) error {
	return a.changePull(c.pullArgs, func(verbs api.Verbs, pull api.PullRequest) (api.Changed, error) {
		return verbs.ReadyPull(a.ctx, pull)
	})
}

// changePull runs a verb that changes a pull request, and prints its URL.
func (a *app) changePull(args pullArgs, change func(api.Verbs, api.PullRequest) (api.Changed, error)) error {
	changed, err := runVerb(a, args.flags(), func(verbs api.Verbs, target api.Target) (api.Changed, error) {
		return change(verbs, api.PullRequest{Target: target, Pull: args.Pull})
	}, func(changed api.Changed) string { return changed.URL + "\n" })
	if changed.Note != "" {
		fmt.Fprintf(a.stderr, "loop: %s\n", changed.Note)
	}
	if changed.Unrecorded != "" {
		fmt.Fprintf(a.stderr, "loop: changed, but not recorded in the ledger (%s)\n", changed.Unrecorded)
	}
	return err
}
