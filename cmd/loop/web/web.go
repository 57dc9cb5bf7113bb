// Package web serves the read-only page and the metrics. All that it shows of the ledger comes from store/query.
package web

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"loop/cmd/loop/view"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/config"
	"loop/store"
	"loop/store/query"
)

//go:embed templates static
var files embed.FS

// DefaultAddress is where `loop web` listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:8788"

type Options struct {
	Config     func() *config.Config
	DaemonRuns func(context.Context) bool
	// ReadLog returns what an item's agent has said and run, with the secrets masked.
	ReadLog func(ctx context.Context, it *spec.Item, after spec.LogPosition, screen bool) (spec.Log, error)
}

// Site is the page at one address.
type Site struct {
	Options
	net.Listener
	name      string // of the host that it was told to listen on
	key       string
	templates *template.Template
	token     atomic.Pointer[tokenCheck]
}

// Listen takes an address. The caller serves or closes the site.
func Listen(address, stateDir string, opts Options) (*Site, error) {
	key, err := keyIn(stateDir)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: choose a free address of this machine", err)
	}
	name, _, _ := net.SplitHostPort(address) // it could be listened on
	templates := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/*"))
	return &Site{Options: opts, Listener: listener, name: strings.ToLower(name), key: key, templates: templates}, nil
}

// URL is the site's address with its key.
func (s *Site) URL() string { return urlOf(s.Addr().String(), s.key) }

// Serve answers until ctx ends.
func (s *Site) Serve(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.page("board", s.board))
	mux.Handle("GET /items/{owner}/{repo}/{number}", s.page("timeline", s.timeline))
	mux.Handle("GET /items/{owner}/{repo}/{number}/terminal", s.page("terminal", s.terminal))
	mux.Handle("GET /why", s.page("why", s.why))
	mux.Handle("GET /charts", s.page("charts", s.charts))
	mux.Handle("GET /metrics", newMetrics(s))
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	mux.Handle("GET /", s.page("problem", func(*page) (any, error) { return nil, problem{http.StatusNotFound, "There is no such page."} }))
	server := &http.Server{Handler: s.guard(mux), ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(s.Listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// page is one request, and what its template is given.
type page struct {
	request *http.Request
	config  *config.Config

	Name       string // of its template
	Title      string
	Now        time.Time
	DaemonRuns bool
	Content    any
}

func (s *Site) newPage(r *http.Request) *page {
	return &page{request: r, config: s.Config(), Now: time.Now(), DaemonRuns: s.DaemonRuns(r.Context())}
}

// read calls ask with a snapshot of the ledger, if there is one yet.
func (p *page) read(ask func(*query.Snapshot) error) error {
	if err := query.ReadOnce(p.request.Context(), p.config.StateDir, ask); !errors.Is(err, store.ErrNoLedger) {
		return err
	}
	return nil
}

// problem is a request that cannot be answered, in words for whoever made it.
type problem struct {
	status int
	words  string
}

func (p problem) Error() string { return p.words }

func (s *Site) page(name string, content func(*page) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p, status := s.newPage(r), http.StatusOK
		p.Name = name
		var err error
		if p.Content, err = content(p); err != nil {
			known := problem{status: http.StatusInternalServerError}
			errors.As(err, &known)
			status, p.Name, p.Title, p.Content = known.status, "problem", http.StatusText(known.status), err.Error()
		}
		var html bytes.Buffer
		if err := s.templates.ExecuteTemplate(&html, p.Name+".html", p); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = html.WriteTo(w) // the browser has gone
	}
}

var functions = template.FuncMap{
	"text":      spec.Printable, // so that no invisible character reorders or hides what is around it
	"line":      spec.PrintableLine,
	"itemPath":  func(ref spec.Ref) string { return "/items/" + strings.Replace(string(ref), "#", "/", 1) },
	"condition": func(kind spec.ConditionKind) string { return prompt.ConditionNames[kind] },
	"age":       func(t time.Time) string { return view.Length(time.Since(t)) },
	"weight":    func(w spec.Weight) string { return weightClasses[w] },
	// pieces cuts loop's own words at their backticks, so that every second piece is code.
	"pieces": func(words string) []string { return strings.Split(spec.Printable(words), "`") },
	"isOdd":  func(i int) bool { return i%2 == 1 },
}

var weightClasses = map[spec.Weight]string{spec.Routine: "routine", spec.Good: "good", spec.Waiting: "warn", spec.Bad: "bad"}
