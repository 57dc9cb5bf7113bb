//go:build chaos

package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"loop/spec/scenarios/standin"
	"loop/store"
)

// detach starts a process in each way of getting out of reach. Each writes its pid to a file, and then waits.
const detach = `cat >/dev/null
dir=$HOME/pids/${THE_LOOP_WORK_ITEM#*#}
[ -e "$dir" ] && exit
mkdir -p "$dir"
wait='echo $$ >"$0"; exec sleep 600'
exec >/dev/null 2>&1
nohup sh -c "$wait" "$dir/nohup" &
setsid sh -c "$wait" "$dir/setsid" &
(cd / && setsid sh -c '/bin/sh -c "$0" "$1" &' "$wait" "$dir/double-fork" &)
(cd / && env -i setsid -f /bin/sh -c "$wait" "$dir/no-environment")
setsid sh -c "trap '' HUP TERM; $wait" "$dir/deaf" &
setsid sh -c 'trap "echo >\"$0.asked\"; exit" TERM; echo $$ >"$0"; kill -STOP $$' "$dir/stopped" &`

var detached = []string{"nohup", "setsid", "double-fork", "no-environment", "deaf", "stopped"}

// watched is processes by name. Each is a pidfd, which stays true to its process when the pid is used again.
type watched map[string]int

func (r *rig) watch(into watched, name, pid string) {
	r.t.Helper()
	number, err := strconv.Atoi(strings.TrimSpace(pid))
	r.Check(err)
	fd, err := unix.PidfdOpen(number, 0)
	r.Check(err)
	r.t.Cleanup(func() { _, _ = unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0), unix.Close(fd) })
	into[name] = fd
}

// watchFile watches the process that writes its pid to a file in the home.
func (r *rig) watchFile(into watched, name, file string) {
	r.t.Helper()
	var pid []byte
	r.Wait(file, func() bool { pid, _ = os.ReadFile(r.Path(file)); return len(pid) > 0 })
	r.watch(into, name, string(pid))
}

func (r *rig) leftBy(th *thread) watched {
	r.t.Helper()
	left := watched{}
	for _, name := range detached {
		r.watchFile(left, name, fmt.Sprintf("pids/%d/%s", th.ref.Number(), name))
	}
	return left
}

func (w watched) expect(t *testing.T, whose string, running bool) {
	t.Helper()
	for name, fd := range w {
		poll := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		_, _ = unix.Poll(poll, 0) // it is interrupted only when nothing is ready
		if runs := poll[0].Revents == 0; runs != running {
			t.Errorf("%s %s process: running is %v", whose, name, runs)
		}
	}
}

func newDetachingRig(t *testing.T, binary string, sessions int) *rig {
	r := newRig(t, binary, sessions)
	r.Agent.Script = detach
	return r
}

func (r *rig) close(th *thread) { r.accept(r.catch(`"closed"`, func() { th.Close(user) })) }

func (r *rig) awaitEnd(th *thread) {
	r.t.Helper()
	r.WaitFor(`SELECT seq FROM events WHERE item = ? AND kind IN ('session.ended', 'session.died')`, th.ref)
}

func TestASessionsProcessesEndWithIt(t *testing.T) {
	die := func(r *rig, th *thread) { r.Check(r.Agent.Tell(th.ref, standin.Die)) }
	for name, end := range map[string]func(*rig, *thread){
		"closed":                       (*rig).close,
		"restarted":                    func(r *rig, th *thread) { r.Loop("sessions", "restart", string(th.ref)) },
		"dead":                         die,
		"closed under the next daemon": func(r *rig, th *thread) { r.restart(func() {}); r.close(th) },
		"dead while no daemon runs":    func(r *rig, th *thread) { r.restart(func() { die(r, th) }) },
		"its pane removed by a person": func(r *rig, th *thread) { r.Tmux("kill-pane", "-t", r.Item(th.ref).Session.Pane) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, other := newDetachingRig(t, binary, 2), newDetachingRig(t, binary, 1)
			r.Config.Workspace.CloseGrace.Duration = 0
			r.begin()
			other.begin()
			th := r.threads[0]
			own, neighbours, otherLoops, bystanders := r.leftBy(th), r.leftBy(r.threads[1]), other.leftBy(other.threads[0]), r.bystanders(th)

			end(r, th)
			r.awaitEnd(th)
			own.expect(t, "the session's", false)
			if _, err := os.Stat(r.Path("pids/1/stopped.asked")); err != nil {
				t.Errorf("a process had no chance to tidy up: %v", err)
			}
			neighbours.expect(t, "another item's", true)
			otherLoops.expect(t, "another loop's", true)
			bystanders.expect(t, "the", true)
		})
	}
}

