//go:build chaos

package chaos

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"loop/ingress/github/fake"
)

// inMountNamespace runs the test again where its mounts are its own, and reports whether this is that run.
func inMountNamespace(t *testing.T) bool {
	const inside = "LOOP_TEST_OWN_MOUNTS"
	if os.Getenv(inside) != "" {
		return true
	}
	again := exec.Command("/proc/self/exe", "-test.v", "-test.timeout=10m", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), inside+"=1", "LOOP_TEST_BINARY="+binary)
	again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS} // Go also makes every mount private
	if os.Getuid() != 0 {
		again.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	out, err := again.CombinedOutput()
	switch {
	case again.ProcessState == nil:
		t.Skipf("this user may not make a mount namespace: %v", err)
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	case strings.Contains(string(out), "--- SKIP"):
		t.Skipf("%s", out)
	}
	t.Logf("in its own mount namespace:\n%s", out)
	return false
}

// onSmallDisk is a running rig whose state directory is a tmpfs. fill leaves it no free block.
func onSmallDisk(t *testing.T, sessions int) (r *rig, fill func() (free func())) {
	disk, err := os.MkdirTemp("", "disk")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = syscall.Unmount(disk, syscall.MNT_DETACH), os.Remove(disk) })
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=32m,mode=0700"); err != nil {
		t.Skipf("this user may not mount a tmpfs: %v", err)
	}
	r = newRig(t, binary, sessions)
	r.Config.StateDir = filepath.Join(disk, "state")
	r.Config.Agent.MaxSessions++
	r.begin()
	return r, func() func() {
		filler := filepath.Join(disk, "filler")
		if err := os.WriteFile(filler, make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		return func() { r.Check(os.Remove(filler)) }
	}
}

// untilRefused writes comments until each thread has had one refused, and returns those.
func (r *rig) untilRefused() (refused []fake.Webhook) {
	r.t.Helper()
	for _, th := range r.threads {
		r.Wait("a refusal", func() bool {
			h := padded(r.comment(th), 32<<10)
			got := r.post(h)
			if got.status != http.StatusAccepted {
				r.expect("with the disk full", got, http.StatusServiceUnavailable, "redeliver it")
				refused = append(refused, h)
			}
			return got.status != http.StatusAccepted
		})
	}
	return refused
}

func TestAFullDisk(t *testing.T) {
	if !inMountNamespace(t) {
		return
	}
	t.Run("fills in mid-traffic", func(t *testing.T) {
		r, fill := onSmallDisk(t, 5)
		tr := r.startTraffic(100)
		for range 3 {
			tr.write(100, time.Millisecond)
			tr.flush() // acknowledged, and still being pasted
			free := fill()
			refused := r.untilRefused()
			r.Loop("sessions", "list")
			free()
			for _, h := range refused {
				r.accept(h)
			}
		}
		r.judgeStrictly()
		r.noAttemptSpent()
		if !strings.Contains(r.DaemonLog(), "is full: free some space") {
			t.Error("the log does not name the cause")
		}
	})

	// SQLite reuses its log's file, so the ledger can go on recording when no other file can be written.
	t.Run("has room only in the ledger", func(t *testing.T) {
		r, fill := onSmallDisk(t, 1)
		r.accept(padded(r.comment(r.threads[0]), 8<<20))
		r.drain()
		r.sqlite3(".once /dev/null\nPRAGMA wal_checkpoint(RESTART);\n")()
		free := fill()
		r.accept(r.comment(r.threads[0]))
		r.accept(r.open().label)
		r.Wait("a paste and a launch to meet the full disk more often than they have attempts", func() bool {
			met := map[bool]int{}
			for line := range strings.Lines(r.DaemonLog()) {
				if strings.Contains(line, "no space left on device") {
					met[strings.Contains(line, string(r.threads[0].ref))]++
				}
			}
			return min(met[true], met[false]) >= r.Config.Retry.Attempts
		})
		free()
		r.noAttemptSpent()
		r.judgeStrictly()
	})
}
