package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/api"
)

// linkPull makes a pull request's comments, reviews and CI reach the item's agent from now on.
func (c *call) linkPull(ctx context.Context, req api.PullRequest) (api.Linked, error) {
	ref, pull, err := c.pullOf(ctx, req)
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

// pullOf returns the pull request that a request names or implies.
func (c *call) pullOf(ctx context.Context, req api.PullRequest) (spec.Ref, spec.Ticket, error) {
	if req.Pull == "" {
		return c.defaultPull(ctx)
	}
	object, err := c.resolve(req.Pull, []string{c.item.Repo()})
	if err != nil {
		return "", spec.Ticket{}, err
	}
	pull, err := c.ticket(ctx, object.On)
	if err == nil && !pull.IsPull {
		err = fail(api.BadRequest, "name a pull request", "%s is an issue", object.On)
	}
	return object.On, pull, err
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

// editPull changes a pull request's title, body or base. A new body keeps the closing reference.
func (c *call) editPull(ctx context.Context, req api.EditRequest) (api.Changed, error) {
	ref, pull, err := c.changeablePull(ctx, req.PullRequest)
	if err != nil {
		return api.Changed{}, err
	}
	edit, hasBody := spec.Ticket{URL: pull.URL, Title: strings.TrimSpace(req.Title), Base: req.Base}, strings.TrimSpace(req.Body) != ""
	switch {
	case req.NoClose && !hasBody:
		err = fail(api.BadRequest, "give the new body too, with --file", "--no-close applies to a new body")
	case req.Title == "" && req.Base == "" && !hasBody:
		err = fail(api.BadRequest, "give --title, --base, or a body with --file", "there is nothing to change")
	case req.Title != "":
		err = checkTitle(edit.Title)
	}
	if err != nil {
		return api.Changed{}, err
	}
	item, err := c.workItem(ctx, ref)
	if err != nil {
		return api.Changed{}, err
	}
	if hasBody {
		// A pull request with no item but itself keeps every issue that it closes.
		kept := slices.DeleteFunc(c.closes(pull.Body, ref.Repo()), func(issue spec.Ref) bool {
			return req.NoClose || item.Ref != ref && issue != item.Ref
		})
		if edit.Body, err = c.description(req.Body, ref.Repo(), kept); err != nil {
			return api.Changed{}, err
		}
	}
	changed := api.Changed{Pull: ref, URL: spec.PrintableLine(pull.URL)}
	changed.Unrecorded, err = c.change(ctx, "edit "+string(ref), spec.Write{Kind: spec.ControlEdit, To: conversation(ref), Pull: edit})
	if err != nil {
		return api.Changed{}, err
	}
	if closes := c.closes(cmp.Or(edit.Body, pull.Body), ref.Repo()); len(closes) > 0 && (hasBody || edit.Base != "") {
		changed.Note = c.closingNote(ctx, ref.Repo(), cmp.Or(edit.Base, pull.Base), closes[0])
	}
	return changed, nil
}

func (c *call) readyPull(ctx context.Context, req api.PullRequest) (api.Changed, error) {
	ref, pull, err := c.changeablePull(ctx, req)
	if err != nil {
		return api.Changed{}, err
	}
	changed := api.Changed{Pull: ref, URL: spec.PrintableLine(pull.URL)}
	switch now := stateOf(pull); now {
	case "open":
		changed.Note = fmt.Sprintf("%s was ready for review already", ref)
	case "draft":
		ready := spec.Write{Kind: spec.ControlReady, To: conversation(ref), Pull: spec.Ticket{URL: pull.URL}}
		changed.Unrecorded, err = c.change(ctx, "mark "+string(ref)+" ready", ready)
	default:
		return api.Changed{}, fail(api.BadRequest, "name an open pull request", "%s is %s", ref, now)
	}
	return changed, err
}

// changeablePull is pullOf for a pull request that the caller may change.
func (c *call) changeablePull(ctx context.Context, req api.PullRequest) (spec.Ref, spec.Ticket, error) {
	ref, pull, err := c.pullOf(ctx, req)
	if err == nil {
		err = c.checkMayChange(ctx, ref, pull)
	}
	return ref, pull, err
}

// checkMayChange refuses an agent a pull request that is not its own item's, whichever item the request names.
func (c *call) checkMayChange(ctx context.Context, ref spec.Ref, pull spec.Ticket) error {
	if c.agent == "" || c.agent == ref {
		return nil
	}
	const fix = "say what should change with `loop comment`"
	state, err := c.opts.Ledger.Item(ctx, ref)
	if err != nil {
		return err
	}
	if !dispatch.BelongsTo(state, c.agent) {
		return fail(api.NotYours, fix, "%s is not a pull request of %s", ref, c.agent)
	}
	item, err := c.opts.Ledger.Item(ctx, c.agent)
	if err != nil {
		return err
	}
	links, err := c.opts.Ledger.Events(ctx, state.Linked)
	if err == nil && !dispatch.MayChange(c.global, item, ref, pull, strings.HasPrefix(links[0].Actor, spec.AgentActor)) {
		return fail(api.NotYours, fix, "%s is somebody else's pull request, which an agent has only linked to %s", ref, c.agent)
	}
	return err
}
