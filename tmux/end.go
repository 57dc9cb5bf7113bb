package tmux

import (
	"context"
	"syscall"
	"time"
)

const (
	// endGrace is how long an agent has to save its conversation after SIGHUP.
	endGrace = 3 * time.Second
	endPoll  = 25 * time.Millisecond
)

// End sends the agent SIGHUP, kills it if it does not exit in time, and removes its pane.
// Panes that a person made beside it remain. It is not an error if the pane is already gone.
func (s *Server) End(ctx context.Context, t Target) error {
	pane, _, err := s.inspect(ctx, t, t.describe())
	pane.signal(syscall.SIGHUP)
	for deadline := time.Now().Add(endGrace); err == nil && !pane.Dead; {
		if time.Now().After(deadline) {
			pane.signal(syscall.SIGKILL)
			break
		}
		time.Sleep(endPoll)
		pane, _, err = s.inspect(ctx, t, t.describe())
	}
	if err == nil {
		_, err = s.call(ctx, t.onlyIf(t.hasNonce(), command{"kill-pane", "-t", t.ID}))
	}
	return ignoreMissing(err)
}

// signal signals the agent's process group, unless the pane is dead: by then another process may have its pid.
func (p Pane) signal(sig syscall.Signal) {
	if p.pid > 1 && !p.Dead {
		_ = syscall.Kill(-p.pid, sig) // it may just have exited
	}
}
