package remote

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"

	"loop/tmux/remote/resident"
	"loop/tmux/remote/sandbox"
)

// Main is `loop host`. A daemon runs it without arguments; with them, it is one of the processes that this starts in turn.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	switch {
	case len(args) == 0:
		return resident.Relay(ctx, stdin, stdout)
	case len(args) == 3 && args[0] == "git":
		return resident.GitHelper(ctx, args[1], args[2], stdin, stdout)
	case len(args) > 2 && args[0] == "keep":
		return sandbox.Keep(ctx, resident.Folder(args[1]), args[2:], stderr)
	case len(args) == 2 && args[0] == "fenced":
		if err := sandbox.OpenProxy(); err != nil {
			return err
		}
		fallthrough
	case len(args) == 2 && args[0] == "serve":
		inherited := resident.Inherit()
		listener, err := net.FileListener(inherited)
		if err = errors.Join(err, inherited.Close()); err != nil {
			return err
		}
		server := &resident.Server{StateDir: args[1], Log: slog.New(slog.NewTextHandler(stderr, nil))}
		return server.Serve(ctx, listener)
	}
	return errors.New("`loop host` takes no arguments, and is for a daemon to run")
}