// bystanders starts a person's processes as near to an agent as they can be, and adds the tmux server.
func (r *rig) bystanders(th *thread) watched {
	r.t.Helper()
	agent, all := r.Log(th.ref).Of(standin.Started)[0], watched{}
	shell := exec.Command("sleep", "600")
	shell.Dir, shell.Env = agent.Dir, agent.Env
	if r.Binary != binary { // the environment is all that an unmarked process is known by
		shell.Env = slices.DeleteFunc(shell.Env, func(entry string) bool { return !strings.HasPrefix(entry, "THE_LOOP_") })
	}
	r.Check(shell.Start())
	r.t.Cleanup(func() { _, _ = shell.Process.Kill(), shell.Wait() })
	r.watch(all, "person's shell", strconv.Itoa(shell.Process.Pid))
	r.watch(all, "tmux server", r.Tmux("display-message", "-p", "#{pid}"))
	r.watch(all, "person's pane", r.Tmux("split-window", "-d", "-P", "-F", "#{pane_pid}", "-t", r.Item(th.ref).Session.Pane, "-c", agent.Dir,
		"sh", "-c", `setsid -f sh -c 'echo $$ >"$HOME/pids/person"; exec sleep 600'; exec sleep 600`))
	r.watchFile(all, "person's server", "pids/person")
	return all
}

func TestASessionsProcessesEndAfterItsTmuxServer(t *testing.T) {
	r := newDetachingRig(t, binary, 1)
	r.begin()
	own := r.leftBy(r.threads[0])
	r.restart(func() { r.Tmux("kill-server") })
	r.awaitEnd(r.threads[0])
	own.expect(t, "the session's", false)
}

func TestTheProcessesOfALaunchThatARestoreLostEnd(t *testing.T) {
	for name, launchedInBackup := range map[string]bool{"the first launch": false, "a restart": true} {
		t.Run(name, func(t *testing.T) {
			r := newDetachingRig(t, binary, 1)
			th := r.threads[0]
			if launchedInBackup {
				r.begin()
				r.leftBy(th)
				r.Loop("ledger", "backup", r.Path("backup.db"))
				r.Loop("sessions", "restart", string(th.ref))
				r.awaitEnd(th)
				r.Check(os.RemoveAll(r.Path("pids/1")))
				r.accept(r.comment(th))
			} else {
				r.Start()
				r.Loop("ledger", "backup", r.Path("backup.db"))
				r.deliver(th.label)
			}
			own, bystanders := r.leftBy(th), r.bystanders(th)
			r.restart(func() {
				r.Tmux("kill-pane", "-t", r.Item(th.ref).Session.Pane)
				r.Check(os.RemoveAll(store.Path(r.Config.StateDir) + "-wal"))
				r.Check(os.Rename(r.Path("backup.db"), store.Path(r.Config.StateDir)))
			})
			if launchedInBackup {
				r.awaitEnd(th)
			} else {
				r.deliver(th.label)
				r.WaitFor(`SELECT seq FROM events WHERE kind = 'session.started'`)
			}
			own.expect(t, "the lost launch's", false)
			bystanders.expect(t, "the", true)
		})
	}
}

func newReleasedRig(t *testing.T) *rig {
	released := os.Getenv("LOOP_TEST_RELEASED")
	if released == "" {
		t.Skip("LOOP_TEST_RELEASED does not name the released loop")
	}
	return newDetachingRig(t, released, 2)
}

func TestTheProcessesOfAReleasedPaneThatHasGoneEnd(t *testing.T) {
	r := newReleasedRig(t)
	r.begin()
	th := r.threads[0]
	own, neighbours, bystanders := r.leftBy(th), r.leftBy(r.threads[1]), r.bystanders(th)
	delete(own, "no-environment") // nothing is left to tell whose it is
	r.restart(func() {
		r.Tmux("kill-pane", "-t", r.Item(th.ref).Session.Pane)
		r.Binary = binary
	})
	r.awaitEnd(th)
	own.expect(t, "the session's", false)
	neighbours.expect(t, "another item's", true)
	bystanders.expect(t, "the", true)
}

func TestTheProcessesOfAReleasedPaneEnd(t *testing.T) {
	r := newReleasedRig(t)
	r.Config.Workspace.CloseGrace.Duration = 0
	r.begin()
	th := r.threads[0]
	before, neighbours, bystanders := r.leftBy(th), r.leftBy(r.threads[1]), r.bystanders(th)
	delete(before, "no-environment") // nothing is left to tell whose it is
	r.restart(func() { r.Binary = binary })
	r.Check(os.RemoveAll(r.Path("pids/1")))
	r.accept(r.comment(th))
	after := r.leftBy(th)

	r.close(th)
	r.awaitEnd(th)
	before.expect(t, "an earlier", false)
	after.expect(t, "a later", false)
	neighbours.expect(t, "another item's", true)
	bystanders.expect(t, "the", true)
}
