package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/net/netutil"

	"loop/tmux/remote/resident"
)

// maxConnections is above what a package manager opens at once.
const maxConnections = 256

// Keep runs bubblewrap's argv and serves its proxy, until either it or ctx ends.
// The sandbox gets the listener and never sees its file, so it cannot lead the daemon to another socket.
func Keep(ctx context.Context, folder resident.Folder, argv []string, stderr io.Writer) error {
	host := resident.Inherit()
	listener, err := resident.Listen(folder.Path(proxyFile))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: newProxy(folder, http.ProxyFromEnvironment), ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute}
	defer server.Close()
	go server.Serve(netutil.LimitListener(listener, maxConnections)) //nolint:errcheck // it ends when it is closed

	runtime.LockOSThread() // the sandbox dies with the thread that started it
	bwrap := exec.CommandContext(ctx, argv[0], argv[1:]...)
	bwrap.Env, bwrap.Stderr, bwrap.ExtraFiles = []string{}, stderr, []*os.File{host}
	if err := errors.Join(bwrap.Start(), host.Close()); err != nil {
		return err
	}
	if err := bwrap.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// OpenProxy runs inside the sandbox. It offers the keeper's proxy on loopback, where programs can be pointed at it.
func OpenProxy() error {
	listener, err := net.Listen("tcp", proxyAddress)
	if err != nil {
		return err
	}
	go resident.Forward(listener, func() (io.ReadWriteCloser, error) { return net.Dial("unix", proxySocket) })
	return os.MkdirAll(homeDir, 0o700)
}
