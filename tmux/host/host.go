// Package host is the Host on the daemon's own machine. It runs each agent in a
// tmux pane, reads its screen and its hooks, and pastes into it.
package host

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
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

// processEnder is a Terminal whose agents are real processes, which can leave others behind.
type processEnder interface {
	EndProcesses(ctx context.Context, item spec.Ref, nonce string, marked bool) error
}

var _ processEnder = (*tmux.Server)(nil)

// Server returns the tmux server that a configuration's sessions run in.
func Server(cfg *config.Config, boundary *environ.Boundary) *tmux.Server {
	return &tmux.Server{Binary: cfg.Tmux.Binary, StateDir: cfg.StateDir, Env: boundary.Scrubbed()}
}

type Options struct {
	Config     *config.Config
	Boundary   *environ.Boundary
	Workspaces host.Workspaces
	Executable string // this loop, for the panes' PATH and the agents' hooks

	Terminal Terminal         // default: Server(Config, Boundary)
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
		server := Server(opts.Config, opts.Boundary)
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

// stateOf leaves out what the pane has printed, if that can mean nothing. Each change costs a look.
func (h *Local) stateOf(p tmux.Pane) string {
	known, ok := h.panes.Load(p.Item)
	if !ok {
		return fmt.Sprint(p)
	}
	if known.(*pane).screenIsMute.Load() {
		return fmt.Sprint(p.Target, p.Dead, p.InputOff, p.Attached)
	}
	return fmt.Sprint(p) + known.(*pane).watch.Load().Stamp()
}

// pane is what the host remembers of one launch. Losing it costs nothing but
// certainty about a paste whose pane has vanished.
type pane struct {
	mu    sync.Mutex
	spool *agent.Spool
	echo  spec.Wait // in which text in the input box is still the last paste
	paste progress
	nonce string

	handled host.Ahead // what the item's receipt file has

	// These are as of the last call.
	screenIsMute atomic.Bool
	watch        atomic.Pointer[agent.Watch]
}

// call is one Look, Deliver, Answer, Interrupt or End.
type call struct {
	*Options
	*pane
	agent   host.Agent
	target  tmux.Target
	profile *agent.Profile
	seen    host.Observation
}

// visit runs do on an agent's pane, and returns what it saw.
func (h *Local) visit(ctx context.Context, a host.Agent, do func(*call, context.Context) error) (_ host.Observation, err error) {
	c := &call{Options: &h.opts, agent: a, target: tmux.Target{ID: a.Pane, Nonce: a.Nonce}}
	if c.profile, err = h.profileOf(a.Item, a.Profile, []string{a.Profile}); err != nil { // only a launch needs its real command
		return host.Observation{}, err
	}
	known, _ := h.panes.LoadOrStore(a.Item, new(pane))
	c.pane = known.(*pane)
	c.screenIsMute.Store(a.Ready && !c.profile.ReadsScreen())
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nonce != a.Nonce {
		c.nonce, c.spool, c.echo, c.paste = a.Nonce, nil, spec.Wait{}, progress{}
		c.handled = c.loadHandled()
	}
	if c.spool == nil || c.spool.Cursor() != a.Cursor {
		c.spool = c.profile.Spool(c.Config.StateDir, a.Item, a.Seq)
	}
	if p := a.Prompt; p != nil && (p.Receipt != c.paste.receipt || p.Text != c.paste.text) {
		c.paste = progress{receipt: p.Receipt, text: p.Text, untried: p.Fresh}
	}
	if c.handled.Receipt > c.knownReceipt() {
		c.seen.Ahead = c.handled
	}

	if err := do(c, ctx); err != nil {
		return host.Observation{}, err
	}
	if c.isAhead() {
		c.seen.Outcome, c.paste = "", progress{}
	} else if a.Prompt != nil && c.paste.sent {
		c.seen.Outcome = host.Submitted
	}
	c.watch.Store(c.spool.Watch())
	c.seen.Cursor, c.seen.Wait = c.spool.Cursor(), max(c.seen.Wait, c.paste.gap.Left(c.Now()))
	c.seen.LookAgain = c.seen.LookAgain || c.echo.Left(c.Now()) > 0 || c.spool.Turn().Ending
	return c.seen, nil
}

func noAnswer(cause error) error { return fmt.Errorf("%w: %w", host.ErrNoAnswer, cause) }
