package tmux

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	// ErrMissing means that the pane certainly does not exist. After any other
	// error its state is unknown.
	ErrMissing = errors.New("the tmux pane is gone")
	// ErrNoAnswer means that a call timed out. It may still have taken effect.
	ErrNoAnswer = errors.New("tmux does not answer")
)

const (
	// maxSocketPath is the longest socket path on macOS. Linux allows a little more.
	maxSocketPath = 103
	// ScratchDir, in the state directory, holds files that are needed only during one call.
	ScratchDir = "tmux-tmp"
	// callTimeout is a thousand times what a call takes, so that only a hung server meets it.
	callTimeout = 10 * time.Second
	// callGrace lets a call finish at shutdown, so that it rarely leaves half a paste.
	callGrace = 500 * time.Millisecond
)

// client returns a tmux command. It runs in the state directory, where a
// relative name reaches a socket whose full path would be too long.
func (s *server) client(ctx context.Context, args ...string) (*exec.Cmd, error) {
	binary, err := s.Find()
	if err != nil {
		return nil, err
	}
	socket := s.socketPath()
	if len(socket) > maxSocketPath {
		socket = s.socket()
	}
	cmd := exec.CommandContext(ctx, binary, append([]string{"-u", "-f", os.DevNull, "-S", socket}, args...)...)
	cmd.Dir, cmd.Env = s.StateDir, append([]string{}, s.Env...) // nil would inherit the daemon's
	return cmd, nil
}

// call runs commands in one tmux client and returns what they printed.
func (s *server) call(ctx context.Context, commands ...command) (string, error) {
	var scope []string
	startsServer := commands[0][0] == "start-server"
	if startsServer {
		scope = s.scopeCommand(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(s.Timeout, callTimeout))
	defer cancel()
	err := s.awaitSocket(limited)
	if startsServer {
		err = ignoreMissing(err)
	}
	if err != nil {
		return "", cmp.Or(ctx.Err(), err)
	}
	cmd, err := s.client(limited, argv(commands)...)
	if err != nil {
		return "", err
	}
	if scope != nil {
		cmd.Path, cmd.Args = scope[0], append(scope, cmd.Args...)
	}
	if startsServer {
		// On a file system without locks this fails, and all that is lost is the check for a deleted socket.
		if lock, err := s.lockDir(syscall.LOCK_SH); err == nil {
			defer lock.Close()
			cmd.ExtraFiles = []*os.File{lock}
		}
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of the terminal's Ctrl-C
	// When the context ends, give the client callGrace to finish. Then kill it, and stop waiting for pipes that a hung server holds.
	cmd.Cancel, cmd.WaitDelay = nil, callGrace

	err = cmd.Run()
	message := strings.TrimSpace(stderr.String())
	switch {
	case err == nil && message == "":
		return stdout.String(), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil || errors.Is(err, exec.ErrWaitDelay):
		if s.folder != "" {
			return "", fmt.Errorf("%w on %s", ErrNoAnswer, s.socket())
		}
		return "", ErrNoAnswer
	case slices.ContainsFunc(missingMessages, func(m string) bool { return strings.HasPrefix(message, m) }):
		return "", ErrMissing
	case err == nil:
		return stdout.String(), nil // only a warning
	case message == "":
		return "", fmt.Errorf("tmux: %w", err)
	}
	return "", fmt.Errorf("tmux: %s", message)
}

// query is like call, for commands that change nothing. It asks again if the server was
// just exiting with its last session, since that error says nothing about the pane.
func (s *server) query(ctx context.Context, commands ...command) (string, error) {
	out, err := s.call(ctx, commands...)
	if err != nil && strings.Contains(err.Error(), "server exited") {
		return s.call(ctx, commands...)
	}
	return out, err
}

// missingMessages are how tmux says that there is no server, no session or no such pane.
var missingMessages = []string{"no server running", "no current target", "no sessions", "can't find pane"}

// writeScratchFile writes a private file and returns its name relative to the state directory.
func (s *Servers) writeScratchFile(text string) (name string, remove func(), err error) {
	dir := filepath.Join(s.StateDir, ScratchDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	f, err := os.CreateTemp(dir, "")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.Remove(f.Name()) } // if this fails, Sweep removes it
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Close()); err != nil {
		remove()
		return "", nil, err
	}
	return filepath.Join(ScratchDir, filepath.Base(f.Name())), remove, nil
}

// Sweep removes the files and buffers that a killed daemon left, and takes over an older loop's
// processes. Call it before any Launch or Paste, and only while holding the state directory's lock.
// Without its file, a launch by that daemon's late client fails, and cannot start a second agent in another server.
func (s *Servers) Sweep(ctx context.Context) error {
	var err error
	for _, server := range s.all() {
		err = errors.Join(err, server.dropBuffers(ctx, bufferPrefix))
		server.forgetIfExited(ctx)
	}
	if err == nil {
		err = s.serverIn("").adoptUnmarked(ctx) // the first release had no other server
	}
	return errors.Join(os.RemoveAll(filepath.Join(s.StateDir, ScratchDir)), err)
}

func (s *server) dropBuffers(ctx context.Context, prefix string) error {
	out, err := s.query(ctx, command{"list-buffers", "-F", "#{buffer_name}"})
	for name := range strings.FieldsSeq(out) {
		if strings.HasPrefix(name, prefix) {
			_, _ = s.call(ctx, command{"delete-buffer", "-b", name}) // its own call may have just used it up
		}
	}
	return ignoreMissing(err)
}

func ignoreMissing(err error) error {
	if errors.Is(err, ErrMissing) {
		return nil
	}
	return err
}

// Attach returns the command that shows a pane on the caller's terminal.
func (s *Servers) Attach(ctx context.Context, t Target, readOnly bool) (*exec.Cmd, error) {
	args := []string{"attach-session", "-E", "-t", t.inServer()}
	if readOnly {
		args = append(args, "-r")
	}
	cmd, err := s.serverOf(t).client(ctx, args...)
	if err != nil {
		return nil, err
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // lets it restore the terminal
	return cmd, nil
}
