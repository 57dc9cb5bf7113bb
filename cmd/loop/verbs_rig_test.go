package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"loop/dispatch/engine"
	"loop/dispatch/engine/enginetest"
	"loop/dispatch/outbox"
	"loop/ingress/control"
	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
	"loop/store"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
)

// verbRig is a configuration, a fake GitHub with the issue octo/app#1, and no daemon yet.
type verbRig struct {
	t     *testing.T
	cfg   *config.Config
	hub   *fake.Server
	repo  *fake.Repo
	issue *fake.Issue
	host  atomic.Pointer[localhost.Local] // for the daemon to ask, if a test runs any
}

func newVerbRig(t *testing.T, settings string) *verbRig {
	t.Helper()
	r := &verbRig{t: t}
	home := t.TempDir()
	t.Chdir(home)
	var err error
	r.hub, err = fake.Start(fake.Options{Token: "dummy-token", Now: func() time.Time { return time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC) }})
	r.check(err)
	t.Cleanup(r.hub.Close)
	r.repo = r.hub.AddRepo("octo/app")
	r.issue = r.repo.OpenIssue("octocat", "Crash on start", "It crashes.")

	path := r.write("config.yaml", fmt.Sprintf("stateDir: %s/state\nrepos: [octo/app]\ngithub: {baseURL: %q, writeInterval: 0s}\n%s", home, r.hub.URL(), settings))
	for name, value := range map[string]string{
		"HOME": home, "GH_TOKEN": "dummy-token", "GIT_CEILING_DIRECTORIES": filepath.Dir(home),
		environ.Config: path, environ.WorkItem: "", environ.Instance: "", environ.StateDir: "", environ.Socket: "",
	} {
		t.Setenv(name, value)
	}
	r.write("env", "")
	r.cfg, err = config.Load("")
	r.check(err)
	return r
}

func (r *verbRig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *verbRig) write(name, content string) string {
	path, err := filepath.Abs(name)
	r.check(err)
	r.check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// background runs a part of the daemon until the test ends.
func (r *verbRig) background(part func(context.Context) error) {
	var running sync.WaitGroup
	r.t.Cleanup(running.Wait)
	running.Go(func() {
		if err := part(r.t.Context()); err != nil {
			r.t.Error(err)
		}
	})
}

func (r *verbRig) holdLedger() *engine.Engine {
	return enginetest.Open(r.t, r.cfg.StateDir, r.cfg.Policy("octocat"), engine.Options{})
}

// daemon runs the ledger and the control API.
func (r *verbRig) daemon() *engine.Engine {
	ledger := r.holdLedger()
	client, err := github.New(github.Options{BaseURL: r.hub.URL(), Token: "dummy-token"})
	r.check(err)
	listener, err := control.Listen(r.cfg.StateDir)
	r.check(err)
	box := outbox.New(outbox.Options{Ledger: ledger, GitHub: client, WebURL: r.cfg.WebURL})
	r.background(box.RunVerbs)
	server := control.New(control.Options{Ledger: ledger, GitHub: client, Outbox: box, Config: r.cfg,
		Stale: func(ctx context.Context) ([]spec.Drift, error) { return r.host.Load().Stale(ctx) }})
	serve, err := server.Open(listener)
	r.check(err)
	r.background(serve)
	return ledger
}

// oldDaemon holds the ledger and knows no route.
func (r *verbRig) oldDaemon() { r.oddDaemon(http.NotFound) }

// oddDaemon holds the ledger and answers every request with answer.
func (r *verbRig) oddDaemon(answer http.HandlerFunc) {
	r.holdLedger()
	listener, err := control.Listen(r.cfg.StateDir)
	r.check(err)
	server := &http.Server{Handler: answer}
	r.t.Cleanup(func() { server.Close() })
	go server.Serve(listener) //nolint:errcheck // it ends with Close
}

// enterSession makes the process look like an agent's: an item, and a token that does not work.
func (r *verbRig) enterSession() {
	r.t.Setenv(environ.WorkItem, "octo/app#1")
	r.t.Setenv("GH_TOKEN", "not-for-agents")
}

// loop runs a command, checks its exit status and a part of its stderr, and returns its stdout.
func (r *verbRig) loop(status int, says, stdin string, args ...string) string {
	r.t.Helper()
	var stdout, stderr strings.Builder
	got := run(args, strings.NewReader(stdin), &stdout, &stderr)
	if got != status || !strings.Contains(stderr.String(), says) || says == "" && stderr.Len() > 0 {
		r.t.Fatalf("loop %.80q: status %d and stderr %q, want %d and %q", args, got, stderr.String(), status, says)
	}
	return stdout.String()
}

// recorded returns the ledger's events but the outbox's own, after checking that they replay.
func (r *verbRig) recorded() (events []spec.Event) {
	reader, err := store.OpenReader(r.t.Context(), r.cfg.StateDir)
	r.check(err)
	defer reader.Close()
	enginetest.CheckReplay(r.t, reader)
	snapshot, err := reader.Snapshot(r.t.Context())
	r.check(err)
	defer snapshot.Close()
	r.check(snapshot.Scan(r.t.Context(), func(entry *spec.Entry) bool {
		if entry.Event.Kind.Name() != spec.PostDone.Name() {
			events = append(events, entry.Event)
		}
		return true
	}))
	return events
}
