//go:build chaos

package chaos

import (
	"bytes"
	codec "encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loop/spec/scenarios/standin"
)

// buildJumping builds a loop whose time.Now has an offset on its wall clock and
// none on its monotonic one, which is what setting a machine's clock does. The
// change is an overlay on the standard library: loop's own source is as released.
func buildJumping(t *testing.T) string {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	out, err := exec.Command("go", "env", "GOROOT", "GOMODCACHE").Output()
	check(err)
	root, cache, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	if strings.HasPrefix(root, cache) {
		t.Skip("go allows no overlay on a toolchain that it downloaded itself: install this version of Go")
	}
	dir, original := t.TempDir(), filepath.Join(root, "src/time/time.go")
	source, err := os.ReadFile(original)
	check(err)
	const reading = "\tsec, nsec, mono := runtimeNow()"
	if bytes.Count(source, []byte(reading)) != 1 {
		t.Fatalf("%s no longer reads the clock with %q", original, reading)
	}
	check(os.WriteFile(filepath.Join(dir, "time.go"), bytes.Replace(source, []byte(reading), []byte(reading+"; sec += *jump"), 1), 0o600))
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{
		original: filepath.Join(dir, "time.go"), filepath.Join(root, "src/time/jump.go"): "testdata/jump.go.txt",
	}})
	check(err)
	check(os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))
	if out, err := exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-o", dir, "loop/cmd/loop").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(dir, "loop")
}

const year = 365 * 24 * time.Hour

// jumps are offsets from the true time, taken one after another.
var jumps = []time.Duration{5 * time.Hour, 0, -5 * time.Hour, 10 * year, -10 * year, 0}

// withClock returns a rig, and the way to set its daemon's clock off by so much.
func withClock(t *testing.T, binary string, sessions int) (*rig, func(time.Duration)) {
	r := newRig(t, binary, sessions)
	file, err := os.Create(r.Path("clock"))
	r.Check(err)
	t.Cleanup(func() { file.Close() })
	r.Env = append(r.Env, "LOOP_TEST_CLOCK="+file.Name())
	set := func(offset time.Duration) {
		_, err := file.WriteAt(codec.NativeEndian.AppendUint64(nil, uint64(offset/time.Second)), 0)
		r.Check(err)
	}
	set(0)
	return r, set
}

func TestAClockThatJumps(t *testing.T) {
	binary := buildJumping(t)

	t.Run("loses nothing of webhooks or polling", func(t *testing.T) {
		r, set := withClock(t, binary, 4)
		r.Config.Poll.Interval.Duration = time.Second
		r.begin()
		for _, offset := range jumps {
			for i := range 40 {
				if i == 20 {
					set(offset)
				}
				// Half of the threads are left to the poller.
				if h := r.comment(r.threads[i%4]); i%2 == 0 {
					r.accept(h)
				}
			}
			for _, th := range r.threads {
				r.WaitPrompt(th.ref, th.note(th.comments))
			}
			if r.count(`events WHERE abs(unixepoch(at) - unixepoch() - ?) < 3600`, offset.Seconds()) == 0 {
				t.Fatalf("no event is dated %v from now: the clock did not jump", offset)
			}
		}
		r.judgeStrictly()
		r.noAttemptSpent()
	})

	t.Run("before the first poll does not put off the watch", func(t *testing.T) {
		r, set := withClock(t, binary, 1)
		r.Config.Poll.Interval.Duration = time.Second
		set(10 * year)
		r.GitHub.SetDown(true) // as when no certificate is valid at that date
		r.Start()
		set(0)
		r.GitHub.SetDown(false)
		th := r.threads[0]
		r.WaitPrompt(th.ref, "Fix the login")
		r.comment(th)
		r.WaitPrompt(th.ref, th.note(1))
		r.judgeStrictly()
	})

	t.Run("ends one backoff, and not the next", func(t *testing.T) {
		r, set := withClock(t, binary, 1)
		r.Config.Retry.Attempts, r.Config.Retry.Backoff.Duration = 100, 10*time.Minute
		r.Config.Agent.Command = []string{r.Path("missing")}
		r.Start()
		r.accept(r.threads[0].label)
		failures := func() int { return r.count(`events WHERE kind = 'session.failed'`) }
		r.Wait("the first failure", func() bool { return failures() > 0 })
		for i, offset := range jumps {
			set(offset)
			r.Wait(fmt.Sprint("another try at ", offset), func() bool { return failures() > i+1 })
		}
		time.Sleep(time.Second) // in which a spin would show
		if tries, timers := failures(), r.count(`events WHERE kind = 'timer.due'`); tries != len(jumps)+1 || timers != len(jumps) {
			t.Errorf("%d jumps caused %d more tries and %d timers", len(jumps), tries-1, timers)
		}
	})

	t.Run("does not hurry the looks at a dialog", func(t *testing.T) {
		r, set := withClock(t, binary, 1)
		counting := fmt.Sprintf("#!/bin/sh\necho >>'%s'\nexec '%s' \"$@\"\n", r.Path("calls"), r.Config.Tmux.Binary)
		r.Config.Tmux.Binary, r.Config.Agent.BlockedPattern = r.Path("bin/counting-tmux"), standin.DialogText
		r.Check(os.WriteFile(r.Config.Tmux.Binary, []byte(counting), 0o700))
		calls := func() int64 {
			info, err := os.Stat(r.Path("calls"))
			r.Check(err)
			return info.Size()
		}
		r.begin()
		th := r.threads[0]
		r.Check(r.Agent.Tell(th.ref, standin.OpenDialog))
		r.WaitFor(`SELECT item FROM sessions WHERE phase = 'blocked'`)
		r.accept(r.comment(th))
		for _, offset := range []time.Duration{-5 * time.Hour, 10 * year} {
			set(offset)
			before, start := calls(), time.Now()
			time.Sleep(3 * time.Second)
			// A slow machine only lowers the rate, which should be under two.
			if rate := float64(calls()-before) / time.Since(start).Seconds(); rate > 5 {
				t.Errorf("at %v, tmux is called %.0f times a second", offset, rate)
			}
		}
		r.Check(r.Agent.Tell(th.ref, standin.CloseDialog))
		r.judgeStrictly()
	})

	t.Run("leaves a local pause open to a comment", func(t *testing.T) {
		r, set := withClock(t, binary, 1)
		r.begin()
		th := r.threads[0]
		for i, offset := range jumps {
			set(offset)
			r.Loop("sessions", "pause", string(th.ref))
			r.accept(r.comment(th))
			r.accept(r.catch("/loop resume", func() { th.Comment(user, "/loop resume") }))
			if r.count(`decisions WHERE kind = 'resume'`) != i+1 {
				t.Fatalf("at %v, /loop resume did nothing", offset)
			}
		}
		r.judgeStrictly()
	})

	t.Run("prunes no payload early", func(t *testing.T) {
		r, set := withClock(t, binary, 1)
		r.Config.Poll.Interval.Duration = time.Second
		r.begin()
		r.Stop()
		kept := func() int {
			return r.count(`payloads WHERE event_seq IN (SELECT seq FROM events WHERE source = 'webhook' AND kind = 'issues.labeled')`)
		}
		set(10 * year)
		if r.Loop("run", "--once"); kept() != 1 {
			t.Error("a wrong clock had a payload of today pruned")
		}
		r.GitHub.Advance(10 * year)
		if r.Loop("run", "--once"); kept() != 0 {
			t.Error("ten years really passed, and the payload is still there")
		}
	})
}
