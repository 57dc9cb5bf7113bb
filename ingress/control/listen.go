package control

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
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
		socket.Close()
		return nil, err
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
