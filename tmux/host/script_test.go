package host_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"loop/spec"
	"loop/spec/config"
	seam "loop/spec/host"
	"loop/spec/scenarios/standin"
	"loop/tmux/tmuxtest"
)

func (r *rig) script(text string) seam.Script {
	return seam.Script{Item: item, Dir: r.cfg.Workspace.Dir, Text: text, Timeout: time.Minute}
}

func (r *rig) runScript(script seam.Script) seam.Result {
	r.t.Helper()
	result, err := r.host.Run(r.t.Context(), script)
	r.check(err)
	return result
}

// server returns the start of a script that leaves a process behind, which has no parent and keeps printing.
// That process holds a named pipe open, so that runs can tell whether it does.
func (r *rig) server() (start string, runs func() bool) {
	path := filepath.Join(r.t.TempDir(), "pipe")
	r.check(syscall.Mkfifo(path, 0o600))
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	r.check(err)
	r.t.Cleanup(func() {
		_ = r.host.Remove(context.Background(), item, true)
		syscall.Close(fd)
	})
	return fmt.Sprintf("(exec 3>%s; (while echo serving; do sleep 0.02; done) &)\n", spec.ShellQuote(path)), func() bool {
		_, err := syscall.Read(fd, make([]byte, 1))
		return errors.Is(err, syscall.EAGAIN)
	}
}

func TestAScriptHasTheAgentsEnvironment(t *testing.T) {
	r := newRig(t, func(r *rig) {
		r.env = append(r.env, "GH_TOKEN=dummy-credential", "THE_LOOP_PORT=1")
		r.cfg.Env = config.Env{File: filepath.Join(t.TempDir(), "env"), SessionPassthrough: []string{"PASSED"}}
		r.check(os.WriteFile(r.cfg.Env.File, []byte("PASSED=yes\nKEPT=back\n"), 0o600))
	})
	_, err := r.host.Launch(t.Context(), seam.LaunchID{Item: item, Seq: 1, Nonce: "n1"}, seam.Workspace{Dir: r.cfg.Workspace.Dir}, seam.LaunchSpec{Port: 41000})
	r.check(err)
	tmuxtest.Wait(t, "the agent", func() bool { return len(r.records(item)) > 0 })
	script := r.script("env")
	script.Port = 41000
	ownVariables := func(env []string) []string {
		return slices.Sorted(slices.Values(slices.DeleteFunc(env, func(entry string) bool {
			name, _, _ := strings.Cut(entry, "=")
			ofTerminal := strings.Contains(name, "TERM") || slices.Contains([]string{"SHELL", "SHLVL", "PWD", "_", "THE_LOOP_PROCESS_MARK"}, name)
			return ofTerminal || entry == ""
		})))
	}
	got, want := ownVariables(strings.Split(r.runScript(script).Output, "\n")), ownVariables(r.records(item).Of(standin.Started)[0].Env)
	if !slices.Equal(got, want) || !slices.Contains(got, "THE_LOOP_PORT=41000") || !slices.Contains(got, "PASSED=yes") {
		t.Errorf("the script has\n%q\nand the agent\n%q", got, want)
	}
	if got := r.runScript(r.script(`echo "$GH_TOKEN$KEPT$THE_LOOP_PORT"; command -v loop`)).Output; got != "\n"+r.cfg.StateDir+"/bin/loop\n" {
		t.Errorf("with no port, it printed %q", got)
	}
}

func TestAScriptsResult(t *testing.T) {
	r := newRig(t)
	long := strings.Repeat("x", 99) + "\n"
	for _, c := range []struct {
		text, stdin string
		want        seam.Result
	}{
		{"cat; echo err >&2; echo out > file; exit 3", "in $HOME\n", seam.Result{Status: 3, Output: "in $HOME\nerr\n"}},
		{"cat file", strings.Repeat("unread", 1<<16), seam.Result{Output: "out\n"}},
		{"kill -9 $$", "", seam.Result{Status: 137}},
		{"kill 0", "", seam.Result{Status: 143}},
		{`printf 'caf\351'`, "", seam.Result{Output: "caf?"}},
		{"cat", strings.Repeat(long, 50000), seam.Result{Output: strings.Repeat(long, seam.MaxOutput/len(long))}},
		{"cat", strings.Repeat("x", 1<<20) + " last words\n", seam.Result{Output: "last words\n"}},
	} {
		script := r.script(c.text)
		script.Stdin = c.stdin
		if got := r.runScript(script); got != c.want {
			t.Errorf("%s: got %+.200v", c.text, got)
		}
	}
	script := r.script("true")
	script.Dir += "/missing"
	if _, err := r.host.Run(t.Context(), script); !strings.Contains(fmt.Sprint(err), "missing is not a directory") {
		t.Errorf("with no workspace: %v", err)
	}
}

