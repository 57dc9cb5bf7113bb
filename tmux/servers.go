// Package tmux drives loop's private tmux servers: it starts agents in panes,
// looks at them, and pastes into them exactly once. It holds no policy.
package tmux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	socketName = "tmux.sock"
	// folderPrefix and a number from 2 name the folder that has a further server's socket.
	folderPrefix = "tmux-"
	// serverCapacity keeps a comment's cost flat. tmux goes over all its panes for every call, and whenever one of them prints.
	serverCapacity = 64
)

// Servers are the tmux servers of a state directory. The first listens on <StateDir>/tmux.sock, and others are
// started only while it is full. A Launch starts a server, and it exits with its last session. The methods are safe for concurrent use.
type Servers struct {
	Binary   string
	StateDir string
	Env      []string      // the environment of every tmux process; it must hold no secret
	Timeout  time.Duration // the limit for one call; zero means ten seconds
	Capacity int           // how many panes make a server full; zero means 64
	Log      *slog.Logger  // may be nil

	known     sync.Map      // the *server of each folder
	launching chan struct{} // held by the launch whose turn it is
	makeTurns sync.Once
}

// server is one of the Servers, which need not be running.
type server struct {
	*Servers
	folder string // of its socket, in the state directory; empty for the first
	looks  lookQueue
}

func (s *Servers) serverIn(folder string) *server {
	known, _ := s.known.LoadOrStore(folder, &server{Servers: s, folder: folder})
	return known.(*server)
}

func (s *Servers) serverOf(t Target) *server { return s.serverIn(t.folder()) }

// all returns every server that may be running.
func (s *Servers) all() []*server {
	servers := []*server{s.serverIn("")}
	entries, _ := os.ReadDir(s.StateDir) // without it there is no server
	for _, entry := range entries {
		if number, ok := strings.CutPrefix(entry.Name(), folderPrefix); ok && entry.IsDir() && strings.Trim(number, "0123456789") == "" {
			servers = append(servers, s.serverIn(entry.Name()))
		}
	}
	return servers
}

// forgetIfExited removes the folder of a further server that has exited, as each listing would go on calling its socket.
func (s *server) forgetIfExited(ctx context.Context) {
	if s.folder == "" {
		return
	}
	if _, err := s.query(ctx, command{"has-session"}); errors.Is(err, ErrMissing) {
		_, _ = os.Remove(s.socketPath()), os.Remove(filepath.Dir(s.socketPath())) // if they stay, they only cost a call
	}
}

// awaitTurn lets one launch through at a time, or they would all count the same free places.
func (s *Servers) awaitTurn(ctx context.Context) (done func(), err error) {
	s.makeTurns.Do(func() { s.launching = make(chan struct{}, 1) })
	select {
	case s.launching <- struct{}{}:
		return func() { <-s.launching }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// withRoom returns the first server that the panes do not fill.
func (s *Servers) withRoom(panes []Pane) *server {
	counts, folder := map[string]int{}, ""
	for _, pane := range panes {
		counts[pane.folder()]++
	}
	for next := 2; counts[folder] >= cmp.Or(s.Capacity, serverCapacity); next++ {
		folder = fmt.Sprint(folderPrefix, next)
	}
	return s.serverIn(folder)
}

// Sockets lists where the servers listen, or have listened, relative to the state directory.
func (s *Servers) Sockets() (sockets []string) {
	for _, server := range s.all() {
		if info, err := os.Stat(server.socketPath()); err == nil && info.Mode()&os.ModeSocket != 0 {
			sockets = append(sockets, server.socket())
		}
	}
	return sockets
}

func (s *server) socket() string { return filepath.Join(s.folder, socketName) }

func (s *server) socketPath() string { return filepath.Join(s.StateDir, s.socket()) }

// Find returns the absolute path of the tmux program.
func (s *Servers) Find() (string, error) {
	binary, err := exec.LookPath(s.Binary)
	if err != nil {
		return "", fmt.Errorf("install tmux 3.2a or newer, or set tmux.binary: %w", err)
	}
	return filepath.Abs(binary)
}

func (s *Servers) warn(what string, err error) {
	if s.Log != nil {
		s.Log.Warn(what, "error", err)
	}
}
