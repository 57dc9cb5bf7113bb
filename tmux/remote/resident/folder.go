// Package resident is the far end of a link: `loop host`. A resident is a
// long-lived process that serves one item with a local Host of its own.
package resident

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"loop/spec"
	"loop/spec/api"
	"loop/tmux/remote/wire"
)

const (
	// listenerFD and lockFD are what a process that Join starts inherits.
	listenerFD, lockFD = 3, 4
	// patience is for a resident that is just starting or ending.
	patience, poll = 10 * time.Second, 10 * time.Millisecond
)

// Folder holds a resident's socket, lock and log. Whoever holds the lock serves the socket.
type Folder string

func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Visit connects to the resident, if there is one.
func (f Folder) Visit(ctx context.Context) (wire.Conn, error) {
	conn, err := api.Dial(ctx, f.Path("host.sock"))
	if errors.Is(err, api.ErrNoDaemon) {
		return nil, errors.New("nothing runs in the item's place")
	} else if err != nil {
		return nil, err
	}
	return socket{conn, f}, nil
}

// Join connects to the resident. If there is none, it starts what command returns, which outlives this process.
func (f Folder) Join(ctx context.Context, command func() (*exec.Cmd, error)) (wire.Conn, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(patience); ; {
		conn, err := f.Visit(ctx)
		if err == nil || time.Now().After(deadline) {
			return conn, err
		}
		lock, err := f.lock()
		if err == nil {
			defer lock.Close()
			return f.start(ctx, command, lock)
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || spec.Sleep(ctx, poll) != nil {
			return nil, err
		}
	}
}

// lock is held for as long as any process has the file open.
func (f Folder) lock() (*os.File, error) {
	lock, err := os.OpenFile(f.Path("host.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}

// start makes the socket itself, so that the connection can wait there for the new process.
func (f Folder) start(ctx context.Context, command func() (*exec.Cmd, error), lock *os.File) (wire.Conn, error) {
	cmd, err := command()
	if err != nil {
		return nil, err
	}
	listener, err := Listen(f.Path("host.sock"))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	inherited, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer inherited.Close()
	log, err := os.OpenFile(f.Path("host.log"), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Dir, cmd.Stderr, cmd.ExtraFiles = "/", log, []*os.File{inherited, lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := lock.Truncate(0); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go cmd.Wait() //nolint:errcheck // its log says why it ended
	if _, err := fmt.Fprint(lock, cmd.Process.Pid); err != nil {
		return nil, errors.Join(err, cmd.Process.Kill())
	}
	return f.Visit(ctx)
}

// Inherit takes up what Join has passed to this process, and keeps it from the process's children.
func Inherit() (listener *os.File) {
	syscall.CloseOnExec(listenerFD)
	syscall.CloseOnExec(lockFD)
	return os.NewFile(listenerFD, "listener")
}

// Listen makes a socket in a private folder, in place of any that is there. Closing it leaves the file.
func Listen(path string) (listener *net.UnixListener, err error) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path)); err != nil {
		return nil, err
	}
	err = api.WithAddress(path, func(address string) error {
		if listener, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address}); err == nil {
			listener.SetUnlinkOnClose(false)
		}
		return err
	})
	return listener, err
}

// Stop ends the resident, if there is one, and waits until it has gone.
func (f Folder) Stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for signalled := false; ; {
		lock, err := f.lock()
		if err == nil {
			return lock.Close()
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		text, _ := os.ReadFile(f.Path("host.lock")) // empty while it is being started
		if pid, _ := strconv.Atoi(string(text)); pid > 0 && !signalled {
			signalled = syscall.Kill(pid, syscall.SIGTERM) == nil
		}
		if err := spec.Sleep(ctx, poll); err != nil {
			return fmt.Errorf("`loop host`, pid %s, does not end: %w", text, err)
		}
	}
}

// Erase stops the resident and deletes the folder, read-only parts such as a Go module cache included.
func (f Folder) Erase(ctx context.Context) error {
	if err := f.Stop(ctx); err != nil || os.RemoveAll(string(f)) == nil {
		return err
	}
	root, err := os.OpenRoot(string(f)) // no link leads out of it
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // RemoveAll reports what still cannot go
		}
		return nil
	})
	return os.RemoveAll(string(f))
}

// socket is a connection to a resident on this machine.
type socket struct {
	net.Conn
	folder Folder
}

func (s socket) Why() error {
	s.Close()
	var said []byte
	if log, err := os.Open(s.folder.Path("host.log")); err == nil {
		defer log.Close()
		const shown = 500
		_, _ = log.Seek(-shown, io.SeekEnd) // a shorter log is read from its start
		said, _ = io.ReadAll(io.LimitReader(log, shown))
	}
	return fmt.Errorf("its log ends with: %s", spec.PrintableLine(strings.ToValidUTF8(string(said), "")))
}
