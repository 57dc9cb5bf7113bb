// Package deliver carries out what the ledger has decided for agents' sessions:
// one worker per item, in order for that item, reporting all that it sees. It
// holds no policy, and everything that it does is safe to repeat.
package deliver

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/dispatch/workspace"
	"loop/spec"
	"loop/spec/config"
	"loop/tmux"
	"loop/tmux/agent"
	"loop/tmux/environ"
)

// Terminal is tmux, as *tmux.Server drives it.
type Terminal interface {
	Sweep(ctx context.Context) error
	Panes(ctx context.Context) ([]tmux.Pane, error)
	Notes(ctx context.Context) (map[string][]byte, error)
	Launch(ctx context.Context, l tmux.Launch) (tmux.Pane, error)
	Look(ctx context.Context, t tmux.Target) (tmux.View, error)
	Paste(ctx context.Context, p tmux.Paste) (tmux.Pane, error)
	Submit(ctx context.Context, p tmux.Paste) (tmux.Pane, error)
	Scrollback(ctx context.Context, t tmux.Target) (tmux.Pane, string, error)
	End(ctx context.Context, t tmux.Target) error
}

// Workspaces is where agents work, as *workspace.Manager provides it.
type Workspaces interface {
	Prepare(ctx context.Context, plan spec.CheckoutPlan) (workspace.Workspace, error)
	Save(ctx context.Context, item spec.Ref) error
	Pushes(ctx context.Context, seen map[spec.Ref]string) ([]workspace.Push, error)
	Remove(ctx context.Context, item spec.Ref, force bool) error
}

// Options is what Workers are built from.
type Options struct {
	Ledger     spec.Ledger
	Config     *config.Config
	Boundary   *environ.Boundary
	Workspaces Workspaces
	Pull       func(ctx context.Context, pull spec.Ref) (spec.Ticket, error) // reads one from GitHub
	Executable string                                                        // this loop, for the panes' PATH and the agents' hooks

	Terminal Terminal         // default: Server(Config, Boundary)
	Now      func() time.Time // default: time.Now
	Log      *slog.Logger     // default: none
}

// Workers are the session workers of one daemon.
type Workers struct {
	opts     Options
	profile  *agent.Profile // for new launches
	renderer *prompt.Renderer

	mu      sync.Mutex
	workers map[spec.Ref]*worker
	start   func(*worker) // nil unless Run is running
}

// Server returns the tmux server that a configuration's sessions run in.
func Server(cfg *config.Config, boundary *environ.Boundary) *tmux.Server {
	return &tmux.Server{Binary: cfg.Tmux.Binary, StateDir: cfg.StateDir, Env: boundary.Scrubbed()}
}

// New checks the agent and prompt settings. It touches nothing.
func New(opts Options) (*Workers, error) {
	profile, err := agent.New(opts.Config.Agent)
	if err != nil {
		return nil, err
	}
	renderer, err := prompt.New(opts.Config.Prompt)
	if err != nil {
		return nil, err
	}
	if opts.Terminal == nil {
		opts.Terminal = Server(opts.Config, opts.Boundary)
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	return &Workers{opts: opts, profile: profile, renderer: renderer, workers: map[spec.Ref]*worker{}}, nil
}

// Step does the one task that is due for an item, in place of Run. After an
// error, or a task that has to wait for the agent, the same task is still due.
func (ws *Workers) Step(ctx context.Context, ref spec.Ref) error {
	it, err := ws.opts.Ledger.Item(ctx, ref)
	if err != nil {
		return err
	}
	ws.mu.Lock()
	w := ws.worker(ref)
	ws.mu.Unlock()
	return w.step(ctx, it)
}

// worker needs ws.mu.
func (ws *Workers) worker(ref spec.Ref) *worker {
	w := ws.workers[ref]
	if w == nil {
		w = &worker{Options: &ws.opts, all: ws, ref: ref, wake: make(chan struct{}, 1)}
		w.lookDue.Store(true)
		ws.workers[ref] = w
	}
	return w
}

func (w *worker) step(ctx context.Context, it *spec.Item) error {
	task := dispatch.Next(it)
	if err := w.follow(it); err != nil {
		return err
	}
	if w.failure != nil {
		return w.fail(ctx, *w.failure)
	}
	switch task {
	case dispatch.Launch:
		return w.launch(ctx, it)
	case dispatch.Watch:
		_, err := w.watch(ctx, it)
		return err
	case dispatch.Prepare:
		return w.prepare(ctx, it)
	case dispatch.Paste:
		return w.paste(ctx, it)
	case dispatch.End:
		return w.end(ctx, it)
	case dispatch.Cleanup:
		return w.cleanup(ctx, it)
	}
	return nil
}

// Target names the pane of an item's launch. The nonce comes from the ledger,
// so a daemon that died before it could report a start still finds the pane;
// the time keeps it apart from the panes of an earlier ledger.
func Target(it *spec.Item) tmux.Target {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", it.Ref, it.Session.Launch, it.Session.LaunchedAt.UnixMilli()))
	return tmux.Target{ID: it.Session.Pane, Nonce: fmt.Sprintf("%x", sum[:8])}
}
