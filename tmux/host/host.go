// Package host is the Host on the daemon's own machine. It runs each agent in a
// tmux pane, reads its screen and its hooks, and pastes into it.
package host

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
	"loop/tmux"
	"loop/tmux/agent"
	"loop/tmux/environ"
)

// Terminal is tmux, as *tmux.Servers drives it.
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

// processEnder is a Terminal whose agents are real processes, which can leave others behind.
type processEnder interface {
	EndProcesses(ctx context.Context, item spec.Ref, nonce string, marked bool) error
}

var _ processEnder = (*tmux.Servers)(nil)

// Servers returns the tmux servers that a configuration's sessions run in.
func Servers(cfg *config.Config, boundary *environ.Boundary) *tmux.Servers {
	return &tmux.Servers{Binary: cfg.Tmux.Binary, StateDir: cfg.StateDir, Env: boundary.Scrubbed()}
}

type Options struct {
	Config     *config.Config
	Boundary   *environ.Boundary
	Workspaces host.Workspaces
	Executable string // this loop, for the panes' PATH and the agents' hooks

	Terminal Terminal         // default: Servers(Config, Boundary)
	Now      func() time.Time // default: time.Now
	Log      *slog.Logger     // default: none
}

// Local is the Host under one configuration.
type Local struct {
	host.Workspaces
	opts  Options
	panes *sync.Map // the *pane of each item
}

var _ host.Host = (*Local)(nil)

// New checks the agent's settings. It touches nothing.
func New(opts Options) (*Local, error) { return (&Local{panes: new(sync.Map)}).With(opts) }

// With returns a Local under other options, which remembers all that h does.
func (h *Local) With(opts Options) (*Local, error) {
	_, err := agent.New(opts.Config.Agent)
	for _, override := range opts.Config.Overrides {
		_, own := agent.New(opts.Config.With(override).Agent)
		err = cmp.Or(err, own)
	}
	if opts.Terminal == nil {
		server := Servers(opts.Config, opts.Boundary)
		server.Log, opts.Terminal = opts.Log, server
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	return &Local{Workspaces: opts.Workspaces, opts: opts, panes: h.panes}, err
}

// Recover tidies up after an earlier daemon. Call it first, and only while holding the state directory's lock.
func (h *Local) Recover(ctx context.Context) {
	if err := h.opts.Terminal.Sweep(ctx); err != nil && ctx.Err() == nil {
		h.opts.Log.Warn("cannot clear what an earlier daemon left in tmux", "error", err)
	}
	h.opts.endOrphanedScripts(ctx)
}

func (h *Local) List(ctx context.Context) (map[string]string, error) {
	panes, err := h.opts.Terminal.Panes(ctx)
	states := make(map[string]string, len(panes))
	for _, pane := range panes {
		states[pane.Nonce] = h.stateOf(pane)
	}
	return states, err
}

// stateOf leaves out the pane's output if that cannot change the agent's phase, since each change costs a look.
func (h *Local) stateOf(p tmux.Pane) string {
	known, ok := h.panes.Load(p.Item)
	if !ok {
		return fmt.Sprint(p)
	}
	if known.(*pane).ignoresOutput.Load() {
		return fmt.Sprint(p.Target, p.Dead, p.InputOff, p.Attached)
	}
	return fmt.Sprint(p) + known.(*pane).watch.Load().Stamp()
}

func noAnswer(cause error) error { return fmt.Errorf("%w: %w", host.ErrNoAnswer, cause) }
