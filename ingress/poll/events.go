package poll

import (
	"cmp"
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

// mergeSlack is how much earlier than a merge GitHub may date that merge's closed event.
const mergeSlack = 2 * time.Second

// readEvents reads labels, closes, merges, reopens and removals from the merge queue.
func (c *cycle) readEvents(ctx context.Context) error {
	rows, err := c.readUnseen(ctx, &c.cursor.Events, c.path("issues/events"), "created_at")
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

// readConversations reads the pull requests' comments and events if issues are turned off, as no repository-wide list has them then.
func (c *cycle) readConversations(ctx context.Context) error {
	for _, number := range slices.Sorted(maps.Keys(c.cursor.Pulls)) {
		changed := !c.cursor.Cutoff.After(c.pull(number).ActiveUntil) || c.cursor.Failing[number].Error != ""
		if c.issuesOff && (changed || c.sweep && c.isTracked(number)) {
			if err := c.noteIncomplete(ctx, number, c.readConversation(ctx, number)); err != nil {
				return err
			}
		}
	}
	return nil
}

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

// eventsOf returns one ticket's events.
func (c *cycle) eventsOf(ctx context.Context, number int) ([]gjson.Result, error) {
	l, err := c.listOfTicket(ctx, query{address: c.path("issues/%d/events", number)})
	return l.rows, err
}

// addEvents adds rows. ticket is the issue or pull request of rows that do not name their own.
func (c *cycle) addEvents(ctx context.Context, rows []gjson.Result, ticket gjson.Result) error {
	type moment struct {
		number int
		at     int64
	}
	started := map[moment]bool{}
	for _, row := range newestEventFirst(rows) {
		issue := ticket
		if !issue.Exists() {
			issue = row.Get("issue")
		}
		e := entry{at: row.Get("created_at").Time(), rank: rankIssueStart, id: row.Get("id").Int(), number: int(issue.Get("number").Int())}
		e.from, e.steers = &c.cursor.Events, !row.Get("label").Exists() || c.isStartLabel(row.Get("label"))
		switch now := (moment{e.number, e.at.Unix()}); row.Get("event").Str {
		case "labeled", "reopened":
			started[now] = true
		case "unlabeled", "closed", "merged":
			if !started[now] { // if a start follows in the same second, the stop must stay before it
				// A close gives a failure one interval to pass, because the last comments are often meant to come first.
				overdue := c.afterFailure && c.cutoff.Sub(e.at) >= c.Config.Poll.Interval.Duration
				e.rank, e.stops = rankStop, e.steers && (row.Get("label").Exists() || overdue)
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

func newestEventFirst(rows []gjson.Result) []gjson.Result {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b gjson.Result) int {
		return cmp.Or(b.Get("created_at").Time().Compare(a.Get("created_at").Time()), cmp.Compare(b.Get("id").Int(), a.Get("id").Int()))
	})
}

func (c *cycle) addEvent(ctx context.Context, e entry, row, ticket gjson.Result) error {
	name, container := "issues", "issue"
	isPull := ticket.Get("pull_request").IsObject() || ticket.Get("head").IsObject()
	if isPull {
		name, container, e.rank = "pull_request", "pull_request", max(e.rank, rankPullStart)
		if _, read := c.pullObjects[e.number]; !read && !e.steers {
			return nil // another label is not worth a request
		}
		pull, err := c.pullObject(ctx, e.number)
		if err == nil {
			ticket = pull
		} else if err := c.noteIncomplete(ctx, e.number, err); err != nil {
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
			return nil // the merged event already reports this close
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
		c.mayBecomeTracked[e.number], c.releasing[e.number], c.cursor.Exists[e.number] = true, true, true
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
