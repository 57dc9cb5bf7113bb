package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"loop/spec"
)

// Comment posts in a ticket's conversation. After an error that is not Refused
// the comment may exist: use FindComment before trying again.
func (c *Client) Comment(ctx context.Context, on spec.Ref, body string) (spec.Comment, error) {
	owner, name := splitRepo(on.Repo())
	posted, _, err := c.api().Issues.CreateComment(ctx, owner, name, on.Number(), &gh.IssueComment{Body: &body})
	if err != nil {
		return spec.Comment{}, fmt.Errorf("comment on %s: %w", on, explain(err))
	}
	return conversationComment(posted), nil
}

// EditComment replaces the text of a comment in a ticket's conversation.
func (c *Client) EditComment(ctx context.Context, on spec.Ref, id int64, body string) error {
	owner, name := splitRepo(on.Repo())
	if _, _, err := c.api().Issues.EditComment(ctx, owner, name, id, &gh.IssueComment{Body: &body}); err != nil {
		return fmt.Errorf("edit a comment on %s: %w", on, explain(err))
	}
	return nil
}

// FindComment looks for a comment that the token's account wrote and that contains tag.
func (c *Client) FindComment(ctx context.Context, on spec.Ref, tag string) (spec.Comment, bool, error) {
	login, err := c.Login(ctx)
	if err != nil {
		return spec.Comment{}, false, err
	}
	comments, err := c.conversation(ctx, on)
	for _, comment := range comments {
		// A token with no user posts as a bot, and only a maintainer can let a bot in.
		own := strings.EqualFold(comment.GetUser().GetLogin(), login)
		if login == "" {
			own = comment.GetUser().GetType() == "Bot"
		}
		if own && strings.Contains(comment.GetBody(), tag) {
			return conversationComment(comment), true, nil
		}
	}
	return spec.Comment{}, false, err
}

func conversationComment(c *gh.IssueComment) spec.Comment {
	return spec.Comment{ID: c.GetID(), Author: c.GetUser().GetLogin(), Body: c.GetBody(), URL: c.GetHTMLURL(), Created: c.GetCreatedAt().UTC()}
}

// Reply posts in the review thread that starts with first. After an error that
// is not Refused the reply may exist: use FindReply before trying again.
func (c *Client) Reply(ctx context.Context, pull spec.Ref, first int64, body string) (spec.Comment, error) {
	owner, name := splitRepo(pull.Repo())
	posted, _, err := c.api().PullRequests.CreateCommentInReplyTo(ctx, owner, name, pull.Number(), body, first)
	return inlineComment(posted), explain(err)
}

// FindReply returns the oldest inline comment that contains tag. If nobody
// could know the tag before it was posted, that is the post and not a copy.
func (c *Client) FindReply(ctx context.Context, pull spec.Ref, tag string) (spec.Comment, bool, error) {
	comments, err := c.inlineComments(ctx, pull)
	for _, comment := range comments {
		if strings.Contains(comment.GetBody(), tag) {
			return inlineComment(comment), true, nil
		}
	}
	return spec.Comment{}, false, err
}

func inlineComment(c *gh.PullRequestComment) spec.Comment {
	return spec.Comment{
		ID: c.GetID(), Author: c.GetUser().GetLogin(), Body: c.GetBody(), URL: c.GetHTMLURL(),
		Path: c.GetPath(), Line: cmp.Or(c.GetLine(), c.GetOriginalLine()), ReviewID: c.GetPullRequestReviewID(),
	}
}

// React adds a reaction, which may be repeated freely. It yields to posts, and
// fails with a *LimitError rather than spend their share of GitHub's limit.
func (c *Client) React(ctx context.Context, on spec.Object, content string) error {
	owner, name := splitRepo(on.On.Repo())
	var err error
	switch on.Kind {
	case spec.ObjectTicket:
		_, _, err = c.api().Reactions.CreateIssueReaction(ctx, owner, name, on.On.Number(), content)
	case spec.ObjectComment:
		_, _, err = c.api().Reactions.CreateIssueCommentReaction(ctx, owner, name, on.ID, content)
	case spec.ObjectInlineComment:
		_, _, err = c.api().Reactions.CreatePullRequestCommentReaction(ctx, owner, name, on.ID, content)
	default:
		err = errNoReactions
	}
	if err != nil {
		return fmt.Errorf("react on %s: %w", on.On, explain(err))
	}
	return nil
}

// Two refusals of CreatePull that a push cures. Each also wraps GitHub's answer.
var (
	ErrNoBranch  = errors.New("the head branch is not on GitHub")
	ErrNoCommits = errors.New("the head branch has nothing to merge")
)

// CreatePull opens a pull request from pull.Branch into pull.Base, both in repo.
func (c *Client) CreatePull(ctx context.Context, repo string, pull spec.Ticket) (spec.Ticket, error) {
	owner, name := splitRepo(repo)
	created, _, err := c.api().PullRequests.Create(ctx, owner, name,
		&gh.NewPullRequest{Title: &pull.Title, Body: &pull.Body, Head: &pull.Branch, Base: &pull.Base, Draft: pull.Draft})
	if err == nil {
		return pullTicket(created), nil
	}
	if refusal := refusalIn(err); refusal != nil {
		for _, detail := range refusal.Errors {
			switch {
			case detail.Field == "head" && detail.Code == "invalid":
				return spec.Ticket{}, errors.Join(ErrNoBranch, err)
			case strings.HasPrefix(detail.Message, "No commits between"):
				return spec.Ticket{}, errors.Join(ErrNoCommits, err)
			}
		}
	}
	return spec.Ticket{}, explain(err)
}

// FindPull returns the open pull request from one of the repository's own branches.
func (c *Client) FindPull(ctx context.Context, repo, branch string) (spec.Ticket, bool, error) {
	owner, name := splitRepo(repo)
	pulls, err := allPages(func(page gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error) {
		return c.api().PullRequests.List(ctx, owner, name, &gh.PullRequestListOptions{State: "open", Head: owner + ":" + branch, ListOptions: page})
	})
	for _, listed := range pulls {
		if pull := pullTicket(listed); pull.Branch == branch && !pull.Fork {
			return pull, true, nil
		}
	}
	return spec.Ticket{}, false, err
}

// EditPull sets a pull request's title, body and base, except those that edit leaves empty.
func (c *Client) EditPull(ctx context.Context, ref spec.Ref, edit spec.Ticket) error {
	var change gh.PullRequest
	if edit.Title != "" {
		change.Title = &edit.Title
	}
	if edit.Body != "" {
		change.Body = &edit.Body
	}
	if edit.Base != "" {
		change.Base = &gh.PullRequestBranch{Ref: &edit.Base}
	}
	owner, name := splitRepo(ref.Repo())
	_, _, err := c.api().PullRequests.Edit(ctx, owner, name, ref.Number(), &change)
	return explain(err)
}
