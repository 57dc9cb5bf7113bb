package github

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// requestTimeout covers an answer and its body. GitHub itself gives up after 10 s.
	requestTimeout = 30 * time.Second
	// downloadTimeout is for job logs, which run to many megabytes.
	downloadTimeout = 2 * time.Minute
	// limitTries bounds how often one call runs into a limit, since persisting risks a ban.
	limitTries = 3
	// maxRefusal is ample for GitHub's error bodies, which are a few lines.
	maxRefusal = 64 << 10
)

// transport adds the token and keeps to the rate limits. Every request passes through it, and so does each redirect.
type transport struct {
	base          *url.URL
	token         string
	app           *app // if it is set, there is no token
	writeInterval time.Duration
	next          http.RoundTripper
	pace          *pacer
}

// isOwnHost reports whether u may be shown the token.
func (t *transport) isOwnHost(u *url.URL) bool {
	return u.Scheme == t.base.Scheme && strings.EqualFold(hostAndPort(u), hostAndPort(t.base))
}

func hostAndPort(u *url.URL) string {
	if u.Scheme == "https" {
		return strings.TrimSuffix(u.Host, ":443")
	}
	return strings.TrimSuffix(u.Host, ":80")
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close()
	}
	switch own := t.isOwnHost(req.URL); {
	case !own && classify(req) != read:
		return nil, fmt.Errorf("refused to follow a write to %s, which is not github.baseURL", req.URL.Host)
	case !own:
		return t.send(req, "", downloadTimeout)
	case t.app != nil:
		return t.app.roundTrip(req)
	}
	return t.sendInTurn(req, t.token, &t.pace.user)
}

// allowances returns those that requests count against. There is at least one.
func (t *transport) allowances() (all []*allowance) {
	if t.app == nil {
		return []*allowance{&t.pace.user}
	}
	for _, in := range t.app.known.all() {
		all = append(all, &in.allowance)
	}
	if all == nil {
		return []*allowance{&t.app.known.own}
	}
	return all
}

// sendInTurn sends a request to GitHub itself, when the rate limits let it.
func (t *transport) sendInTurn(req *http.Request, token string, a *allowance) (*http.Response, error) {
	kind := classify(req)
	pacedAs := kind
	if req.Context().Value(onlyReads{}) != nil {
		pacedAs = read
	}
	for try := 1; ; try++ {
		interval := t.writeInterval
		if try > 1 || req.Response != nil {
			interval = 0 // a second try or a redirect has had its turn
		}
		if err := t.pace.waitTurn(req.Context(), a, pacedAs, interval); err != nil {
			return nil, err
		}
		resp, err := t.send(req, token, requestTimeout)
		if err != nil {
			return nil, err
		}
		if resp.Header.Get("X-RateLimit-Resource") == "graphql" { // a quota of its own, which must not hold up REST
			resp.Header.Del("X-RateLimit-Remaining")
		}
		if limit := t.pace.observe(a, pacedAs, resp.StatusCode, resp.Header, peekRefusal(resp)); limit != nil {
			resp.Body.Close()
			if try == limitTries {
				return nil, limit
			}
			continue // a request that met a rate limit had no effect
		}
		// If go-github saw these headers, it would refuse calls by itself for up to an hour.
		resp.Header.Del("X-RateLimit-Remaining")
		resp.Header.Del("X-RateLimit-Reset")
		if kind != read && (resp.StatusCode == http.StatusMovedPermanently || resp.StatusCode == http.StatusFound) {
			resp.StatusCode = http.StatusTemporaryRedirect // or net/http would go on with a GET
		}
		return resp, nil
	}
}

func (t *transport) send(original *http.Request, token string, timeout time.Duration) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(original.Context(), timeout)
	req := original.Clone(ctx)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	if original.GetBody != nil {
		var err error
		if req.Body, err = original.GetBody(); err != nil {
			cancel()
			return nil, err
		}
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		cancel()
		return nil, unreachable(req.URL.Host, err)
	}
	resp.Request = original // so that no error holds the token
	resp.Body = &timedBody{resp.Body, cancel}
	return resp, nil
}

// timedBody ends its request's timeout when it is closed.
type timedBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b *timedBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}

// peekRefusal returns the text of a 403, and leaves it to be read again.
func peekRefusal(resp *http.Response) string {
	if resp.StatusCode != http.StatusForbidden {
		return ""
	}
	return peek(resp)
}

// peek returns the start of an answer's text, and leaves all of it to be read.
func peek(resp *http.Response) string {
	text, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusal)) // what came is enough to classify
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(text), resp.Body), resp.Body}
	return string(text)
}
