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
	"sync/atomic"
	"time"

	gh "github.com/google/go-github/v66/github"

	"loop/spec"
)

type Options struct {
	BaseURL string // used as given
	Token   string
	App     *App // in place of Token
	// WriteInterval is the least time between two posts. 0 turns off all pacing.
	WriteInterval time.Duration
	// Previous is the client that this one may replace. On the same server they share their rate limits,
	// and the tokens of the same App.
	Previous *Client
	Log      *slog.Logger

	// The network and the clock; nil means the real ones.
	Transport http.RoundTripper
	Now       func() time.Time
	Sleep     func(context.Context, time.Duration) error
}

// Client is safe for concurrent use. A call waits out a rate limit if its
// context allows, and else fails at once with a *LimitError.
type Client struct{ current atomic.Pointer[account] }

// account is a server and a token: all that a reload can change.
type account struct {
	api       *gh.Client
	transport *transport
	login     atomic.Pointer[string] // nil until known
}

// New builds a client. It makes no request.
func New(o Options) (*Client, error) {
	t, err := newTransport(o)
	if err != nil {
		return nil, err
	}
	if o.App == nil && (o.Token == "" || strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		return nil, errors.New("the GitHub token is empty or has a space or an unprintable character in it: set it again")
	}
	var previousApp *app
	if o.Previous != nil && o.Previous.transport().isOwnHost(t.base) {
		t.pace, previousApp = o.Previous.transport().pace, o.Previous.transport().app
	}
	if o.App != nil {
		t.app = newApp(*o.App, t, previousApp)
	}
	c := new(Client)
	c.current.Store(&account{api: newAPI(t.base, t), transport: t})
	return c, nil
}

func newTransport(o Options) (*transport, error) {
	base, err := url.Parse(strings.TrimSuffix(o.BaseURL, "/") + "/")
	if err != nil || base.Host == "" || base.User != nil || base.Scheme != "https" && base.Scheme != "http" {
		return nil, errors.New("github.baseURL must look like https://api.github.com/ or https://HOST/api/v3/")
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Sleep == nil {
		o.Sleep = spec.Sleep
	}
	return &transport{
		base: base, token: o.Token, writeInterval: o.WriteInterval, next: cmp.Or(o.Transport, http.DefaultTransport),
		pace: &pacer{now: o.Now, sleep: o.Sleep, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler))},
	}, nil
}

const userAgent = "loop"

func newAPI(base *url.URL, transport http.RoundTripper) *gh.Client {
	api := gh.NewClient(&http.Client{Transport: transport})
	api.BaseURL, api.UserAgent = base, userAgent
	return api
}

// SwitchTo gives c the server and the token of next. Requests that are under way finish as they began.
func (c *Client) SwitchTo(next *Client) { c.current.Store(next.current.Load()) }

func (c *Client) api() *gh.Client       { return c.current.Load().api }
func (c *Client) transport() *transport { return c.current.Load().transport }

// TokenFor returns the token for a repository, now. An App's is good for some minutes at least.
func (c *Client) TokenFor(ctx context.Context, repo string) (string, error) {
	t := c.transport()
	if t.app == nil {
		return t.token, nil
	}
	_, token, err := t.app.tokenAt(ctx, repoAddress(repo))
	return token, err
}

// CheckToken asks GitHub whether it still takes the token, or the App's key. It costs no quota.
func (c *Client) CheckToken(ctx context.Context) (err error) {
	if app := c.transport().app; app != nil {
		_, err = app.describe(ctx)
	} else {
		_, err = c.Get(ctx, "rate_limit", "")
	}
	return err
}

// Clock is GitHub's time, if it has answered yet: that of its last answer, plus
// what has passed since. Setting the machine's clock does not move it, and after
// a suspend it is behind until the next answer.
func (c *Client) Clock() (now time.Time, known bool) { return c.transport().pace.clock() }

// Login returns whom loop posts as: the token's user, or an App's "slug[bot]". It
// returns "" for an installation or Actions token, of which GitHub does not say.
func (c *Client) Login(ctx context.Context) (string, error) {
	account := c.current.Load()
	if known := account.login.Load(); known != nil {
		return *known, nil
	}
	if app := account.transport.app; app != nil {
		about, err := app.identity(ctx)
		if err != nil {
			return "", fmt.Errorf("ask GitHub which App this is: %w", err)
		}
		return about.GetSlug() + "[bot]", nil
	}
	user, _, err := account.api.Users.Get(ctx, "")
	if err != nil && !lacksPermission(err) {
		return "", fmt.Errorf("ask GitHub whose token this is: %w", explain(err))
	}
	account.login.Store(new(user.GetLogin()))
	return user.GetLogin(), nil
}

// Repo returns a repository, following a rename.
func (c *Client) Repo(ctx context.Context, name string) (*gh.Repository, error) {
	page, err := c.RepoPage(ctx, name, "")
	if err != nil {
		return nil, err
	}
	repo := new(gh.Repository)
	return repo, json.Unmarshal(page.Body, repo)
}

// RepoPage is Repo as a conditional request.
func (c *Client) RepoPage(ctx context.Context, name, etag string) (Page, error) {
	if !spec.ValidRepo(name) {
		return Page{}, fmt.Errorf("%q is not a repository: write owner/name", name)
	}
	page, err := c.Get(ctx, "repos/"+name, etag)
	if Status(err) == http.StatusNotFound {
		return page, &explained{err, fmt.Sprintf("%s has no repository %s that the token can see: check the name, and that the token has access to it", c.transport().base.Host, name)}
	}
	return page, err
}

func splitRepo(repo string) (owner, name string) {
	owner, name, _ = strings.Cut(repo, "/")
	return owner, name
}
