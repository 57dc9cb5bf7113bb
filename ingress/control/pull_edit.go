package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"loop/dispatch/markdown"
	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
)

// EditPull changes a pull request's title, body or base. A new body keeps the closing reference.
func (s *Server) EditPull(ctx context.Context, req api.EditRequest) (api.Changed, error) {
	c, ref, pull, err := s.beginChange(ctx, req.PullRequest)
	if err != nil {
		return api.Changed{}, err
	}
	edit, hasBody := github.PullEdit{Title: strings.TrimSpace(req.Title), Base: req.Base}, strings.TrimSpace(req.Body) != ""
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
	item, err := c.work(ctx, ref)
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
	if err := s.opts.GitHub.EditPull(ctx, c.remote(ref), edit); err != nil {
		return api.Changed{}, githubFailure("edit "+string(ref), err)
	}
	changes := &spec.Ticket{Number: pull.Number, Title: edit.Title, Body: edit.Body, Base: edit.Base}
	changed := api.Changed{Pull: ref, URL: spec.PrintableLine(pull.URL)}
	changed.Unrecorded = c.note(ctx, spec.Event{Kind: spec.ControlEdit, Item: ref, URL: pull.URL, Data: spec.Data{PullRequest: changes}})
	if closes := c.closes(cmp.Or(edit.Body, pull.Body), ref.Repo()); len(closes) > 0 && (hasBody || edit.Base != "") {
		changed.Note = c.closingNote(ctx, ref.Repo(), cmp.Or(edit.Base, pull.Base), closes[0])
	}
	return changed, nil
}

// ReadyPull takes a pull request out of draft.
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
		if err := s.opts.GitHub.MarkReady(ctx, c.remote(ref)); err != nil {
			return api.Changed{}, githubFailure("mark "+string(ref)+" ready", err)
		}
		changed.Unrecorded = c.note(ctx, spec.Event{Kind: spec.ControlReady, Item: ref, URL: pull.URL})
	default:
		return api.Changed{}, fail(api.BadRequest, "name an open pull request", "%s is %s", ref, now)
	}
	return changed, nil
}

// beginChange is beginOnPull for a pull request that the caller may change.
func (s *Server) beginChange(ctx context.Context, req api.PullRequest) (*call, spec.Ref, spec.Ticket, error) {
	c, ref, pull, err := s.beginOnPull(ctx, req)
	if err == nil {
		err = c.mayChange(ctx, ref, pull)
	}
	return c, ref, pull, err
}

// mayChange refuses an agent a pull request that is not its own item's, whichever item the request names.
func (c *call) mayChange(ctx context.Context, ref spec.Ref, pull spec.Ticket) error {
	if c.agent == "" || c.agent == ref {
		return nil
	}
	const fix = "ask its author with `loop comment --item`"
	state, err := c.opts.Ledger.Item(ctx, ref)
	if err != nil {
		return err
	}
	if state.Pull.Owner != c.agent {
		return fail(api.NotYours, fix, "%s is not a pull request of %s", ref, c.agent)
	}
	item, err := c.opts.Ledger.Item(ctx, c.agent)
	if err != nil {
		return err
	}
	agentsOwn := !pull.Fork && (pull.Branch == item.OwnBranch() || markdown.SelfAuthored(pull.Body))
	if agentsOwn || item.Via == ref || slices.Contains(c.closes(pull.Body, ref.Repo()), c.agent) {
		return nil
	}
	// An agent can link anybody's pull request, so that alone gives it no say.
	links, err := c.opts.Ledger.Events(ctx, state.Linked)
	if err == nil && strings.HasPrefix(links[0].Actor, agentActor) {
		return fail(api.NotYours, fix, "%s is somebody else's pull request, which an agent has only linked to %s", ref, c.agent)
	}
	return err
}
