package github

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
)

// Manifest describes an App with loop's permissions, for GitHub to create. Only a public
// App can be installed on other accounts than its owner's.
func Manifest(name, homepage, redirect string, public bool) string {
	permissions := map[string]string{"metadata": "read"}
	for _, p := range Permissions {
		if permissions[p.Key] != "write" {
			permissions[p.Key] = p.Level
		}
	}
	// It has no hook_attributes, since GitHub wants a public address in them even for a webhook that is off.
	text, _ := json.Marshal(struct { // plain data always marshals
		Name        string            `json:"name"`
		Description string            `json:"description"`
		URL         string            `json:"url"`
		Redirect    string            `json:"redirect_url"`
		Public      bool              `json:"public"`
		Permissions map[string]string `json:"default_permissions"`
	}{name, "Posts for the coding agents that loop runs.", homepage, redirect, public, permissions})
	return string(text)
}

// CreatedApp is an App that GitHub has just made from a manifest.
type CreatedApp struct {
	ID          int
	Slug, Page  string
	Owner       string
	OwnerIsUser bool
	PEM         string // its private key, which GitHub gives only once
}

// FinishManifest trades the code with which GitHub sent the browser back for the App. It needs no token.
func FinishManifest(ctx context.Context, o Options, code string) (CreatedApp, error) {
	t, err := newTransport(o)
	if err != nil {
		return CreatedApp{}, err
	}
	app, _, err := newAPI(t.base, t).Apps.CompleteAppManifest(ctx, url.PathEscape(code))
	if err != nil {
		return CreatedApp{}, explain(err)
	}
	if app.GetID() == 0 || app.GetPEM() == "" {
		return CreatedApp{}, errors.New("GitHub's answer has no App in it: check github.baseURL and any proxy")
	}
	return CreatedApp{
		ID: int(app.GetID()), Slug: app.GetSlug(), Page: app.GetHTMLURL(), PEM: app.GetPEM(),
		Owner: app.GetOwner().GetLogin(), OwnerIsUser: app.GetOwner().GetType() == "User",
	}, nil
}
