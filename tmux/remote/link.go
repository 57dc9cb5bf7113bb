package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"loop/spec"
	"loop/tmux/remote/wire"
)

const (
	// dialWait bounds the making of a link, a pod's start included.
	dialWait = time.Minute
	// callWait bounds a call that a host answers in milliseconds, and within its own limits if tmux hangs.
	callWait = 2 * time.Minute
	// watchGap is the least time between two listings of a host, however much it has to say.
	watchGap = time.Second
)

// link is one connection to a place's host.
type link struct {
	session *yamux.Session
	client  wire.Client
	skew    time.Duration // by which the far clock is ahead

	configured atomic.Pointer[settings] // the last that the host was given
	listing    atomic.Pointer[wire.Listing]
	listingMu  sync.Mutex
	offline    atomic.Bool // the gateway's last fetch met an outage
}

// greet reads the greeting on a new connection. It closes the connection if that fails.
func greet(ctx context.Context, conn wire.Conn) (wire.Greeting, error) {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	greeting, err := wire.ReadGreeting(conn)
	switch {
	case !stop():
		err = fmt.Errorf("%w: %w", wire.ErrNoGreeting, ctx.Err())
	case errors.Is(err, wire.ErrNoGreeting):
		err = fmt.Errorf("%w: %w", err, conn.Why())
	case err != nil:
		conn.Close()
	}
	return greeting, err
}

// open makes a link. One that joins replaces the host's last link to a daemon, and one that visits leaves it.
func open(ctx context.Context, kind placement, op wire.Op) (*link, error) {
	conn, err := kind.Dial(ctx, op)
	if err != nil {
		return nil, err
	}
	greeting, err := greet(ctx, conn)
	if err != nil {
		return nil, err
	}
	// A smaller difference may be only the time that the greeting took.
	l := &link{skew: time.Until(greeting.Now).Truncate(time.Second)}
	var hello wire.Hello
	if op == wire.Join {
		hello.Epoch = greeting.Epoch + 1
	}
	_ = wire.WriteLine(conn, hello) // if it fails, so does the first call
	l.session = wire.Multiplex(conn, true)
	l.client = wire.NewClient(l.session)
	return l, nil
}

func (p *place) dial(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, dialWait)
	defer cancel()
	p.updateProxy()
	kind, at, err := p.placement(ctx)
	if err != nil {
		return nil, err
	}
	l, err := open(ctx, kind, wire.Join)
	if err != nil {
		return nil, err
	}
	if err = p.configure(ctx, l); err == nil {
		err = p.update(func(r *record) { r.address, r.Empty = at, false })
	}
	if err == nil {
		err = p.survey(ctx, l, false)
	}
	if err != nil {
		l.session.Close()
		return nil, err
	}
	go p.serve(l, kind)
	return l, nil
}

// serve does all that belongs to a link until it is lost.
func (p *place) serve(l *link, kind placement) {
	ctx, cancel := context.WithCancel(p.hosts.ctx)
	go func() {
		for ctx.Err() == nil {
			if p.survey(ctx, l, true) != nil && ctx.Err() == nil {
				p.nudge() // its worker finds out why
			}
			_ = spec.Sleep(ctx, watchGap)
		}
	}()
	if proxy, ok := kind.(proxied); ok {
		go p.reportRefusals(ctx, proxy)
	}
	p.serveGateways(ctx, l)
	cancel()
	l.session.Close()
	if !p.isVacant() && p.hosts.ctx.Err() == nil {
		p.nudge()
	}
}

func (p *place) nudge() {
	if nudge := p.hosts.settings.Load().Nudge; nudge != nil {
		nudge(p.item)
	}
}

// survey brings the link's listing up to date.
func (p *place) survey(ctx context.Context, l *link, wait wire.Waiting) error {
	do := wire.Survey.Do
	if !wait {
		do = timeLimited(wire.Survey)
	}
	listing, err := do(ctx, l.client, wait)
	if err != nil {
		return err
	}
	p.boundListing(&listing)
	l.listingMu.Lock()
	defer l.listingMu.Unlock()
	if before := l.listing.Load(); before == nil || listing.Serial > before.Serial {
		l.listing.Store(&listing)
	}
	return nil
}

// timeLimited is a call with callWait as its limit.
func timeLimited[Req, Res any](call wire.Call[Req, Res]) func(context.Context, wire.Client, Req) (Res, error) {
	return func(ctx context.Context, client wire.Client, req Req) (Res, error) {
		ctx, cancel := context.WithTimeout(ctx, callWait)
		defer cancel()
		return call.Do(ctx, client, req)
	}
}
