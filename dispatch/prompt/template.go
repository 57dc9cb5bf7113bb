package prompt

import (
	"cmp"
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
	varOrigin     = "origin" // only framedExcerpt uses it; a template cannot
)

var variables = []string{varExcerpt, varDirective, varWorkItem, varEvent, varAction, varRepository, varDelivery}

// placeholder matches $$, $name and ${name}. Any other $ is text.
var placeholder = regexp.MustCompile(`\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})`)

// template is text that has been split at its variables. Values are only ever
// joined in, so a "$name" in a comment stays text.
type template []segment

// segment is literal text, and then a variable if one follows.
type segment struct{ text, variable string }

// framedExcerpt is how loop itself shows an event.
var framedExcerpt = []segment{{"\n", varOrigin}, {"\n", varExcerpt}}

// compile adds the directive and the excerpt where the text leaves them out, so
// that no template can lose a comment.
func compile(text string) (template, error) {
	text = printable(text)
	var t template
	end := 0
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		match := placeholder.FindStringSubmatch(text[at[0]:at[1]])
		s := segment{text: text[end:at[0]], variable: cmp.Or(match[1], match[2])}
		if s.variable == "" {
			s.text += "$"
		} else if !slices.Contains(variables, s.variable) {
			return nil, fmt.Errorf("unknown variable $%s: use one of $%s, or $$ for a dollar sign",
				s.variable, strings.Join(variables, ", $"))
		}
		t, end = append(t, s), at[1]
	}
	t = append(t, segment{text: text[end:]})
	if !t.uses(varDirective) {
		t = append(t, segment{"\n", varDirective})
	}
	if !t.uses(varExcerpt) {
		t = append(t, framedExcerpt...)
	}
	return t, nil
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

func (t template) uses(variable string) bool {
	return slices.ContainsFunc(t, func(s segment) bool { return s.variable == variable })
}

func (t template) expand(values map[string]string) string {
	var b strings.Builder
	for _, s := range t {
		b.WriteString(s.text)
		b.WriteString(values[s.variable])
	}
	return strings.Trim(b.String(), "\n")
}
