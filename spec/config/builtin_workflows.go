package config

import "loop/spec"

// builtinWorkflows are there without being configured. A user's workflow of the same name replaces one.
var builtinWorkflows = map[string][]spec.Step{
	"plan": {
		{Name: "plan", Prompt: "Write a plan. Change no code.", Approve: true, ReadOnly: true},
		{Name: "work", Prompt: "Carry out the plan."},
	},
	"spec": {
		{Name: "requirements", Prompt: "Write the requirements.", Approve: true, Document: "docs/specs/issue-{number}/requirements.md"},
		{Name: "design", Prompt: "Write the design.", Document: "docs/specs/issue-{number}/design.md"},
		{Name: "testing-plan", Prompt: "Write the testing plan.", Approve: true, Document: "docs/specs/issue-{number}/testing-plan.md"},
		{Name: "tasks", Prompt: "Write the tasks.", Document: "docs/specs/issue-{number}/tasks.md"},
		{Name: "work", Prompt: "Carry out the tasks."},
		{Name: "verification", Prompt: "Run the testing plan, and fill in its results."},
	},
}
