package control

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"loop/spec"
	"loop/spec/api"
)

// recordTimeout bounds a commit that no longer depends on its caller staying.
const recordTimeout = 10 * time.Second

// agentActor starts the actor of an event that an agent caused.
const agentActor = "agent:"

// call is a request whose item and caller are known.
type call struct {
	*Server
	global *spec.Global
	item   spec.Ref
	actor  string
	agent  spec.Ref // the calling agent's own item; empty for a person
	// windingUp admits a repository that has left the configuration.
	windingUp bool
}

func (s *Server) begin(ctx context.Context, target api.Target) (*call, error) {
	return s.beginCall(ctx, target, false)
}

func (s *Server) beginCall(ctx context.Context, target api.Target, windingUp bool) (*call, error) {
	c := &call{Server: s, global: s.opts.Ledger.Global(), windingUp: windingUp}
	object, err := c.resolve(target.Item, c.global.Policy.Repos)
	if err != nil {
		return nil, err
	}
	c.item = object.On

	peer := peerOf(ctx)
	c.actor = peer.user()
	if target.Agent != "" {
		agent, err := spec.ParseRef(target.Agent, nil)
		if err != nil {
			return nil, fail(api.BadRequest, "correct or unset THE_LOOP_WORK_ITEM", "the calling agent's item %q is not owner/repo#N", target.Agent)
		}
		c.actor, c.agent = agentActor+string(agent), c.global.Canonical(agent)
	}
	if peer.pid != 0 {
		c.actor += fmt.Sprintf(" (pid %d)", peer.pid)
	}
	return c, nil
}

// resolve reads a ticket or comment as typed. A bare number is looked for in repos.
func (c *call) resolve(text string, repos []string) (spec.Object, error) {
	object, err := spec.ParseObject(text, repos)
	if err != nil {
		return object, advised(api.BadRequest, err)
	}
	if repo := object.On.Repo(); !c.global.Watches(repo) && (!c.windingUp || c.global.FindRepo(repo) == nil) {
		return object, fail(api.UnknownRepo, "the operator can add it to `repos` and restart the daemon",
			"%s is not a configured repository (%s)", repo, strings.Join(c.global.Policy.Repos, ", "))
	}
	object.On = c.global.Canonical(object.On)
	return object, nil
}

// remote returns ref as GitHub knows it now.
func (c *call) remote(ref spec.Ref) spec.Ref {
	return spec.NewRef(c.global.Remote(ref.Repo()), ref.Number())
}

func (c *call) ticket(ctx context.Context, ref spec.Ref) (spec.Ticket, error) {
	ticket, err := c.opts.GitHub.Ticket(ctx, c.remote(ref))
	if err != nil {
		return ticket, githubFailure("read "+string(ref), err)
	}
	return ticket, nil
}

// work returns the item that ref is, or that it is linked to.
func (c *call) work(ctx context.Context, ref spec.Ref) (*spec.Item, error) {
	item, err := c.opts.Ledger.Item(ctx, ref)
	if err != nil || item.Pull.Owner == "" {
		return item, err
	}
	return c.opts.Ledger.Item(ctx, item.Pull.Owner)
}

// note records what GitHub has already done, and returns why it could not, if so.
func (c *call) note(ctx context.Context, e spec.Event) (unrecorded string) {
	if _, err := c.record(ctx, e); err != nil {
		return err.Error()
	}
	return ""
}

// record commits e as the caller's, even if the caller has gone: GitHub may have its half already.
func (c *call) record(ctx context.Context, e spec.Event) (api.Outcome, error) {
	e.Source, e.Item, e.Actor = spec.SourceControl, cmp.Or(e.Item, c.item), c.actor
	if e.Data.Repo == "" {
		e.Data.Repo = e.Item.Repo()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	entries, err := c.opts.Ledger.Submit(ctx, e)
	if err != nil {
		c.opts.Log.Warn("a control event may not be recorded", "kind", e.Kind, "item", e.Item, "url", e.URL, "error", err)
		return api.Outcome{}, err
	}
	outcome := api.Outcome{Item: c.item, Seq: entries[0].Event.Seq, Decisions: []api.Decision{}}
	for _, d := range entries[0].Decisions {
		outcome.Decisions = append(outcome.Decisions, api.Decision{Kind: d.Kind, Item: d.Item, Reason: d.Reason})
	}
	return outcome, nil
}
