package daemon

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"loop/spec/config"
	"loop/tmux/environ"
)

func notifying(t *testing.T, argv ...string) *settings {
	cfg := config.Default()
	cfg.StateDir, cfg.Notify.Command, cfg.Env.File = t.TempDir(), argv, filepath.Join(t.TempDir(), "env")
	if err := os.WriteFile(cfg.Env.File, []byte("KEPT=dummy-from-the-file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	boundary, err := environ.New(cfg, []string{"PATH=" + os.Getenv("PATH"), "GH_TOKEN=dummy-credential", "TOPIC=news"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return &settings{config: cfg, boundary: boundary}
}

func TestNotifyGetsItsArgumentsTheInputAndNoCredential(t *testing.T) {
	s := notifying(t, "sh", "-c", `{ printf '%s|' "$@" "$GH_TOKEN$KEPT$TOPIC"; cat; } > got`, "sh", "two words", "$TOPIC")
	if err := s.notify(t.Context(), []byte(`{"item":"a/b#1"}`), time.Minute); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(filepath.Join(s.config.StateDir, "got")); string(got) != `two words|$TOPIC|news|{"item":"a/b#1"}` {
		t.Errorf("got %q", got)
	}
}

func TestNotifyFailuresAreShortAndMasked(t *testing.T) {
	for want, argv := range map[string][]string{
		"<nil>":                           nil,
		"install it, or give its full":    {"no-such-notifier"},
		"exited with status 3: noise":     {"sh", "-c", "yes noise | head -c 1000000 >&2; exit 3"},
		"status 1: refused [redacted] to": {"sh", "-c", "echo refused dummy-credential to send >&2; exit 1"},
	} {
		if got := fmt.Sprint(notifying(t, argv...).notify(t.Context(), nil, time.Minute)); !strings.Contains(got, want) || len(got) > 2*notifyOutput {
			t.Errorf("%q: %.300s", argv, got)
		}
	}
}

func TestNotifyThatHangsIsEndedWithItsChildren(t *testing.T) {
	s := notifying(t, "sh", "-c", "exec 3> pipe; sleep 600 & wait")
	path := filepath.Join(s.config.StateDir, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	if err := s.notify(t.Context(), nil, 200*time.Millisecond); !strings.Contains(fmt.Sprint(err), "was ended after 200ms") {
		t.Errorf("got %v", err)
	}
	_ = pipe.SetReadDeadline(time.Now().Add(10 * time.Second))
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("a child still holds the pipe: %v", err)
	}
}
