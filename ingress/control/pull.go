package control

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
)

// maxTitle is GitHub's limit on a title, in characters.
const maxTitle = 256

// CreatePull opens a pull request, or finds the one that is open for the branch, and links it to the item.
func (s *Server) CreatePull(ctx context.Context, req api.CreateRequest) (api.Linked, error) {
	c, err := s.begin(ctx, req.Target)
	if err != nil {
		return api.Linked{}, err
	}
	draft := github.NewPull{Title: strings.TrimSpace(req.Title), Head: cmp.Or(req.Head, c.item.Branch()), Base: req.Base, Draft: req.Draft}
	if n := utf8.RuneCountInString(draft.Title); n == 0 || n > maxTitle {
		return api.Linked{}, fail(api.BadRequest, "give a short --title", "the title has %d characters, and GitHub takes 1 to %d", n, maxTitle)
	}
	if strings.Contains(draft.Head, ":") {
		return api.Linked{}, fail(api.BadRequest, "push to "+c.item.Repo()+" and name the branch alone", "%q is a branch of another repository", draft.Head)
	}
	if draft.Body, err = signed(req.Body); err != nil {
		return api.Linked{}, err
	}
	// GitHub would take a pull request for an item that does not exist.
	if _, err := c.ticket(ctx, c.item); err != nil {
		return api.Linked{}, err
	}
	repo := c.global.Remote(c.item.Repo())
	if draft.Base == "" {
		about, err := s.opts.GitHub.Repo(ctx, repo)
		if err != nil {
			return api.Linked{}, githubFailure("read "+repo, err)
		}
		draft.Base = about.GetDefaultBranch()
	}
	if draft.Head == draft.Base {
		return api.Linked{}, fail(api.BadRequest, "commit on a branch of its own, such as "+c.item.Branch()+", and push that",
			"%s cannot be merged into itself", draft.Head)
	}

	created := false
	pull, _, err := once(ctx, s.opts.Config.GitHub.WriteInterval.Duration, true,
		func() (spec.Ticket, error) {
			created = true
			return s.opts.GitHub.CreatePull(ctx, repo, draft)
		},
		func() (spec.Ticket, bool, error) { return s.opts.GitHub.FindPull(ctx, repo, draft.Head) })
	push := "commit, run `git push -u origin " + draft.Head + "` and try again"
	switch {
	case errors.Is(err, github.ErrNoBranch):
		return api.Linked{}, fail(api.NotPushed, push, "%s has no branch %s", repo, draft.Head)
	case errors.Is(err, github.ErrNoCommits):
		return api.Linked{}, fail(api.NotPushed, push, "on GitHub, %s has no commit that %s lacks", draft.Head, draft.Base)
	case err != nil: // another try is safe even if this one landed: it would find that pull request
		return api.Linked{}, githubFailure("open a pull request in "+repo, err)
	}
	linked, err := c.link(ctx, c.item.Repo(), pull, pull.Created)
	if linked.Created = created; err != nil {
		linked.Unrecorded = err.Error()
	}
	return linked, nil
}

// LinkPull makes a pull request's comments, reviews and CI reach the item's agent from now on.
func (s *Server) LinkPull(ctx context.Context, req api.PullRequest) (api.Linked, error) {
	c, ref, pull, err := s.beginOnPull(ctx, req)
	if err != nil {
		return api.Linked{}, err
	}
	if _, err := c.ticket(ctx, c.item); err != nil { // a link cannot be undone, so a mistyped item must not get one
		return api.Linked{}, err
	}
	linked, err := c.link(ctx, ref.Repo(), pull, time.Time{})
	if err != nil {
		return api.Linked{}, fail(api.LedgerFailed, "try again when the daemon can record it", "%s was not linked (%v)", ref, err)
	}
	return linked, nil
}

func (c *call) link(ctx context.Context, repo string, pull spec.Ticket, since time.Time) (api.Linked, error) {
	linked := api.Linked{Item: c.item, Pull: spec.NewRef(repo, pull.Number), URL: spec.PrintableLine(pull.URL)}
	outcome, err := c.record(ctx, spec.Event{Kind: spec.ControlLink, URL: pull.URL, Data: spec.Data{Repo: repo, PullRequest: &pull, Time: since}})
	if err != nil || outcome.Refused() == "" {
		return linked, err
	}
	// A refusal is no failure if the pull request belongs to the item already.
	state, err := c.opts.Ledger.Item(ctx, linked.Pull)
	if err == nil && cmp.Or(state.Pull.Owner, linked.Pull) != c.item {
		linked.Refused, linked.Owner = outcome.Refused(), state.Pull.Owner
	}
	return linked, err
}

// beginOnPull is begin, with the pull request that the request names or implies.
func (s *Server) beginOnPull(ctx context.Context, req api.PullRequest) (*call, spec.Ref, spec.Ticket, error) {
	c, err := s.begin(ctx, req.Target)
	if err != nil {
		return nil, "", spec.Ticket{}, err
	}
	if req.Pull == "" {
		ref, pull, err := c.ownPull(ctx)
		return c, ref, pull, err
	}
	object, err := c.resolve(req.Pull, []string{c.item.Repo()})
	if err != nil {
		return nil, "", spec.Ticket{}, err
	}
	pull, err := c.ticket(ctx, object.On)
	if err == nil && !pull.IsPull {
		err = fail(api.BadRequest, "name a pull request", "%s is an issue", object.On)
	}
	return c, object.On, pull, err
}

// ownPull returns the item's newest open pull request, counting the item itself
// as the oldest. If none is open, it returns the newest.
func (c *call) ownPull(ctx context.Context) (ref spec.Ref, pull spec.Ticket, err error) {
	item, err := c.opts.Ledger.Item(ctx, c.item)
	if err != nil {
		return "", pull, err
	}
	candidates := slices.SortedFunc(slices.Values(item.Pulls), func(a, b spec.Ref) int { return b.Number() - a.Number() })
	for _, candidate := range append(candidates, c.item) {
		if !c.global.Watches(candidate.Repo()) {
			continue
		}
		ticket, err := c.ticket(ctx, candidate)
		switch {
		case err != nil || ticket.IsPull && ticket.State == "open":
			return candidate, ticket, err
		case ticket.IsPull && ref == "":
			ref, pull = candidate, ticket
		}
	}
	if ref == "" {
		return "", pull, fail(api.NotFound, "open one with `loop pr create`, or name one", "%s has no pull request", c.item)
	}
	return ref, pull, nil
}
