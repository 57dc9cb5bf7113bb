package main

import (
	"github.com/alecthomas/kong"

	"loop/spec/api"
)

type commentCmd struct {
	textInput
	verbFlags
}

func (commentCmd) Help() string {
	return whereHelp + "The comment is marked as loop's own, so it never comes back as a prompt. Its URL is printed.\n\n" +
		"Examples:\n\n\tloop comment 'The fix is pushed.'\n\tloop comment --file .loop/summary.md\n\tloop comment --item octo/app#8 'Ready for review.'"
}

func (c *commentCmd) Run(a *app, line *kong.Context) error {
	return a.answer(line, c.verbFlags, c.textInput, api.Verbs.Comment)
}
