package prompt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	varExcerpt    = "payload_excerpt"
	varDirective  = "interaction_directive"
	varWorkItem   = "work_item"
	varEvent      = "event"
	varAction     = "action"
	varRepository = "repository"
	varDelivery   = "delivery_id"
	varOrigin     = "origin" // only compile adds it; the operator cannot use it
)

var variables = []string{varExcerpt, varDirective, varWorkItem, varEvent, varAction, varRepository, varDelivery}

// placeholder matches $$, $name and ${name}. Any other $ is text.
var placeholder = regexp.MustCompile(`\$(?:\$|[A-Za-z_]\w*|\{[A-Za-z_]\w*\})`)

// variableOf returns the name in a placeholder, or "" for $$.
func variableOf(match string) string { return strings.Trim(match, "${}") }

// template is text whose placeholders have been checked.
type template string

// compile adds the directive and the excerpt where the text leaves them out, so
// that no template can lose a comment.
func compile(text string) (template, error) {
	text = printable(text)
	used := map[string]bool{}
	for _, match := range placeholder.FindAllString(text, -1) {
		name := variableOf(match)
		if name != "" && !slices.Contains(variables, name) {
			return "", fmt.Errorf("unknown variable $%s: use one of $%s, or $$ for a dollar sign", name, strings.Join(variables, ", $"))
		}
		used[name] = true
	}
	if !used[varDirective] {
		text += "\n$" + varDirective
	}
	if !used[varExcerpt] {
		text += "\n$" + varOrigin + "\n$" + varExcerpt
	}
	return template(text), nil
}

// printable keeps a template from putting any control character but LF in a prompt.
func printable(text string) string {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "    ").Replace(text)
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r != '\n' && invisible(r) {
			return -1
		}
		return r
	}, text))
}

// expand makes one pass over the template, so a "$name" in a comment stays text.
func (t template) expand(values map[string]string) string {
	return strings.Trim(placeholder.ReplaceAllStringFunc(string(t), func(match string) string {
		if match == "$$" {
			return "$"
		}
		return values[variableOf(match)]
	}), "\n")
}
