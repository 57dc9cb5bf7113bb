package control

import (
	"cmp"
	"context"
	"slices"

	"loop/spec"
	"loop/spec/api"
)

// LinkPull makes a pull request's comments, reviews and CI reach the item's agent from now on.
func (s *Server) LinkPull(ctx context.Context, req api.PullRequest) (api.Linked, error) {
	c, ref, pull, err := s.beginOnPull(ctx, req)
	if err != nil {
		return api.Linked{}, err
	}
	if err := c.checkOwn(ctx, c.item); err != nil {
		return api.Linked{}, err
	}
	if _, err := c.ticket(ctx, c.item); err != nil { // a link cannot be undone, so a mistyped item must not get one
		return api.Linked{}, err
	}
	outcome, err := c.record(ctx, spec.Event{Kind: spec.ControlLink, URL: pull.URL, Data: spec.Data{Repo: ref.Repo(), PullRequest: &pull}})
	if err != nil {
		return api.Linked{}, fail(api.LedgerFailed, "try again when the daemon can record it", "%s was not linked (%v)", ref, err)
	}
	return c.linkResult(ctx, ref.Repo(), pull, outcome)
}

// linkResult says what the reducer made of a link.
func (c *call) linkResult(ctx context.Context, repo string, pull spec.Ticket, outcome api.Outcome) (api.Linked, error) {
	linked := api.Linked{Item: c.item, Pull: spec.NewRef(repo, pull.Number), URL: spec.PrintableLine(pull.URL)}
	if outcome.Refused() == "" {
		return linked, nil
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
		ref, pull, err := c.defaultPull(ctx)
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

// defaultPull returns the item's newest open pull request, counting the item itself
// as the oldest. If none is open, it returns the newest.
func (c *call) defaultPull(ctx context.Context) (ref spec.Ref, pull spec.Ticket, err error) {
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
