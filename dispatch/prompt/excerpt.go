package prompt

import (
	"cmp"
	"fmt"
	"slices"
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
	text := func(name, value string) field { return stringField(name, value, maxText) }
	// What the event lacks is read as a zero value, and so gives empty fields.
	d := &e.Data
	comment, review, issue, pull := orZero(d.Comment), orZero(d.Review), orZero(d.Issue), orZero(d.PullRequest)
	run, workflow, suite, status := orZero(d.CheckRun), orZero(d.WorkflowRun), orZero(d.CheckSuite), orZero(d.Status)

	commentText := join(text("body", comment.Body), identifier("html_url", comment.URL), identifier("author", comment.Author))
	inlineComment := object("comment", identifier("path", comment.Path),
		number("start_line", comment.StartLine), identifier("start_side", comment.StartSide), number("line", comment.Line),
		identifier("side", comment.Side), number("in_reply_to_id", comment.ReplyTo), commentText)
	reviewField := object("review", identifier("state", review.State), text("body", review.Body),
		identifier("html_url", review.URL), identifier("author", review.Author))
	issueField := object("issue", number("number", issue.Number), text("title", issue.Title), identifier("state", issue.State),
		identifier("html_url", issue.URL))
	pullField := object("pull_request", number("number", pull.Number), text("title", pull.Title), identifier("state", pull.State),
		boolean("draft", pull.Draft), boolean("merged", pull.Merged), identifier("html_url", pull.URL))
	label := object("label", identifier("name", d.Label))
	checkRun := object("check_run", text("name", run.Name), identifier("status", run.Status), identifier("conclusion", run.Conclusion),
		identifier("html_url", run.URL), object("output", text("title", run.Title), text("summary", run.Summary)))
	workflowRun := object("workflow_run", text("name", workflow.Name), identifier("status", workflow.Status),
		identifier("conclusion", workflow.Conclusion), identifier("head_branch", workflow.Branch), identifier("html_url", workflow.URL))
	checkSuite := object("check_suite", identifier("status", suite.Status), identifier("conclusion", suite.Conclusion),
		identifier("head_branch", suite.Branch), identifier("head_sha", suite.Head))

	var shown field
	switch e.Kind.Name() {
	case "issue_comment":
		shown = object("comment", commentText)
	case "pull_request_review_comment":
		shown = inlineComment
	case "pull_request_review":
		shown = reviewField
	case "issues":
		shown = ticketEvent(e.Actor, issueField, label)
	case "pull_request":
		shown = join(ticketEvent(e.Actor, pullField, label), identifier("reason", d.Reason))
	case spec.PullConflicted.Name():
		shown = join(pullField, identifier("base", pull.Base))
	case "check_run":
		shown = checkRun
	case "workflow_run":
		shown = workflowRun
	case "check_suite":
		shown = checkSuite
	case "status":
		shown = join(identifier("state", status.Conclusion), text("context", status.Name), text("description", status.Summary),
			identifier("target_url", status.URL))
	default:
		shown = join(inlineComment, reviewField, issueField, pullField, label, checkRun, workflowRun, checkSuite)
	}
	return "{" + shown + "}"
}

// description is what an edit's excerpt leaves out: the ticket's text as it now reads, as one line of JSON.
func description(e spec.Event, maxText int) string {
	return "{" + named("body", quoted(cut(orZero(cmp.Or(e.Data.Issue, e.Data.PullRequest)).Body, maxText))) + "}"
}

func orZero[T any](p *T) *T { return cmp.Or(p, new(T)) }

// field is one or more `"name":value` of a JSON object, or empty if there is nothing to show.
type field = string

func ticketEvent(actor string, ticket, label field) field {
	if ticket == "" {
		return ""
	}
	return join(identifier("actor", actor), ticket, label)
}

func stringField(name, value string, limit int) field {
	if value == "" {
		return ""
	}
	return named(name, quoted(cut(value, limit)))
}

// identifier is a field such as a URL, a path or a login, which is useless once it is cut.
func identifier(name, value string) field { return stringField(name, value, maxIdentifier) }

func number[N int | int64](name string, value N) field {
	if value == 0 {
		return ""
	}
	return named(name, strconv.FormatInt(int64(value), 10))
}

func boolean(name string, value *bool) field {
	if value == nil {
		return ""
	}
	return named(name, strconv.FormatBool(*value))
}

func object(name string, fields ...field) field {
	inner := join(fields...)
	if inner == "" {
		return ""
	}
	return named(name, "{"+inner+"}")
}

func named(name, json string) field { return `"` + name + `":` + json }

func join(fields ...field) field {
	return strings.Join(slices.DeleteFunc(fields, func(f field) bool { return f == "" }), ",")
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
		case strings.ContainsRune("\"\\\n\r\t", r):
			b.WriteString(strings.TrimSuffix(strconv.Quote(string(r))[1:], `"`))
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
