package tmux

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// scopeTimeout is for systemd's answer, which takes milliseconds.
const scopeTimeout = 3 * time.Second

// inSystemdUnit reports that systemd started the daemon, or something that started it.
func (s *Servers) inSystemdUnit() bool {
	return slices.ContainsFunc(s.Env, func(entry string) bool {
		id, ok := strings.CutPrefix(entry, "INVOCATION_ID=")
		return ok && id != ""
	})
}

// scopeCommand returns what to put before a command to run it in a systemd unit of its own, or nil if that cannot be done.
// A tmux that is built for systemd ties each pane to its server's unit, so in loop's they would stop with loop.
func (s *Servers) scopeCommand(ctx context.Context) []string {
	if !s.inSystemdUnit() {
		return nil
	}
	program, err := exec.LookPath("systemd-run")
	if err == nil {
		// A newer systemd-run would expand a $ in a path. An older one does not, and has no such flag.
		for _, flags := range [][]string{{"--expand-environment=no"}, nil} {
			argv := slices.Concat([]string{program, "--user", "--scope", "--quiet", "--collect", "--description=tmux server of loop's agents"}, flags, []string{"--"})
			if err = s.tryScope(ctx, argv); err == nil {
				return argv
			}
		}
	}
	s.warn("tmux starts inside loop's systemd unit, so stopping the service may end the agents: check that `systemd-run --user --scope true` works", err)
	return nil
}

func (s *Servers) tryScope(ctx context.Context, argv []string) error {
	ctx, cancel := context.WithTimeout(ctx, scopeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], slices.Concat(argv[1:], []string{"/bin/sh", "-c", ":"})...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.StateDir, s.Env, callGrace
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("systemd-run: %s (%w)", strings.TrimSpace(string(out)), err)
	}
	return nil
}
