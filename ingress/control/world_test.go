package control

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"loop/dispatch/deliver"
	"loop/dispatch/engine/enginetest"
	"loop/dispatch/outbox"
	"loop/ingress"
	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
	"loop/spec/config"
)

// The people: the token is the bot's, which is not authorized.
const (
	maintainer = "alice"
	stranger   = "mallory"
	bot        = "loop-bot"
)

// world is a control server on a real socket and ledger, with a fake GitHub whose webhooks reach that ledger.
type world struct {
	*api.Client
	t          *testing.T
	ctx        context.Context
	dir        string
	hub        *fake.Server
	repo       *fake.Repo
	ledger     *watchedLedger
	server     *Server
	cfg        *config.Config
	stop       func()
	stopOutbox func()
	nudged     chan spec.Ref
}

// watchedLedger keeps the last control event that was recorded, and can fail as a full disk does.
type watchedLedger struct {
	spec.Ledger
	full atomic.Bool
	last atomic.Pointer[spec.Entry]
	sets sync.Map // by spec.Ref, a func(*spec.Item) that stands in for what a session would have recorded
}

func (l *watchedLedger) Item(ctx context.Context, ref spec.Ref) (*spec.Item, error) {
	item, err := l.Ledger.Item(ctx, ref)
	if set, ok := l.sets.Load(ref); ok && err == nil {
		item = item.Clone()
		set.(func(*spec.Item))(item)
	}
	return item, err
}

// set changes how the server sees an item.
func (w *world) set(issue *fake.Issue, change func(*spec.Item)) {
	w.ledger.sets.Store(issue.Ref(), change)
}

func (l *watchedLedger) Submit(ctx context.Context, events ...spec.Event) ([]spec.Entry, error) {
	if l.full.Load() {
		return nil, errors.New("disk full")
	}
	entries, err := l.Ledger.Submit(ctx, events...)
	for _, entry := range entries {
		if entry.Event.Kind.Name() == "control" && entry.Event.Seq != 0 {
			l.last.Store(&entry)
		}
	}
	return entries, err
}

func newWorld(t *testing.T) *world { return newWorldIn(t, t.TempDir()) }

func newWorldIn(t *testing.T, stateDir string) *world {
	t.Helper()
	cfg := config.Default()
	cfg.Repos, cfg.AuthorizedUsers, cfg.GitHub.WriteInterval = []string{"octo/app"}, []string{maintainer}, config.Duration{}
	w := &world{t: t, ctx: t.Context(), dir: stateDir, nudged: make(chan spec.Ref, 1)}
	w.ledger = &watchedLedger{Ledger: enginetest.New(t, cfg.Policy(bot))}

	// With the webhook ahead of the answer, none is left on its way when a test ends.
	w.hub = must(fake.Start(fake.Options{Login: bot, Quirks: fake.Quirks{WebhookFirst: true}, Head: func(_, branch string) string {
		if branch == "unpushed" {
			return ""
		}
		return strings.Repeat("a", 40)
	}}))
	t.Cleanup(w.hub.Close)
	cfg.GitHub.BaseURL = w.hub.URL()
	w.repo = w.hub.AddRepo("octo/app")
	w.hub.OnWebhook(func(hook fake.Webhook) {
		if _, err := w.ledger.Ledger.Submit(context.Background(), must(ingress.Translate(spec.SourceWebhook, hook.Event, hook.Body))); err != nil {
			t.Errorf("record a webhook: %v", err)
		}
	})

	w.cfg, cfg.StateDir = cfg, w.dir
	w.start()
	w.Client = api.NewClient(w.dir)
	return w
}

// start runs a server and an outbox that know nothing but what the ledger holds.
func (w *world) start() {
	client := must(github.New(github.Options{BaseURL: w.hub.URL(), Token: "dummy-token"}))
	box := outbox.New(outbox.Options{Ledger: w.ledger, GitHub: client, WebURL: w.cfg.WebURL})
	ctx, cancel := context.WithCancel(w.ctx)
	var sender sync.WaitGroup
	sender.Go(func() { _ = box.RunVerbs(ctx) })
	w.stopOutbox = func() { cancel(); sender.Wait() }
	w.t.Cleanup(w.stopOutbox)
	w.server = New(Options{
		Ledger: w.ledger, Config: w.cfg, Version: "1.2.3", Nudge: func(item spec.Ref) { w.nudged <- item }, GitHub: client, Outbox: box,
		Stale:   func(context.Context) ([]spec.Drift, error) { return nil, nil },
		ReadLog: deliver.LogReader{}.Read, // no item here has had an agent
	})
	w.stop = serve(w.t, w.server, w.dir)
}

func (w *world) restart() {
	w.stop()
	w.stopOutbox()
	w.start()
}

// awaitRecord waits for the first control event.
func (w *world) awaitRecord() {
	for deadline := time.Now().Add(time.Minute); w.ledger.last.Load() == nil; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatal("nothing was recorded")
		}
	}
}

// serve runs a server on dir's socket until the test ends or stop is called.
func serve(t *testing.T, s *Server, dir string) (stop func()) {
	t.Helper()
	run := must(s.Open(must(Listen(dir))))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := run(ctx); err != nil {
			t.Errorf("Serve: %v", err)
		}
	}()
	stop = func() { cancel(); <-ended }
	t.Cleanup(stop)
	return stop
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// started opens an issue and has the maintainer label it.
func (w *world) started(by string) (*fake.Issue, api.Target) {
	issue := w.repo.OpenIssue(by, "Crash on start", "It crashes.")
	issue.Label(maintainer, "loop")
	return issue, api.Target{Item: string(issue.Ref()), Agent: string(issue.Ref())}
}

func (w *world) item(ref spec.Ref) *spec.Item { return must(w.ledger.Item(w.ctx, ref)) }

func (w *world) lastEvent() spec.Event { return w.ledger.last.Load().Event }

// wantFailure checks an error's code, and that it says each of the words.
func wantFailure(t *testing.T, err error, code api.Code, words ...string) {
	t.Helper()
	var failure *api.Error
	if !errors.As(err, &failure) || failure.Code != code || failure.Cause == "" || failure.Fix == "" {
		t.Fatalf("got %#v, want a %s error with a cause and a fix", err, code)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
}
