package tmux

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"loop/spec"
)

const socketPoll = 10 * time.Millisecond

// lockDir locks the socket's directory until the file is closed. The tmux server
// inherits a shared lock from the call that starts it, and does not pass it to its panes.
// So the lock shows that the server is running, even if its socket has been deleted.
func (s *server) lockDir(how int) (*os.File, error) {
	dir, err := os.Open(filepath.Dir(s.socketPath()))
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), how); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

// awaitSocket returns ErrMissing if there is neither a socket nor a server. If a server
// is running without a socket, it may be just starting, so awaitSocket waits.
func (s *server) awaitSocket(ctx context.Context) error {
	socket := s.socketPath()
	for {
		if _, err := os.Stat(socket); !errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		dir, err := s.lockDir(unix.LOCK_EX | unix.LOCK_NB)
		if err == nil {
			_ = dir.Close() // it was only read
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return ErrMissing
		}
		if spec.Sleep(ctx, socketPoll) != nil {
			return fmt.Errorf("%w: %s is gone but its server runs: `kill -USR1` the server to have it made again", ErrNoAnswer, socket)
		}
	}
}
