//go:build chaos

package chaos

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"loop/ingress/github/fake"
)

// beginWithPipedLog starts a daemon whose log is a pipe, which is read only until the daemon is ready.
func beginWithPipedLog(t *testing.T) (r *rig, pipe *os.File, readOn func()) {
	r = newRig(t, binary, 1)
	pipe, end, err := os.Pipe()
	r.Check(err)
	defer end.Close()
	file, lines := r.OpenDaemonLog(), bufio.NewReader(pipe)
	t.Cleanup(func() { _, _ = pipe.Close(), file.Close() })
	go func() {
		for line, err := "", error(nil); err == nil && !strings.Contains(line, "msg=ready"); {
			line, err = lines.ReadString('\n')
			_, _ = file.WriteString(line)
		}
	}()
	r.StartLoggingTo(end, "-v")
	r.deliver(r.threads[0].label)
	return r, pipe, func() { go func() { _, _ = io.Copy(file, lines) }() }
}

// logMuch has the daemon log n comments, each of which must be accepted.
func (r *rig) logMuch(n int) {
	r.t.Helper()
	for range n {
		if r.accept(r.comment(r.threads[0])); r.t.Failed() {
			r.Kill()
			r.t.FailNow()
		}
	}
	r.healthy()
	r.drain()
}

func TestALogThatNobodyReads(t *testing.T) {
	t.Run("does not hold up SIGTERM", func(t *testing.T) {
		r, _, _ := beginWithPipedLog(t)
		r.logMuch(1000)
		r.judgeStrictly()
		r.Stop()
	})
	t.Run("says what it dropped", func(t *testing.T) {
		r, _, readOn := beginWithPipedLog(t)
		for i := 0; i < 8000 && !t.Failed(); i++ { // a line each, and far cheaper than a comment
			r.accept(fake.Webhook{Event: "ping", Body: fmt.Appendf(nil, `{"hook_id":%d}`, i)})
		}
		readOn()
		r.Wait("the count", func() bool { return strings.Contains(r.DaemonLog(), " dropped=") })
		r.Stop()
		r.Wait("the last line", func() bool { return strings.Contains(r.DaemonLog(), "stopped; the agents keep running") })
	})
	t.Run("and whose reader goes away", func(t *testing.T) {
		r, pipe, _ := beginWithPipedLog(t)
		r.Check(pipe.Close())
		r.logMuch(20)
		r.judgeStrictly()
		r.Stop()
	})
}
