package poll

import (
	"context"
	"net/http"
	"slices"
	"time"

	"loop/ingress/github"
	"loop/spec"
)

// A ticket that cannot be read holds up only its own item, whose events are kept back so that they stay in order.

// maxWithheld is how long that may last. After it, a comment out of order is better than none.
const maxWithheld = 5 * time.Minute

func failsEveryRead(ctx context.Context, err error) bool {
	return ctx.Err() != nil || github.Limited(err) || github.Status(err) == http.StatusUnauthorized
}

// noteFailure notes the failure of a read about one ticket. It returns only an error that any other read would meet too.
func (c *cycle) noteFailure(ctx context.Context, number int, err error) error {
	if err == nil || failsEveryRead(ctx, err) {
		return err
	}
	c.failures[number] = err
	return nil
}

// noteIncomplete is noteFailure for a read without which the ticket's item would get its events out of order, or in part.
func (c *cycle) noteIncomplete(ctx context.Context, number int, err error) error {
	c.incomplete[number] = c.incomplete[number] || err != nil
	return c.noteFailure(ctx, number, err)
}

// itemOf returns the open item that a ticket belongs to, or else the ticket.
func (c *cycle) itemOf(number int) spec.Ref {
	if owner := c.owners[number]; owner != "" {
		return owner
	}
	return spec.NewRef(c.ledgerName, number)
}

// itemsWith returns the items that have such an entry in the batch.
func (c *cycle) itemsWith(match func(entry) bool) map[spec.Ref]bool {
	items := map[spec.Ref]bool{}
	for _, e := range c.batch {
		if match(e) {
			items[c.itemOf(e.number)] = true
		}
	}
	return items
}

// isWithheld reports whether the events of a ticket's item are kept back.
func (c *cycle) isWithheld(number int) bool {
	for other, f := range c.cursor.Failing {
		if f.Withheld && c.itemOf(other) == c.itemOf(number) {
			return true
		}
	}
	return false
}

// withholdIncomplete takes the comments and changes of incomplete items out of the batch, and sets their feeds back to read them again.
func (c *cycle) withholdIncomplete() {
	before := c.cursor.Failing
	c.cursor.Failing = map[int]failing{}
	for number, f := range before {
		if c.cursor.Details.Troubles[number] != "" {
			c.cursor.Failing[number] = failing{Since: f.Since}
		}
	}
	for number, err := range c.failures {
		f := failing{Since: c.cutoff, Error: err.Error()}
		if old, ok := before[number]; ok {
			f.Since = old.Since
		}
		f.Withheld = c.incomplete[number] && spec.WaitFor(f.Since, maxWithheld).Left(c.cutoff) > 0
		c.cursor.Failing[number] = f
	}
	c.markUrgent()
	c.batch = slices.DeleteFunc(c.batch, func(e entry) bool {
		if e.urgent || !c.isWithheld(e.number) || e.from == nil && e.rank < rankReview {
			return false
		}
		if e.rank == rankWorkflow || e.rank == rankCI {
			c.detailsOf(e.number).CI = ci{}
		}
		if f := e.from; f != nil {
			delete(f.Seen, e.id)
			f.Newest, f.ETag = earlier(f.Newest, e.at), ""
		}
		return true
	})
}

// markUrgent marks each item's entries up to its last stop. Those after it can wait for their order.
func (c *cycle) markUrgent() {
	c.sort()
	stopping := map[spec.Ref]bool{}
	for i, e := range slices.Backward(c.batch) {
		item := c.itemOf(e.number)
		stopping[item] = stopping[item] || e.stops
		c.batch[i].urgent = stopping[item]
	}
}

// readAroundStops reads, as far as it can, the details that may have come before a stop. No others are read while the cycles
// fail, and a review can be a stop too. So it also reads the pull requests that changed last, and one in turn.
func (c *cycle) readAroundStops(ctx context.Context) {
	stopping := c.itemsWith(func(e entry) bool { return e.stops })
	turn := int(c.cutoff.Unix() / max(1, int64(c.Config.Poll.Interval.Seconds())))
	for i, number := range slices.SortedStableFunc(slices.Values(c.tracked), func(a, b int) int {
		return c.pull(b).ActiveUntil.Compare(c.pull(a).ActiveUntil)
	}) {
		wanted := stopping[c.itemOf(number)] || i < pullsPerPass && c.mayHaveNewReviews(number) || i == turn%len(c.tracked)
		if wanted && c.readInOrder(ctx, number, false) != nil {
			return
		}
	}
}

// commitStops follows a cycle that failed half way. It commits what was read of each item up to its last stop, and leaves the cursor.
func (c *cycle) commitStops(ctx context.Context, failure error) error {
	if !c.cutoff.IsZero() && !failsEveryRead(ctx, failure) {
		c.readAroundStops(ctx)
	}
	c.markUrgent()
	var events []spec.Event
	for _, e := range c.batch {
		if !e.urgent || c.owners[e.number] == "" {
			continue
		}
		more, err := e.events()
		if err != nil {
			return err
		}
		events = append(events, more...)
	}
	if len(events) == 0 || len(c.repoEvents) > 0 || ctx.Err() != nil { // after a rename, the ledger must hear of that first
		return nil
	}
	_, err := c.Ledger.Submit(ctx, events...)
	return err
}