func TestAScriptThatDoesNotPassLeavesNothing(t *testing.T) {
	r := newRig(t)
	start, runs := r.server()
	if result := r.runScript(r.script(start + "exit 1")); result.Status != 1 || runs() {
		t.Errorf("after a failure: status %d, the server runs: %t", result.Status, runs())
	}
	script := r.script(start + "yes")
	script.Timeout = 200 * time.Millisecond
	if result := r.runScript(script); !result.TimedOut || result.Status == 0 || len(result.Output) > seam.MaxOutput || runs() {
		t.Errorf("after the timeout: %+.100v, the server runs: %t", result, runs())
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { _, err := r.host.Run(ctx, r.script(start+"sleep 600")); ended <- err }()
	tmuxtest.Wait(t, "the server", runs)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) || runs() {
		t.Errorf("after cancelling: %v, the server runs: %t", err, runs())
	}
}

func TestASetUpsServerLastsAsLongAsTheWork(t *testing.T) {
	r := newRig(t)
	start, runs := r.server()
	r.runScript(r.script(start))
	r.restart()
	r.host.Recover(t.Context())
	r.start()
	r.runScript(r.script("echo a check; exit 1"))
	r.check(r.agent.Tell(item, standin.Die))
	r.stepUntil("the death", inPhase(spec.PhaseDead))
	r.comment(item, "hello")
	r.stepUntil("the next agent", inPhase(spec.PhaseIdle))
	if !runs() {
		t.Fatal("the server did not last through a new daemon, a check and the agent's death")
	}
	r.control(spec.ControlStop, item)
	r.stepUntil("the server to end", func(*spec.Item) bool { return !runs() })
}

func TestRemovalAndTheSameScriptEndWhatAScriptLeft(t *testing.T) {
	r := newRig(t)
	start, runs := r.server()
	once := r.script("test -e ran && exit; touch ran\n" + start)
	if r.runScript(once); !runs() {
		t.Fatal("the server does not run")
	}
	if r.runScript(once); runs() {
		t.Error("the first run's server is in the way of the second")
	}
	r.runScript(r.script(start))
	if r.check(r.host.Remove(t.Context(), item, false)); runs() {
		t.Error("the server outlasted the workspace")
	}
	if left, _ := os.ReadDir(filepath.Join(r.cfg.StateDir, "scripts")); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}

func TestARunThatAnotherDaemonLeftIsEnded(t *testing.T) {
	for name, next := range map[string]func(r *rig){
		"by the next run": func(r *rig) { r.runScript(r.script("true")) },
		"at the start":    func(r *rig) { r.host.Recover(r.t.Context()) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			start, runs := r.server()
			earlier, ended := r.host, make(chan seam.Result, 1)
			go func() { result, _ := earlier.Run(t.Context(), r.script(start+"sleep 600")); ended <- result }()
			tmuxtest.Wait(t, "the server", runs)
			r.restart()
			if next(r); runs() {
				t.Error("its server still runs")
			}
			if result := <-ended; result.Status == 0 {
				t.Errorf("it ended as %+.100v", result)
			}
		})
	}
}

func TestALaunchKeepsTheAgentThatItIsGiven(t *testing.T) {
	var command []string
	r := newRig(t, func(r *rig) {
		command = r.agent.Command()
		r.cfg.Agent.Profile, r.cfg.Agent.Command = "claude", []string{"/no/such/claude"}
	})
	how := seam.LaunchSpec{Profile: "generic", Command: command}
	started, err := r.host.Launch(t.Context(), seam.LaunchID{Item: item, Seq: 1, Nonce: "n1"}, seam.Workspace{Dir: r.cfg.Workspace.Dir}, how)
	if r.check(err); started.Profile != "generic" {
		t.Errorf("the profile is %s", started.Profile)
	}
	tmuxtest.Wait(t, "the agent", func() bool { return len(r.records(item)) > 0 })
}
