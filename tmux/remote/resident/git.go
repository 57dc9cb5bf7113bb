package resident

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"loop/spec/api"
	"loop/tmux/remote/wire"
)

// GitHelper is git's remote helper for wire.CloneURL. It connects git to the daemon, through the agent's socket.
func GitHelper(ctx context.Context, socket, url string, stdin io.Reader, stdout io.Writer) error {
	prefix, suffix, _ := strings.Cut(wire.CloneURL, "{repo}")
	repo := strings.TrimSuffix(strings.TrimPrefix(url, prefix), suffix)
	if _, err := wire.ReadLine(stdin); err != nil { // "capabilities"
		return err
	}
	fmt.Fprint(stdout, "connect\n\n")
	command, _ := wire.ReadLine(stdin) // git may want nothing more
	service, ok := strings.CutPrefix(string(command), "connect ")
	if !ok {
		return nil
	}
	conn, err := api.Dial(ctx, socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprintln(conn, "git", service, repo)
	switch answer, err := wire.ReadLine(conn); {
	case err != nil:
		return errors.New("the daemon, through which git reaches GitHub, does not answer: try again later")
	case string(answer) != "ok":
		return errors.New(string(answer))
	}
	fmt.Fprintln(stdout)
	go func() {
		_, _ = io.Copy(conn, stdin) // git reports a transfer that is cut short
		_ = conn.(*net.UnixConn).CloseWrite()
	}()
	_, err = io.Copy(stdout, conn)
	return err
}
