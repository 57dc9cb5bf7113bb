package main

import (
	"fmt"
	"slices"

	"github.com/alecthomas/kong"

	"loop/spec/api"
)

const whereHelp = "It is posted where the latest message to the agent was written: on the issue, on a pull request or in a review thread. " +
	"With --item, it is posted on that ticket. "

type askCmd struct {
	textInput
	verbFlags
}

func (askCmd) Help() string {
	return whereHelp + "It prints the question's URL and returns at once. The item shows as waiting until an authorized person replies.\n\n" +
		"Examples:\n\n\tloop ask 'Should the old flag keep working?'\n\tloop ask --file .loop/question.md"
}

func (c *askCmd) Run(a *app, line *kong.Context) error {
	return a.answer(line, c.verbFlags, c.textInput, api.AskRoute)
}

type commentCmd struct {
	textInput
	verbFlags
}

func (commentCmd) Help() string {
	return whereHelp + "The comment is marked as loop's own, so it never comes back as a prompt. Its URL is printed.\n\n" +
		"Examples:\n\n\tloop comment 'The fix is pushed.'\n\tloop comment --file .loop/summary.md\n\tloop comment --item octo/app#8 'Ready for review.'"
}

func (c *commentCmd) Run(a *app, line *kong.Context) error {
	return a.answer(line, c.verbFlags, c.textInput, api.CommentRoute)
}

// answer posts where the latest message was written, unless the command line itself names an item.
func (a *app) answer(line *kong.Context, flags verbFlags, input textInput, route api.Route[api.TextRequest, api.Posted]) error {
	text, err := input.read(a)
	if err != nil {
		return err
	}
	onItem := api.TextRequest{Target: flags.target(), Text: text}
	req := onItem
	req.Answer = !slices.ContainsFunc(line.Path, func(part *kong.Path) bool { return part.Flag != nil && part.Flag.Name == "item" })
	return a.warnOfPost(runVerb(a, flags, route, formatPosted, req, onItem))
}

func formatPosted(posted api.Posted) string { return posted.URL + "\n" }

// warnOfPost says what failed after a post was made. That is no error, or the caller would post it again.
func (a *app) warnOfPost(posted api.Posted, err error) error {
	if posted.Unrecorded != "" {
		fmt.Fprintf(a.stderr, "loop: posted, but not recorded in the ledger (%s); do not post it again\n", posted.Unrecorded)
	}
	if posted.Unresolved != "" {
		fmt.Fprintf(a.stderr, "loop: replied, but the thread is not resolved (%s); to try again, give --resolve and no text\n", posted.Unresolved)
	}
	return err
}
