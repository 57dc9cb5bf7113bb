package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"loop/dispatch/outbox"
	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
)

// maxTitle is GitHub's limit on a title, in characters.
const maxTitle = 256

// createPull opens a pull request, or finds the one that is open for the branch, and links it to the item.
func (c *call) createPull(ctx context.Context, req api.CreateRequest) (api.Linked, error) {
	item, err := c.opts.Ledger.Item(ctx, c.item)
	if err != nil {
		return api.Linked{}, err
	}
	if err := checkGate(item); err != nil {
		return api.Linked{}, err
	}
	draft := spec.Ticket{Title: strings.TrimSpace(req.Title), Branch: cmp.Or(req.Head, item.OwnBranch()), Base: req.Base, Draft: &req.Draft}
	if err := checkTitle(draft.Title); err != nil {
		return api.Linked{}, err
	}
	if strings.Contains(draft.Branch, ":") {
		return api.Linked{}, fail(api.BadRequest, "push to "+c.item.Repo()+" and name the branch alone", "%q is a branch of another repository", draft.Branch)
	}
	var closes []spec.Ref
	if !req.NoClose && !slices.Contains(c.mentions(req.Body), c.item) {
		closes = []spec.Ref{c.item}
	}
	if draft.Body, err = c.description(req.Body, c.item.Repo(), closes); err != nil {
		return api.Linked{}, err
	}
	if existing, found, err := c.startedOnPull(ctx, item); found || err != nil {
		return existing, err
	}
	if draft.Base == "" {
		if draft.Base, err = c.base(ctx, item); err != nil {
			return api.Linked{}, err
		}
	}
	if draft.Branch == draft.Base {
		return api.Linked{}, fail(api.BadRequest, "commit on a branch of its own, such as "+item.OwnBranch()+", and push that",
			"%s cannot be merged into itself", draft.Branch)
	}

	result, err := c.open(ctx, draft)
	if err != nil {
		return api.Linked{}, err
	}
	linked, err := c.linkResult(ctx, c.item.Repo(), result.Pull, api.Outcome{Decisions: summarize(result.Decisions)})
	if err != nil {
		return api.Linked{}, err
	}
	linked.Created, linked.Unrecorded = result.Created, result.Unrecorded
	switch {
	case !result.Created: // its body is not this one
	case slices.Contains(c.closes(draft.Body, c.item.Repo()), c.item):
		linked.Note = c.closingNote(ctx, c.item.Repo(), draft.Base, c.item)
	case !req.NoClose:
		linked.Note = fmt.Sprintf("the body names %s with no closing keyword, so a merge will leave it open; if it should not, add `Closes #%d` with `loop pr edit`",
			c.item, c.item.Number())
	}
	return linked, nil
}

func checkTitle(title string) error {
	if n := utf8.RuneCountInString(title); n == 0 || n > maxTitle {
		return fail(api.BadRequest, "give a short --title", "the title has %d characters, and GitHub takes 1 to %d", n, maxTitle)
	}
	return nil
}

// startedOnPull finds the pull request that the work must go into: the item
// itself, or the one that its work was started on, while that is open and takes its pushes.
func (c *call) startedOnPull(ctx context.Context, item *spec.Item) (_ api.Linked, found bool, err error) {
	// This also keeps a pull request from being opened for an item that does not exist.
	pull, err := c.ticket(ctx, c.item)
	ref, why := c.item, fmt.Sprintf("%s is itself a pull request", c.item)
	switch {
	case err != nil:
		return api.Linked{}, false, err
	case pull.IsPull && pull.State != "open":
		return api.Linked{}, false, fail(api.BadRequest, "ask for it to be reopened, or for an issue to work on", "%s, and is %s", why, stateOf(pull))
	case !pull.IsPull && (item.Via == "" || item.Checkout.MissesPull):
		return api.Linked{}, false, nil
	case !pull.IsPull:
		ref, why = item.Via, fmt.Sprintf("the work on %s was started on the pull request %s", c.item, item.Via)
		if pull, err = c.ticket(ctx, ref); err != nil || pull.State != "open" {
			return api.Linked{}, false, err
		}
	}
	note := why + ", so no other was opened: `git push` adds commits to it, and `loop pr edit` changes its title and body"
	if item.Checkout.MissesPull {
		note = why + ", so no other was opened. A push from this checkout does not update it: say in a comment which branch has your commits"
	}
	return api.Linked{Item: c.item, Pull: ref, URL: spec.PrintableLine(pull.URL), Note: note}, true, nil
}

// open has the outbox open a pull request, unless the branch has one, and link it.
func (c *call) open(ctx context.Context, draft spec.Ticket) (outbox.Result, error) {
	result, err := c.write(ctx, spec.Write{Kind: spec.ControlLink, To: conversation(c.item), Pull: draft}, draft)
	repo := c.global.Remote(c.item.Repo())
	push := "commit, run `git push -u origin " + draft.Branch + "` and try again"
	switch {
	case errors.Is(result.Err, github.ErrNoBranch):
		err = fail(api.NotPushed, push, "%s has no branch %s", repo, draft.Branch)
	case errors.Is(result.Err, github.ErrNoCommits):
		err = fail(api.NotPushed, push, "on GitHub, %s has no commit that %s lacks", draft.Branch, draft.Base)
	case result.Err != nil: // another try is safe even if this one landed: it would find that pull request
		err = githubFailure("open a pull request in "+repo, result.Err)
	}
	return result, err
}

// base is the branch that an item's work goes into.
func (c *call) base(ctx context.Context, item *spec.Item) (string, error) {
	if base := cmp.Or(item.Checkout.Base, c.opts.Config.For(item.Ref.Repo()).Workspace.Base); base != "" {
		return base, nil
	}
	return c.defaultBranch(ctx, item.Ref.Repo())
}

func (c *call) defaultBranch(ctx context.Context, repo string) (string, error) {
	about, err := c.opts.GitHub.Repo(ctx, c.global.Remote(repo))
	if err != nil {
		return "", githubFailure("read "+repo, err)
	}
	return about.GetDefaultBranch(), nil
}
