// Package github is loop's one client of GitHub's API. It keeps to the
// rate limits, paces writes and shows the token to the configured host alone.
package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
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

// allPages calls list for each page in turn, and returns the rows of them all.
func allPages[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var all []T
	for page := (gh.ListOptions{PerPage: 100}); ; {
		rows, resp, err := list(page)
		if err != nil {
			return nil, explain(err)
		}
		all = append(all, rows...)
		if resp.NextPage == 0 {
			return all, nil
		}
		page.Page = resp.NextPage
	}
}

// maxPage is above the largest real page: 100 rows with bodies of 256 KiB, escaped.
const maxPage = 64 << 20

type Page struct {
	Unchanged bool // 304: there is no Body and no Next
	Body      []byte
	ETag      string
	Next      string    // the next page's URL, if there is one
	Date      time.Time // GitHub's clock; zero if it did not say
}

var nextLink = regexp.MustCompile(`<([^>]+)>;\s*rel="next"`)

// Get reads JSON from a path under the base URL or from a Page.Next. With an
// etag the request is conditional, and free if nothing has changed.
func (c *Client) Get(ctx context.Context, address, etag string) (Page, error) {
	req, err := c.api().NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return Page{}, err
	}
	if !c.transport().isOwnHost(req.URL) {
		return Page{}, fmt.Errorf("GitHub's next page is at %s, not at %s: check github.baseURL", req.URL.Host, c.transport().base.Host)
	}
	if etag != "" {
		req.Header.Set("If-None-Match", etag)
	}
	resp, err := c.api().BareDo(ctx, req)
	if resp == nil || err != nil && resp.StatusCode != http.StatusNotModified {
		return Page{}, explain(err)
	}
	defer resp.Body.Close()
	date, _ := http.ParseTime(resp.Header.Get("Date")) // zero if absent
	if resp.StatusCode == http.StatusNotModified {
		return Page{Unchanged: true, ETag: etag, Date: date}, nil
	}
	page := Page{ETag: resp.Header.Get("ETag"), Date: date}
	if page.Body, err = io.ReadAll(io.LimitReader(resp.Body, maxPage)); err != nil {
		return Page{}, unreachable(req.URL.Host, err)
	}
	if !json.Valid(page.Body) {
		return Page{}, errors.New("the answer from " + req.URL.Host + " is not whole JSON: check github.baseURL and any proxy")
	}
	if match := nextLink.FindStringSubmatch(resp.Header.Get("Link")); match != nil {
		page.Next = match[1]
	}
	return page, nil
}
