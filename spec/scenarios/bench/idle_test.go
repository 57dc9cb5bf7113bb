//go:build bench

package bench

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec/config"
	"loop/spec/scenarios/harness"
)

// procKB reads a size from a process's status; it is 0 once the process has gone.
func procKB(pid int, field string) (kb int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(rest, &kb)
	return kb
}

// cpu is the time used by a process and the children that it has waited for.
func cpu(w *harness.World, pid int) (used time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	w.Check(err)
	_, fields, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(fields)[11:15] {
		ticks, _ := strconv.Atoi(field)
		used += time.Duration(ticks) * 10 * time.Millisecond
	}
	return used
}

func BenchmarkIdle(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("it reads /proc")
	}
	const sessions, settle, span = 50, 10 * time.Second, time.Minute
	w := harness.New(b, binary, fake.Options{})
	w.Config.Agent.MaxSessions, w.Config.Poll = sessions, config.Default().Poll
	w.Start()
	empty := procKB(w.PID(), "RssAnon")
	for range sessions {
		w.Started("An issue")
	}
	server, err := strconv.Atoi(strings.TrimSpace(w.Tmux("display-message", "-p", "#{pid}")))
	w.Check(err)
	time.Sleep(settle)
	daemonBefore, serverBefore := cpu(w, w.PID()), cpu(w, server)
	var peak int64 // memory rises and falls between collections
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(time.Second) {
		peak = max(peak, procKB(w.PID(), "RssAnon"))
	}
	percent := func(pid int, before time.Duration) float64 {
		return 100 * (cpu(w, pid) - before).Seconds() / span.Seconds()
	}
	daemon, tmux, mb := percent(w.PID(), daemonBefore), percent(server, serverBefore), float64(peak)/1024
	figure("Idle with 50 sessions, polling and listening",
		fmt.Sprintf("%.1f MB of private memory; %.2f%% of a core with its tmux clients, and %.2f%% in the tmux server", mb, daemon, tmux),
		fmt.Sprintf("%.1f MB just after the start", float64(empty)/1024), "at most 15 MB and 1%", mb <= 15 && daemon+tmux <= 1)
}
