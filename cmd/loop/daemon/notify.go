package daemon

import (
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"loop/spec"
	"loop/tmux/process"
)

const (
	notifyLimit  = 10 * time.Second
	notifyOutput = 1 << 10 // bytes of a failure's output that reach the log
)

// notify runs notify.command as the configuration has it now.
func (d *daemon) notify(ctx context.Context, input []byte) error {
	return d.current.Load().notify(ctx, input, notifyLimit)
}

func (s *settings) notify(ctx context.Context, input []byte, limit time.Duration) error {
	argv := s.config.Notify.Command
	if len(argv) == 0 { // a reload has removed it
		return nil
	}
	if _, err := exec.LookPath(argv[0]); err != nil {
		return fmt.Errorf("notify.command: %w: install it, or give its full path", err)
	}
	output := &process.Tail{Limit: notifyOutput}
	job := process.Job{
		Mark: process.MarkOf(s.config.StateDir, rand.Text()), Argv: argv, Dir: s.config.StateDir,
		Env: s.boundary.Scrubbed(), Stdin: string(input), Timeout: limit, Output: output,
	}
	status, timedOut, err := job.Run(ctx)
	printed := spec.PrintableLine(strings.TrimSpace(s.boundary.Redact(output.String())))
	if printed != "" {
		printed = ": " + printed
	}
	switch {
	case err != nil:
		return fmt.Errorf("notify.command: %w", err)
	case timedOut:
		return fmt.Errorf("notify.command was ended after %s, which is all that it may take%s", limit, printed)
	case status != 0:
		return fmt.Errorf("notify.command exited with status %d%s", status, printed)
	}
	return nil
}
