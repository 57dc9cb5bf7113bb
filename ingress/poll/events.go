package poll

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"loop/dispatch"
	"loop/ingress/github"
	"loop/spec"
)

// mergeSlack is how much earlier than a merge GitHub may date that merge's closed event.
const mergeSlack = 2 * time.Second

// readEvents reads labels, closes, merges, reopens and removals from the merge queue.
func (c *cycle) readEvents(ctx context.Context) error {
	rows, err := c.readFeed(ctx, &c.cursor.Events, c.path("issues/events"), "created_at")
	if err != nil {
		return c.ignoreIfIssuesOff(err)
	}
	return c.addEvents(ctx, rows, gjson.Result{})
}

// ignoreIfIssuesOff drops the error of a repository-wide list if it only says that issues are turned off.
func (c *cycle) ignoreIfIssuesOff(err error) error {
	if github.Status(err) != http.StatusGone {
		return err
	}
	c.issuesOff = true
	return nil
}

// readConversation reads one pull request's comments and events. With issues turned off, no repository-wide list has them.
func (c *cycle) readConversation(ctx context.Context, number int) error {
	comments, err := c.listOfTicket(ctx, query{address: c.path("issues/%d/comments?%s", number, c.sinceWatch())})
	if err != nil {
		return err
	}
	if err := c.addComments(ctx, comments.rows); err != nil {
		return err
	}
	ticket, err := c.pullObject(ctx, number)
	if err != nil {
		return err
	}
	events, err := c.eventsOf(ctx, number)
	if err != nil {
		return err
	}
	before := func(row gjson.Result) bool { return row.Get("created_at").Time().Before(c.cursor.Since) }
	return c.addEvents(ctx, slices.DeleteFunc(events, before), ticket)
}

// eventsOf returns one ticket's events, newest first.
func (c *cycle) eventsOf(ctx context.Context, number int) ([]gjson.Result, error) {
	l, err := c.listOfTicket(ctx, query{address: c.path("issues/%d/events", number)})
	slices.Reverse(l.rows)
	return l.rows, err
}

// addEvents adds rows, given newest first. ticket is the issue or pull request of rows that do not name their own.
func (c *cycle) addEvents(ctx context.Context, rows []gjson.Result, ticket gjson.Result) error {
	type moment struct {
		number int
		at     int64
	}
	started := map[moment]bool{}
	for _, row := range rows {
		issue := ticket
		if !issue.Exists() {
			issue = row.Get("issue")
		}
		e := entry{at: row.Get("created_at").Time(), rank: rankIssueStart, id: row.Get("id").Int(), number: int(issue.Get("number").Int())}
		switch now := (moment{e.number, e.at.Unix()}); row.Get("event").Str {
		case "labeled", "reopened":
			started[now] = true
		case "unlabeled", "closed", "merged":
			if !started[now] { // if a start follows in the same second, the stop must stay before it
				e.rank = rankStop
			}
		case "removed_from_merge_queue":
			if err := c.addEjection(ctx, e, row); err != nil {
				return err
			}
			continue
		default:
			continue
		}
		if err := c.addEvent(ctx, e, row, issue); err != nil {
			return err
		}
	}
	return nil
}

func (c *cycle) addEvent(ctx context.Context, e entry, row, ticket gjson.Result) (err error) {
	name, container := "issues", "issue"
	isPull := ticket.Get("pull_request").IsObject() || ticket.Get("head").IsObject()
	if isPull {
		name, container, e.rank = "pull_request", "pull_request", max(e.rank, rankPullStart)
		if ticket, err = c.pullObject(ctx, e.number); err != nil {
			return err
		}
	}
	if !ticket.IsObject() {
		return nil // deleted since
	}
	// REST shows the ticket as it is now, and a webhook as it was then.
	action, atTheTime := row.Get("event").Str, fields{}
	body := fields{"id": e.id, "created_at": e.at}
	switch action {
	case "merged":
		action, atTheTime["state"] = "closed", "closed"
	case "closed":
		if merged := ticket.Get("merged_at"); merged.Str != "" && merged.Time().Sub(e.at) <= mergeSlack {
			return nil // the merged event stands for it
		}
		atTheTime["state"] = "closed"
	case "reopened":
		atTheTime["state"] = "open"
	default:
		body["label"] = raw(row.Get("label"))
	}
	if isPull && atTheTime["state"] != nil {
		atTheTime["merged"] = row.Get("event").Str == "merged"
	}
	body[container] = with(ticket, atTheTime)
	if c.addsStartLabel(row) {
		c.mayBecomeTracked[e.number], c.releasing[e.number] = true, c.releasing[e.number] || !e.at.Before(c.cursor.Cutoff)
		c.noteIssueExists(e.number)
	}
	c.add(e, c.newPayload(spec.Kind(name+"."+action), row.Get("actor"), body))
	return nil
}

// addsStartLabel reports whether an event adds loop's label.
func (c *cycle) addsStartLabel(event gjson.Result) bool {
	return event.Get("event").Str == "labeled" && c.isStartLabel(event.Get("label"))
}

func (c *cycle) isStartLabel(label gjson.Result) bool {
	return dispatch.IsStartLabel(c.policy, label.Get("name").Str)
}

// readExisting finds what was there before the watch, or before the label was
// configured: open pull requests, and who put the label on each open item.
func (c *cycle) readExisting(ctx context.Context) error {
	if c.cursor.Label == c.policy.Label {
		return nil
	}
	open, err := c.list(ctx, query{address: c.path("pulls?state=open")})
	if err = c.ignoreIfPullsOff(ctx, err); err != nil {
		return err
	}
	for _, row := range open.rows {
		c.comparePull(row)
	}
	if !c.issuesOff {
		if open, err = c.list(ctx, query{address: c.path("issues?state=open&labels=%s", url.QueryEscape(c.policy.Label))}); err != nil {
			return err
		}
	}
	for _, ticket := range open.rows {
		if !slices.ContainsFunc(ticket.Get("labels").Array(), c.isStartLabel) {
			continue
		}
		events, err := c.eventsOf(ctx, int(ticket.Get("number").Int()))
		if err != nil {
			return err
		}
		if last := slices.IndexFunc(events, c.addsStartLabel); last >= 0 {
			if err := c.addEvents(ctx, events[last:last+1], ticket); err != nil {
				return err
			}
		}
	}
	c.cursor.Label = c.policy.Label
	return nil
}
