package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"loop/ingress"
	"loop/spec"
	"loop/spec/api"
)

func (c *Client) conversation(ctx context.Context, ref spec.Ref) ([]*gh.IssueComment, error) {
	owner, name := splitRepo(ref.Repo())
	return allPages(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return c.api().Issues.ListComments(ctx, owner, name, ref.Number(), &gh.IssueListCommentsOptions{ListOptions: page})
	})
}

func (c *Client) inlineComments(ctx context.Context, pull spec.Ref) ([]*gh.PullRequestComment, error) {
	owner, name := splitRepo(pull.Repo())
	return allPages(func(page gh.ListOptions) ([]*gh.PullRequestComment, *gh.Response, error) {
		return c.api().PullRequests.ListComments(ctx, owner, name, pull.Number(), &gh.PullRequestListCommentsOptions{ListOptions: page})
	})
}

// ReviewThread returns the pull request that an inline comment is on, and the
// first comment of its thread, which is the only one that takes replies.
func (c *Client) ReviewThread(ctx context.Context, repo string, id int64) (pull int, first int64, err error) {
	owner, name := splitRepo(repo)
	comment, _, err := c.api().PullRequests.GetComment(ctx, owner, name, id)
	if err != nil {
		return 0, 0, explain(err)
	}
	if pull, err = strconv.Atoi(path.Base(comment.GetPullRequestURL())); err != nil {
		return 0, 0, errors.New("GitHub did not say which pull request it is on")
	}
	return pull, cmp.Or(comment.GetInReplyTo(), id), nil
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
	owner, name := splitRepo(ref.Repo())
	options := &gh.IssueListCommentsOptions{ListOptions: gh.ListOptions{Page: page, PerPage: 100}}
	comments, resp, err := c.api().Issues.ListComments(ctx, owner, name, ref.Number(), options)
	if err != nil {
		return nil, 0, explain(err)
	}
	return conversationRemarks(comments), max(resp.LastPage, page), nil
}

// ConversationComment returns the comment with that id, or nothing if it is on another ticket.
func (c *Client) ConversationComment(ctx context.Context, ref spec.Ref, id int64) ([]api.Remark, error) {
	owner, name := splitRepo(ref.Repo())
	comment, _, err := c.api().Issues.GetComment(ctx, owner, name, id)
	if err != nil || path.Base(comment.GetIssueURL()) != strconv.Itoa(ref.Number()) {
		return nil, explain(err)
	}
	return conversationRemarks([]*gh.IssueComment{comment}), nil
}

// ReviewRemarks returns a pull request's submitted reviews and inline comments, oldest first.
func (c *Client) ReviewRemarks(ctx context.Context, pull spec.Ref) ([]api.Remark, error) {
	// The comments are read first, so that each one's review is in the list after them.
	inline, err := c.inlineComments(ctx, pull)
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
		start, line := r.GetStartLine(), r.GetLine()
		if line == 0 { // it is outdated
			start, line = r.GetOriginalStartLine(), r.GetOriginalLine()
		}
		remarks = append(remarks, api.Remark{
			Kind: spec.ObjectInlineComment, ID: r.GetID(), URL: r.GetHTMLURL(), Author: r.GetUser().GetLogin(), Time: at,
			Body: r.GetBody(), Path: r.GetPath(), Line: line, ReplyTo: r.GetInReplyTo(),
			StartLine: start, Side: r.GetSide(), StartSide: r.GetStartSide(), Hunk: r.GetDiffHunk(),
		})
	}
	slices.SortStableFunc(remarks, func(a, b api.Remark) int { return a.Time.Compare(b.Time) })
	return remarks, nil
}

// Reviews returns a pull request's submitted reviews, oldest first.
func (c *Client) Reviews(ctx context.Context, pull spec.Ref) ([]api.Remark, error) {
	owner, name := splitRepo(pull.Repo())
	rows, err := allPages(func(page gh.ListOptions) ([]*gh.PullRequestReview, *gh.Response, error) {
		return c.api().PullRequests.ListReviews(ctx, owner, name, pull.Number(), &page)
	})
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

// Ticket returns an issue, or a pull request with its head.
func (c *Client) Ticket(ctx context.Context, ref spec.Ref) (spec.Ticket, error) {
	owner, name := splitRepo(ref.Repo())
	issue, _, err := c.api().Issues.Get(ctx, owner, name, ref.Number())
	// Where issues are turned off, the number may still be a pull request's.
	if err == nil && issue.IsPullRequest() || Status(err) == http.StatusGone {
		pull, _, pullErr := c.api().PullRequests.Get(ctx, owner, name, ref.Number())
		if pullErr == nil {
			return pullTicket(pull), nil
		}
		if err == nil || Status(pullErr) != http.StatusNotFound {
			err = pullErr
		}
	}
	if err != nil {
		return spec.Ticket{}, fmt.Errorf("read %s: %w", ref, explain(err))
	}
	return translate(issue), nil
}

// Mergeable reports whether a pull request is free of conflicts. It is nil while GitHub works that out.
func (c *Client) Mergeable(ctx context.Context, ref spec.Ref) (*bool, error) {
	owner, name := splitRepo(ref.Repo())
	pull, _, err := c.api().PullRequests.Get(ctx, owner, name, ref.Number())
	return orZero(pull).Mergeable, explain(err)
}

// translate reads a ticket by the same rules as one in a webhook.
func translate[T gh.Issue | gh.PullRequest](ticket *T) spec.Ticket {
	raw, _ := json.Marshal(ticket) // it was JSON a moment ago
	return ingress.Ticket(raw)
}

func pullTicket(pull *gh.PullRequest) spec.Ticket {
	ticket := translate(pull)
	ticket.IsPull, ticket.Merged = true, new(pull.GetMerged() || pull.MergedAt != nil)
	return ticket
}
