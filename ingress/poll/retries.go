package poll

import (
	"context"
	"maps"
	"time"

	"loop/spec"
)

const (
	// triesBeforeBackoff is how often in a row a ticket's details may fail before the tries are spaced out.
	triesBeforeBackoff = 2
	// maxRetryWait is the longest that they are apart.
	maxRetryWait = 4 * time.Minute
)

// isBackingOff reports whether a ticket's details have failed too lately to be tried again. A change, which may be a stop, ends the wait.
func (c *cycle) isBackingOff(number int) bool {
	r, p := c.cursor.Details.Retries[number], c.cursor.Pulls[number]
	if r.Failures <= triesBeforeBackoff || p != nil && later(p.Updated, p.CommandAt).After(r.Last) {
		return false
	}
	return spec.WaitFor(r.Last, spec.Backoff(activeFor, maxRetryWait, r.Failures-triesBeforeBackoff)).Left(c.cutoff) > 0
}

// tryTicket is noteFailure for a read that is left out while the ticket is backing off.
func (c *cycle) tryTicket(ctx context.Context, number int, read func() error) error {
	if c.isBackingOff(number) {
		return nil
	}
	c.tried[number] = true
	return c.noteFailure(ctx, number, read())
}

// noteTroubles records how the tries went.
func (c *cycle) noteTroubles() {
	d := &c.cursor.Details
	maps.DeleteFunc(d.Troubles, func(number int, _ string) bool { return c.tried[number] })
	maps.DeleteFunc(d.Retries, func(number int, r retry) bool {
		return c.failures[number] == nil && (c.tried[number] || c.cutoff.Sub(r.Last) > 2*maxRetryWait)
	})
	for number, err := range c.failures {
		d.Troubles[number], d.Retries[number] = err.Error(), retry{d.Retries[number].Failures + 1, c.cutoff}
	}
	maps.DeleteFunc(d.Pulls, func(number int, _ *pullDetails) bool {
		p := c.pull(number)
		return !c.isTracked(number) && !p.isActive(c.cutoff) && p.CommandAt.IsZero() && !c.isOwedARead(number)
	})
	maps.DeleteFunc(d.Troubles, func(number int, _ string) bool {
		return d.Pulls[number] == nil && c.failures[number] == nil && (c.owners[number] == "" || !c.isBackingOff(number))
	})
}
