package config

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"loop/spec"
)

// A workflow is copied into the ledger with the policy, and each step is a line of a status comment.
const (
	maxWorkflows = 50
	maxSteps     = 20
	maxPrompt    = 16 << 10
	maxScript    = 16 << 10
)

// AllWorkflows returns the built-in workflows and the user's, which replace those of the same name.
func (c *Config) AllWorkflows() map[string][]spec.Step {
	all := maps.Clone(builtinWorkflows)
	maps.Copy(all, c.Workflows)
	return all
}

var (
	// plainName is safe in a label, a command, a path and Markdown.
	plainName = regexp.MustCompile(`^[a-z0-9]+([_-][a-z0-9]+)*$`)
	stepWords = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN]*([ _-][\pL\pM\pN]+)*$`)
	plainPath = regexp.MustCompile(`^([\pL\pM\pN_./-]|\{number\})+$`)
)

const nameAdvice = "a name must be up to 30 lower-case letters and digits, with single dashes or underscores between them"

func isPlainName(name string) bool { return len(name) <= 30 && plainName.MatchString(name) }

func (c *Config) validateWorkflows(p *problems) {
	if len(c.Workflows) > maxWorkflows {
		p.add("workflows", fmt.Sprintf("has more than %d workflows: remove some", maxWorkflows))
	}
	for name, steps := range c.Workflows {
		key := innerKey("workflows", name)
		switch {
		case !isPlainName(name):
			p.addAt(p.lines[key], "workflows: "+nameAdvice)
			continue
		case name == spec.NoWorkflow:
			p.add(key, "has the name that means no workflow: choose another")
		case len(steps) == 0:
			p.add(key, "has no steps: list them, each as {name: plan, prompt: Write a plan.}")
		case len(steps) > maxSteps:
			p.add(key, fmt.Sprintf("has more than %d steps: join some", maxSteps))
			continue
		}
		for i := range steps {
			validateStep(p, entryKey(key, i), &steps[i], steps[:i])
		}
	}
}

func validateStep(p *problems, key string, step *spec.Step, earlier []spec.Step) {
	p.applyToName(innerKey(key, "name"), &step.Name, func(name string) (string, error) {
		switch {
		case name == "":
			return "", errors.New("is missing: give the step a short one, such as plan")
		case len([]rune(name)) > 40 || !stepWords.MatchString(name):
			return "", errors.New("must be up to 40 letters and digits, with single spaces, dashes or underscores between them")
		case slices.ContainsFunc(earlier, func(other spec.Step) bool { return strings.EqualFold(other.Name, name) }):
			return "", errors.New("is that of an earlier step: give each its own")
		}
		return name, nil
	})
	p.apply(innerKey(key, "prompt"), &step.Prompt, func(text string) (string, error) {
		switch {
		case strings.TrimSpace(text) == "":
			return "", errors.New("is missing: say what the agent is to do in this step")
		case len(text) > maxPrompt:
			return "", errors.New("is over 16 KB: put the text in a file in the repository, and name that file")
		}
		return text, nil
	})
	p.apply(innerKey(key, "check"), &step.Check, script)
	p.applyToName(innerKey(key, "document"), &step.Document, documentPath)
}

func documentPath(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	clean := path.Clean(text)
	parts := strings.Split(strings.ToLower(clean), "/")
	switch {
	case path.IsAbs(text) || text[0] == '~' || slices.Contains(parts, "..") || slices.Contains(parts, ".git"):
		return "", errors.New("must be inside the checkout, and outside .git: write a path such as docs/plan-{number}.md")
	case len(text) > 200 || !plainPath.MatchString(text) || clean[0] == '-' || clean == "." || strings.HasSuffix(text, "/"):
		return "", errors.New("must be a file's path of up to 200 letters, digits and . _ - /, such as docs/plan-{number}.md")
	}
	return clean, nil
}

func (c *Config) workflowName(text string) (string, error) {
	name, all := strings.ToLower(text), c.AllWorkflows()
	if name == spec.NoWorkflow {
		return "", nil
	}
	if _, exists := all[name]; !exists && name != "" {
		return "", errors.New("must be none, or one of: " + plainNames(all) + "; define others under workflows")
	}
	return name, nil
}

// plainNames lists a map's keys, but for those that were refused, which may be stray secrets.
func plainNames[T any](named map[string]T) string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(named)), func(name string) bool { return !isPlainName(name) }), ", ")
}

// script is the rule for a shell script.
func script(text string) (string, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return "", nil
	case len(text) > maxScript:
		return "", errors.New("is over 16 KB: put the script in a file in the repository, and run that file")
	case strings.Contains(text, "\x00"):
		return "", errors.New("has a NUL character, which no shell can read: remove it")
	}
	return text, nil
}
