package control

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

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

// bookmark is an api.Bookmark as the daemon reads it: a place in one text, or else in the thread.
type bookmark struct {
	text    spec.Object // On is not set
	offset  int         // bytes of it that have been shown
	remarks threadPosition
}

// threadPosition marks the older part of a thread, which is still unread. It stays valid when
// comments are deleted: it depends on no one of them, and a deletion only moves the rest to earlier pages.
type threadPosition struct {
	page    int   // the conversation's comments up to this page
	below   int64 // that have a lower id than this,
	reviews int   // and this many of the oldest reviews and inline comments
}

// wholeThread is the position from which nothing has been read.
var wholeThread = threadPosition{math.MaxInt, math.MaxInt64, math.MaxInt}

func (u threadPosition) bookmark() api.Bookmark {
	return api.Bookmark(fmt.Sprintf("older-%d-%d-%d", u.page, u.below, u.reviews))
}

var textNames = map[spec.ObjectKind]string{
	spec.ObjectTicket: "body", spec.ObjectComment: "comment", spec.ObjectInlineComment: "inline", spec.ObjectReview: "review",
}

func textBookmark(text spec.Object, offset int) api.Bookmark {
	return api.Bookmark(fmt.Sprintf("%s-%d-%d", textNames[text.Kind], text.ID, offset))
}

var bookmarkPattern = regexp.MustCompile(`^(?:older-(\d{1,9})|([a-z]+))-(\d{1,19})-(\d{1,9})$`)

func parseBookmark(text api.Bookmark) (bookmark, error) {
	if text == "" {
		return bookmark{}, nil
	}
	if match := bookmarkPattern.FindStringSubmatch(string(text)); match != nil {
		page, _ := strconv.Atoi(match[1])           // 0 for a text
		id, _ := strconv.ParseInt(match[3], 10, 64) // the largest, if it is larger
		count, _ := strconv.Atoi(match[4])          // the pattern bounds it
		if match[1] != "" {
			return bookmark{remarks: threadPosition{page, id, count}}, nil
		}
		for kind, name := range textNames {
			if name == match[2] {
				return bookmark{text: spec.Object{Kind: kind, ID: id}, offset: count}, nil
			}
		}
	}
	return bookmark{}, fail(api.BadRequest, "copy the command that `loop ticket show` printed", "%.80q is not a place to go on from", text)
}
