package main

import (
	"errors"
	"net"
	"sync"
)

// sharedListener keeps a socket open while one server gives way to the next, so
// that a reload refuses no connection: GitHub never sends a webhook twice.
type sharedListener struct {
	net.Listener
	address  string // as configured
	accepted chan accepted
	closed   chan struct{}
}

type accepted struct {
	conn net.Conn
	err  error
}

func share(listener net.Listener, address string) *sharedListener {
	l := &sharedListener{Listener: listener, address: address, accepted: make(chan accepted), closed: make(chan struct{})}
	go func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			select {
			case l.accepted <- accepted{conn, err}:
			case <-l.closed:
				if conn != nil {
					conn.Close()
				}
			}
		}
	}()
	return l
}

// close closes the socket itself, if there is one.
func (l *sharedListener) close() {
	if l != nil {
		close(l.closed)
		l.Close()
	}
}

// lease returns a listener that a server may close without closing the socket.
func (l *sharedListener) lease() net.Listener {
	ended := make(chan struct{})
	return &lease{l, ended, sync.OnceFunc(func() { close(ended) })}
}

type lease struct {
	*sharedListener
	ended chan struct{}
	end   func()
}

func (l *lease) Accept() (net.Conn, error) {
	select {
	case next := <-l.accepted:
		return next.conn, next.err
	case <-l.ended:
		return nil, net.ErrClosed
	}
}

func (l *lease) Close() error {
	l.end()
	return nil
}
