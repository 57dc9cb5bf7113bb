package poll

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"
)

func (c *cycle) inlineAddress() string {
	return c.path("pulls/comments?%s&%s", newestFirst, c.sinceWatch())
}

// readInlineComments only learns which pull requests to read: this list says
// neither when a comment was published nor whether it is still a draft.
func (c *cycle) readInlineComments(ctx context.Context) error {
	rows, err := c.readUnseen(ctx, &c.cursor.Inline, c.inlineAddress(), "updated_at")
	for _, row := range rows {
		p := c.pull(numberIn(row.Get("pull_request_url")))
		p.Reviewed = true
		p.markActive(later(row.Get("updated_at").Time(), c.cutoff.Add(-activeFor)))
		if c.commandIn(row) != "" {
			p.CommandAt = c.cutoff
		}
	}
	return c.ignoreIfPullsOff(ctx, err)
}

// readReviews reads a pull request's reviews, each with its inline comments and at the time it was submitted.
func (c *cycle) readReviews(ctx context.Context, number int) error {
	d, lastRead := c.detailsOf(number), c.detailsOf(number).ReviewsRead
	d.Reviewed = d.Reviewed || c.pull(number).Reviewed
	// A review's comments can appear later than the review.
	mayLag := d.Reviewed && c.mayHaveNewReviews(number) && (c.isTracked(number) || !c.pull(number).CommandAt.IsZero())
	list := func(what, etag string) (listing, error) {
		return c.listOfTicket(ctx, query{address: c.path("pulls/%d/%s", number, what), etag: etag})
	}
	var comments listing
	reviews, err := list("reviews", d.Reviews)
	lagged := reviews.unchanged && mayLag && err == nil
	if lagged {
		if comments, err = list("comments", d.Comments); err == nil && !comments.unchanged {
			reviews, err = list("reviews", "")
		}
	}
	d.ReviewsRead = c.cutoff
	if err != nil || reviews.unchanged {
		return err
	}
	d.Reviews = reviews.wholeETag()
	submitted := slices.DeleteFunc(reviews.rows, func(review gjson.Result) bool {
		return review.Get("state").Str == "PENDING" || review.Get("submitted_at").Time().Before(c.cursor.Since)
	})
	d.Reviewed = d.Reviewed || len(submitted) > 0
	if !d.Reviewed {
		return nil
	}
	if !lagged {
		if comments, err = list("comments", ""); err != nil {
			return err
		}
	}
	d.Comments = comments.wholeETag()
	ticket, known := c.pullObjects[number]
	if !known {
		ticket = minimalPull(number)
	}
	if slices.ContainsFunc(slices.Concat(submitted, comments.rows), func(row gjson.Result) bool { return c.commandIn(row) != "" }) {
		if ticket, err = c.pullObject(ctx, number); err != nil || !ticket.Exists() {
			return err
		}
	}

	byReview := map[int64][]gjson.Result{}
	for _, comment := range comments.rows {
		id := comment.Get("pull_request_review_id").Int()
		byReview[id] = append(byReview[id], comment)
	}
	// publish adds a review, if it exists, and its comments.
	publish := func(id int64, when, review gjson.Result, comments ...gjson.Result) {
		var payloads []payload
		if review.Exists() {
			payloads = append(payloads, c.newPayload("pull_request_review.submitted", review.Get("user"), fields{"pull_request": raw(ticket), "review": raw(review)}))
		}
		for _, comment := range comments {
			body := fields{"pull_request": raw(ticket), "comment": raw(comment), "created_at": raw(when)}
			payloads = append(payloads, c.newPayload("pull_request_review_comment.created", comment.Get("user"), body))
		}
		e := entry{at: when.Time(), rank: rankReview, id: id, number: number}
		if !e.at.Before(lastRead) {
			d.ActiveUntil = later(d.ActiveUntil, e.at.Add(activeFor))
			for _, row := range append(comments, review) {
				c.noteRelease(c.commandIn(row), number)
			}
		}
		e.stops = slices.ContainsFunc(append(comments, review), func(row gjson.Result) bool { return isStop(c.commandIn(row)) })
		if !c.add(e, payloads...) {
			d.Reviews = ""
		}
	}
	for _, review := range submitted {
		id := review.Get("id").Int()
		publish(id, review.Get("submitted_at"), review, byReview[id]...)
	}
	for _, comment := range byReview[0] {
		if when := comment.Get("created_at"); !when.Time().Before(c.cursor.Since) {
			publish(comment.Get("id").Int(), when, gjson.Result{}, comment)
		}
	}
	return nil
}
