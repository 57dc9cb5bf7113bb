package main

import (
	"cmp"
	"fmt"
	"strings"

	"loop/spec"
	"loop/spec/api"
)

type ticketCmd struct {
	Show ticketShowCmd `cmd:"" help:"Print the title, body and thread."`
}

type ticketShowCmd struct {
	Issue string `arg:"" optional:"" help:"An issue or pull request. Default: the work item."`
	All   bool   `help:"Include what unauthorized people wrote."`
	verbFlags
}

func (ticketShowCmd) Help() string {
	return "Comments by unauthorized people are withheld, and such a person's title and body are shown as they stood " +
		"when the work was started. Every line of text from GitHub starts with a bar.\n\n" +
		"Examples:\n\n\tloop ticket show\n\tloop ticket show octo/app#8 --json"
}

func (c *ticketShowCmd) Run(a *app) error {
	c.Item = cmp.Or(c.Issue, c.Item)
	_, err := runVerb(a, c.verbFlags, func(verbs api.Verbs, target api.Target) (api.Ticket, error) {
		return verbs.ShowTicket(a.ctx, api.ShowRequest{Target: target, All: c.All})
	}, formatTicket)
	return err
}

func formatTicket(t api.Ticket) string {
	var b strings.Builder
	kind := "issue"
	if t.IsPull {
		kind = "pull request"
	}
	fmt.Fprintf(&b, "%s: %s %s by %s\n%s\n\n", t.Item, t.State, kind, cmp.Or(t.Author, "ghost"), t.URL)
	switch {
	case t.Text == api.TextWithheld:
		b.WriteString("The title and body are withheld: their author is not authorized, and no work was started on them. --all shows them.\n")
	case t.Edited:
		b.WriteString("The author is not authorized. This is the text that the work was started on; it has been edited since.\n")
	case t.Text == api.TextAtStart:
		b.WriteString("The author is not authorized. This is the text that the work was started on.\n")
	}
	if t.Text != api.TextWithheld {
		b.WriteString("Title\n" + barred(t.Title) + "Body\n" + barred(cmp.Or(t.Body, " ")))
	}
	for _, remark := range t.Thread {
		b.WriteString("\n" + formatRemark(remark))
	}
	if t.Withheld > 0 {
		fmt.Fprintf(&b, "\nComments withheld, as their authors are not authorized: %d. --all shows them.\n", t.Withheld)
	}
	return b.String()
}

func formatRemark(r api.Remark) string {
	what := "Comment"
	switch {
	case r.Kind == spec.ObjectReview:
		what = "Review (" + strings.ReplaceAll(r.State, "_", " ") + ")"
	case r.ReplyTo != 0:
		what = fmt.Sprintf("Reply to %d", r.ReplyTo)
	case r.Kind == spec.ObjectInlineComment:
		what = fmt.Sprintf("Inline comment %d", r.ID)
	}
	who := cmp.Or(r.Author, "ghost") + map[api.Standing]string{api.Own: " (through loop)", api.Outsider: " (not authorized)"}[r.Standing]
	header := fmt.Sprintf("%s by %s, %s\n%s\n", what, who, r.Time.UTC().Format("2006-01-02 15:04 UTC"), r.URL)
	if r.Line != 0 {
		header += fmt.Sprintf("On %q, line %d\n", r.Path, r.Line)
	} else if r.Path != "" {
		header += fmt.Sprintf("On %q\n", r.Path)
	}
	return header + barred(r.Body)
}

// barred starts each line with a bar, so that text from GitHub cannot pass for the frame around it.
func barred(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(strings.TrimRight("| "+line, " \n") + "\n")
	}
	return b.String()
}
