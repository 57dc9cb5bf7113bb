package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"loop/dispatch/deliver"
	"loop/dispatch/engine"
	"loop/dispatch/engine/enginetest"
	"loop/spec"
	"loop/tmux"
	"loop/tmux/tmuxtest"
)

func TestAttach(t *testing.T) {
	const item spec.Ref = "octo/app#7"
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	stateDir := t.TempDir()
	file := filepath.Join(t.TempDir(), "config.yaml")
	ok(os.WriteFile(file, fmt.Appendf(nil, "stateDir: %q\nrepos: [octo/app]\ntmux: {binary: %q}\n", stateDir, tmuxtest.Binary()), 0o600))
	t.Setenv("TERM", "xterm")
	t.Setenv("TMUX", filepath.Join(t.TempDir(), "outer")+",1,0")
	server := tmuxtest.New(t, stateDir)
	ledger := enginetest.Open(t, stateDir, spec.Policy{Repos: []string{item.Repo()}, MaxSessions: 1}, engine.Options{})
	args := []string{"--config", file, "sessions", "attach", "7"}
	refuses := func(status int, want string) {
		t.Helper()
		var stderr bytes.Buffer
		if got := run(args, strings.NewReader(""), io.Discard, &stderr); got != status || !strings.Contains(stderr.String(), want) {
			t.Errorf("exit %d with %q, want %d with %q", got, stderr.String(), status, want)
		}
	}

	refuses(1, "start it with `loop sessions start octo/app#7`")
	_, err := ledger.Submit(t.Context(), spec.Event{Source: spec.SourceControl, Kind: spec.ControlStart, Item: item})
	ok(err)
	refuses(1, "has no agent yet")
	_, err = server.Launch(t.Context(), tmux.Launch{
		Item: item, Nonce: deliver.LaunchID(ledger.OpenItems()[0]).Nonce, Dir: stateDir,
		Argv: []string{"cat"}, Env: map[string]string{"PATH": os.Getenv("PATH")},
	})
	ok(err)
	refuses(2, "needs a terminal")

	for flag, want := range map[string]string{"--read-only": "octo/app-7 1", "--read-only=false": "octo/app-7 0"} {
		screen, terminal, err := pty.Open()
		ok(err)
		t.Cleanup(func() { _, _ = screen.Close(), terminal.Close() })
		go func() { _, _ = io.Copy(io.Discard, screen) }()
		status := make(chan int, 1)
		go func() { status <- run(append(args, flag), terminal, terminal, terminal) }()
		tmuxtest.Wait(t, "a client "+want, func() bool {
			return server.Do("list-clients", "-F", "#{session_name} #{client_readonly}") == want
		})
		_, err = screen.WriteString("\x02d")
		ok(err)
		if got := <-status; got != 0 {
			t.Errorf("%s: exit %d after detaching", flag, got)
		}
	}
}
