package poll

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"loop/dispatch"
	"loop/ingress/github"
	"loop/spec"
)

const (
	// heldPerCycle is how many held comments a cycle checks in turn.
	heldPerCycle = 2
	// webhookLead is how long after its webhook a comment may still be missing from the API without being deleted.
	webhookLead = 10 * time.Second
)

// heldOf returns an item's comments in this repository that wait for something, and may yet be delivered.
func (c *cycle) heldOf(it *spec.Item) []spec.Delivery {
	return slices.DeleteFunc(dispatch.HeldComments(it), func(d spec.Delivery) bool { return d.About.On.Repo() != c.ledgerName })
}

func (c *cycle) held() (held []spec.Delivery) {
	for _, it := range c.Ledger.OpenItems() {
		held = append(held, c.heldOf(it)...)
	}
	return held
}

// noteRelease marks a ticket on which a command can release comments.
func (c *cycle) noteRelease(command spec.Command, number int) {
	switch command {
	case spec.CommandStart, spec.CommandResume, spec.CommandRetry, spec.CommandRestart:
		c.releasing[number] = true
	}
}

// readHeldInTurn checks a few held comments, because no list shows that a comment was deleted.
func (c *cycle) readHeldInTurn(ctx context.Context) error {
	held := c.held()
	maps.DeleteFunc(c.cursor.Details.Held, func(key, _ string) bool {
		return !slices.ContainsFunc(held, func(d spec.Delivery) bool { return d.About.Key() == key })
	})
	for i := range min(heldPerCycle, len(held)) {
		d := held[(c.cursor.Turns*heldPerCycle+i)%len(held)]
		if err := c.tryTicket(ctx, d.About.On.Number(), func() error { return c.checkDeleted(ctx, d) }); err != nil {
			return err
		}
	}
	return nil
}

// readBeforeRelease checks all the held comments that this batch may release.
func (c *cycle) readBeforeRelease(ctx context.Context) error {
	for _, number := range slices.Sorted(maps.Keys(c.releasing)) {
		it, err := c.owner(ctx, spec.NewRef(c.ledgerName, number))
		if err != nil {
			return err
		}
		for _, d := range c.heldOf(it) {
			if err = c.checkDeleted(ctx, d); err != nil {
				break
			}
		}
		if err := c.noteIncomplete(ctx, number, err); err != nil {
			return err
		}
	}
	return nil
}

// owner returns the item that a ticket's commands act on.
func (p *Poller) owner(ctx context.Context, ticket spec.Ref) (*spec.Item, error) {
	it, err := p.Ledger.Item(ctx, p.Ledger.Global().Canonical(ticket))
	if err != nil || it.Pull.Owner == "" {
		return it, err
	}
	return p.Ledger.Item(ctx, it.Pull.Owner)
}

// FindDeletions checks all of an item's held comments now, ahead of a command at the terminal that may release them.
func (p *Poller) FindDeletions(ctx context.Context, ticket spec.Ref) error {
	it, err := p.owner(ctx, ticket)
	if err != nil || p.Config.Poll.Interval.Duration == 0 { // then webhooks tell of deletions
		return err
	}
	for _, d := range dispatch.HeldComments(it) {
		c := (&watcher{Poller: p, repo: d.About.On.Repo()}).newCycle(newCursor())
		c.cutoff, c.cursor.Name = p.Now().UTC().Truncate(time.Second), p.Ledger.Global().Remote(c.repo)
		if err := c.checkDeleted(ctx, d); err != nil {
			return err
		}
		for _, deletion := range c.batch {
			events, err := deletion.events()
			if err == nil {
				_, err = p.Ledger.Submit(ctx, events...)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *cycle) checkDeleted(ctx context.Context, d spec.Delivery) error {
	section, container := "issues", "issue"
	if d.About.Kind == spec.ObjectInlineComment {
		section, container = "pulls", "pull_request"
	}
	page, err := c.get(ctx, c.path("%s/comments/%d", section, d.About.ID), c.cursor.Details.Held[d.About.Key()])
	if github.Status(err) != http.StatusNotFound {
		if github.Permanent(err) {
			return nil // it may or may not be deleted, and the rest of the cycle can go on
		}
		c.cursor.Details.Held[d.About.Key()] = page.ETag
		return err
	}
	if err := c.checkAccess(ctx); err != nil {
		return err
	}
	events, err := c.Ledger.Events(ctx, d.ID)
	if err != nil || len(events) == 0 {
		return err
	}
	if e := events[0]; e.Source == spec.SourcePoll || c.cutoff.Sub(e.Data.Time) >= webhookLead {
		// It has no time, so it goes first: ahead of whatever would release the comment.
		c.add(entry{rank: rankDeletion, id: d.ID}, c.newPayload(spec.Kind(d.About.Kind+".deleted"), gjson.Result{}, fields{
			"comment": fields{"id": d.About.ID, "html_url": e.URL}, container: fields{"number": d.About.On.Number()}, "created_at": c.cutoff,
		}))
	}
	return nil
}
