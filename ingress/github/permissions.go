package github

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

// Permission is one of GitHub's repository permissions that loop uses.
type Permission struct {
	Key, Name string // in the API, and on GitHub's pages
	Level     string // "read" or "write"
	For       string // what loop needs it for
	Optional  bool   // comments are heard and answered without it

	probe string // a path under a repository that takes it
}

func (p Permission) String() string { return p.Name + ": " + p.Level }

// Permissions is all that loop needs, besides Metadata: read, which everything has.
var Permissions = []Permission{
	{Key: "issues", Name: "Issues", Level: "write", For: "reading and commenting on issues", probe: "issues"},
	{Key: "pull_requests", Name: "Pull requests", Level: "write", For: "opening, editing and commenting on pull requests", probe: "pulls"},
	{Key: "contents", Name: "Contents", Level: "read", For: "fetching the code and opening pull requests", probe: "commits"},
	{Key: "contents", Name: "Contents", Level: "write", For: "marking a draft ready and resolving a review thread", Optional: true, probe: "git/refs"},
	{Key: "actions", Name: "Actions", Level: "read", For: "reading workflow runs and their logs", Optional: true, probe: "actions/runs"},
	{Key: "checks", Name: "Checks", Level: "read", For: "reading check runs", Optional: true, probe: "commits/{branch}/check-runs"},
	{Key: "statuses", Name: "Commit statuses", Level: "read", For: "reading commit statuses", Optional: true, probe: "commits/{branch}/status"},
}

// Access is what loop may not do in a repository.
type Access struct {
	Missing      []Permission
	MissingScope bool   // a classic token lacks the scope repo
	WritesUnseen bool   // nothing shows whether this kind of token may write
	Page         string // of the App's installation
}

// Access finds out which of the Permissions loop lacks in a repository. It changes nothing.
func (c *Client) Access(ctx context.Context, repo *gh.Repository) (access Access, err error) {
	if app := c.transport().app; app != nil {
		_, answer, err := app.lookUp(ctx, repoAddress(repo.GetFullName()))
		access.Page = answer.Page
		access.Missing = slices.DeleteFunc(slices.Clone(Permissions), func(p Permission) bool {
			return answer.Permissions[p.Key] == p.Level || answer.Permissions[p.Key] == "write"
		})
		return access, err
	}
	header, err := c.probe(ctx, http.MethodGet, "repos/"+repo.GetFullName(), nil)
	if err != nil {
		return access, err
	}
	fineGrained := strings.HasPrefix(c.transport().token, "github_pat_")
	if listed := header.Values("X-OAuth-Scopes"); listed != nil && !fineGrained {
		scopes := strings.Fields(strings.ReplaceAll(strings.Join(listed, ","), ",", " "))
		access.MissingScope = !slices.Contains(scopes, "repo") && (repo.GetPrivate() || !slices.Contains(scopes, "public_repo"))
		return access, nil
	}
	access.WritesUnseen = !fineGrained
	for _, p := range Permissions {
		address := "repos/" + repo.GetFullName() + "/" + strings.ReplaceAll(p.probe, "{branch}", url.PathEscape(repo.GetDefaultBranch()))
		switch {
		case p.Key == "checks" && fineGrained: // it cannot be given
			continue
		case p.Level == "write" && fineGrained:
			// GitHub lists such a token's permissions nowhere. A request without its required fields can create nothing, and gets 403 or 422.
			_, err = c.probe(ctx, http.MethodPost, address, struct{}{})
		case p.Level == "write" && p.Optional:
			continue
		default:
			_, err = c.probe(ctx, http.MethodGet, address+"?per_page=1", nil)
		}
		if lacksPermission(err) {
			access.Missing = append(access.Missing, p)
		} else if err != nil && !Permanent(err) {
			return access, err
		}
	}
	return access, nil
}

func (c *Client) probe(ctx context.Context, method, address string, body any) (http.Header, error) {
	req, err := c.api().NewRequest(method, address, body)
	if err != nil {
		return nil, err
	}
	resp, err := c.api().Do(ctx, req, nil)
	if err != nil {
		return nil, explain(err)
	}
	return resp.Header, nil
}
