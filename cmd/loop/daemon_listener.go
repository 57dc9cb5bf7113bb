package main

import (
	"context"
	"net"
)

// server is the webhook's or the control API's.
type server[S any] interface {
	Serve(context.Context, net.Listener) error
	Follow(next S)
}

// socket is served by one server from start to end, through every reload. One
// that shut down would drop the connections whose request it had not read yet,
// and GitHub never sends a webhook twice.
type socket[S server[S]] struct {
	listener net.Listener
	address  string // as configured
	server   S
	stop     func() // nil until it is served
}

// answerAs has the socket answered as next would answer it. A failure to serve goes to fail.
func (s *socket[S]) answerAs(ctx context.Context, next S, fail func(error)) {
	if s.stop != nil {
		s.server.Follow(next)
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	s.server, s.stop = next, func() { cancel(); <-done }
	go func() {
		defer close(done)
		if err := next.Serve(ctx, s.listener); err != nil {
			fail(err)
		}
	}()
}

// close lets the requests under way finish, if there is a socket.
func (s *socket[S]) close() {
	switch {
	case s == nil:
	case s.stop != nil:
		s.stop()
	default:
		s.listener.Close()
	}
}
