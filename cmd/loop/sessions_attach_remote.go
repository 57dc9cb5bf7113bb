package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"loop/dispatch/deliver"
	"loop/spec"
	"loop/tmux/remote"
)

var errNoTerminal = usageError{errors.New("attaching needs a terminal: over ssh, use ssh -t")}

// attachRemotely shows the terminal of an item that is not local, through a link of its own.
func (c *sessionsAttachCmd) attachRemotely(a *app, hosts remote.Options, it *spec.Item) error {
	if !it.Session.Live() {
		return noPaneError(hosts.Config.StateDir, it)
	}
	terminal := a.terminal()
	if terminal == nil {
		return errNoTerminal
	}
	fd := int(terminal.Fd())
	size := func() remote.Keys {
		cols, rows, _ := term.GetSize(fd) // without a size, tmux takes its own
		return remote.Keys{Rows: uint16(rows), Cols: uint16(cols)}
	}
	before, err := term.MakeRaw(fd)
	if err != nil {
		return err
	}
	defer term.Restore(fd, before) //nolint:errcheck // the terminal may have gone

	ctx, stop := context.WithCancel(a.ctx)
	defer stop()
	keys, resized := make(chan remote.Keys), make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	go func() {
		for range resized {
			keys <- size()
		}
	}()
	go func() {
		defer stop()
		for {
			typed := make([]byte, 4<<10)
			n, err := terminal.Read(typed)
			if err != nil {
				return
			}
			keys <- remote.Keys{Typed: typed[:n]}
		}
	}()
	start := size()
	start.Term, start.ReadOnly = os.Getenv("TERM"), c.ReadOnly
	if err := hosts.Attach(ctx, it.Settings.Host, deliver.LaunchID(it), start, keys, a.stdout); ctx.Err() == nil {
		return err
	}
	return nil
}
