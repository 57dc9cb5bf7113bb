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
	// evictAfter is how long a connection is safe from being closed to make room for another.
	evictAfter = time.Second
	// retryInterval is how often a new connection looks for room while the server is full.
	retryInterval = 10 * time.Millisecond
)

// connLimiter bounds the open connections. At the limit it closes the one that has gone
// longest without a signed request, so that idle connections cannot lock GitHub out.
type connLimiter struct {
	limit int
	mu    sync.Mutex
	open  map[net.Conn]*connStatus
}

type connStatus struct {
	idleSince time.Time // when it connected, or its last signed request was answered
	protected bool      // a signed request is being committed
}

type connStatusKey struct{}

// admit waits until there is room for c. Meanwhile the server accepts no other connection.
func (l *connLimiter) admit(ctx context.Context, c net.Conn, stop <-chan struct{}) context.Context {
	status := new(connStatus)
	for !l.tryAdmit(c, status) {
		select {
		case <-stop:
			c.Close()
			return context.WithValue(ctx, connStatusKey{}, status)
		case <-time.After(retryInterval):
		}
	}
	return context.WithValue(ctx, connStatusKey{}, status)
}

// tryAdmit adds c, after closing an idle connection if that is needed. It reports false if none can be closed yet.
func (l *connLimiter) tryAdmit(c net.Conn, status *connStatus) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) >= l.limit {
		var idlest net.Conn
		oldest := time.Now().Add(-evictAfter)
		for other, status := range l.open {
			if !status.protected && status.idleSince.Before(oldest) {
				idlest, oldest = other, status.idleSince
			}
		}
		if idlest == nil {
			return false
		}
		idlest.Close()
		delete(l.open, idlest)
	}
	status.idleSince, l.open[c] = time.Now(), status
	return true
}

// protect keeps a request's connection from being closed until the request is answered.
func (l *connLimiter) protect(request context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	request.Value(connStatusKey{}).(*connStatus).protected = true
}

func (l *connLimiter) onStateChange(c net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch status := l.open[c]; {
	case state == http.StateClosed:
		delete(l.open, c)
	case state == http.StateIdle && status != nil && status.protected:
		*status = connStatus{idleSince: time.Now()}
	}
}
