package daemon

import (
	"context"
	"fmt"
	"net"

	"loop/ingress/webhook"
)

// webhookListener is served by one server from start to end, through every reload. A server that shut
// down would drop the connections whose request it had not read yet, and GitHub never sends a webhook twice.
type webhookListener struct {
	net.Listener
	address string          // as configured
	server  *webhook.Server // nil until it is served
	stop    func()          // lets the requests under way finish
}

// listenerFor returns the listener that s needs: none, the one in use, or a new one.
func (d *daemon) listenerFor(s *services) (*webhookListener, error) {
	if s.webhook == nil {
		return nil, nil
	}
	address := s.config.Webhook.Listen
	if d.webhook != nil && d.webhook.address == address {
		return d.webhook, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: set webhook.listen to a free address", err)
	}
	return &webhookListener{Listener: listener, address: address}, nil
}

// serveWebhooks makes listener the one in use, and has it answered as server would answer it.
func (d *daemon) serveWebhooks(listener *webhookListener, server *webhook.Server) {
	if d.webhook != nil && d.webhook != listener {
		d.webhook.stop()
	}
	d.webhook = listener
	switch {
	case listener == nil:
	case listener.server != nil:
		listener.server.Follow(server)
	default:
		ctx, cancel := context.WithCancel(d.ctx)
		done := make(chan struct{})
		listener.server, listener.stop = server, func() { cancel(); <-done }
		d.lasting.Go(func() error { defer close(done); return server.Serve(ctx, listener.Listener) })
	}
}
