package poll

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"loop/dispatch"
	"loop/spec"
)

const newestFirst = "sort=updated&direction=desc"

// numberIn reads a ticket's number from the end of its API address.
func numberIn(address gjson.Result) int {
	number, _ := strconv.Atoi(path.Base(address.Str)) // 0 makes the event malformed
	return number
}

// readComments reads the conversations of issues and pull requests.
func (c *cycle) readComments(ctx context.Context) error {
	rows, err := c.readFeed(ctx, &c.cursor.Comments, c.path("issues/comments?%s&%s", newestFirst, c.sinceWatch()), "updated_at")
	if err != nil {
		return c.ignoreIfIssuesOff(err)
	}
	return c.addComments(ctx, rows)
}

func (c *cycle) addComments(ctx context.Context, rows []gjson.Result) error {
	for _, row := range rows {
		number, author := numberIn(row.Get("issue_url")), row.Get("user")
		command := dispatch.CommandIn(c.policy, author.Get("login").Str, row.Get("body").Str)
		issue, err := c.issueOf(ctx, row, number, command == spec.CommandStart || command == spec.CommandRestart)
		if err != nil {
			return err
		}
		// Submit every comment as created, even an edited one: only the ledger knows whether it is new.
		created, updated := row.Get("created_at").Time(), row.Get("updated_at").Time()
		e := entry{at: created, rank: rankComment, id: row.Get("id").Int(), number: number}
		c.add(e, c.newPayload("issue_comment.created", author, fields{"issue": issue, "comment": raw(row)}))
		if created.Before(c.cursor.Cutoff) && !updated.Before(c.cursor.Cutoff) {
			e.at = updated
			c.add(e, c.newPayload("issue_comment.edited", author, fields{"issue": issue, "comment": raw(row)}))
		}
		c.noteRelease(row, number, created)
	}
	return nil
}

// issueOf returns a comment's ticket: in full if the comment starts it, and
// otherwise only what the comment itself says about it, which costs no request.
func (c *cycle) issueOf(ctx context.Context, comment gjson.Result, number int, starts bool) (any, error) {
	if starts {
		c.mayBecomeTracked[number] = true
		c.noteIssueExists(number)
		if issue, err := c.object(ctx, c.path("issues/%d", number)); err != nil || issue.Exists() {
			return raw(issue), err
		}
	}
	address, _, _ := strings.Cut(comment.Get("html_url").Str, "#")
	issue := fields{"number": number, "html_url": address}
	if path.Base(path.Dir(address)) == "pull" {
		issue["pull_request"] = fields{"html_url": address}
	}
	return issue, nil
}

// readInlineComments only learns which pull requests to read: this list says
// neither when a comment was published nor whether it is still a draft.
func (c *cycle) readInlineComments(ctx context.Context) error {
	rows, err := c.readFeed(ctx, &c.cursor.Inline, c.path("pulls/comments?%s&%s", newestFirst, c.sinceWatch()), "updated_at")
	for _, row := range rows {
		p := c.pull(numberIn(row.Get("pull_request_url")))
		p.Reviewed = true
		p.markActive(row.Get("updated_at").Time())
	}
	return c.ignoreIfPullsOff(ctx, err)
}

// readReviews reads a pull request's reviews, each with its inline comments and at the time it was submitted.
func (c *cycle) readReviews(ctx context.Context, number int) error {
	p := c.pull(number)
	if p.Reviewed && p.isActive() {
		p.Reviews = "" // a review's comments can appear later than the review
	}
	reviews, err := c.listOfTicket(ctx, query{address: c.path("pulls/%d/reviews", number), etag: p.Reviews})
	if err != nil || reviews.unchanged {
		return err
	}
	p.Reviews = reviews.wholeETag()
	submitted := slices.DeleteFunc(reviews.rows, func(review gjson.Result) bool {
		return review.Get("state").Str == "PENDING" || review.Get("submitted_at").Time().Before(c.cursor.Since)
	})
	p.Reviewed = p.Reviewed || len(submitted) > 0
	if !p.Reviewed {
		return nil
	}
	comments, err := c.listOfTicket(ctx, query{address: c.path("pulls/%d/comments", number)})
	if err != nil {
		return err
	}
	ticket, err := c.pullObject(ctx, number)
	if err != nil || !ticket.Exists() {
		return err
	}

	byReview := map[int64][]gjson.Result{}
	for _, comment := range comments.rows {
		id := comment.Get("pull_request_review_id").Int()
		byReview[id] = append(byReview[id], comment)
	}
	// publish adds a review, if there is one, and its comments.
	publish := func(id int64, when gjson.Result, payloads []payload, comments ...gjson.Result) {
		for _, comment := range comments {
			c.noteRelease(comment, number, when.Time())
			body := fields{"pull_request": raw(ticket), "comment": raw(comment), "created_at": raw(when)}
			payloads = append(payloads, c.newPayload("pull_request_review_comment.created", comment.Get("user"), body))
		}
		if when.Time().After(c.cursor.Cutoff) {
			p.markActive(when.Time())
		}
		c.add(entry{at: when.Time(), rank: rankReview, id: id, number: number}, payloads...)
	}
	for _, review := range submitted {
		id := review.Get("id").Int()
		c.noteRelease(review, number, review.Get("submitted_at").Time())
		own := c.newPayload("pull_request_review.submitted", review.Get("user"), fields{"pull_request": raw(ticket), "review": raw(review)})
		publish(id, review.Get("submitted_at"), []payload{own}, byReview[id]...)
	}
	for _, comment := range byReview[0] {
		if when := comment.Get("created_at"); !when.Time().Before(c.cursor.Since) {
			publish(comment.Get("id").Int(), when, nil, comment)
		}
	}
	return nil
}
