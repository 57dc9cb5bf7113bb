package api

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"
)

// Serve runs an HTTP server until ctx ends, gives the requests under way some time to finish, and closes it.
func Serve(ctx context.Context, server *http.Server, listener net.Listener, grace time.Duration) error {
	defer server.Close()
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	select {
	case err := <-stopped:
		return fmt.Errorf("serve %s: %w", listener.Addr(), err)
	case <-ctx.Done():
	}
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	_ = server.Shutdown(limited) // a request that is cut off has had no answer, so its caller knows
	<-stopped                    //nolint:errcheck // after Shutdown it is ErrServerClosed
	return nil
}
