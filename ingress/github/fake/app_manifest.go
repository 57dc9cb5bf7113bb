package fake

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	newAppPath     = regexp.MustCompile(`^(?:/organizations/([^/]+))?/settings/apps/new$`)
	conversionPath = regexp.MustCompile(`^/app-manifests/([^/]+)/conversions$`)
	installPath    = regexp.MustCompile(`^/apps/([^/]+)/installations/new$`)
)

// serveManifestFlow plays the pages that a browser signed in as Options.Login goes through. For another request it returns nil.
func (s *Server) serveManifestFlow(req *http.Request, path string) *answer {
	if match := newAppPath.FindStringSubmatch(path); match != nil && req.Method == http.MethodPost {
		return s.newAppPage(req, match[1])
	}
	if match := conversionPath.FindStringSubmatch(path); match != nil && req.Method == http.MethodPost {
		i := slices.IndexFunc(s.apps, func(app *App) bool { return app.code == match[1] })
		if i < 0 {
			return notFound()
		}
		created := s.apps[i].json()
		created["pem"], s.apps[i].code = s.apps[i].PEM(), ""
		return reply(http.StatusCreated, created)
	}
	if match := installPath.FindStringSubmatch(path); match != nil {
		i := slices.IndexFunc(s.apps, func(app *App) bool { return app.Slug == match[1] })
		if i < 0 {
			return notFound()
		}
		return s.apps[i].installPage(req.Method == http.MethodPost)
	}
	return nil
}

func (s *Server) newAppPage(req *http.Request, organization string) *answer {
	var manifest struct {
		Name, URL   string
		Public      bool
		Redirect    string                `json:"redirect_url"`
		Permissions map[string]string     `json:"default_permissions"`
		Hook        *struct{ URL string } `json:"hook_attributes"`
	}
	err := json.Unmarshal([]byte(req.PostFormValue("manifest")), &manifest)
	if err != nil || manifest.URL == "" || len(manifest.Name) > 34 || manifest.Hook != nil && manifest.Hook.URL == "" {
		return webPage(http.StatusUnprocessableEntity, "<h1>Invalid GitHub App configuration</h1>")
	}
	app := s.addApp(strings.ToLower(manifest.Name), cmp.Or(organization, s.options.Login), manifest.Permissions)
	app.Public, app.ownerIsOrg, app.code = manifest.Public, organization != "", rand.Text()
	back := manifest.Redirect + "?" + url.Values{"code": {app.code}, "state": {req.URL.Query().Get("state")}}.Encode()
	return webPage(http.StatusOK, fmt.Sprintf(`<a id="create" href="%s">Create GitHub App</a>`, html.EscapeString(back)))
}

// installPage installs the App on all of its owner's repositories once it is confirmed.
func (app *App) installPage(confirmed bool) *answer {
	if !confirmed {
		return webPage(http.StatusOK, `<form method="post"><button id="install">Install</button></form>`)
	}
	repos := filter(app.s.repos, func(r *Repo) bool { return strings.HasPrefix(r.name, app.Owner+"/") })
	if len(repos) == 0 {
		return notFound()
	}
	app.install(repos)
	return webPage(http.StatusOK, `<p id="installed">Installed</p>`)
}

func webPage(status int, body string) *answer {
	return &answer{status, http.Header{"Content-Type": {"text/html; charset=utf-8"}}, []byte("<!doctype html>" + body)}
}
