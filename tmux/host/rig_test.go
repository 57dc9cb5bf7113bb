package host_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"loop/dispatch"
	"loop/dispatch/deliver"
	"loop/dispatch/engine"
	"loop/dispatch/engine/enginetest"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/standin"
	"loop/tmux"
	"loop/tmux/environ"
	"loop/tmux/host"
	"loop/tmux/tmuxtest"
	"loop/tmux/workspace"
)

func TestMain(m *testing.M) {
	standin.Main()
	os.Exit(m.Run())
}

const item spec.Ref = "octo/a.js#1"

// rig is the real engine, workers and tmux. Only the agent is a stand-in.
type rig struct {
	t       *testing.T
	cfg     *config.Config
	env     []string // the daemon's
	agent   standin.Agent
	tmux    tmuxtest.Server
	ledger  *flakyLedger
	host    *host.Local
	workers *deliver.Workers
	log     lockedBuffer
	// tweak changes the options of the next daemon.
	tweak    func(*host.Options)
	comments atomic.Int64
}

func newRig(t *testing.T, setups ...func(*rig)) *rig {
	t.Parallel()
	r := &rig{t: t, cfg: config.Default(), agent: standin.Agent{Dir: t.TempDir()}, tweak: func(*host.Options) {}}
	r.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	cfg := r.cfg
	cfg.StateDir, cfg.Repos, cfg.Tmux.Binary = t.TempDir(), []string{item.Repo()}, tmuxtest.Binary()
	cfg.Workspace.Mode, cfg.Workspace.Dir = "dir", t.TempDir()
	cfg.Agent.Profile, cfg.Agent.BlockedPattern = "generic", standin.DialogText
	cfg.Retry = config.Retry{Attempts: 2, Backoff: config.Duration{Duration: time.Millisecond}}
	for _, setup := range setups {
		setup(r)
	}
	if cfg.Agent.Command == nil {
		cfg.Agent.Command = r.agent.Command()
	}
	r.tmux = tmuxtest.New(t, cfg.StateDir)
	r.ledger = &flakyLedger{Engine: enginetest.Open(t, cfg.StateDir, cfg.Policy("octocat"), engine.Options{})}
	r.restart()
	return r
}

// restart replaces the host and the workers with ones that remember nothing, as after a crash.
func (r *rig) restart() {
	log := slog.New(slog.NewTextHandler(&r.log, nil))
	boundary, err := environ.New(r.cfg, r.env, log)
	r.check(err)
	opts := host.Options{
		Config: r.cfg, Boundary: boundary, Executable: r.agent.Command()[0], Log: log,
		Workspaces: workspace.New(workspace.Options{Config: r.cfg, Env: boundary.Scrubbed()}),
	}
	r.tweak(&opts)
	r.host, err = host.New(opts)
	r.check(err)
	r.workers = new(deliver.Workers)
	r.check(r.workers.Configure(deliver.Options{Ledger: r.ledger, Host: r.host, Config: r.cfg, Redact: boundary.Redact, Now: opts.Now, Log: log}))
}

