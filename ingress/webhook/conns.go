package webhook

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// maxConns is far more than GitHub opens. Each may hold maxUnverified bytes.
	maxConns = 512
	// minStay is how long a connection has to deliver before it can lose its place.
	minStay = time.Second
	// recheck is how often a full house looks for room.
	recheck = 10 * time.Millisecond
)

// conns bounds the open connections. When it is full, the one that has gone
// longest without a signed request makes way, so idlers cannot lock GitHub out.
type conns struct {
	limit int
	mu    sync.Mutex
	open  map[net.Conn]*place
}

type place struct {
	since     time.Time // when it connected, or its last signed request was answered
	protected bool      // a signed request is being committed
}

type placeKey struct{}

func newConns() *conns { return &conns{limit: maxConns, open: map[net.Conn]*place{}} }

// admit holds up the accepting of connections until there is room for c.
func (cs *conns) admit(ctx context.Context, c net.Conn, stop <-chan struct{}) context.Context {
	p := new(place)
	for !cs.enter(c, p) {
		select {
		case <-stop:
			c.Close()
			return context.WithValue(ctx, placeKey{}, p)
		case <-time.After(recheck):
		}
	}
	return context.WithValue(ctx, placeKey{}, p)
}

func (cs *conns) enter(c net.Conn, p *place) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if len(cs.open) >= cs.limit {
		var idlest net.Conn
		oldest := time.Now().Add(-minStay)
		for other, p := range cs.open {
			if !p.protected && p.since.Before(oldest) {
				idlest, oldest = other, p.since
			}
		}
		if idlest == nil {
			return false
		}
		idlest.Close()
		delete(cs.open, idlest)
	}
	p.since, cs.open[c] = time.Now(), p
	return true
}

// protect keeps a request's connection until it has been answered.
func (cs *conns) protect(request context.Context) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	request.Value(placeKey{}).(*place).protected = true
}

func (cs *conns) changed(c net.Conn, state http.ConnState) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	switch p := cs.open[c]; {
	case state == http.StateClosed:
		delete(cs.open, c)
	case state == http.StateIdle && p != nil && p.protected:
		*p = place{since: time.Now()}
	}
}
