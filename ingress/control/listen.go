package control

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"

	"loop/spec/api"
)

// Listen opens the control socket of a state directory, in place of one that a
// dead daemon left. Closing the listener removes it.
func Listen(stateDir string) (net.Listener, error) {
	path := api.SocketPath(stateDir)
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return nil, fmt.Errorf("%s is not a socket: move it away", path)
	}
	if conn, err := api.Dial(context.Background(), stateDir); err == nil {
		conn.Close()
		return nil, fmt.Errorf("another daemon listens on %s: stop it, or use another stateDir", path)
	}
	socket, err := bind(path)
	if err != nil {
		return nil, fmt.Errorf("open the control socket: %w", err)
	}
	return &listener{Listener: socket, path: path}, nil
}

// bind makes the socket in a private directory and moves it into place, so that
// nobody else can connect before its mode is set, whatever the umask.
func bind(path string) (socket *net.UnixListener, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	private, err := os.MkdirTemp(filepath.Dir(path), ".control")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(private)
	staged := filepath.Join(private, "s")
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
		socket.Close()
		return nil, err
	}
	return socket, nil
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

// peer is the process at the other end of a connection.
type peer struct{ uid, pid int }

type peerKey struct{}

func withPeer(ctx context.Context, conn net.Conn) context.Context {
	p := peer{uid: os.Getuid()} // the socket admits nobody else but root
	if socket, ok := conn.(*net.UnixConn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { p.identify(int(fd)) }) // it fails only once closed
		}
	}
	return context.WithValue(ctx, peerKey{}, p)
}

// peerOf returns who is calling: this process, unless the call came through the socket.
func peerOf(ctx context.Context) peer {
	if p, ok := ctx.Value(peerKey{}).(peer); ok {
		return p
	}
	return peer{uid: os.Getuid(), pid: os.Getpid()}
}

func (p peer) user() string {
	uid := strconv.Itoa(p.uid)
	if account, err := user.LookupId(uid); err == nil {
		return account.Username
	}
	return "uid:" + uid
}
