// Package hosts makes far ends for tests: a plain stdio link anywhere, and the other kinds in the lab that ./run starts.
package hosts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"loop/spec/config"
	"loop/tmux/remote"
	"loop/tmux/remote/resident"
	"loop/tmux/tmuxtest"
)

// Far is one test's host.
type Far struct {
	Host     config.Host
	Instance string
	Env      []string // for the daemon
	Shared   string   // a folder that the test and its agents both see, at the same path
}

// Kind makes a far end that has the given program as its loop, and removes it when the test ends.
type Kind func(t testing.TB, loop string) Far

// Main runs `loop host` and exits if that is what this program was started as. Otherwise it returns.
func Main() {
	if len(os.Args) < 2 || os.Args[1] != "host" {
		return
	}
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	if err := remote.Main(ctx, os.Args[2:], os.Stdin, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "loop:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Stdio is a host of kind command on this machine, with a home of its own.
func Stdio(t testing.TB, loop string) Far {
	return Far{Host: config.Host{Kind: config.HostCommand, Command: account(t, loop)}, Instance: "test", Shared: t.TempDir()}
}

// account returns the start of a command that runs in a new home, with loop on its PATH.
func account(t testing.TB, loop string) []string {
	home, bin := t.TempDir(), t.TempDir()
	tmux, err := exec.LookPath(tmuxtest.Binary())
	check(t, err)
	check(t, os.Symlink(tmux, filepath.Join(bin, "tmux")))
	check(t, os.Symlink(loop, filepath.Join(bin, "loop")))
	t.Cleanup(func() {
		folders, _ := filepath.Glob(filepath.Join(home, ".local/state/loop-host/*/*"))
		for _, folder := range folders {
			check(t, resident.Folder(folder).Stop(context.Background()))
			end := exec.Command(tmux, "-S", "tmux.sock", "kill-server")
			end.Dir = filepath.Join(folder, "state")
			_ = end.Run() // there may be none
		}
	})
	return []string{"env", "-i", "HOME=" + home, "PATH=" + bin + ":" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0"}
}

// EndSandboxes ends those of a state directory, which outlive its daemon.
func EndSandboxes(t testing.TB, stateDir string) {
	folders, _ := filepath.Glob(filepath.Join(stateDir, "places/*/sandbox"))
	for _, folder := range folders {
		check(t, resident.Folder(folder).Erase(context.Background()))
	}
}
