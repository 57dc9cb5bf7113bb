package main

import "loop/spec/api"

type askCmd struct {
	textInput
	verbFlags
}

func (askCmd) Help() string {
	return "It prints the question's URL and returns at once. The item shows as waiting until an authorized person replies.\n\n" +
		"Examples:\n\n\tloop ask 'Should the old flag keep working?'\n\tloop ask --file question.md"
}

func (c *askCmd) Run(a *app) error {
	return a.postText(c.verbFlags, c.textInput, func(verbs api.Verbs, target api.Target, text string) (api.Posted, error) {
		return verbs.Ask(a.ctx, api.TextRequest{Target: target, Text: text})
	})
}
