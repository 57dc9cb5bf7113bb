// Package tmuxtest gives a test a real tmux server of its own.
package tmuxtest

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"loop/tmux"
)

// patience is generous because a test machine may be very busy.
const patience = time.Minute

// Binary is the tmux to test: $LOOP_TEST_TMUX, else the one on PATH.
func Binary() string { return cmp.Or(os.Getenv("LOOP_TEST_TMUX"), "tmux") }

// Server is a state directory's tmux server, with what a person could do to it.
type Server struct {
	*tmux.Servers
	t testing.TB
}

// New returns the server of a state directory, and ends it with the test.
func New(t testing.TB, stateDir string) Server {
	t.Helper()
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		t.Fatal(err)
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TERM=xterm"}
	s := Server{&tmux.Servers{Binary: Binary(), StateDir: stateDir, Env: env}, t}
	t.Cleanup(func() { s.onEach("kill-server") })
	return s
}

// onEach runs a command on every server, and joins their output.
func (s Server) onEach(args ...string) (output string) {
	for _, socket := range s.Sockets() {
		out, _ := s.CommandAt(socket, args...).Output() // the server may have exited
		output += string(out)
	}
	return output
}

// Command is a call to the first server, which has every pane unless it is full.
func (s Server) Command(args ...string) *exec.Cmd { return s.CommandAt("tmux.sock", args...) }

func (s Server) CommandAt(socket string, args ...string) *exec.Cmd {
	cmd := exec.Command(Binary(), append([]string{"-u", "-f", os.DevNull, "-S", socket}, args...)...)
	cmd.Dir, cmd.Env = s.StateDir, s.Env
	return cmd
}

// Do runs a tmux command that must succeed, and returns its output.
func (s Server) Do(args ...string) string {
	s.t.Helper()
	out, err := s.Command(args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Sit runs a client on a terminal until the test ends, and waits until it is attached.
func (s Server) Sit(client *exec.Cmd) (keyboard io.Writer) {
	s.t.Helper()
	terminal, err := pty.StartWithSize(client, &pty.Winsize{Rows: 40, Cols: 120})
	if err != nil {
		s.t.Fatal(err)
	}
	go func() { _, _ = io.Copy(io.Discard, terminal) }()
	s.t.Cleanup(func() { _, _, _ = client.Process.Kill(), client.Wait(), terminal.Close() })
	Wait(s.t, "a client to attach", func() bool { return s.onEach("list-clients") != "" })
	return terminal
}

// Hang stops the server's process until thaw is called or the test ends.
func (s Server) Hang() (thaw func()) {
	s.t.Helper()
	pid, err := strconv.Atoi(s.Do("display-message", "-p", "#{pid}"))
	if err == nil {
		err = syscall.Kill(pid, syscall.SIGSTOP)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	thaw = func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
	s.t.Cleanup(thaw)
	return thaw
}

// Leftovers lists the paste buffers and scratch files that exist.
func (s Server) Leftovers() []string {
	left := strings.Fields(s.onEach("list-buffers", "-F", "#{buffer_name}"))
	files, _ := os.ReadDir(filepath.Join(s.StateDir, tmux.ScratchDir))
	for _, file := range files {
		left = append(left, file.Name())
	}
	return left
}

// Wait returns once a condition holds, or fails the test.
func Wait(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
