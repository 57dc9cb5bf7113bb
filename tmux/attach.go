package tmux

import (
	"context"
	"os/exec"
	"syscall"
)

// Attach returns the command that shows a pane on the caller's terminal.
func (s *Server) Attach(ctx context.Context, t Target, readOnly bool) (*exec.Cmd, error) {
	args := []string{"attach-session", "-E", "-t", t.ID}
	if readOnly {
		args = append(args, "-r")
	}
	cmd, err := s.client(ctx, args...)
	if err != nil {
		return nil, err
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // lets it restore the terminal
	return cmd, nil
}
