package main

import "loop/spec/api"

type commentCmd struct {
	textInput
	verbFlags
}

func (commentCmd) Help() string {
	return "The comment is marked as loop's own, so it never comes back as a prompt. Its URL is printed.\n\n" +
		"Examples:\n\n\tloop comment 'The fix is pushed.'\n\tloop comment --item octo/app#8 < summary.md"
}

func (c *commentCmd) Run(a *app) error {
	return a.postText(c.verbFlags, c.textInput, func(verbs api.Verbs, target api.Target, text string) (api.Posted, error) {
		return verbs.Comment(a.ctx, api.TextRequest{Target: target, Text: text})
	})
}
