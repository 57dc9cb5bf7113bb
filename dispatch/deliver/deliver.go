// Package deliver carries out what the ledger has decided for agents' sessions.
// Each item has a worker, which asks the Host to do the item's tasks in order
// and reports all that the Host sees. It holds no policy.
package deliver

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"loop/dispatch"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
)

type Options struct {
	Ledger spec.Ledger
	Host   host.Host
	Config *config.Config
	Pull   func(ctx context.Context, pull spec.Ref) (spec.Ticket, error) // reads one from GitHub; an outage is host.ErrOffline
	// Blockers reads the open issues that block one. If it is nil, none does.
	Blockers func(ctx context.Context, issue spec.Ref) ([]spec.Ref, error)
	// RunningFor is Host.Running for one item's host, so that another's trouble does not hold it up. If it is nil, there is only one.
	RunningFor func(ctx context.Context, item spec.Ref) ([]host.Found, error)
	Redact     func(text string) string // masks the secrets in an error

	Now func() time.Time // default: time.Now
	Log *slog.Logger     // default: none
}

// settings is Options made ready for use.
type settings struct {
	Options
	renderers map[config.Prompt]*prompt.Renderer
}

// Workers are the session workers of one daemon. The zero value needs Configure.
type Workers struct {
	settings      atomic.Pointer[settings]
	straysUnknown atomic.Bool // the Host has not yet said which agents run

	mu      sync.Mutex
	workers map[spec.Ref]*worker
	start   func(*worker) // nil unless Run is running
}

// Configure puts opts into effect for the tasks that begin from now on. One that is under way, such as a slow clone, goes on.
func (ws *Workers) Configure(opts Options) error {
	renderers := map[config.Prompt]*prompt.Renderer{}
	for _, repo := range append([]string{""}, opts.Config.Repos...) {
		own := opts.Config.For(repo).Prompt
		var err error
		if renderers[own], err = prompt.New(own); err != nil {
			return err
		}
	}
	if opts.RunningFor == nil {
		opts.RunningFor = func(ctx context.Context, _ spec.Ref) ([]host.Found, error) { return opts.Host.Running(ctx) }
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	ws.settings.Store(&settings{opts, renderers})
	for _, it := range opts.Ledger.OpenItems() {
		ws.Nudge(it.Ref) // new patterns may read the same screen otherwise
	}
	return nil
}

// Step does the one task that is due for an item, in place of Run. After an
// error, or a task that has to wait for the agent, the same task is still due.
func (ws *Workers) Step(ctx context.Context, ref spec.Ref) error {
	ws.mu.Lock()
	w := ws.worker(ref)
	ws.mu.Unlock()
	it, err := w.refresh(ctx)
	if err != nil {
		return err
	}
	if dispatch.CheckDue(it) != nil {
		return check(ctx, w.settings, it)
	}
	return w.step(ctx, it)
}

// worker returns an item's worker, which it makes on first use. The caller holds ws.mu.
func (ws *Workers) worker(ref spec.Ref) *worker {
	if ws.workers == nil {
		ws.workers = map[spec.Ref]*worker{}
	}
	if ws.workers[ref] == nil {
		ws.workers[ref] = &worker{all: ws, ref: ref, wake: make(spec.Wakeup, 1)}
		ws.workers[ref].lookDue.Store(true)
	}
	return ws.workers[ref]
}

// worker serves one item. Its settings and its memory belong to one goroutine.
type worker struct {
	*settings
	memory
	config   *config.Config // of its repository
	renderer *prompt.Renderer
	check    runningCheck
	all      *Workers
	ref      spec.Ref

	wake       spec.Wakeup
	lookDue    atomic.Bool // something may have happened in the pane
	strayDue   atomic.Bool // the item may have a stray
	hasStepped atomic.Bool
	running    bool // under all.mu
}

// memory is what a worker remembers of one launch. It can do without any of it after a restart.
type memory struct {
	launchID   host.LaunchID
	launchSeq  int64      // Session.Launch, which for an adopted agent is not launchID.Seq
	cursor     string     // of the Host's last observation that was recorded
	seen       spec.Phase // at the last look
	lookAgain  bool
	consumed   []int64       // deliveries that the agent took, until that is recorded
	consumedAt map[int64]int // where in the last observation's Consumed each was found
	offered    int64         // the highest delivery that was seen in a paste

	receiptsRead bool // the ledger has been told if the pane is ahead of it

	progressAt  time.Time // of the last report of tokens and activity
	progressDue spec.Wait // until the next, if there is something to report

	failure *spec.Event // until it is recorded

	prepared    spec.Event // the last delivery.prepared
	freshPrompt bool       // no call has carried its prompt yet
	pause       spec.Wait  // before the next try at a paste

	refusals     int // in a row, though the agent looked ready
	findFailures int // in a row
}

// refresh takes up the present settings, and returns the item's present state.
func (w *worker) refresh(ctx context.Context) (*spec.Item, error) {
	if s := w.all.settings.Load(); s != w.settings {
		w.settings, w.config = s, s.Config.For(w.ref.Repo())
		w.renderer = s.renderers[w.config.Prompt]
	}
	return w.Ledger.Item(ctx, w.ref)
}

func (w *worker) step(ctx context.Context, it *spec.Item) error {
	if id := LaunchID(it); id != w.launchID || it.Session.Launch != w.launchSeq {
		w.memory = memory{launchID: id, launchSeq: it.Session.Launch}
	}
	if w.failure != nil {
		return w.reportFailure(ctx, *w.failure)
	}
	if w.strayDue.Load() {
		if found, err := w.reportStray(ctx, it); found || err != nil {
			return err
		}
	}
	switch dispatch.Next(it) {
	case dispatch.Launch:
		return w.launch(ctx, it)
	case dispatch.Watch:
		_, err := w.ask(ctx, it, w.Host.Look)
		return err
	case dispatch.Prepare:
		return w.prepare(ctx, it)
	case dispatch.Paste:
		return w.paste(ctx, it)
	case dispatch.Interrupt:
		_, err := w.ask(ctx, it, w.Host.Interrupt)
		return err
	case dispatch.Answer:
		return w.answer(ctx, it)
	case dispatch.Record:
		return w.recordReview(ctx, it)
	case dispatch.End:
		return w.end(ctx, it)
	case dispatch.Cleanup:
		return w.cleanup(ctx, it)
	}
	return nil
}

// LaunchID names an item's present launch. The nonce comes from the ledger, so a
// daemon that died before it could report a start still finds the agent. The
// time keeps it apart from the launches of an earlier ledger.
func LaunchID(it *spec.Item) host.LaunchID {
	if adopted := it.Session.Adopted; adopted.Nonce != "" {
		return host.LaunchID{Item: it.Ref, Seq: adopted.Seq, Nonce: adopted.Nonce}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", it.Ref, it.Session.Launch, it.Session.LaunchedAt.UnixMilli()))
	return host.LaunchID{Item: it.Ref, Seq: it.Session.Launch, Nonce: fmt.Sprintf("%x", sum[:8])}
}
