package control

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"loop/dispatch/engine/enginetest"
	"loop/spec/api"
	"loop/spec/config"
)

func TestTheSocketIsPrivateAndInTheStateDirectoryHoweverLong(t *testing.T) {
	for name, dir := range map[string]string{
		"short": t.TempDir(),
		"long":  filepath.Join(t.TempDir(), strings.Repeat("long ", 30), strings.Repeat("é", 60)),
	} {
		t.Run(name, func(t *testing.T) {
			defer syscall.Umask(syscall.Umask(0))
			client := api.NewClient(dir)
			if _, err := client.Health(t.Context()); !errors.Is(err, api.ErrNoDaemon) {
				t.Fatalf("before the start: %v", err)
			}
			stop := serve(t, idleServer(t, dir), dir)

			if mode := must(os.Lstat(filepath.Join(dir, "control.sock"))).Mode(); mode != fs.ModeSocket|0o600 {
				t.Errorf("mode %v", mode)
			}
			if h := must(client.Health(t.Context())); h.Version != "1.2.3" || h.PID != os.Getpid() || h.Instance != "default" || h.Started.IsZero() {
				t.Errorf("health %+v", h)
			}
			stop()
			if left := must(os.ReadDir(dir)); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestADeadDaemonsSocketIsReplacedAndALiveOnesIsNot(t *testing.T) {
	dir := t.TempDir()
	must(listenAt(api.SocketPath(dir))).(*listener).Listener.Close() // as after kill -9: the file stays
	client := api.NewClient(dir)
	if _, err := client.Health(t.Context()); !errors.Is(err, api.ErrNoDaemon) {
		t.Fatalf("with a stale socket: %v", err)
	}
	serve(t, idleServer(t, dir), dir)
	if _, err := Listen(dir); err == nil || !strings.Contains(err.Error(), "another daemon") {
		t.Errorf("a second Listen: %v", err)
	}
	if _, err := client.Health(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAFileInTheSocketsPlaceIsKept(t *testing.T) {
	path := api.SocketPath(t.TempDir())
	if err := os.WriteFile(path, []byte("notes"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Listen(filepath.Dir(path)); err == nil || string(must(os.ReadFile(path))) != "notes" {
		t.Errorf("Listen: %v", err)
	}
}

func idleServer(t *testing.T, stateDir string) *Server {
	cfg := config.Default()
	cfg.StateDir = stateDir
	return New(Options{Ledger: enginetest.New(t, cfg.Policy(bot)), Config: cfg, Version: "1.2.3"})
}
