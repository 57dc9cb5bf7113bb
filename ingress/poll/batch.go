package poll

import (
	"cmp"
	"context"
	"slices"
	"time"

	"loop/ingress"
	"loop/spec"
)

// maxCommit is the number of events past which a catch-up is split, so that
// it does not keep webhooks and pastes from the ledger's one writer.
const maxCommit = 500

// rank orders what happened within one second.
type rank int

const (
	rankDeletion   rank = iota
	rankIssueStart      // a pull request from loop's branch links only to an issue that was started
	rankOpened
	rankPush // or an edit
	rankPullStart
	rankComment
	rankReview
	rankWorkflow
	rankCI
	rankStop // "Close with comment" writes the comment first
)

// entry is one step in the batch, the list of events that a cycle will commit.
// It holds one payload, or a review and its comments.
type entry struct {
	at       time.Time
	rank     rank
	id       int64
	number   int // the ticket that it concerns
	payloads []payload

	// These are for a row of a feed.
	from   *feed
	steers bool // it may reach an agent, or change its item
	stops  bool // a person wants its item stopped or paused, so it is never kept back

	urgent bool // it is such a stop, or comes before one of its item
}

// add puts an entry in the batch, unless it is after the cutoff.
func (c *cycle) add(e entry, payloads ...payload) (added bool) {
	if e.at.After(c.cutoff) {
		return false
	}
	e.payloads = payloads
	c.batch = append(c.batch, e)
	return true
}

// sort puts the batch in GitHub's time order.
func (c *cycle) sort() {
	// GitHub does not say when a push or an edit happened, only when the pull request last changed.
	// Put it before that pull request's other events, which may depend on it.
	first := map[int]time.Time{}
	for _, e := range c.batch {
		if e.rank > rankPush && !e.at.Before(c.cursor.Since) {
			first[e.number] = earlier(cmp.Or(first[e.number], e.at), e.at)
		}
	}
	for i, e := range c.batch {
		if at, ok := first[e.number]; ok && e.rank == rankPush {
			c.batch[i].at = earlier(e.at, at)
		}
	}
	slices.SortStableFunc(c.batch, func(a, b entry) int {
		return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.rank, b.rank), cmp.Compare(a.id, b.id))
	})
}

// commit submits the batch, and with its last part what the cycle has changed in the cursor.
func (c *cycle) commit(ctx context.Context) error {
	c.sort()
	events := c.repoEvents
	for _, e := range c.batch {
		if len(events) >= maxCommit {
			if _, err := c.Ledger.Submit(ctx, events...); err != nil {
				return err
			}
			events = nil
		}
		more, err := e.events()
		if err != nil {
			return err
		}
		events = append(events, more...)
	}

	c.commits.Lock()
	defer c.commits.Unlock()
	last, err := c.Ledger.Poll(ctx, c.repo)
	if err != nil {
		return err
	}
	stored, next := decodeCursor(last.Cursor), spec.Poll{Repo: c.repo, At: c.Now().UTC(), Quota: c.Client.QuotaOf(c.cursor.Name)}
	cyclesFail := last.Error != stored.problems()
	switch sameRepo := stored.ID == c.cursor.ID; {
	case c.forDetails && !sameRepo:
		return nil
	case c.forDetails:
		stored.Details = c.cursor.Details
		c.cursor, next.At = stored, last.At
	case sameRepo:
		c.cursor.Details = stored.Details
	}
	next.Cursor, next.Error = string(marshal(c.cursor)), c.cursor.problems()
	if c.forDetails && cyclesFail {
		next.Error = last.Error
	}
	if _, err := c.Ledger.SubmitPoll(ctx, next, events...); err != nil {
		return err
	}
	switch next.Error {
	case last.Error:
	case "":
		c.Log.Info("polling works again", "repo", c.repo)
	default:
		c.Log.Warn("polling is incomplete", "repo", c.repo, "why", next.Error)
	}
	return nil
}

func (e entry) events() (events []spec.Event, err error) {
	for _, p := range e.payloads {
		event, err := ingress.Translate(spec.SourcePoll, p.name, p.raw)
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}
