package poll

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loop/spec"
)

// The backlog is the open tickets that had the label before the watch, or before the label was configured. Who
// labelled each takes a request to learn, so a large backlog is read in parts, oldest first, each with its own commit.

const (
	smallBacklog = 20 // is read in one part
	firstPart    = 4
	laterParts   = 50
)

// readBacklog reads the next part. Before the first, it also finds the open pull requests.
func (c *cycle) readBacklog(ctx context.Context) (err error) {
	part := laterParts
	switch {
	case c.cursor.Label != c.policy.Label:
		if err = c.beginBacklog(ctx); len(c.cursor.Backlog) > smallBacklog {
			part = firstPart
		}
	case c.cursor.ListAgain:
		err = c.listLabelled(ctx, false)
		c.cursor.Backlog, c.cursor.ListAgain = slices.Sorted(maps.Keys(c.labelled)), false
	case len(c.cursor.Backlog) == 0:
		c.labelled = nil
	case c.labelled == nil: // after a restart
		err = c.listLabelled(ctx, false)
	}
	if err != nil {
		return err
	}
	part = min(part, len(c.cursor.Backlog))
	c.backlogPart, c.cursor.Backlog = c.cursor.Backlog[:part], c.cursor.Backlog[part:]
	for _, number := range c.backlogPart {
		if err := c.noteFailure(ctx, number, c.readLabel(ctx, number)); err != nil {
			return err
		}
		if c.failures[number] != nil {
			c.batch = slices.DeleteFunc(c.batch, func(e entry) bool { return e.number == number && e.at.Before(c.cursor.Since) && e.steers })
		}
	}
	return nil
}

// putBackUnread returns to the backlog what failed or was withheld, since no feed has a label from before the watch.
// It reports whether more of the backlog can be read now.
func (c *cycle) putBackUnread() (more bool) {
	left := len(c.cursor.Backlog)
	for _, number := range c.backlogPart {
		if c.failures[number] != nil || c.isWithheld(number) {
			c.cursor.Backlog = append(c.cursor.Backlog, number)
		}
	}
	return c.cursor.ListAgain || len(c.cursor.Backlog) > 0 && len(c.cursor.Backlog) < left+len(c.backlogPart)
}

func (c *cycle) beginBacklog(ctx context.Context) error {
	open, err := c.list(ctx, query{address: c.path("pulls?state=open")})
	if err = c.ignoreIfPullsOff(ctx, err); err != nil {
		return err
	}
	for _, row := range open.rows {
		c.comparePull(row)
	}
	err = c.listLabelled(ctx, !c.issuesOff)
	c.cursor.Label, c.cursor.Backlog = c.policy.Label, slices.Sorted(maps.Keys(c.labelled))
	return err
}

// listLabelled fills c.labelled.
func (c *cycle) listLabelled(ctx context.Context, onlyFirstPage bool) error {
	addresses, err := c.labelledLists(ctx)
	if err != nil {
		return err
	}
	labelled, hasMore := map[int]gjson.Result{}, false
	for _, address := range addresses {
		q := query{address: address}
		if onlyFirstPage {
			q.isLastWanted = firstPage
		}
		open, err := c.list(ctx, q)
		if err != nil && (!c.issuesOff || !c.pullsOff) {
			return err
		}
		hasMore = hasMore || open.hasMore
		for _, ticket := range open.rows {
			if slices.ContainsFunc(ticket.Get("labels").Array(), c.isStartLabel) {
				labelled[int(ticket.Get("number").Int())] = ticket
			}
		}
	}
	c.labelled, c.cursor.ListAgain = labelled, hasMore
	return nil
}

// labelledLists returns the addresses of the lists that hold the backlog. GitHub cannot list
// the tickets that have any of several labels, so each label that starts an item has its own.
func (c *cycle) labelledLists(ctx context.Context) (addresses []string, err error) {
	if c.issuesOff {
		return []string{c.path("pulls?state=open")}, nil
	}
	labels, err := c.list(ctx, query{address: c.path("labels")})
	for _, label := range labels.rows {
		if c.isStartLabel(label) {
			addresses = append(addresses, c.path("issues?state=open&labels=%s&sort=created&direction=asc", url.QueryEscape(label.Get("name").Str)))
		}
	}
	return addresses, err
}

// readLabel adds the event that last put each start label on a ticket, unless the ticket has lost that label, has been closed or is running.
func (c *cycle) readLabel(ctx context.Context, number int) error {
	it, err := c.Ledger.Item(ctx, spec.NewRef(c.ledgerName, number))
	ticket, listed := c.labelled[number]
	if err != nil || !listed || it.Active() && !it.Labelled.IsZero() {
		return err
	}
	events, err := c.eventsOf(ctx, number)
	events = newestEventFirst(events)
	state := slices.IndexFunc(events, func(event gjson.Result) bool {
		return slices.Contains([]string{"closed", "merged", "reopened"}, event.Get("event").Str)
	})
	var standing []gjson.Result
	seen := map[string]bool{}
	for _, event := range events {
		label := strings.ToLower(event.Get("label.name").Str)
		if !seen[label] && c.addsStartLabel(event) {
			standing = append(standing, event)
		}
		seen[label] = true
	}
	if len(standing) > 0 && (state < 0 || events[state].Get("event").Str == "reopened") {
		return c.addEvents(ctx, standing, ticket)
	}
	return err
}
