package github

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// This file chooses the installation whose token a request is sent with.

var repoInPath = regexp.MustCompile(`^(repos/[^/]+/[^/]+|repositories/\d+)(?:/|$)`)

// addressOf returns the repository that a request names, or "".
func (a *app) addressOf(req *http.Request) string {
	if match := repoInPath.FindStringSubmatch(strings.TrimPrefix(req.URL.EscapedPath(), a.transport.base.EscapedPath())); match != nil {
		return strings.ToLower(match[1])
	}
	if !isGraphQL(req) || req.GetBody == nil {
		return ""
	}
	body, err := req.GetBody()
	if err != nil {
		return ""
	}
	defer body.Close()
	text, _ := io.ReadAll(body) // it is in memory
	variables := gjson.GetBytes(text, "variables")
	if owner, name := variables.Get("owner").Str, variables.Get("name").Str; owner != "" && name != "" {
		return repoAddress(owner + "/" + name)
	}
	return ""
}

func isGraphQL(req *http.Request) bool { return strings.HasSuffix(req.URL.Path, "/graphql") }

// roundTrip sends a request with its repository's token. If that is refused for a reason that may have passed, it tries once more.
func (a *app) roundTrip(req *http.Request) (*http.Response, error) {
	ctx, address := req.Context(), a.addressOf(req)
	if address == "" {
		return a.tryEach(req)
	}
	in, token, err := a.tokenAt(ctx, address)
	if err != nil {
		return nil, err
	}
	resp, err := a.transport.sendInTurn(req, token, &in.allowance)
	if err != nil {
		return nil, err
	}
	outOfReach := resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusForbidden
	switch {
	case resp.StatusCode == http.StatusUnauthorized:
		a.known.dropToken(in, token)
	case outOfReach && a.known.at(address).recent.Left(a.now()) == 0:
		// The repository may have left the installation, or the installation may have new permissions.
		if _, _, err := a.lookUp(ctx, address); err != nil {
			resp.Body.Close()
			return nil, err
		}
	default:
		return resp, nil
	}
	in, newToken, err := a.tokenAt(ctx, address)
	if err == nil && newToken == token {
		return resp, nil
	}
	resp.Body.Close()
	if err != nil {
		return nil, err
	}
	return a.transport.sendInTurn(req, newToken, &in.allowance)
}

// tryEach sends a request that names no repository, such as a GraphQL mutation of a node. It starts with the
// installation that was used last, which has usually just read that node, and goes on while GitHub denies access.
func (a *app) tryEach(req *http.Request) (resp *http.Response, err error) {
	candidates := a.known.all()
	if len(candidates) == 0 {
		return a.transport.sendInTurn(req, "", &a.known.own)
	}
	a.known.mu.Lock()
	if i := slices.Index(candidates, a.known.latest); i > 0 {
		candidates[0], candidates[i] = candidates[i], candidates[0]
	}
	a.known.mu.Unlock()
	for i, in := range candidates {
		next, nextErr := a.sendAs(req, in)
		done := nextErr == nil && !deniesAccess(next) || nextErr != nil && Status(nextErr)/100 != 4
		if i == 0 || done { // the first is the likeliest to say why it cannot be done
			resp, next, err = next, resp, nextErr
		}
		if next != nil {
			next.Body.Close()
		}
		if done {
			break
		}
	}
	return resp, err
}

// sendAs sends a request with an installation's token, and again with a new one after a 401.
func (a *app) sendAs(req *http.Request, in *installation) (*http.Response, error) {
	for try := 1; ; try++ {
		token, err := a.tokenOf(req.Context(), in)
		if err != nil {
			return nil, err
		}
		resp, err := a.transport.sendInTurn(req, token, &in.allowance)
		if err != nil || resp.StatusCode != http.StatusUnauthorized || try > 1 {
			return resp, err
		}
		resp.Body.Close()
		a.known.dropToken(in, token)
	}
}

func deniesAccess(resp *http.Response) bool {
	if !isGraphQL(resp.Request) {
		return resp.StatusCode == http.StatusNotFound
	}
	kind := gjson.Get(peek(resp), "errors.0.type").Str
	return kind == "NOT_FOUND" || kind == "FORBIDDEN"
}
