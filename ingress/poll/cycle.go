package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// cycle is one reading of a repository's lists, or of some of its details. It changes its own copy of the cursor.
type cycle struct {
	*watcher
	forDetails   bool
	early        bool // a quick look started it
	afterFailure bool // the last cycle failed, or could not read a ticket
	cursor       *cursor

	// What the ledger had when the cycle began.
	policy     *spec.Policy
	ledgerName string           // the name that the repository's items keep
	owners     map[int]spec.Ref // the open item that each ticket is, or belongs to
	tracked    []int            // in order
	heads      map[int]string   // of the tracked pull requests
	branches   map[string]bool  // of the open items

	// cutoff is GitHub's time at the start. Anything later waits for the next
	// cycle, because a list that was read earlier may lack the events that led to it.
	cutoff          time.Time
	sweep           bool
	backlogPart     []int // the tickets that it has taken from the backlog
	requests, spent int   // how many it has made, and how many of those cost quota

	repoEvents       []spec.Event
	batch            []entry
	pullObjects      map[int]gjson.Result // the pull requests that were read
	mayBecomeTracked map[int]bool         // the pull requests that may be tracked after this batch
	releasing        map[int]bool         // the tickets on which this batch may release comments that wait
	failures         map[int]error        // the tickets of which something could not be read
	incomplete       map[int]bool         // those of them whose events must wait for that
	tried            map[int]bool         // the tickets whose details it has tried to read
	issuesOff        bool                 // the repository has issues turned off
	pullsOff         bool                 // the repository has pull requests turned off
}

// begin returns a cycle that starts from the ledger's cursor.
func (w *watcher) begin(ctx context.Context) (*cycle, error) {
	last, err := w.Ledger.Poll(ctx, w.repo)
	if err != nil {
		return nil, err
	}
	c := w.newCycle(decodeCursor(last.Cursor))
	c.afterFailure = last.Error != c.cursor.problems() || len(c.cursor.Failing) > 0
	return c, c.loadWork(ctx)
}

func (w *watcher) newCycle(from *cursor) *cycle {
	return &cycle{
		watcher: w, cursor: from, policy: w.Ledger.Global().PolicyOf(w.repo),
		owners: map[int]spec.Ref{}, heads: map[int]string{}, branches: map[string]bool{}, pullObjects: map[int]gjson.Result{},
		mayBecomeTracked: map[int]bool{}, releasing: map[int]bool{}, failures: map[int]error{}, incomplete: map[int]bool{}, tried: map[int]bool{},
	}
}

// loadWork reads from the ledger which of the repository's tickets have work.
func (c *cycle) loadWork(ctx context.Context) error {
	known := c.Ledger.Global().FindRepo(c.repo)
	if known == nil {
		return errors.New("the ledger's policy does not list it yet")
	}
	c.ledgerName = known.Name
	for _, it := range c.Ledger.OpenItems() {
		c.branches[it.OwnBranch()] = true
		isPull := isPullRequest(it) || c.cursor.Pulls[it.Ref.Number()] != nil
		for _, ref := range append(slices.Clip(it.Pulls), it.Ref) {
			if ref.Repo() != c.ledgerName {
				continue
			}
			c.owners[ref.Number()] = it.Ref
			if ref == it.Ref && !isPull {
				continue
			}
			pull, err := c.Ledger.Item(ctx, ref)
			if err != nil {
				return err
			}
			if pull.Closed.IsZero() {
				c.tracked, c.heads[ref.Number()] = append(c.tracked, ref.Number()), pull.Pull.Head
			}
		}
	}
	slices.Sort(c.tracked)
	return nil
}

// isPullRequest reports whether the ledger knows the item to be a pull request.
func isPullRequest(it *spec.Item) bool { return it.Via == it.Ref || it.Pull.Head != "" }

func (c *cycle) isTracked(number int) bool {
	_, tracked := c.heads[number]
	return tracked
}

// runCycle reads the lists and commits what they show. It reports whether more of the backlog can be read now.
func runCycle(ctx context.Context, c *cycle) (more bool, err error) {
	if err := c.read(ctx); err != nil {
		return false, errors.Join(err, c.commitStops(ctx, err))
	}
	c.withholdIncomplete()
	more = c.putBackUnread()
	if err := c.commit(ctx); err != nil {
		return false, fmt.Errorf("record its events: %w", err)
	}
	return more, nil
}

// read fills the batch. Comments are read first, so that the label and the
// pull request that came before a comment are sure to be in the lists read after it.
func (c *cycle) read(ctx context.Context) error {
	if err := c.readRepo(ctx); err != nil {
		return err
	}
	every := c.Config.Poll.Sweep.Duration
	c.sweep = every > 0 && !c.early && spec.WaitFor(c.cursor.LastSweep, every).Left(c.cutoff) == 0
	var failure error
	for _, source := range []struct {
		read     func(context.Context) error
		hasStops bool // it is read even after another has failed
	}{
		{c.readComments, true}, {c.readInlineComments, true}, {c.readPulls, true}, {c.readEvents, true}, {c.readBacklog, false},
		{c.readConversations, true}, {c.readIssueList, false}, {c.readForOrder, false}, {c.readBeforeRelease, false},
	} {
		if failure == nil || source.hasStops && !failsEveryRead(ctx, failure) {
			failure = cmp.Or(failure, source.read(ctx))
		}
	}
	if failure != nil {
		return failure
	}
	c.forgetFinished()
	if c.sweep {
		c.cursor.LastSweep = c.cutoff
	}
	if !c.early {
		c.cursor.Turns++
	}
	c.cursor.Cutoff, c.cursor.IssuesOff, c.cursor.PullsOff = c.cutoff, c.issuesOff, c.pullsOff
	c.cursor.Cycles++
	return nil
}
