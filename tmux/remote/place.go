package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux/remote/wire"
)

const (
	// The gap between two tries at a link doubles between these while they fail.
	minRedial, maxRedial = 100 * time.Millisecond, 10 * time.Second
	// pendingLinger lets a pod wait for a node or an image between the tries of its launch.
	pendingLinger = 10 * time.Minute
	// shutWait bounds a try at taking a place down, and is also the time until the next.
	shutWait = time.Minute
)

// place is where one item runs on one host. It comes up when it is called, and goes down when it has had no agent for a while.
type place struct {
	hosts      *Hosts
	name       string
	item       spec.Ref
	dir        string // in the daemon's state directory
	assignment atomic.Pointer[Assignment]
	record     atomic.Pointer[record]
	saving     sync.Mutex

	turn     *semaphore.Weighted // to connect or take down; it guards the next three
	failure  error               // of the last try at a link
	failures int
	nextTry  time.Time

	reconnecting atomic.Bool

	mu    sync.Mutex
	link  *link
	calls int
	idle  *time.Timer

	signalsSpent time.Time // up to when the budget of signals is used
}

func newPlace(h *Hosts, name string, item spec.Ref) *place {
	p := &place{hosts: h, name: name, item: item, dir: placeDir(h.settings.Load().Config, name, item), turn: semaphore.NewWeighted(1)}
	r := readRecord(p.dir)
	if r.Item == "" {
		r.Agent = unknownAgent
	}
	p.record.Store(&r)
	p.assignment.Store(new(Assignment))
	p.idle = time.AfterFunc(pendingLinger, func() {
		ctx, cancel := context.WithTimeout(h.ctx, shutWait)
		defer cancel()
		p.takeDownIfVacant(ctx)
	})
	return p
}

func (p *place) currentLink() *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.link == nil || p.link.session.IsClosed() {
		return nil
	}
	return p.link
}

func (p *place) dropLink() {
	p.mu.Lock()
	l := p.link
	p.link = nil
	p.mu.Unlock()
	if l != nil {
		l.session.Close()
	}
}

// listing is nil while the link is down.
func (p *place) listing() *wire.Listing {
	if l := p.currentLink(); l != nil {
		return l.listing.Load()
	}
	return nil
}

func (p *place) hasLaunch(nonce string) bool {
	listing := p.listing()
	return nonce != "" && listing != nil && listing.States[nonce] != ""
}

// withLink runs do on the place's link, which it makes if there is none.
func withLink[T any](ctx context.Context, p *place, do func(*link) (T, error)) (T, error) {
	p.mu.Lock()
	p.calls++
	p.mu.Unlock()
	linger := p.hosts.settings.Load().Linger
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.calls--
		p.idle.Reset(linger)
	}()
	l, err := p.connect(ctx)
	if err == nil && l.configured.Load() != p.hosts.settings.Load() {
		err = p.configure(ctx, l)
	}
	if errors.Is(err, wire.ErrAbsent) {
		linger = pendingLinger
	}
	if err != nil {
		return *new(T), &unreached{p.name, err}
	}
	return do(l)
}

// unreached is the error of a call that was not sent.
type unreached struct {
	host  string
	cause error
}

func (e *unreached) Error() string   { return fmt.Sprintf("host %s: %v", e.host, e.cause) }
func (e *unreached) Unwrap() []error { return []error{host.ErrNoAnswer, e.cause} }

func isUnreached(err error) bool { return errors.As(err, new(*unreached)) }

// reconnect has a link made and its host told the settings, though no worker makes a call.
func (p *place) reconnect() {
	if !p.reconnecting.CompareAndSwap(false, true) {
		return
	}
	defer p.reconnecting.Store(false)
	if p.isVacant() {
		p.idle.Reset(p.hosts.settings.Load().Linger)
		return
	}
	_, err := withLink(p.hosts.ctx, p, func(*link) (wire.None, error) { return wire.None{}, nil })
	if errors.Is(err, wire.ErrAbsent) {
		_ = p.update(func(r *record) { r.Agent = "" }) // else it is asked again
	}
}

func (p *place) connect(ctx context.Context) (*link, error) {
	if l := p.currentLink(); l != nil {
		return l, nil
	}
	if err := p.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer p.turn.Release(1)
	if l := p.currentLink(); l != nil {
		return l, nil
	}
	if wait := time.Until(p.nextTry); wait > minRedial && p.failure != nil {
		return nil, p.failure
	} else if err := errors.Join(p.hosts.ctx.Err(), spec.Sleep(ctx, wait)); err != nil {
		return nil, err
	}
	if err := p.update(func(r *record) { r.Up = true }); err != nil {
		return nil, err
	}
	l, err := p.dial(ctx)
	p.failure = err
	if err == nil || ctx.Err() != nil {
		p.failure, p.failures = nil, 0
	}
	p.failures++
	p.nextTry = time.Now().Add(spec.Backoff(minRedial, maxRedial, p.failures))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.link = l
	return l, err
}

// takeDownIfVacant ends what runs in a place that has no agent. Its files stay.
func (p *place) takeDownIfVacant(ctx context.Context) {
	if p.turn.Acquire(ctx, 1) != nil {
		return
	}
	defer p.turn.Release(1)
	before := p.record.Load()
	vacant := before.Agent == ""
	if l := p.currentLink(); !vacant && l != nil && len(l.listing.Load().States) == 0 {
		vacant = p.survey(ctx, l, false) == nil && len(l.listing.Load().States) == 0
	}
	p.mu.Lock()
	l, isDue := p.link, vacant && before.Up && p.calls == 0 && p.record.Load() == before
	if isDue {
		p.link = nil
	}
	p.mu.Unlock()
	if !isDue {
		return
	}
	if l != nil {
		l.session.Close()
	}
	err := p.update(func(r *record) { r.Agent = "" })
	if err == nil {
		err = p.shut(ctx, wire.Stop)
	}
	if err == nil {
		err = p.update(func(r *record) { r.Up = false })
	}
	if s := p.hosts.settings.Load(); err != nil && p.hosts.ctx.Err() == nil {
		s.Log.Warn("a place with no agent is still up; trying again", "item", p.item, "host", p.name, "error", s.Boundary.Redact(err.Error()))
		p.idle.Reset(shutWait)
	}
}

// erase deletes the place with all its files.
func (p *place) erase(ctx context.Context) error {
	if err := p.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.turn.Release(1)
	p.dropLink()
	if err := p.shut(ctx, wire.Erase); err != nil {
		return &unreached{p.name, err}
	}
	p.idle.Stop()
	p.record.Store(new(record))
	p.hosts.forget(p)
	return os.RemoveAll(p.dir)
}

func (p *place) shut(ctx context.Context, op wire.Op) error {
	ctx, cancel := context.WithTimeout(ctx, shutWait)
	defer cancel()
	kind, _, err := p.placement(ctx)
	if err != nil {
		return err
	}
	return kind.Shut(ctx, op)
}
