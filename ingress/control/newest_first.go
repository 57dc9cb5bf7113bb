package control

import (
	"context"
	"slices"

	"loop/ingress/github"
	"loop/spec"
	"loop/spec/api"
)

// newestFirst reads a thread from its newest remark to its oldest, and asks GitHub
// for a page of the conversation only when it gets there.
type newestFirst struct {
	client *github.Client
	ticket spec.Ref

	page      int          // the page that comments came from
	below     int64        // the id of the last comment read
	firstPage []api.Remark // read at the start, since it tells how many pages there are
	comments  []api.Remark // unread, oldest first
	reviews   []api.Remark // likewise, with the inline comments
}

func readNewestFirst(ctx context.Context, client *github.Client, ticket spec.Ref, isPull bool, from threadPosition) (*newestFirst, error) {
	firstPage, last, err := client.ConversationPage(ctx, ticket, 1)
	if err != nil {
		return nil, err
	}
	b := &newestFirst{client: client, ticket: ticket, page: min(from.page, last) + 1, below: from.below, firstPage: firstPage}
	if isPull && from.reviews > 0 {
		// These are read whole: an inline comment takes its place in the order from its review.
		if b.reviews, err = client.ReviewRemarks(ctx, ticket); err != nil {
			return nil, err
		}
		b.reviews = b.reviews[:min(from.reviews, len(b.reviews))]
	}
	return b, nil
}

// next returns the newest unread remark, or nil, and the place from which it would be read again.
func (b *newestFirst) next(ctx context.Context) (_ *api.Remark, again threadPosition, err error) {
	for len(b.comments) == 0 && b.page > 1 {
		b.page--
		b.comments = b.firstPage
		if b.page > 1 {
			if b.comments, _, err = b.client.ConversationPage(ctx, b.ticket, b.page); err != nil {
				return nil, again, err
			}
		}
		b.comments = slices.DeleteFunc(b.comments, func(r api.Remark) bool { return r.ID >= b.below })
	}
	c, r := len(b.comments)-1, len(b.reviews)-1
	again = threadPosition{page: b.page, reviews: len(b.reviews)}
	if c >= 0 {
		again.below = b.comments[c].ID + 1
	}
	var remark api.Remark
	switch {
	case c < 0 && r < 0:
		return nil, again, nil
	case c < 0 || r >= 0 && !b.reviews[r].Time.Before(b.comments[c].Time):
		remark, b.reviews = b.reviews[r], b.reviews[:r]
	default:
		remark, b.comments = b.comments[c], b.comments[:c]
		b.below = remark.ID
	}
	return &remark, again, nil
}
