package control

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/api"
)

// call is a request whose item and caller are known.
type call struct {
	opts   *Options
	global *spec.Global
	item   spec.Ref
	actor  string
	agent  spec.Ref // the calling agent's own item; empty for a person
	// allowFormerRepo admits a repository that has left the configuration.
	allowFormerRepo bool
}

func (s *Server) begin(ctx context.Context, target api.Target, allowFormerRepo bool) (*call, error) {
	opts, caller := s.opts.Load(), callerOf(ctx)
	if caller.session != "" { // the socket says who calls, whatever the request says
		target = api.Target{Item: cmp.Or(target.Item, string(caller.session)), Agent: string(caller.session)}
	}
	c := &call{opts: opts, global: opts.Ledger.Global(), actor: caller.user(), allowFormerRepo: allowFormerRepo}
	object, err := c.resolve(target.Item, c.global.Policy.Repos)
	if err != nil {
		return nil, err
	}
	c.item = object.On

	if target.Agent != "" {
		agent, err := spec.ParseRef(target.Agent, nil)
		if err != nil {
			return nil, fail(api.BadRequest, "correct or unset THE_LOOP_WORK_ITEM", "the calling agent's item %q is not owner/repo#N", target.Agent)
		}
		c.actor, c.agent = spec.AgentActor+string(agent), c.global.Canonical(agent)
	}
	if caller.pid != 0 {
		c.actor += fmt.Sprintf(" (pid %d)", caller.pid)
	}
	return c, nil
}

// resolve reads a ticket or comment as typed. A bare number is looked for in repos.
func (c *call) resolve(text string, repos []string) (spec.Object, error) {
	object, err := spec.ParseObject(text, repos)
	if err != nil {
		return object, splitFix(api.BadRequest, err)
	}
	repo := object.On.Repo()
	allowedAsFormer := c.allowFormerRepo && c.global.FindRepo(repo) != nil
	if !c.global.Watches(repo) && !allowedAsFormer {
		return object, fail(api.UnknownRepo, "the operator can add it to `repos` and restart the daemon",
			"%s is not a configured repository (%s)", repo, strings.Join(c.global.Policy.Repos, ", "))
	}
	object.On = c.global.Canonical(object.On)
	return object, nil
}

func (c *call) ticket(ctx context.Context, ref spec.Ref) (spec.Ticket, error) {
	ticket, err := c.opts.GitHub.Ticket(ctx, c.global.RemoteRef(ref))
	if err != nil {
		return ticket, githubFailure("read "+string(ref), err)
	}
	return ticket, nil
}

// workItem returns the item that ref is, or that it is linked to.
func (c *call) workItem(ctx context.Context, ref spec.Ref) (*spec.Item, error) {
	item, err := c.opts.Ledger.Item(ctx, ref)
	if err != nil || item.Pull.Owner == "" {
		return item, err
	}
	return c.opts.Ledger.Item(ctx, item.Pull.Owner)
}

// record commits an event on the call's item, in the caller's name.
func (c *call) record(ctx context.Context, e spec.Event) (api.Outcome, error) {
	e.Source, e.Item, e.Actor = spec.SourceControl, c.item, c.actor
	e.Data.Repo = cmp.Or(e.Data.Repo, c.item.Repo())
	entries, err := c.opts.Ledger.Submit(ctx, e)
	if err != nil {
		return api.Outcome{}, err
	}
	return api.Outcome{Item: c.item, Seq: entries[0].Event.Seq, Decisions: summarize(entries[0].Decisions)}, nil
}

func summarize(decisions []spec.Decision) []api.Decision {
	summary := []api.Decision{}
	for _, d := range decisions {
		summary = append(summary, api.Decision{Kind: d.Kind, Item: d.Item, Reason: d.Reason})
	}
	return summary
}

// checkOwn refuses a session a write on any ticket but its item and that item's pull requests.
func (c *call) checkOwn(ctx context.Context, tickets ...spec.Ref) error {
	session := callerOf(ctx).session
	for _, ref := range tickets {
		ticket, err := c.opts.Ledger.Item(ctx, ref)
		if err != nil {
			return err
		}
		if session != "" && !dispatch.BelongsTo(ticket, session) {
			return fail(api.NotYours, "say it on your own item with `loop comment`, or link a pull request of yours with `loop pr link`",
				"this session works on %s, and %s is neither that nor one of its pull requests", session, ref)
		}
	}
	return nil
}
