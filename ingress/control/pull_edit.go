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

// EditPull changes a pull request's title, body or base. A new body keeps the closing reference.
func (s *Server) EditPull(ctx context.Context, req api.EditRequest) (api.Changed, error) {
	c, ref, pull, err := s.beginChange(ctx, req.PullRequest)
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

func (s *Server) ReadyPull(ctx context.Context, req api.PullRequest) (api.Changed, error) {
	c, ref, pull, err := s.beginChange(ctx, req)
	if err != nil {
		return api.Changed{}, err
	}
	changed := api.Changed{Pull: ref, URL: spec.PrintableLine(pull.URL)}
	switch now := state(pull); now {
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

// beginChange is beginOnPull for a pull request that the caller may change.
func (s *Server) beginChange(ctx context.Context, req api.PullRequest) (*call, spec.Ref, spec.Ticket, error) {
	c, ref, pull, err := s.beginOnPull(ctx, req)
	if err == nil {
		err = c.checkMayChange(ctx, ref, pull)
	}
	return c, ref, pull, err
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
	if err == nil && !dispatch.MayChange(c.global, item, ref, pull, strings.HasPrefix(links[0].Actor, agentActor)) {
		return fail(api.NotYours, fix, "%s is somebody else's pull request, which an agent has only linked to %s", ref, c.agent)
	}
	return err
}
