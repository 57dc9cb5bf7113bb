package control

import (
	"context"
	"net"
	"os"
	"os/user"
	"strconv"

	"loop/spec"
)

type caller struct {
	uid, pid int
	session  spec.Ref  // the item whose socket it called on; empty on the operator's socket
	pending  *[]func() // what to do once it has its answer
}

type callerKey struct{}

// withCaller notes who is at the other end of a new connection.
func withCaller(ctx context.Context, conn net.Conn) context.Context {
	c := callerOf(ctx) // the socket admits nobody but this user and root
	c.pid = 0
	if socket, ok := conn.(*net.UnixConn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { c.identify(int(fd)) }) // it fails only once closed
		}
	}
	return context.WithValue(ctx, callerKey{}, c)
}

// callerOf returns who is calling: this process, unless the call came through a socket.
func callerOf(ctx context.Context) caller {
	if c, ok := ctx.Value(callerKey{}).(caller); ok {
		return c
	}
	return caller{uid: os.Getuid(), pid: os.Getpid()}
}

func (c caller) user() string {
	uid := strconv.Itoa(c.uid)
	if account, err := user.LookupId(uid); err == nil {
		return account.Username
	}
	return "uid:" + uid
}

// onceAnswered runs f when the answer has reached the caller, and never if the caller has gone.
func (c caller) onceAnswered(f func()) { *c.pending = append(*c.pending, f) }
