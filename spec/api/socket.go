package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"loop/spec"
)

// maxAddress is the longest path that a Unix socket address holds on macOS. Linux allows 107.
const maxAddress = 103

// SocketPath returns where the daemon of a state directory listens.
func SocketPath(stateDir string) string { return filepath.Join(stateDir, "control.sock") }

// SessionSocketDir returns the directory that holds the sessions' sockets.
func SessionSocketDir(stateDir string) string { return filepath.Join(stateDir, "sockets") }

// SessionSocketPath returns where the daemon listens to an item's session. The name is a hash, so that it is always short.
func SessionSocketPath(stateDir string, item spec.Ref) string {
	return filepath.Join(SessionSocketDir(stateDir), fmt.Sprintf("%.8x.sock", sha256.Sum256([]byte(item))))
}

// WithAddress calls use with a name for the socket at path that fits a socket
// address. A long path is reached through a link in a new private directory,
// so the socket itself never has to live where another user could take its name.
func WithAddress(path string, use func(address string) error) error {
	if len(path) <= maxAddress {
		return use(path)
	}
	parent := os.TempDir()
	if len(parent) > maxAddress/2 {
		parent = "/tmp"
	}
	target, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	private, err := os.MkdirTemp(parent, "loop-")
	if err != nil {
		// Not wrapped: a missing directory here says nothing about the daemon.
		return fmt.Errorf("%s is too long for a socket, and no shorter name could be made (%s): set TMPDIR or shorten stateDir", path, err.Error())
	}
	defer os.RemoveAll(private)
	link := filepath.Join(private, "d")
	if err := os.Symlink(target, link); err != nil {
		return err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}

// Dial connects to the socket at path, or returns ErrNoDaemon.
func Dial(ctx context.Context, path string) (conn net.Conn, err error) {
	err = WithAddress(path, func(address string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTSOCK) {
		return nil, ErrNoDaemon
	}
	return conn, err
}
