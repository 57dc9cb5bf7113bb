//go:build chaos

package chaos

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestMoreSessionsThanOneServerHolds(t *testing.T) {
	const sessions, kills, each = 70, 5, 140
	r := newRig(t, binary, sessions)
	r.Config.Workspace.CloseGrace.Duration = 0
	r.Start()
	tr := r.startTraffic(kills * each)
	for i, th := range r.threads {
		tr.send(i, th.label)
	}
	for range kills { // the first land among the launches
		tr.write(each, 2*time.Millisecond)
		r.restart(func() {})
	}
	tr.flush()
	r.judgeStrictly()
	r.noAttemptSpent()
	servers := r.EachTmux("display-message", "-p", "#{pid} #{server_sessions}")
	if panes := strings.Fields(strings.Join(r.EachTmux("list-panes", "-a", "-F", "#{pane_id}"), " ")); len(servers) != 2 || len(panes) != sessions {
		t.Fatalf("%d panes in the servers %q", len(panes), servers)
	}

	var inSecond []*thread
	for _, th := range r.threads {
		if strings.HasPrefix(r.Item(th.ref).Session.Pane, "tmux-2/") {
			inSecond = append(inSecond, th)
		}
	}
	closed, orphaned := inSecond[0], inSecond[1:]
	agent := watched{}
	r.watch(agent, "agent", strconv.Itoa(r.Log(closed.ref)[0].PID))
	r.close(closed)
	r.awaitEnd(closed)
	agent.expect(t, "the closed item's", false)

	pid, err := strconv.Atoi(strings.Fields(servers[1])[0])
	r.Check(err)
	r.Check(syscall.Kill(pid, syscall.SIGKILL))
	for _, th := range orphaned {
		r.awaitEnd(th)
		r.accept(r.comment(th))
	}
	r.drain()
	if died := r.count(`events WHERE kind = 'session.died'`); died != len(orphaned) {
		t.Errorf("%d agents died with a server that had %d", died, len(orphaned))
	}
	r.judge()
}
