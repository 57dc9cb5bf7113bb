package poll

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
	"loop/spec"
)

const (
	// heldPerCycle is how many held comments a cycle checks. It keeps an idle cycle within eight requests.
	heldPerCycle = 2
	// heldOnResume is how many it checks when a command is about to release them.
	heldOnResume = 50
	// webhookLead is how long after its webhook a comment may still be missing from the API without being deleted.
	webhookLead = 10 * time.Second
)

// held returns the repository's comments that wait to be delivered.
func (c *cycle) held() []spec.Delivery {
	var held []spec.Delivery
	for _, it := range c.Ledger.OpenItems() {
		for _, d := range it.Queue {
			deletable := d.About.Kind == spec.ObjectComment || d.About.Kind == spec.ObjectInlineComment
			if d.State == spec.Held && deletable && d.About.On.Repo() == c.ledgerName {
				held = append(held, d)
			}
		}
	}
	return held
}

// readDeletions checks a few held comments in turn, because no list shows that a comment was deleted.
func (c *cycle) readDeletions(ctx context.Context) error {
	held := c.held()
	maps.DeleteFunc(c.cursor.Held, func(key, _ string) bool {
		return !slices.ContainsFunc(held, func(d spec.Delivery) bool { return d.About.Key() == key })
	})
	count := heldPerCycle
	if c.resuming {
		count = heldOnResume
	}
	for i := range min(count, len(held)) {
		if err := c.checkDeleted(ctx, held[(c.cursor.Cycles*heldPerCycle+i)%len(held)]); err != nil {
			return err
		}
	}
	return nil
}

func (c *cycle) checkDeleted(ctx context.Context, d spec.Delivery) error {
	section, container := "issues", "issue"
	if d.About.Kind == spec.ObjectInlineComment {
		section, container = "pulls", "pull_request"
	}
	page, err := c.get(ctx, c.path("%s/comments/%d", section, d.About.ID), c.cursor.Held[d.About.Key()])
	if github.Status(err) != http.StatusNotFound {
		if github.Permanent(err) {
			return nil // it may or may not be deleted, and the rest of the cycle can go on
		}
		c.cursor.Held[d.About.Key()] = page.ETag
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
