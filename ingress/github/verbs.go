package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v66/github"
	"github.com/tidwall/gjson"

	"loop/ingress"
	"loop/spec"
)

// allRows reads every page of a list, which is the whole answer or else under key.
func allRows[T any](ctx context.Context, c *Client, address, key string) ([]T, error) {
	var all []T
	for address != "" {
		page, err := c.Get(ctx, address, "")
		if err != nil {
			return nil, err
		}
		var rows []T
		if err := json.Unmarshal([]byte(gjson.GetBytes(page.Body, cmp.Or(key, "@this")).Raw), &rows); err != nil {
			return nil, fmt.Errorf("GitHub's answer is not a list: %w", err)
		}
		all, address = append(all, rows...), page.Next
	}
	return all, nil
}

func listUnder(section string, ref spec.Ref, list string) string {
	return fmt.Sprintf("repos/%s/%s/%d/%s?per_page=100", ref.Repo(), section, ref.Number(), list)
}

// ReviewThread returns the pull request that an inline comment is on, and the
// first comment of its thread, which is the only one that takes replies.
func (c *Client) ReviewThread(ctx context.Context, repo string, id int64) (pull int, first int64, err error) {
	owner, name, _ := strings.Cut(repo, "/")
	comment, _, err := c.api.PullRequests.GetComment(ctx, owner, name, id)
	if err != nil {
		return 0, 0, explain(err)
	}
	if pull, err = strconv.Atoi(path.Base(comment.GetPullRequestURL())); err != nil {
		return 0, 0, errors.New("GitHub did not say which pull request it is on")
	}
	return pull, cmp.Or(comment.GetInReplyTo(), id), nil
}

// Reply posts in the review thread that starts with first. After an error that
// is not Permanent the reply may exist: use FindReply before trying again.
func (c *Client) Reply(ctx context.Context, pull spec.Ref, first int64, body string) (spec.Comment, error) {
	owner, name, _ := strings.Cut(pull.Repo(), "/")
	posted, _, err := c.api.PullRequests.CreateCommentInReplyTo(ctx, owner, name, pull.Number(), body, first)
	if err != nil {
		return spec.Comment{}, explain(err)
	}
	return postedReply(posted), nil
}

// FindReply returns the oldest inline comment that contains needle. If nobody
// could know the needle before it was posted, that is the post and not a copy.
func (c *Client) FindReply(ctx context.Context, pull spec.Ref, needle string) (spec.Comment, bool, error) {
	rows, err := allRows[*gh.PullRequestComment](ctx, c, listUnder("pulls", pull, "comments"), "")
	for _, row := range rows {
		if strings.Contains(row.GetBody(), needle) {
			return postedReply(row), true, nil
		}
	}
	return spec.Comment{}, false, err
}

func postedReply(c *gh.PullRequestComment) spec.Comment {
	return spec.Comment{
		ID: c.GetID(), Author: c.GetUser().GetLogin(), Body: c.GetBody(), URL: c.GetHTMLURL(),
		Path: c.GetPath(), Line: cmp.Or(c.GetLine(), c.GetOriginalLine()), ReviewID: c.GetPullRequestReviewID(),
	}
}

// NewPull is a pull request to open between two branches of one repository.
type NewPull struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Head  string `json:"head"`
	Base  string `json:"base"`
	Draft bool   `json:"draft,omitempty"`
}

// Two refusals of CreatePull that a push cures. Each also wraps GitHub's answer.
var (
	ErrNoBranch  = errors.New("the head branch is not on GitHub")
	ErrNoCommits = errors.New("the head branch has nothing to merge")
)

// CreatePull opens a pull request.
func (c *Client) CreatePull(ctx context.Context, repo string, pull NewPull) (spec.Ticket, error) {
	req, err := c.api.NewRequest("POST", "repos/"+repo+"/pulls", pull)
	if err != nil {
		return spec.Ticket{}, err
	}
	var raw json.RawMessage
	if _, err = c.api.Do(ctx, req, &raw); err == nil {
		return pullTicket(raw), nil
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

// PullEdit is a change to a pull request. What is empty stays as it is.
type PullEdit struct{ Title, Body, Base string }

// EditPull changes a pull request. It may be repeated freely.
func (c *Client) EditPull(ctx context.Context, ref spec.Ref, edit PullEdit) error {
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
	owner, name, _ := strings.Cut(ref.Repo(), "/")
	_, _, err := c.api.PullRequests.Edit(ctx, owner, name, ref.Number(), &change)
	return explain(err)
}

// FindPull returns the open pull request from one of the repository's own branches.
func (c *Client) FindPull(ctx context.Context, repo, branch string) (spec.Ticket, bool, error) {
	owner, _, _ := strings.Cut(repo, "/")
	rows, err := allRows[json.RawMessage](ctx, c, "repos/"+repo+"/pulls?state=open&head="+url.QueryEscape(owner+":"+branch), "")
	for _, row := range rows {
		if pull := pullTicket(row); pull.Branch == branch && !pull.Fork {
			return pull, true, nil
		}
	}
	return spec.Ticket{}, false, err
}

func pullTicket(raw []byte) spec.Ticket {
	pull := ingress.Ticket(raw)
	pull.IsPull = true
	return pull
}
