package resident

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"

	"loop/spec/host"
	"loop/tmux/remote/wire"
)

// slowHost has a Launch that lasts until it is let go.
type slowHost struct {
	host.Host
	began, finish chan struct{}
	launched      atomic.Bool
}

func (h *slowHost) Launch(context.Context, host.LaunchID, host.Workspace, host.LaunchSpec) (*host.Started, error) {
	close(h.began)
	<-h.finish
	h.launched.Store(true)
	return new(host.Started), nil
}

func (h *slowHost) Find(context.Context, host.LaunchID) (*host.Started, error) {
	if h.launched.Load() {
		return new(host.Started), nil
	}
	return nil, nil
}

func TestANewLinkFencesOffTheOldOnes(t *testing.T) {
	agents := &slowHost{began: make(chan struct{}), finish: make(chan struct{})}
	server := &Server{StateDir: t.TempDir(), Log: slog.New(slog.DiscardHandler), Build: func(wire.Settings, *Machine) (*Machine, error) { return &Machine{Host: agents}, nil }}
	ctx := t.Context()
	// dial reads the greeting, and returns the function that answers it.
	dial := func() func(asDaemon bool) wire.Client {
		near, far := net.Pipe()
		go server.serveLink(ctx, far)
		greeting, err := wire.ReadGreeting(near)
		if err != nil {
			t.Fatal(err)
		}
		return func(asDaemon bool) wire.Client {
			var hello wire.Hello
			if asDaemon {
				hello.Epoch = greeting.Epoch + 1
			}
			if err := wire.WriteLine(near, hello); err != nil {
				t.Fatal(err)
			}
			return wire.NewClient(wire.Multiplex(near, true))
		}
	}
	isRefused := func(client wire.Client) bool {
		_, err := wire.Find.Do(ctx, client, host.LaunchID{})
		return errors.Is(err, host.ErrNoAnswer)
	}

	late, first := dial(), dial()(true)
	if _, err := wire.Configure.Do(ctx, first, wire.Settings{Item: "octo/app#1"}); err != nil {
		t.Fatal(err)
	}
	if !isRefused(late(true)) || !isRefused(dial()(false)) || isRefused(first) {
		t.Error("a late hello or a visitor could make the daemon's calls, or cost the daemon its link")
	}

	lost := make(chan error)
	go func() {
		_, err := wire.Launch.Do(ctx, first, wire.Launching{})
		lost <- err
	}()
	<-agents.began
	second, found := dial()(true), make(chan *host.Started)
	go func() {
		started, _ := wire.Find.Do(ctx, second, host.LaunchID{})
		found <- started
	}()
	if err := <-lost; !errors.Is(err, host.ErrNoAnswer) {
		t.Errorf("the old link's call ended with %v", err)
	}
	close(agents.finish)
	if <-found == nil {
		t.Error("the new link was told that there is no agent, while the old one's launch was under way")
	}
}
