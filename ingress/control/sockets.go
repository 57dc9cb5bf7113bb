package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"loop/spec"
	"loop/spec/api"
)

const (
	// readTimeout is ample for a megabyte over a local socket.
	readTimeout = 30 * time.Second
	// drainTimeout lets a post that is under way finish and be recorded, without holding up a stop.
	drainTimeout = 3 * time.Second
)

// Open opens a socket for each session, now and as sessions start. It returns the function that
// answers on those and on the operator's listener until its context ends, and then closes them all.
func (s *Server) Open(listener net.Listener) (serve func(context.Context) error, err error) {
	opts := s.opts.Load()
	server := &http.Server{
		Handler: http.HandlerFunc(s.serveHTTP),
		BaseContext: func(l net.Listener) context.Context {
			socket, _ := l.(sessionSocket)
			return context.WithValue(context.Background(), callerKey{}, caller{uid: os.Getuid(), session: socket.item})
		},
		ConnContext:  withCaller,
		ReadTimeout:  readTimeout,
		WriteTimeout: api.MaxWork + readTimeout,
		ErrorLog:     slog.NewLogLogger(opts.Log.Handler(), slog.LevelWarn),
	}
	// A daemon that was killed has left its sessions' sockets behind.
	if err := os.RemoveAll(api.SessionSocketDir(opts.Config.StateDir)); err != nil {
		return nil, fmt.Errorf("remove the sessions' old sockets: %w", err)
	}
	sessions := &sessionSockets{opts: opts, server: server, open: map[spec.Ref]net.Listener{}}
	unsubscribe := opts.Ledger.Subscribe(func(change spec.Change) { sessions.update(change.Items...) })
	sessions.update(opts.Ledger.Global().Slots...)

	return func(ctx context.Context) error {
		defer unsubscribe()
		return api.Serve(ctx, server, listener, drainTimeout)
	}, nil
}

// sessionSockets keeps a socket open for each item that has a session.
type sessionSockets struct {
	opts   *Options
	server *http.Server

	mu   sync.Mutex
	open map[spec.Ref]net.Listener
}

type sessionSocket struct {
	net.Listener
	item spec.Ref
}

// update opens or closes the sockets of the items. It runs as part of the commit
// that decides a launch, so a socket is there before its agent is given a prompt.
func (s *sessionSockets) update(items ...spec.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, item := range items {
		wanted := slices.Contains(s.opts.Ledger.Global().Slots, item)
		switch socket, isOpen := s.open[item]; {
		case isOpen && !wanted:
			socket.Close()
			delete(s.open, item)
		case wanted && !isOpen:
			socket, err := listenAt(api.SessionSocketPath(s.opts.Config.StateDir, item))
			if err != nil {
				s.opts.Log.Error("a session has no socket, so its agent cannot reach GitHub", "item", item, "error", err)
				continue
			}
			s.open[item] = socket
			go s.server.Serve(sessionSocket{socket, item}) //nolint:errcheck // it ends when the socket is closed
		}
	}
}

// Listen opens the control socket of a state directory, in place of one that a
// dead daemon left. Closing the listener removes it.
func Listen(stateDir string) (net.Listener, error) {
	path := api.SocketPath(stateDir)
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return nil, fmt.Errorf("%s is not a socket: move it away", path)
	}
	if conn, err := api.Dial(context.Background(), path); err == nil {
		conn.Close()
		return nil, fmt.Errorf("another daemon listens on %s: stop it, or use another stateDir", path)
	}
	socket, err := listenAt(path)
	if err != nil {
		return nil, fmt.Errorf("open the control socket: %w", err)
	}
	return socket, nil
}

// listenAt makes the socket in a private directory and moves it into place, so that
// nobody else can connect before its mode is set, whatever the umask.
func listenAt(path string) (net.Listener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	private, err := os.MkdirTemp(filepath.Dir(path), ".control")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(private)
	staged := filepath.Join(private, "s")
	var socket *net.UnixListener
	err = api.WithAddress(staged, func(address string) error {
		socket, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
		return err
	})
	if err != nil {
		return nil, err
	}
	socket.SetUnlinkOnClose(false)
	if err = os.Chmod(staged, 0o600); err == nil {
		err = os.Rename(staged, path)
	}
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return &listener{Listener: socket, path: path}, nil
}

type listener struct {
	net.Listener
	path   string
	remove sync.Once // a second Close must not take a successor's socket
}

func (l *listener) Close() error {
	l.remove.Do(func() { os.Remove(l.path) })
	return l.Listener.Close()
}
