package poll

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
)

const (
	// pullsPerPass is how many pull requests are read before those that have changed meanwhile get ahead of the rest.
	pullsPerPass = 3
	// maxQuietChanges is how many untracked pull requests may have changed for their reviews still to be
	// read, in case one has a command. In a busier repository that would take most of the quota.
	maxQuietChanges = 2
	// troubledFor is how long after its change an untracked pull request is tried again, if no command is known to wait there.
	troubledFor = time.Hour
)

// readDetails reads a few of the details that are due, up to the last cycle's cutoff. It reports whether more are due.
func readDetails(ctx context.Context, c *cycle) (more bool, err error) {
	d := &c.cursor.Details
	c.forDetails, c.cutoff, c.issuesOff = true, c.cursor.Cutoff, c.cursor.IssuesOff
	if !d.Swept.Equal(c.cursor.LastSweep) {
		clear(d.Refused)
		d.Swept = c.cursor.LastSweep
	}
	due := c.duePulls()
	for _, number := range due[:min(len(due), pullsPerPass)] {
		if err := c.readPull(ctx, number); err != nil {
			return false, err
		}
	}
	if err := c.readBeforeRelease(ctx); err != nil {
		return false, err
	}
	if d.Turn != c.cursor.Turns {
		d.Turn = c.cursor.Turns
		if err := cmp.Or(c.readIssuesInTurn(ctx), c.readHeldInTurn(ctx)); err != nil {
			return false, err
		}
	}
	troubles := len(d.Troubles)
	c.noteTroubles()
	if c.requests == 0 && len(d.Troubles) == troubles {
		return false, nil
	}
	return len(due) > pullsPerPass, c.commit(ctx)
}

func (c *cycle) detailsOf(number int) *pullDetails {
	pulls := c.cursor.Details.Pulls
	if pulls[number] == nil {
		pulls[number] = new(pullDetails)
	}
	return pulls[number]
}

// mayHaveNewReviews reports whether a pull request has changed since its reviews were read, or had only just changed then.
func (c *cycle) mayHaveNewReviews(number int) bool {
	d := c.detailsOf(number)
	return !d.ReviewsRead.After(later(c.pull(number).ActiveUntil, d.ActiveUntil))
}

func (c *cycle) mayHaveNewResults(number int) bool {
	ci := &c.detailsOf(number).CI
	return ci.Head != c.pull(number).Head || !ci.Settled || c.mayHaveNewReviews(number)
}

// isOwedARead reports whether a pull request's reviews must be read even if it is untracked, and no longer active.
func (c *cycle) isOwedARead(number int) bool {
	p, d := c.pull(number), cmp.Or(c.cursor.Details.Pulls[number], new(pullDetails))
	return d.ReviewsRead.Before(p.CommandAt) || c.cursor.Details.Troubles[number] != "" && p.isActive(c.cutoff.Add(-troubledFor))
}

// duePulls returns the pull requests that have not been read since the last cycle and should be, those that have changed first.
func (c *cycle) duePulls() (due []int) {
	var untracked []int
	for _, number := range slices.Sorted(maps.Keys(c.cursor.Pulls)) {
		switch {
		case c.isTracked(number):
		case c.pull(number).isActive(c.cutoff):
			untracked = append(untracked, number)
		case c.isOwedARead(number):
			due = append(due, number)
		}
	}
	for _, number := range untracked {
		if len(untracked) <= maxQuietChanges || c.isOwedARead(number) || c.cutoff.Sub(c.pull(number).CommandAt) <= activeFor+c.Config.Poll.Interval.Duration {
			due = append(due, number)
		}
	}
	for turn, number := range c.tracked {
		// A CI re-run, and sometimes a review, shows in no list. So one pull request is read in its turn.
		inTurn := turn == c.cursor.Turns%len(c.tracked)
		if inTurn || c.cursor.Details.Troubles[number] != "" || c.mayHaveNewResults(number) || !c.detailsOf(number).Swept.Equal(c.cursor.LastSweep) {
			due = append(due, number)
		}
	}
	due = slices.DeleteFunc(due, func(number int) bool {
		d := c.detailsOf(number)
		reviewsFail := c.isBackingOff(number) && d.ReviewsRead.Before(c.cursor.Details.Retries[number].Last)
		return d.Cycle == c.cursor.Cycles || reviewsFail || c.cursor.Failing[number].Withheld // the next cycle reads that one, in order
	})
	urgency := func(number int) time.Time {
		if c.cursor.Details.Troubles[number] != "" || !c.pull(number).isActive(c.cutoff) {
			return time.Time{}
		}
		return c.pull(number).ActiveUntil
	}
	slices.SortStableFunc(due, func(a, b int) int {
		return cmp.Or(urgency(b).Compare(urgency(a)), cmp.Compare(c.detailsOf(a).Cycle, c.detailsOf(b).Cycle))
	})
	return due
}

