// Package github is loop's one client of GitHub's API. It keeps to the
// rate limits, paces writes and shows the token to the configured host alone.
package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	gh "github.com/google/go-github/v66/github"
	"github.com/tidwall/gjson"

	"loop/spec"
)

// Options configure a Client.
type Options struct {
	BaseURL string // used as given
	Token   string
	// WriteInterval is the least time between two posts. 0 turns off all
	// pacing, and with it the ration of reactions.
	WriteInterval time.Duration
	Log           *slog.Logger

	// The network and the clock; nil means the real ones.
	Transport http.RoundTripper
	Now       func() time.Time
	Sleep     func(context.Context, time.Duration) error
}

// Client is safe for concurrent use. A call waits out a rate limit if its
// context allows, and else fails at once with a *LimitError.
type Client struct {
	api   *gh.Client
	guard *guard

	mu    sync.Mutex
	login *string // nil until known
}

// New builds a client. It makes no request.
func New(o Options) (*Client, error) {
	base, err := url.Parse(strings.TrimSuffix(o.BaseURL, "/") + "/")
	if err != nil || base.Host == "" || base.User != nil || base.Scheme != "https" && base.Scheme != "http" {
		return nil, errors.New("github.baseURL must look like https://api.github.com/ or https://HOST/api/v3/")
	}
	if o.Token == "" || strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the GitHub token is empty or has a space or an unprintable character in it: set it again")
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Sleep == nil {
		o.Sleep = sleep
	}
	g := &guard{
		base:  base,
		token: o.Token,
		next:  cmp.Or(o.Transport, http.DefaultTransport),
		pace:  &pacer{interval: o.WriteInterval, now: o.Now, sleep: o.Sleep, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler))},
	}
	api := gh.NewClient(&http.Client{Transport: g})
	api.BaseURL, api.UserAgent = base, "loop"
	return &Client{api: api, guard: g}, nil
}

// Quota is the primary limit as last seen; zero if the server has none.
func (c *Client) Quota() spec.Quota { return c.guard.pace.lastQuota() }

// Clock is GitHub's time, if it has answered yet: that of its last answer, plus
// what has passed since. Setting the machine's clock does not move it, and after
// a suspend it is behind until the next answer.
func (c *Client) Clock() (now time.Time, known bool) {
	p := c.guard.pace
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.date.Add(p.now().Sub(p.dateAt)), !p.date.IsZero()
}

// Login returns the token's user, or "" for an App's or an Actions token, which has none.
func (c *Client) Login(ctx context.Context) (string, error) {
	c.mu.Lock()
	known := c.login
	c.mu.Unlock()
	if known != nil {
		return *known, nil
	}
	page, err := c.Get(ctx, "user", "")
	if err != nil && !lacksPermission(err) {
		return "", fmt.Errorf("ask GitHub whose token this is: %w", err)
	}
	login := gjson.GetBytes(page.Body, "login").Str
	c.mu.Lock()
	defer c.mu.Unlock()
	c.login = &login
	return login, nil
}

// Repo returns a repository, following a rename.
func (c *Client) Repo(ctx context.Context, name string) (*gh.Repository, error) {
	page, err := c.RepoPage(ctx, name, "")
	if err != nil {
		return nil, err
	}
	var repo gh.Repository
	if err := json.Unmarshal(page.Body, &repo); err != nil {
		return nil, fmt.Errorf("read repository %s: %w", name, err)
	}
	return &repo, nil
}

// RepoPage is Repo as a conditional request.
func (c *Client) RepoPage(ctx context.Context, name, etag string) (Page, error) {
	if !spec.ValidRepo(name) {
		return Page{}, fmt.Errorf("%q is not a repository: write owner/name", name)
	}
	page, err := c.Get(ctx, "repos/"+name, etag)
	if Status(err) == http.StatusNotFound {
		return page, &explained{err, fmt.Sprintf("%s has no repository %s that the token can see: check the name, and that the token has access to it", c.guard.base.Host, name)}
	}
	return page, err
}

// Comment posts in an issue's or a pull request's conversation. After an error
// that is not Permanent the comment may exist: use FindComment before trying again.
func (c *Client) Comment(ctx context.Context, on spec.Ref, body string) (spec.Comment, error) {
	owner, name, _ := strings.Cut(on.Repo(), "/")
	posted, _, err := c.api.Issues.CreateComment(ctx, owner, name, on.Number(), &gh.IssueComment{Body: &body})
	if err != nil {
		return spec.Comment{}, fmt.Errorf("comment on %s: %w", on, explain(err))
	}
	return conversationComment(posted), nil
}

// clockSlack widens a search by time, since the caller's clock is not GitHub's.
// A day also covers a clock that was set to the wrong zone.
const clockSlack = 24 * time.Hour

// FindComment looks for a comment of the token's own, written since about then, that contains needle.
func (c *Client) FindComment(ctx context.Context, on spec.Ref, since time.Time, needle string) (spec.Comment, bool, error) {
	login, err := c.Login(ctx)
	if err != nil {
		return spec.Comment{}, false, err
	}
	next := fmt.Sprintf("repos/%s/issues/%d/comments?per_page=100", on.Repo(), on.Number())
	if !since.IsZero() {
		next += "&since=" + since.Add(-clockSlack).UTC().Format(time.RFC3339)
	}
	for next != "" {
		var comments []*gh.IssueComment
		page, err := c.Get(ctx, next, "")
		if err == nil {
			err = json.Unmarshal(page.Body, &comments)
		}
		if err != nil {
			return spec.Comment{}, false, fmt.Errorf("list the comments on %s: %w", on, err)
		}
		for _, comment := range comments {
			// A token with no user posts as a bot, and only a maintainer can let a bot in.
			own := strings.EqualFold(comment.GetUser().GetLogin(), login)
			if login == "" {
				own = comment.GetUser().GetType() == "Bot"
			}
			if own && strings.Contains(comment.GetBody(), needle) {
				return conversationComment(comment), true, nil
			}
		}
		next = page.Next
	}
	return spec.Comment{}, false, nil
}

func conversationComment(c *gh.IssueComment) spec.Comment {
	return spec.Comment{ID: c.GetID(), Author: c.GetUser().GetLogin(), Body: c.GetBody(), URL: c.GetHTMLURL()}
}

// React adds a reaction, which may be repeated freely. It yields to posts, and
// fails with a *LimitError rather than spend their share of GitHub's limit.
func (c *Client) React(ctx context.Context, on spec.Object, content string) error {
	owner, name, _ := strings.Cut(on.On.Repo(), "/")
	var err error
	switch on.Kind {
	case spec.ObjectTicket:
		_, _, err = c.api.Reactions.CreateIssueReaction(ctx, owner, name, on.On.Number(), content)
	case spec.ObjectComment:
		_, _, err = c.api.Reactions.CreateIssueCommentReaction(ctx, owner, name, on.ID, content)
	case spec.ObjectInlineComment:
		_, _, err = c.api.Reactions.CreatePullRequestCommentReaction(ctx, owner, name, on.ID, content)
	default:
		err = errNoReactions
	}
	if err != nil {
		return fmt.Errorf("react on %s: %w", on.On, explain(err))
	}
	return nil
}
