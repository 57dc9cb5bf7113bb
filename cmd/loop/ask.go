package main

import (
	"github.com/alecthomas/kong"

	"loop/spec/api"
)

type askCmd struct {
	textInput
	verbFlags
}

func (askCmd) Help() string {
	return whereHelp + "It prints the question's URL and returns at once. The item shows as waiting until an authorized person replies.\n\n" +
		"Examples:\n\n\tloop ask 'Should the old flag keep working?'\n\tloop ask --file .loop/question.md"
}

func (c *askCmd) Run(a *app, line *kong.Context) error {
	return a.answer(line, c.verbFlags, c.textInput, api.Verbs.Ask)
}
