package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"loop/spec"
)

func TestUsersWorkflowReplacesABuiltInOne(t *testing.T) {
	policy := parse(t, `workflow: Careful
workflows:
  careful:
    - {name: First plan, prompt: Write a plan. Change no code., approve: yes, document: './docs//{number}.md'}
    - {name: 2, prompt: Build., check: make test}
  plan: {name: only, prompt: Go.}`).Policy("")
	want := map[string][]spec.Step{
		"careful": {
			{Name: "First plan", Prompt: "Write a plan. Change no code.", Approve: true, Document: "docs/{number}.md"},
			{Name: "2", Prompt: "Build.", Check: "make test"},
		},
		"plan": {{Name: "only", Prompt: "Go."}},
		"spec": builtinWorkflows["spec"],
	}
	if diff := cmp.Diff(want, policy.Workflows); diff != "" || policy.Workflow != "careful" {
		t.Errorf("the default is %q; %s", policy.Workflow, diff)
	}
	if len(Default().Policy("").Workflows["plan"]) < 2 {
		t.Error("the built-in workflow is gone for other configurations too")
	}
}

func TestBuiltInWorkflowsKeepTheRulesForUsers(t *testing.T) {
	c, p := Default(), &problems{}
	c.Workflows = maps.Clone(builtinWorkflows)
	for name, steps := range c.Workflows {
		c.Workflows[name] = slices.Clone(steps)
	}
	c.validateWorkflows(p)
	if err := p.err("built in"); err != nil {
		t.Error(err)
	}
}

func TestProblemsInWorkflows(t *testing.T) {
	const second = "workflows:\n  w:\n  - {name: a, prompt: b}\n  - "
	const at = "4: workflows.w, entry 2, "
	for text, want := range map[string]string{
		"workflow: nope": "1: workflow: must be none, or one of: plan, spec",
		"workflows:\n  none: [{name: a, prompt: b}]":                                       "2: workflows.none: has the name that means no workflow",
		"workflows:\n  My Flow: [{name: a, prompt: b}]":                                    "2: workflows: a name must be up to 30 lower-case letters",
		"workflows:\n  w: []":                                                              "2: workflows.w: has no steps",
		"workflows:\n  w:\nlabel: x":                                                       "2: workflows.w: has no steps",
		second + "{prompt: b}":                                                             at + "name: is missing",
		second + "{name: A, prompt: b}":                                                    at + "name: is that of an earlier step",
		second + "{name: '@octo', prompt: b}":                                              at + "name: must be up to 40 letters",
		second + "{name: '[x](y)', prompt: b}":                                             at + "name: must be up to 40 letters",
		second + "{prompt: b, name: " + strings.Repeat("n", 41) + "}":                      at + "name: must be up to 40 letters",
		second + "{name: c}":                                                               at + "prompt: is missing",
		second + "{name: c, prompt: " + strings.Repeat("p", 17000) + "}":                   at + "prompt: is over 16 KB",
		second + "{name: c, prompt: b, check: [make, test]}":                               at + "check: must be one value",
		second + "{name: c, prompt: b, document: a/../../x.md}":                            at + "document: must be inside the checkout",
		second + "{name: c, prompt: b, document: /etc/x}":                                  at + "document: must be inside the checkout",
		second + "{name: c, prompt: b, document: .GIT/config}":                             at + "document: must be inside the checkout",
		second + "{name: c, prompt: b, document: 'a$(b)'}":                                 at + "document: must be a file's path",
		second + "{name: c, prompt: b, document: docs/}":                                   at + "document: must be a file's path",
		second + "{name: c, prompt: b, aprove: true}":                                      "4: unknown key workflows.w, entry 2, aprove: did you mean workflows.w, entry 2, approve?",
		second + "{name: c, prompt: b}" + strings.Repeat("\n  - {name: a, prompt: b}", 19): "2: workflows.w: has more than 20 steps",
	} {
		_, err := Parse([]byte(text), "c.yaml")
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "c.yaml:"+want) || strings.Contains(got, "\n") {
			t.Errorf("%.100q:\n got %.300s\nwant c.yaml:%s", text, got, want)
		}
	}
}
