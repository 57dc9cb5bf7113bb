package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"loop/spec"
	"loop/spec/api"
)

type prCmd struct {
	Create prCreateCmd `cmd:"" help:"Open a pull request from a pushed branch, and link it to the work item."`
	Edit   prEditCmd   `cmd:"" help:"Change a pull request's title, body or base."`
	Ready  prReadyCmd  `cmd:"" help:"Mark a draft pull request as ready for review."`
	Link   prLinkCmd   `cmd:"" help:"Link a pull request to the work item."`
	Reply  prReplyCmd  `cmd:"" help:"Reply in a review thread."`
	Status prStatusCmd `cmd:"" help:"Print a pull request's checks and reviews."`
	Logs   prLogsCmd   `cmd:"" help:"Print the end of each failed job's log."`
}

type prCreateCmd struct {
	Title freeText `short:"t" required:"" placeholder:"TEXT" help:"The title."`
	textInput
	Head    string `short:"H" placeholder:"BRANCH" help:"The branch to merge. Default: the current one, else the work item's."`
	Base    string `short:"B" placeholder:"BRANCH" help:"The branch to merge into. Default: the work item's base."`
	Draft   bool   `short:"d" help:"Open it as a draft."`
	NoClose bool   `help:"Add no closing reference, so that a merge leaves the issue open."`
	verbFlags
}

func (prCreateCmd) Help() string {
	return "Push first. The pull request's comments, reviews and failed checks then reach the work item's agent. If the branch has an open pull request, " +
		"or the work item is one, no other is opened. `Closes #N` is added unless the body names the issue; GitHub acts on it " +
		"only at a merge into the default branch. The URL is printed.\n\n" +
		"Examples:\n\n\tgit push -u origin HEAD\n\tloop pr create --title 'Accept a BOM' --file .loop/pr.md"
}

func (c *prCreateCmd) Run(a *app) error {
	body, err := c.read(a)
	if err != nil {
		return err
	}
	if c.Head == "" {
		c.Head = a.askGit("branch", "--show-current")
	}
	linked, err := runVerb(a, c.verbFlags, api.CreateRoute, formatLinked, api.CreateRequest{
		Target: c.target(), Title: string(c.Title), Body: body, Head: c.Head, Base: c.Base, Draft: c.Draft, NoClose: c.NoClose,
	})
	if err != nil {
		return err
	}
	if linked.Note != "" {
		fmt.Fprintf(a.stderr, "loop: %s\n", linked.Note)
	} else if !linked.Created {
		fmt.Fprintf(a.stderr, "loop: %s was open already; its title and body are unchanged, and `loop pr edit` changes them\n", linked.Pull)
	}
	if a.askGit("rev-list", "--max-count=1", "refs/heads/"+c.Head, "--not", "--remotes", "--") != "" {
		fmt.Fprintf(a.stderr, "loop: %s has commits that are not pushed, and so not in the pull request: run `git push`\n", c.Head)
	}
	return linkFailure(linked)
}

type prLinkCmd struct {
	Pull string `arg:"" help:"The pull request: owner/repo#N, a URL, or a number."`
	verbFlags
}

func (prLinkCmd) Help() string {
	return "From now on its comments, reviews and failed checks reach the work item's agent. A pull request belongs to the first item it is linked to.\n\n" +
		"Examples:\n\n\tloop pr link 8\n\tloop pr link octo/app#8 --item octo/app#7"
}

func (c *prLinkCmd) Run(a *app) error {
	linked, err := runVerb(a, c.verbFlags, api.LinkRoute, formatLinked, api.PullRequest{Target: c.target(), Pull: c.Pull})
	return cmp.Or(err, linkFailure(linked))
}

func formatLinked(linked api.Linked) string { return linked.URL + "\n" }

func linkFailure(l api.Linked) error {
	switch {
	case l.Unrecorded != "":
		return fmt.Errorf("%s is open, but its link is not recorded (%s): later, run `loop pr link %[1]s --item %[3]s`", l.Pull, l.Unrecorded, l.Item)
	case l.Owner != "":
		return fmt.Errorf("%s belongs to %s, and a link cannot be moved: open another pull request for %s", l.Pull, l.Owner, l.Item)
	case l.Refused == spec.AlreadyLinked:
		return fmt.Errorf("%s is a work item of its own: stop it with `loop sessions stop %[1]s`, then link it", l.Pull)
	case l.Refused != "":
		return fmt.Errorf("%s was not linked to %s (%s): see `loop ledger show %[2]s`", l.Pull, l.Item, l.Refused)
	}
	return nil
}

