package main

import (
	"fmt"

	"loop/spec/api"
)

type submitCmd struct {
	textInput
	verbFlags
}

func (submitCmd) Help() string {
	return "It returns at once. loop runs the step's check, if it has one, and posts the text as a numbered version if the step needs approval. " +
		"What comes next arrives as a new prompt.\n\n" +
		"Examples:\n\n\tloop submit 'The tasks are written.'\n\tloop submit --file docs/specs/issue-7/requirements.md"
}

func (c *submitCmd) Run(a *app) error {
	text, err := c.read(a)
	if err != nil {
		return err
	}
	_, err = runVerb(a, c.verbFlags, api.SubmitRoute, formatSubmitted, api.SubmitRequest{Target: c.target(), Text: text})
	return err
}

func formatSubmitted(s api.Submitted) string {
	const endTurn = " End your turn now: loop tells you what comes next.\n"
	switch s.Outcome {
	case api.StepChecking:
		return "Submitted. loop runs the step's check." + endTurn
	case api.StepPosted:
		return fmt.Sprintf("Submitted as version %d, which waits for a person's approval.", s.Version) + endTurn
	case api.StepDone:
		return "The step is done." + endTurn
	}
	return "Every step of the workflow is done. Push what is left, and open the pull request if there is none.\n"
}
