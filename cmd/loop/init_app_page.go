package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"loop/ingress/github"
)

const (
	// manifestLimit is how long GitHub allows for the whole flow.
	manifestLimit = time.Hour
	// maxAppName is GitHub's limit.
	maxAppName = 34
)

// appPage is the loopback page that sends a browser to GitHub with the App's manifest, and takes it back.
type appPage struct {
	Repos       []string
	Manifest    string
	Public      bool
	Choices     []ownerChoice
	Permissions []github.Permission

	state  string // only the user's own browser, and GitHub, know it
	finish func(code string) (github.CreatedApp, error)
	done   chan struct{}

	mu      sync.Mutex
	created github.CreatedApp
}

// ownerChoice is an account under which the App may be created.
type ownerChoice struct{ Label, Action string }

// askBrowser serves the page until GitHub has created the App.
func (s *appSetup) askBrowser(o github.Options) (github.CreatedApp, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return github.CreatedApp{}, err
	}
	ctx, cancel := context.WithTimeoutCause(s.ctx, manifestLimit, errors.New("no App was created within an hour: run `loop init --app` again"))
	defer cancel()
	address := listener.Addr().(*net.TCPAddr)
	page := s.newPage("http://" + address.String())
	page.finish = func(code string) (github.CreatedApp, error) { return github.FinishManifest(ctx, o, code) }
	server := &http.Server{Handler: page, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	defer server.Close()

	fmt.Fprintf(s.stdout, `To create the App, open this address in a browser that is signed in to GitHub:

  http://%[1]s/?state=%[2]s

If you are here over ssh, first run this on the browser's machine, with this one as HOST:

  ssh -N -L %[3]d:%[1]s HOST

Waiting for GitHub. Ctrl-C gives up.
`, address, page.state, address.Port)
	select {
	case <-page.done:
		return page.created, nil
	case <-ctx.Done():
		return github.CreatedApp{}, context.Cause(ctx)
	}
}

func (s *appSetup) newPage(root string) *appPage {
	owners, web := s.owners(), s.cfg.WebURL()
	p := &appPage{Repos: s.cfg.Repos, Public: len(owners) > 1, Permissions: github.Permissions, state: rand.Text(), done: make(chan struct{})}
	name, homepage := "loop", web
	if len(owners) > 0 {
		name, homepage = "loop-"+owners[0], web+"/"+s.cfg.Repos[0]
	}
	p.Manifest = github.Manifest(name[:min(len(name), maxAppName)], homepage, root+"/created", p.Public)
	form := "/settings/apps/new?state=" + p.state
	people := append([]string{s.login}, s.cfg.AuthorizedUsers...)
	for _, owner := range owners {
		if !slices.ContainsFunc(people, func(login string) bool { return strings.EqualFold(owner, login) }) {
			p.Choices = append(p.Choices, ownerChoice{"Create it for the organization " + owner, web + "/organizations/" + owner + form})
		}
	}
	p.Choices = append(p.Choices, ownerChoice{"Create it for " + cmp.Or(s.login, "my own account"), web + form})
	return p
}

func (p *appPage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	switch query := r.URL.Query(); {
	case subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(p.state)) != 1:
		http.Error(w, "This address is not from the running `loop init --app`. Open the whole address that it printed.", http.StatusForbidden)
	case r.URL.Path == "/":
		_ = appPageTemplate.Execute(w, p) // it fails only if the browser has gone
	case r.URL.Path == "/created" && query.Get("code") != "":
		p.takeCode(w, query.Get("code"))
	default:
		http.NotFound(w, r)
	}
}

// takeCode gets the App from GitHub, and sends the browser on to install it.
func (p *appPage) takeCode(w http.ResponseWriter, code string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.created.ID == 0 {
		created, err := p.finish(code)
		if err != nil {
			http.Error(w, "loop could not get the App from GitHub: "+err.Error()+"\nReload this page to try again.", http.StatusBadGateway)
			return
		}
		p.created = created
		defer close(p.done)
	}
	// The answer must be out, and whole, before the server closes.
	w.Header().Set("Location", github.InstallURL(p.created.Page))
	w.Header().Set("Content-Length", "0")
	w.WriteHeader(http.StatusSeeOther)
	_ = http.NewResponseController(w).Flush() // the terminal gives the address too
}

var appPageTemplate = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Create a GitHub App for loop</title>
<style>
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 42rem; margin: 2.5rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .3rem 1rem .3rem 0; border-bottom: 1px solid #8885 }
td:first-child { white-space: nowrap }
button { font: inherit; margin: 0 .5rem .5rem 0; padding: .5rem 1rem; border: 0; border-radius: 6px; background: #1f6f3a; color: #fff; cursor: pointer }
</style>
<h1>Create a GitHub App for loop</h1>
<p>loop will post as this App. GitHub then notifies you of an agent's questions, and lets you approve its pull requests.
The App's key stays on the machine that runs loop.</p>
<table>
<tr><th>Permission<th>Is for
{{- range .Permissions}}
<tr><td>{{.}}<td>{{.For}}
{{- end}}
</table>
<p>{{if .Public}}Your repositories have several owners, so the App will be public, which lets each of them install it.
{{- else}}Choose the account that owns your repositories, since only that account can install the App.{{end}}
GitHub lets you change its name, and then asks where to install it{{with .Repos}}: choose {{range $i, $repo := .}}{{if $i}}, {{end}}<b>{{$repo}}</b>{{end}}{{end}}.</p>
<form method="post">
<input type="hidden" name="manifest" value="{{.Manifest}}">
{{- range .Choices}}
<button formaction="{{.Action}}">{{.Label}}</button>
{{- end}}
</form>
</html>
`))
