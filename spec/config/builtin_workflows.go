package config

import (
	"embed"

	"loop/spec"
)

//go:embed prompts
var prompts embed.FS

func builtinPrompt(name string) string {
	text, err := prompts.ReadFile("prompts/" + name + ".md")
	if err != nil {
		panic(err) // it is part of the program
	}
	return string(text)
}

const specFolder = "docs/specs/issue-{number}/"

// builtinWorkflows are there without being configured. A user's workflow of the same name replaces one.
var builtinWorkflows = map[string][]spec.Step{
	"plan": {
		{Name: "plan", Prompt: builtinPrompt("plan"), Approve: true, ReadOnly: true},
		{Name: "work", Prompt: builtinPrompt("plan-work")},
	},
	"spec": {
		{Name: "requirements", Prompt: builtinPrompt("requirements"), Approve: true, Document: specFolder + "requirements.md"},
		{Name: "design", Prompt: builtinPrompt("design")},
		{Name: "testing-plan", Prompt: builtinPrompt("testing-plan"), Approve: true, Document: specFolder + "testing-plan.md"},
		{Name: "tasks", Prompt: builtinPrompt("tasks")},
		{Name: "work", Prompt: builtinPrompt("spec-work")},
		{Name: "verification", Prompt: builtinPrompt("verification")},
	},
}