// readPull reads a pull request's reviews and, if it is tracked, its head and CI.
func (c *cycle) readPull(ctx context.Context, number int) error {
	d := c.detailsOf(number)
	d.Cycle = c.cursor.Cycles
	reads := []func(context.Context, int) error{c.readReviews}
	// While only its CI is backing off, its reviews are read as usual.
	c.tried[number] = !c.isBackingOff(number)
	if c.tried[number] && c.isTracked(number) {
		reads = []func(context.Context, int) error{c.recordHead, c.readReviews, c.readCI}
	}
	for _, read := range reads {
		before := *d
		if err := read(ctx, number); err != nil {
			*d = before
			if err := c.noteFailure(ctx, number, err); err != nil {
				return err
			}
		}
	}
	if c.tried[number] && c.isTracked(number) && c.failures[number] == nil {
		d.Swept = c.cursor.LastSweep
	}
	return nil
}

// recordHead makes sure that the ledger has the head of a tracked pull request. The poller skipped its pushes while it was untracked.
func (c *cycle) recordHead(ctx context.Context, number int) error {
	p := c.pull(number)
	if p.Head != "" && p.Head == c.heads[number] {
		return nil
	}
	object, err := c.pullObject(ctx, number)
	p.Head = cmp.Or(object.Get("head.sha").Str, p.Head)
	if object.Exists() && p.Head != c.heads[number] {
		c.addChange("pull_request.synchronize", object, fields{"before": c.heads[number], "after": p.Head})
	}
	return err
}

// readForOrder reads, within a cycle, the details that may have come before something in its batch.
func (c *cycle) readForOrder(ctx context.Context) error {
	steered := c.itemsWith(func(e entry) bool { return e.steers })
	for _, number := range slices.Sorted(maps.Keys(c.cursor.Pulls)) {
		mayJoin := c.mayBecomeTracked[number] && !c.isTracked(number)
		if !mayJoin && (!c.isTracked(number) || !steered[c.itemOf(number)]) {
			continue
		}
		if err := c.readInOrder(ctx, number, mayJoin); err != nil {
			return err
		}
	}
	return nil
}

// readInOrder leaves the position in the details as it was, because what it adds may yet be withheld.
func (c *cycle) readInOrder(ctx context.Context, number int, mayJoin bool) error {
	d := c.detailsOf(number)
	defer func(before pullDetails) { *d = before }(*d)
	// A review may leave its pull request as it was, so the reviews are read even then. Nothing waits for that read to work.
	note, readsCI := c.noteFailure, mayJoin && !c.pull(number).Closed || !mayJoin && c.mayHaveNewResults(number)
	if mayJoin || c.mayHaveNewReviews(number) {
		note = c.noteIncomplete
	}
	err := c.readReviews(ctx, number)
	if err == nil && readsCI {
		err = c.readCI(ctx, number)
	}
	return note(ctx, number, err)
}
