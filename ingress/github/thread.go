package github

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"loop/spec"
	"loop/spec/api"
)

// Thread returns a ticket's comments, and a pull request's submitted reviews
// and inline comments too, oldest first. No remark from this file has a Standing.
func (c *Client) Thread(ctx context.Context, ref spec.Ref, isPull bool) ([]api.Remark, error) {
	comments, err := allRows[*gh.IssueComment](ctx, c, listUnder("issues", ref, "comments"), "")
	if err != nil {
		return nil, err
	}
	thread := conversationRemarks(comments)
	if !isPull {
		return thread, nil
	}
	reviews, err := c.ReviewRemarks(ctx, ref)
	return byTime(append(thread, reviews...)), err
}

func byTime(remarks []api.Remark) []api.Remark {
	slices.SortStableFunc(remarks, func(a, b api.Remark) int { return a.Time.Compare(b.Time) })
	return remarks
}

func conversationRemarks(comments []*gh.IssueComment) []api.Remark {
	var remarks []api.Remark
	for _, r := range comments {
		remarks = append(remarks, api.Remark{
			Kind: spec.ObjectComment, ID: r.GetID(), URL: r.GetHTMLURL(), Author: r.GetUser().GetLogin(),
			Time: r.GetCreatedAt().UTC(), Body: r.GetBody(),
		})
	}
	return remarks
}

// ConversationPage returns one page of a ticket's comments, which GitHub lists
// by rising id, and the number of the last page. Pages count from 1.
func (c *Client) ConversationPage(ctx context.Context, ref spec.Ref, page int) (remarks []api.Remark, last int, err error) {
	owner, name, _ := strings.Cut(ref.Repo(), "/")
	options := &gh.IssueListCommentsOptions{ListOptions: gh.ListOptions{Page: page, PerPage: 100}}
	comments, resp, err := c.api.Issues.ListComments(ctx, owner, name, ref.Number(), options)
	if err != nil {
		return nil, 0, explain(err)
	}
	return conversationRemarks(comments), max(resp.LastPage, page), nil
}

// ConversationComment returns the comment with that id, or nothing if it is on another ticket.
func (c *Client) ConversationComment(ctx context.Context, ref spec.Ref, id int64) ([]api.Remark, error) {
	owner, name, _ := strings.Cut(ref.Repo(), "/")
	comment, _, err := c.api.Issues.GetComment(ctx, owner, name, id)
	if err != nil || path.Base(comment.GetIssueURL()) != strconv.Itoa(ref.Number()) {
		return nil, explain(err)
	}
	return conversationRemarks([]*gh.IssueComment{comment}), nil
}

// ReviewRemarks returns a pull request's submitted reviews and inline comments, oldest first.
func (c *Client) ReviewRemarks(ctx context.Context, pull spec.Ref) ([]api.Remark, error) {
	// The comments are read first, so that each one's review is in the list after them.
	inline, err := allRows[gh.PullRequestComment](ctx, c, listUnder("pulls", pull, "comments"), "")
	if err != nil {
		return nil, err
	}
	reviews, err := c.Reviews(ctx, pull)
	if err != nil {
		return nil, err
	}
	remarks := slices.Clone(reviews)
	for _, r := range inline {
		at := r.GetCreatedAt().UTC()
		if id := r.GetPullRequestReviewID(); id != 0 {
			i := slices.IndexFunc(reviews, func(review api.Remark) bool { return review.ID == id })
			if i < 0 {
				continue // the token's owner is still drafting it
			}
			at = reviews[i].Time
		}
		remarks = append(remarks, api.Remark{
			Kind: spec.ObjectInlineComment, ID: r.GetID(), URL: r.GetHTMLURL(), Author: r.GetUser().GetLogin(), Time: at,
			Body: r.GetBody(), Path: r.GetPath(), Line: cmp.Or(r.GetLine(), r.GetOriginalLine()), ReplyTo: r.GetInReplyTo(),
		})
	}
	return byTime(remarks), nil
}

// Reviews returns a pull request's submitted reviews, oldest first.
func (c *Client) Reviews(ctx context.Context, pull spec.Ref) ([]api.Remark, error) {
	rows, err := allRows[gh.PullRequestReview](ctx, c, listUnder("pulls", pull, "reviews"), "")
	var reviews []api.Remark
	for _, r := range rows {
		if state := strings.ToLower(r.GetState()); state != "pending" {
			reviews = append(reviews, api.Remark{
				Kind: spec.ObjectReview, ID: r.GetID(), URL: r.GetHTMLURL(), Author: r.GetUser().GetLogin(),
				Time: r.GetSubmittedAt().UTC(), Body: r.GetBody(), State: state,
			})
		}
	}
	return reviews, err
}
