package resident

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"loop/spec"
	"loop/tmux/remote/wire"
)

const (
	// helloWait drops a connection whose daemon has gone.
	helloWait = time.Minute
	// linkWait is how long a verb or git waits for a link that is down.
	linkWait = 30 * time.Second
)

// Server serves one item to whichever daemon has connected last.
type Server struct {
	StateDir string
	Log      *slog.Logger
	// Build makes the Host of new settings, from the one before if there is any. The default runs real agents.
	Build func(settings wire.Settings, before *Machine) (*Machine, error)

	machine atomic.Pointer[Machine]
	calls   sync.RWMutex // each call holds it for reading
	listing struct {
		sync.Mutex
		wire.Listing
	}

	mu      sync.Mutex
	epoch   int64
	link    *yamux.Session
	session net.Listener // the agent's socket
}

// Serve takes links until ctx ends. Agents outlive it.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		go s.serveLink(ctx, conn)
	}
}

func (s *Server) serveLink(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	s.mu.Lock()
	greeting := wire.Greeting{Protocol: wire.Protocol, Epoch: s.epoch, Now: time.Now()}
	s.mu.Unlock()
	var hello wire.Hello
	tooLate := time.AfterFunc(helloWait, func() { conn.Close() })
	if wire.WriteLine(conn, greeting) != nil || wire.ReadJSON(conn, &hello) != nil || !tooLate.Stop() {
		return
	}
	link := wire.Multiplex(conn, false)
	defer link.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(ctx, func() { link.Close() })()

	handler := http.Handler(s.visitorRoutes())
	if hello.Epoch != 0 {
		if !s.takeOver(link, hello.Epoch) {
			return
		}
		handler = s.unlessReplaced(link, s.daemonRoutes())
	}
	server := &http.Server{Handler: handler, BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn)}
	_ = server.Serve(link) // it ends with the link
}

// takeOver makes a link the daemon's, and returns once no call of an earlier one is under way or can begin.
func (s *Server) takeOver(link *yamux.Session, epoch int64) bool {
	s.mu.Lock()
	earlier, isNext := s.link, epoch == s.epoch+1
	if isNext {
		s.epoch, s.link = epoch, link
	}
	s.mu.Unlock()
	if isNext && earlier != nil {
		earlier.Close()
		s.calls.Lock()
		defer s.calls.Unlock()
	}
	return isNext
}

// unlessReplaced refuses a call that was still on its way when its link was replaced.
func (s *Server) unlessReplaced(link *yamux.Session, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.calls.RLock()
		defer s.calls.RUnlock()
		if link.IsClosed() {
			http.Error(w, "the link has been replaced", http.StatusConflict)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// openSession opens the agent's socket, each connection to which becomes a stream to the daemon.
func (s *Server) openSession(path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := os.Stat(path); err == nil && s.session != nil {
		return nil
	}
	listener, err := Listen(path)
	if err != nil {
		return err
	}
	s.session = listener
	go Forward(listener, s.openStream)
	return nil
}

func (s *Server) openStream() (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(context.Background(), linkWait)
	defer cancel()
	for {
		s.mu.Lock()
		link := s.link
		s.mu.Unlock()
		if stream, err := link.Open(); err == nil {
			return stream, nil
		}
		if spec.Sleep(ctx, 5*poll) != nil {
			return nil, errors.New("the link is down")
		}
	}
}

// Forward joins each connection to one from dial, until the listener is closed.
func Forward(listener net.Listener, dial func() (io.ReadWriteCloser, error)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // too many files are open
			time.Sleep(poll)
			continue
		}
		go func() {
			defer conn.Close()
			if other, err := dial(); err == nil {
				wire.Splice(conn, other)
			}
		}()
	}
}