type prReplyCmd struct {
	Comment string `arg:"" help:"The URL or id of any inline comment in the thread."`
	textInput
	Resolve bool `help:"Resolve the thread too. With no text, only resolve it."`
	verbFlags
}

func (prReplyCmd) Help() string {
	return "To answer a review as a whole, use `loop comment --item <pull request>`. The reply's URL is printed.\n\n" +
		"Examples:\n\n\tloop pr reply 'https://github.com/octo/app/pull/8#discussion_r123' 'Renamed.'\n\tloop pr reply 123 --resolve --file .loop/answer.md"
}

func (c *prReplyCmd) Run(a *app) error {
	if strings.Contains(c.Comment, "/") { // a URL names its pull request, which a bare id does not
		c.Item = cmp.Or(c.Item, c.Comment)
	}
	text, err := c.read(a)
	if err != nil {
		return err
	}
	req := api.ReplyRequest{Target: c.target(), Comment: c.Comment, Text: text, Resolve: c.Resolve}
	return a.warnOfPost(runVerb(a, c.verbFlags, api.ReplyRoute, formatPosted, req))
}

type prEditCmd struct {
	pullArgs
	Title freeText `short:"t" placeholder:"TEXT" help:"The new title."`
	textFlags
	Base    string `short:"B" placeholder:"BRANCH" help:"The new branch to merge into."`
	NoClose bool   `help:"Do not carry the closing reference over to the new body."`
}

func (prEditCmd) Help() string {
	return "The text is the new body, which keeps loop's marker and the closing reference. What is not given stays as it is, " +
		"so stdin is read only with `--file -` or when nothing else is given. An agent can edit only its work item's pull requests.\n\n" +
		"Examples:\n\n\tloop pr edit --file .loop/pr.md\n\tloop pr edit 8 --title 'Accept a BOM' --base maint-4.2"
}

func (c *prEditCmd) Run(a *app) (err error) {
	if len(strings.Fields(c.Pull)) > 1 { // where `pr create` takes its text
		return usageError{errors.New("the argument names the pull request: give the body with --file or --body")}
	}
	req := api.EditRequest{PullRequest: c.request(), Title: string(c.Title), Base: c.Base, NoClose: c.NoClose}
	if c.textFlags != (textFlags{}) || c.Title == "" && c.Base == "" {
		if req.Body, err = (textInput{textFlags: c.textFlags}).read(a); err != nil {
			return err
		}
	}
	return a.warnOfChange(runVerb(a, c.flags(), api.EditRoute, formatChanged, req))
}

type prReadyCmd struct{ pullArgs }

func (prReadyCmd) Help() string {
	return "An agent can do this only to its work item's pull requests.\n\nExamples:\n\n\tloop pr ready\n\tloop pr ready 8"
}

func (c *prReadyCmd) Run(a *app) error {
	return a.warnOfChange(runVerb(a, c.flags(), api.ReadyRoute, formatChanged, c.request()))
}

func formatChanged(changed api.Changed) string { return changed.URL + "\n" }

func (a *app) warnOfChange(changed api.Changed, err error) error {
	if changed.Note != "" {
		fmt.Fprintf(a.stderr, "loop: %s\n", changed.Note)
	}
	if changed.Unrecorded != "" {
		fmt.Fprintf(a.stderr, "loop: changed, but not recorded in the ledger (%s)\n", changed.Unrecorded)
	}
	return err
}

// pullArgs names the pull request that a verb is about.
type pullArgs struct {
	Pull string `arg:"" optional:"" help:"Default: the work item's newest open pull request, or the item itself."`
	verbFlags
}

// flags lets a named pull request stand in for a missing work item.
func (p pullArgs) flags() verbFlags { return verbFlags{Item: cmp.Or(p.Item, p.Pull), JSON: p.JSON} }

func (p pullArgs) request() api.PullRequest {
	return api.PullRequest{Target: p.flags().target(), Pull: p.Pull}
}
