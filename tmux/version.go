package tmux

import (
	"context"
	"fmt"
	"os"
	"strings"

	"loop/spec"
)

// Mismatch is a server of another version than the tmux program, as after an upgrade.
// Commands usually still work, but a client may be unable to hand over its terminal.
type Mismatch struct {
	Server, Program string // their versions; Server is empty if the program cannot even ask for it

	socket, pid string
}

// CheckVersion returns nil if every server that runs is of the program's version.
func (s *Servers) CheckVersion(ctx context.Context) (*Mismatch, error) {
	for _, server := range s.all() {
		if m, err := server.checkVersion(ctx); m != nil || err != nil {
			return m, err
		}
	}
	return nil, nil
}

// CheckVersionOf is CheckVersion for one pane's server.
func (s *Servers) CheckVersionOf(ctx context.Context, t Target) (*Mismatch, error) {
	return s.serverOf(t).checkVersion(ctx)
}

func (s *server) checkVersion(ctx context.Context) (*Mismatch, error) {
	out, err := s.query(ctx, command{"display-message", "-p", "#{pid} #{version}"})
	cannotTalk := err != nil && (strings.Contains(err.Error(), "server exited") || strings.Contains(err.Error(), "protocol version mismatch"))
	if err != nil && !cannotTalk {
		return nil, ignoreMissing(err)
	}
	m := &Mismatch{socket: s.socketPath()}
	m.pid, m.Server, _ = strings.Cut(strings.TrimSpace(out), " ")
	cmd, err := s.client(ctx, "-V")
	if err != nil {
		return nil, err
	}
	version, err := cmd.Output()
	m.Program = strings.TrimPrefix(strings.TrimSpace(string(version)), "tmux ")
	if err != nil || m.Program == m.Server {
		return nil, err
	}
	return m, nil
}

func (m *Mismatch) Cause() string {
	if m.Server == "" {
		return fmt.Sprintf("tmux %s cannot talk to the agents' server, which another version seems to have started", m.Program)
	}
	return fmt.Sprintf("tmux is now %s, but the agents' server was started by %s and still runs it", m.Program, m.Server)
}

// Fix says how to reach the server as it is, and how to replace it.
func (m *Mismatch) Fix() string {
	const again = "loop starts a new one, and each agent comes back with its next event"
	if m.Server == "" {
		return "set tmux.binary to the tmux that started it, or end the server, which `pgrep -fl tmux.sock` shows: " + again
	}
	reach := "set tmux.binary to a tmux " + m.Server
	running := "/proc/" + m.pid + "/exe" // Linux keeps a program for as long as it runs
	if _, err := os.Stat(running); err == nil {
		reach = fmt.Sprintf("run `%s -S %s attach` (Ctrl-b s lists the sessions)", running, spec.ShellQuote(m.socket))
	}
	return fmt.Sprintf("to attach now, %s. To be rid of it, run `kill %s` when the agents are idle: %s", reach, m.pid, again)
}
