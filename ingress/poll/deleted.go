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
	// heldPerCycle is what an idle cycle's eight requests leave for held comments.
	heldPerCycle = 2
	// heldOnResume is for the last look before they are released.
	heldOnResume = 50
	// webhookLead is how far a comment's webhook may be ahead of the API, whose 404 then proves nothing.
	webhookLead = 10 * time.Second
)

// held returns the repository's comments that wait to be delivered.
func (c *cycle) held() []spec.Delivery {
	var held []spec.Delivery
	for _, it := range c.Ledger.OpenItems() {
		for _, d := range it.Queue {
			deletable := d.About.Kind == spec.ObjectComment || d.About.Kind == spec.ObjectInlineComment
			if d.State == spec.Held && deletable && d.About.On.Repo() == c.home {
				held = append(held, d)
			}
		}
	}
	return held
}

// readDeletions asks after a few held comments in turn, since no list shows that one was deleted.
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
		if err := c.askAfter(ctx, held[(c.cursor.Turn*heldPerCycle+i)%len(held)]); err != nil {
			return err
		}
	}
	return nil
}

func (c *cycle) askAfter(ctx context.Context, d spec.Delivery) error {
	section, container := "issues", "issue"
	if d.About.Kind == spec.ObjectInlineComment {
		section, container = "pulls", "pull_request"
	}
	page, err := c.get(ctx, c.path("%s/comments/%d", section, d.About.ID), c.cursor.Held[d.About.Key()])
	if github.Status(err) != http.StatusNotFound {
		if github.Permanent(err) {
			return nil // no proof either way, and no reason to hold up the rest
		}
		c.cursor.Held[d.About.Key()] = page.ETag
		return err
	}
	if err := c.stillReadable(ctx); err != nil {
		return err
	}
	brought, err := c.Ledger.Events(ctx, d.ID)
	if err != nil || len(brought) == 0 {
		return err
	}
	if e := brought[0]; e.Source == spec.SourcePoll || c.cut.Sub(e.Data.Time) >= webhookLead {
		// It has no time, so it goes first: ahead of whatever would release the comment.
		c.add(entry{rank: rankDeletion, id: d.ID}, c.wrap(spec.Kind(d.About.Kind+".deleted"), gjson.Result{}, fields{
			"comment": fields{"id": d.About.ID, "html_url": e.URL}, container: fields{"number": d.About.On.Number()}, "created_at": c.cut,
		}))
	}
	return nil
}
