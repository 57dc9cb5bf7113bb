package prompt

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"loop/spec"
)

// maxIdentifier bounds, in characters, the fields that prompt.maxText must not cut,
// such as URLs and paths. It is PATH_MAX, so no real one is longer.
const maxIdentifier = 4096

// Excerpt is all that an agent sees of an event: one line of JSON, with each
// free text cut after maxText characters.
func Excerpt(e spec.Event, maxText int) string {
	x, d := excerpter(maxText), e.Data
	var fields []field
	switch e.Kind.Name() {
	case "issue_comment":
		fields = []field{x.comment("comment", d.Comment, nil)}
	case "pull_request_review_comment":
		fields = []field{x.comment("comment", d.Comment, inlinePosition)}
	case "pull_request_review":
		fields = []field{x.comment("review", d.Review, reviewState)}
	case "issues":
		fields = ticketEvent(e, x.issue(d.Issue))
	case "pull_request":
		fields = ticketEvent(e, x.pullRequest(d.PullRequest))
	case "check_run":
		fields = []field{x.checkRun(d.CheckRun)}
	case "workflow_run":
		fields = []field{x.workflowRun(d.WorkflowRun)}
	case "check_suite":
		fields = []field{checkSuite(d.CheckSuite)}
	case "status":
		fields = x.status(d.Status)
	default:
		fields = []field{
			x.comment("comment", d.Comment, inlinePosition), x.comment("review", d.Review, reviewState),
			x.issue(d.Issue), x.pullRequest(d.PullRequest), label(d.Label),
			x.checkRun(d.CheckRun), x.workflowRun(d.WorkflowRun), checkSuite(d.CheckSuite),
		}
	}
	return "{" + join(fields) + "}"
}

// field is a name and its value as JSON text, or empty if there is nothing to show.
type field string

// excerpter makes the fields that hold free text. Its value is how many characters of each it keeps.
type excerpter int

func (x excerpter) comment(name string, c *spec.Comment, firstFields func(*spec.Comment) []field) field {
	if c == nil {
		return ""
	}
	var fields []field
	if firstFields != nil {
		fields = firstFields(c)
	}
	return object(name, append(fields, x.text("body", c.Body), identifier("html_url", c.URL), identifier("author", c.Author))...)
}

func inlinePosition(c *spec.Comment) []field {
	return []field{identifier("path", c.Path), number("line", c.Line)}
}

func reviewState(c *spec.Comment) []field { return []field{identifier("state", c.State)} }

func ticketEvent(e spec.Event, ticket field) []field {
	if ticket == "" {
		return nil
	}
	return []field{identifier("actor", e.Actor), ticket, label(e.Data.Label)}
}

func label(name string) field { return object("label", identifier("name", name)) }

func (x excerpter) issue(t *spec.Ticket) field {
	if t == nil {
		return ""
	}
	return object("issue", number("number", t.Number), x.text("title", t.Title), identifier("state", t.State),
		identifier("html_url", t.URL))
}

func (x excerpter) pullRequest(t *spec.Ticket) field {
	if t == nil {
		return ""
	}
	return object("pull_request", number("number", t.Number), x.text("title", t.Title), identifier("state", t.State),
		boolean("draft", t.Draft), boolean("merged", t.Merged), identifier("html_url", t.URL))
}

func (x excerpter) checkRun(c *spec.Check) field {
	if c == nil {
		return ""
	}
	return object("check_run", x.text("name", c.Name), identifier("status", c.Status), identifier("conclusion", c.Conclusion),
		identifier("html_url", c.URL), object("output", x.text("title", c.Title), x.text("summary", c.Summary)))
}

func (x excerpter) workflowRun(c *spec.Check) field {
	if c == nil {
		return ""
	}
	return object("workflow_run", x.text("name", c.Name), identifier("status", c.Status), identifier("conclusion", c.Conclusion),
		identifier("head_branch", c.Branch), identifier("html_url", c.URL))
}

func checkSuite(c *spec.Check) field {
	if c == nil {
		return ""
	}
	return object("check_suite", identifier("status", c.Status), identifier("conclusion", c.Conclusion),
		identifier("head_branch", c.Branch), identifier("head_sha", c.Head))
}

func (x excerpter) status(c *spec.Check) []field {
	if c == nil {
		return nil
	}
	return []field{
		identifier("state", c.Conclusion), x.text("context", c.Name), x.text("description", c.Summary),
		identifier("target_url", c.URL),
	}
}

func (x excerpter) text(name, value string) field {
	if value == "" {
		return ""
	}
	return named(name, `"`+escape(cut(value, int(x)))+`"`)
}

// identifier is a field such as a URL, a path or a login, which is useless once it is cut.
func identifier(name, value string) field { return excerpter(maxIdentifier).text(name, value) }

func number(name string, value int) field {
	if value == 0 {
		return ""
	}
	return named(name, strconv.Itoa(value))
}

func boolean(name string, value *bool) field {
	if value == nil {
		return ""
	}
	return named(name, strconv.FormatBool(*value))
}

func object(name string, fields ...field) field {
	inner := join(fields)
	if inner == "" {
		return ""
	}
	return named(name, "{"+inner+"}")
}

func named(name, json string) field { return field(`"` + name + `":` + json) }

func join(fields []field) string {
	nonEmpty := make([]string, 0, len(fields))
	for _, f := range fields {
		if f != "" {
			nonEmpty = append(nonEmpty, string(f))
		}
	}
	return strings.Join(nonEmpty, ",")
}

// cut keeps the first limit characters of s, and says how many it dropped.
func cut(s string, limit int) string {
	for i := range s {
		if limit <= 0 {
			return fmt.Sprintf("%s… [truncated: %d more characters]", s[:i], utf8.RuneCountInString(s[i:]))
		}
		limit--
	}
	return s
}

// escape returns s as the inside of a JSON string. The result can do nothing in a
// terminal, or in an agent's input box, where "@path" would include a file.
func escape(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\r':
			b.WriteString(`\r`)
		case r == '\t':
			b.WriteString(`\t`)
		case r == '@' || invisible(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// invisible reports a character that a terminal could obey, or that could hide
// text from the person who reads the comment on GitHub.
func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
