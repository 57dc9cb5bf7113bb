package control

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"loop/dispatch/markdown"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/api"
)

// description is the body of a pull request in repo as it is posted: signed,
// and with a closing reference to each issue of closes that text does not close itself.
func (c *call) description(text, repo string, closes []spec.Ref) (string, error) {
	// The text may be a copy of an earlier description, which is signed already.
	_, attribution := cutLastLine(prompt.Signed(""))
	text = strings.TrimSuffix(strings.TrimRight(strings.TrimPrefix(text, spec.Marker+"\n"), " \t\r\n"), attribution)

	references, closed := "", c.closes(text, repo)
	for _, issue := range closes {
		if !slices.Contains(closed, issue) {
			references += "Closes " + c.shortRef(issue, repo) + "\n\n"
			closed = append(closed, issue)
		}
	}
	// Signing has ended any fence that the text leaves open.
	words, _ := cutLastLine(prompt.Signed(text))
	body := words + references + attribution
	if len(c.closes(body, repo)) < len(closed) { // the text ends inside an HTML tag such as <code>
		body = prompt.Signed(references + text)
	}
	if err := prompt.CheckLength(body); err != nil {
		return "", splitFix(api.TooLarge, err)
	}
	return body, nil
}

func cutLastLine(text string) (before, last string) {
	i := strings.LastIndexByte(text, '\n') + 1
	return text[:i], text[i:]
}

// shortRef is how a text in repo names an issue.
func (c *call) shortRef(issue spec.Ref, repo string) string {
	if issue.Repo() == repo {
		return fmt.Sprintf("#%d", issue.Number())
	}
	return string(c.global.RemoteRef(issue))
}

// closes returns the issues that the description of a pull request in repo closes.
func (c *call) closes(body, repo string) []spec.Ref { return c.canonical(markdown.Closes(body, repo)) }

// mentions returns the tickets that a text in the item's repository names.
func (c *call) mentions(body string) []spec.Ref {
	_, host, _ := strings.Cut(strings.TrimSuffix(c.opts.Config.WebURL(), "/"), "://")
	return c.canonical(markdown.Mentions(body, c.item.Repo(), host))
}

func (c *call) canonical(refs []spec.Ref) []spec.Ref {
	for i, ref := range refs {
		refs[i] = c.global.Canonical(ref)
	}
	return refs
}

// closingNote warns if a merge into base will leave issue open in spite of a closing reference.
func (c *call) closingNote(ctx context.Context, repo, base string, issue spec.Ref) string {
	main, err := c.defaultBranch(ctx, repo)
	if err != nil || base == main { // the pull request exists, so the lack of a note is no failure
		return ""
	}
	return spec.PrintableLine(fmt.Sprintf("GitHub closes an issue only on a merge into the default branch, %s: after the merge into %s, someone has to close %s",
		main, base, issue))
}
