//go:build chaos

package chaos

import (
	"bufio"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/store"
)

// sqlite3 runs statements in the stock shell, which stays in their transaction until release.
func (r *rig) sqlite3(statements string) (release func()) {
	r.t.Helper()
	shell := exec.CommandContext(r.t.Context(), "sqlite3", "-bail", "-cmd", ".timeout 60000", store.Path(r.Config.StateDir))
	shell.Env = r.Env
	in, err := shell.StdinPipe()
	r.Check(err)
	out, err := shell.StdoutPipe()
	r.Check(err)
	shell.Stderr = shell.Stdout
	r.Check(shell.Start())
	fmt.Fprintln(in, statements, "SELECT 'held' FROM events LIMIT 1;")
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "held\n" {
		r.t.Fatalf("sqlite3 said %q", line)
	}
	return func() {
		r.Check(in.Close())
		r.Check(shell.Wait())
	}
}

func TestAReadLockStopsNothing(t *testing.T) {
	r := newRig(t, binary, 5)
	r.begin()
	defer r.sqlite3("BEGIN;")()
	var slowest time.Duration
	for i := range 500 { // well past the size at which SQLite would like to checkpoint
		slowest = max(slowest, r.accept(r.comment(r.threads[i%len(r.threads)])).took)
	}
	r.restart(func() {})
	r.judgeStrictly()
	t.Logf("the slowest 202 took %v", slowest)
}

func TestAWriteLockIsRefusedInTime(t *testing.T) {
	const senders, arriveOver = 60, 8 * time.Second
	r := newRig(t, binary, 5)
	r.begin()
	tr := r.startTraffic(senders)
	tr.write(senders, time.Millisecond)
	tr.flush() // the lock comes while these are being pasted
	release := r.sqlite3("BEGIN IMMEDIATE;")

	hooks, answers := make([]fake.Webhook, senders), make([]answer, senders)
	var waiting sync.WaitGroup
	for i := range hooks {
		// Bodies of each size wait for their turn in a different place.
		hooks[i] = padded(r.comment(r.threads[i%len(r.threads)]), []int{0, 100 << 10, 2 << 20}[i%3])
		waiting.Go(func() { answers[i] = r.post(hooks[i]) })
		time.Sleep(arriveOver / senders)
	}
	r.expect("/healthz", r.health(), http.StatusServiceUnavailable, "cannot be written")
	if out := r.Loop("sessions", "list"); !strings.Contains(out, "#1") {
		t.Errorf("loop sessions list, under the lock:\n%s", out)
	}
	waiting.Wait()
	var slowest time.Duration
	for i, got := range answers {
		r.expect(fmt.Sprint("sender ", i), got, http.StatusServiceUnavailable, "redeliver it")
		slowest = max(slowest, got.took)
	}
	t.Logf("%d senders; the slowest answer took %v", senders, slowest)
	if !strings.Contains(r.DaemonLog(), "another program holds a write lock") {
		t.Error("the log does not name the cause")
	}

	release()
	for _, h := range hooks {
		r.accept(h)
	}
	r.judgeStrictly()
	r.noAttemptSpent()
}

// padded grows a webhook to size bytes, if it is smaller, with a field that loop does not read.
func padded(h fake.Webhook, size int) fake.Webhook {
	const field = `{"padding":"%s",%s`
	h.Body = fmt.Appendf(nil, field, strings.Repeat("x", max(0, size-len(fmt.Sprintf(field, "", h.Body[1:])))), h.Body[1:])
	return h
}