// run runs the workers until stop is called or the test ends.
func (r *rig) run() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	workers := r.workers
	r.host.Recover(ctx)
	running.Go(func() {
		if err := workers.Run(ctx); err != nil {
			r.t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) item(ref spec.Ref) *spec.Item {
	it, err := r.ledger.Item(r.t.Context(), ref)
	r.check(err)
	return it
}

func (r *rig) control(kind spec.Kind, ref spec.Ref) {
	_, err := r.ledger.Submit(r.t.Context(), spec.Event{
		Source: spec.SourceControl, Kind: kind, Item: ref, Actor: "octocat",
		Data: spec.Data{Repo: ref.Repo(), Issue: &spec.Ticket{Number: ref.Number(), State: "open"}},
	})
	r.check(err)
}

func (r *rig) comment(ref spec.Ref, body string) {
	comment := &spec.Comment{ID: r.comments.Add(1), Author: "octocat", Body: body}
	_, err := r.ledger.Submit(r.t.Context(), spec.Event{
		Source: spec.SourceWebhook, Kind: "issue_comment.created", Item: ref, Actor: "octocat",
		Data: spec.Data{Repo: ref.Repo(), Time: time.Now(), Comment: comment},
	})
	r.check(err)
}

func (r *rig) step() { r.t.Helper(); r.check(r.workers.Step(r.t.Context(), item)) }

// stepUntil takes steps for the item until a condition holds of it.
func (r *rig) stepUntil(what string, condition func(*spec.Item) bool) {
	r.t.Helper()
	tmuxtest.Wait(r.t, what, func() bool {
		if !condition(r.item(item)) {
			r.step()
		}
		return condition(r.item(item))
	})
}

func (r *rig) await(ref spec.Ref, what string, condition func(*spec.Item) bool) {
	r.t.Helper()
	tmuxtest.Wait(r.t, what, func() bool { return condition(r.item(ref)) })
}

func drained(it *spec.Item) bool { return len(it.Queue) == 0 }

func due(task dispatch.Task) func(*spec.Item) bool {
	return func(it *spec.Item) bool { return dispatch.Next(it) == task }
}

func inPhase(phase spec.Phase) func(*spec.Item) bool {
	return func(it *spec.Item) bool { return it.Session.Phase == phase }
}

// start steps the item to where its agent has taken the first prompt.
func (r *rig) start() {
	r.t.Helper()
	r.control(spec.ControlStart, item)
	r.stepUntil("the first prompt", drained)
	r.prompts(item, 1)
}

// prepare steps a new comment, "hello", to where its paste is committed and not yet made.
func (r *rig) prepare() {
	r.t.Helper()
	r.comment(item, "hello")
	r.stepUntil("the paste to be decided", due(dispatch.Paste))
}

// pasteText does what a daemon that was killed half way through the open paste did.
func (r *rig) pasteText() {
	it := r.item(item)
	events, err := r.ledger.Events(r.t.Context(), it.Paste.Seq)
	r.check(err)
	_, err = r.tmux.Paste(r.t.Context(), tmux.Paste{
		Target: r.pane().Target, Receipt: it.Receipt, Text: events[0].Data.Session.Prompt, Guard: "1", TextOnly: true,
	})
	r.check(err)
}

func (r *rig) panes() []tmux.Pane {
	panes, err := r.tmux.Panes(r.t.Context())
	r.check(err)
	return panes
}

func (r *rig) pane() tmux.Pane {
	r.t.Helper()
	panes := r.panes()
	if len(panes) != 1 {
		r.t.Fatalf("want one pane, have %+v", panes)
	}
	return panes[0]
}

func (r *rig) records(ref spec.Ref) standin.Log {
	log, err := r.agent.Log(ref)
	r.check(err)
	return log
}

// prompts waits for the item's agents to have had n prompts, and fails on more.
func (r *rig) prompts(ref spec.Ref, n int) []string {
	r.t.Helper()
	tmuxtest.Wait(r.t, fmt.Sprint(n, " prompts"), func() bool { return len(r.records(ref).Prompts()) >= n })
	log := r.records(ref)
	if len(log.Of(standin.Prompt)) != n || len(log.Of(standin.Pasted)) != n || len(log.Of(standin.Typed))+len(log.Of(standin.Approved)) > 0 {
		r.t.Fatalf("want %d pastes, each submitted; the agent got %q", n, log.Raw())
	}
	return log.Prompts()
}

// tell gives the agent an order, and waits until tmux shows the effect.
func (r *rig) tell(order standin.Order) {
	r.t.Helper()
	r.check(r.agent.Tell(item, order))
	tmuxtest.Wait(r.t, string(order), func() bool {
		view, err := r.tmux.Look(r.t.Context(), r.pane().Target)
		r.check(err)
		return view.Dead == (order == standin.Die) && strings.Contains(view.Text, standin.DialogText) == (order == standin.OpenDialog)
	})
}

// expectReports checks what the workers have reported since the last call, with a "+" within a transaction.
func (r *rig) expectReports(want string) {
	r.t.Helper()
	var got []string
	for _, events := range r.ledger.take() {
		var kinds []string
		for _, e := range events {
			kinds = append(kinds, strings.TrimSuffix(e.Kind.Action()+":"+string(e.Data.Session.Phase)+e.Data.Session.Signal, ":"))
		}
		got = append(got, strings.Join(kinds, "+"))
	}
	if got := strings.Join(got, " "); got != want {
		r.t.Errorf("the reports are %q, want %q", got, want)
	}
}

// last returns the newest report of a kind.
func (r *rig) last(kind spec.Kind) *spec.SessionReport {
	r.t.Helper()
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	for _, e := range slices.Backward(slices.Concat(r.ledger.reports...)) {
		if e.Kind == kind {
			return e.Data.Session
		}
	}
	r.t.Fatalf("there is no %s", kind)
	return nil
}

func (r *rig) scrollback() string {
	files, err := filepath.Glob(filepath.Join(host.ScrollbackDir(r.cfg.StateDir, item), "*"))
	r.check(err)
	var text []byte
	for _, file := range files {
		data, err := os.ReadFile(file)
		r.check(err)
		text = append(text, data...)
	}
	return string(text)
}

// stepOnFullDisk takes a step whose report is lost.
func (r *rig) stepOnFullDisk() {
	r.t.Helper()
	r.ledger.failEvery.Store(1)
	defer r.ledger.failEvery.Store(0)
	if err := r.workers.Step(r.t.Context(), item); !errors.Is(err, errFull) {
		r.t.Fatalf("the step returned %v", err)
	}
}

var errFull = errors.New("the disk is full")

// flakyLedger keeps the workers' reports, and can refuse them.
type flakyLedger struct {
	*engine.Engine
	failEvery, submits atomic.Int64

	mu      sync.Mutex
	reports [][]spec.Event
}

func (l *flakyLedger) Submit(ctx context.Context, events ...spec.Event) ([]spec.Entry, error) {
	if events[0].Source != spec.SourceLoop {
		return l.Engine.Submit(ctx, events...)
	}
	if every := l.failEvery.Load(); every > 0 && l.submits.Add(1)%every == 0 {
		return nil, errFull
	}
	l.mu.Lock() // whoever sees the new state then sees the report
	defer l.mu.Unlock()
	entries, err := l.Engine.Submit(ctx, events...)
	var recorded []spec.Event
	for _, entry := range entries {
		if entry.Event.Seq != 0 {
			recorded = append(recorded, entry.Event)
		}
	}
	if len(recorded) > 0 {
		l.reports = append(l.reports, recorded)
	}
	return entries, err
}

func (l *flakyLedger) take() (reports [][]spec.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	reports, l.reports = l.reports, nil
	return reports
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}
