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

// End hangs up on the agent, kills it if it stays, and removes its pane. Panes
// that a person made beside it remain. A missing pane is no error.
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
		_, err = s.call(ctx, t.when(t.isOurs(), command{"kill-pane", "-t", t.ID}))
	}
	return unlessMissing(err)
}

// signal reaches the agent's process group. A dead pane's pid may be another's by now.
func (p Pane) signal(sig syscall.Signal) {
	if p.pid > 1 && !p.Dead {
		_ = syscall.Kill(-p.pid, sig) // it may just have exited
	}
}
