package tmux_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"loop/spec"
	"loop/spec/scenarios/standin"
	"loop/tmux"
	"loop/tmux/tmuxtest"
)

func TestAwkwardPathsValuesAndArguments(t *testing.T) {
	const awkward = `it's "a" #1 #[x] #{pid} #(false) ## [*] $HOME \ é;`
	for name, length := range map[string]int{"short": 0, "too long for a socket": 120} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root, err := os.MkdirTemp("", "")
			check(t, err)
			t.Cleanup(func() { os.RemoveAll(root) })
			root, err = filepath.EvalSymlinks(root)
			check(t, err)
			r := rigIn(t, filepath.Join(root, strings.Repeat("x", length), awkward))
			l := r.launchOf("octo/app#1")
			l.Dir, l.Note = r.StateDir, []byte(awkward+"\n|")
			l.Env["VALUE"] = "~/" + awkward + "\nsecond\tline \xff ${X} %if ;"
			l.Env["LONG"] = strings.Repeat("0123456789", 3000)
			arguments := []string{";", "", "~", "{", "-x", "%1", "A=b", awkward}
			l.Argv = slices.Concat([]string{"sh", "-c", `export ARGS="$(printf '<%s>' "$@")"; exec "$0" "$2" "$3"`}, l.Argv[:1], []string{"first"}, l.Argv[1:], arguments)
			pane := r.startAs(l)

			started := r.log(l.Item)[0]
			if started.Dir != l.Dir {
				t.Errorf("it runs in %q, want %q", started.Dir, l.Dir)
			}
			environment := strings.Join(started.Env, "\x00") + "\x00"
			for _, want := range []string{
				"VALUE=" + strings.ToValidUTF8(l.Env["VALUE"], "\ufffd"), "LONG=" + l.Env["LONG"], "<" + strings.Join(arguments, "><") + ">",
			} {
				if !strings.Contains(environment, want+"\x00") {
					t.Errorf("the agent did not get %.100q", want)
				}
			}
			notes, err := r.Notes(t.Context())
			check(t, err)
			if diff := cmp.Diff(map[string][]byte{l.Nonce: l.Note}, notes); diff != "" {
				t.Error(diff)
			}
			if _, err := os.Stat(filepath.Join(r.StateDir, "tmux.sock")); err != nil {
				t.Error(err)
			}
			r.expect(1, 1)(r.Paste(t.Context(), pasteOf(pane, 1, "héllo 漢")))
			r.await(pane, "UTF-8 with no locale set", func(v tmux.View) bool { return strings.Contains(v.Text, "héllo 漢") })
		})
	}
}

func TestOneWordCommandRunsWithoutAShellOrTheUsersConfig(t *testing.T) {
	r := newRig(t)
	home := t.TempDir()
	check(t, os.WriteFile(filepath.Join(home, ".tmux.conf"), []byte("set -g destroy-unattached on\n"), 0o600))
	r.Env = append(r.Env, "HOME="+home)
	l := r.launchOf("octo/app#1")
	l.Argv = []string{writeProgram(t, filepath.Join(home, "my agent; $(false)"), `until [ "$(stty size)" = "50 200" ]; do sleep 0.05; done; echo roomy; read -r line; exit 7`)}
	pane, err := r.Launch(t.Context(), l)
	check(t, err)
	r.await(pane, "a roomy window", func(v tmux.View) bool { return strings.Contains(v.Text, "roomy") })
	r.expect(1, 1)(r.Paste(t.Context(), pasteOf(pane, 1, "go")))
	r.await(pane, "its exit", func(v tmux.View) bool { return v.Dead })
	pane, text, err := r.Scrollback(t.Context(), pane.Target)
	check(t, err)
	if pane.Exit != "status 7" || !strings.Contains(text, "roomy") {
		t.Errorf("it exited with %q after printing %q", pane.Exit, strings.TrimSpace(text))
	}
}

func TestLaunchSaysWhatIsMissing(t *testing.T) {
	r := newRig(t)
	for want, spoil := range map[string]func(*tmux.Launch){
		`"no-such-agent" is not an executable`: func(l *tmux.Launch) { l.Argv = []string{"no-such-agent"} },
		`"./agent" is not an executable`:       func(l *tmux.Launch) { l.Argv = []string{"./agent"} },
		`start with a program, not "KEY":`:     func(l *tmux.Launch) { l.Argv = []string{"KEY=value", "sh"} },
		"does not exist":                       func(l *tmux.Launch) { l.Dir += "/gone" },
		"install tmux":                         func(*tmux.Launch) { r.Binary = "no-such-tmux" },
	} {
		r.Binary = tmuxtest.Binary()
		l := r.launchOf("octo/app#1")
		spoil(&l)
		if _, err := r.Launch(t.Context(), l); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	r.expectClean()
}

func TestLaunchesAtOnceStartOneAgentEach(t *testing.T) {
	r := newRig(t)
	var launches sync.WaitGroup
	for _, item := range []spec.Ref{"octo/a.js#1", "octo/a_js#1", "octo/a-js#1", "octo-a/js#1"} {
		l := r.launchOf(item)
		for range 2 {
			launches.Go(func() {
				if pane, err := r.Launch(t.Context(), l); err != nil || pane.Item != item {
					t.Errorf("%s: got %+v, %v", item, pane, err)
				}
			})
		}
	}
	launches.Wait()
	want := "octo-a/js-1\nocto/a+js-1\nocto/a-js-1\nocto/a_js-1"
	if got := r.Do("list-sessions", "-F", "#{session_name}"); got != want {
		t.Errorf("the sessions are %q, want %q", got, want)
	}
}

func TestLivePaneIsNeverKilledForItsName(t *testing.T) {
	r := newRig(t)
	old, fresh := r.start("octo/app#1"), r.start("octo/app#1")
	if view, err := r.Look(t.Context(), old.Target); err != nil || view.Dead || old.Session == fresh.Session {
		t.Errorf("the old pane is %+v, %v; the new one is in %s", view.Pane, err, fresh.Session)
	}
}

func TestServerStartedWithSecretsPassesNoneOn(t *testing.T) {
	r := newRig(t)
	dirty := r.Command("new-session", "-d", "cat", "-")
	dirty.Env = append(dirty.Env, "GH_TOKEN=dummy-token", "OLD=dummy-old\\", "KEY=dummy-\"; export NOT;\nline")
	check(t, dirty.Run())

	calls := r.spy()
	l := r.launchOf("octo/app#1")
	l.Absent, l.Env["AGENT_KEY"] = []string{"GH_TOKEN", "TMUX", "TMUX_PANE"}, "agents-own-key"
	pane := r.startAs(l)
	env := strings.Join(r.log(l.Item)[0].Env, "\n")
	if strings.Contains(env, "dummy") || strings.Contains(env, "TMUX") || !strings.Contains(env, "AGENT_KEY=agents-own-key") {
		t.Errorf("the agent's environment is:\n%s", env)
	}
	if global := r.Do("show-environment", "-g"); strings.Contains(global, "dummy") {
		t.Errorf("the server's environment is:\n%s", global)
	}
	if argv := calls() + r.Do("display-message", "-p", "-t", pane.ID, "#{pane_start_command}"); strings.Contains(argv, "agents-own-key") {
		t.Errorf("the value is in a command line:\n%s", argv)
	}
	r.expectClean()
}

func TestEndStopsTheAgentAndNothingElse(t *testing.T) {
	r := newRig(t)
	l := r.launchOf("octo/app#1")
	l.Argv = []string{"sh", "-c", fmt.Sprintf(`trap '' HUP; stty raw; echo %s; while :; do sleep 1; done`, standin.ReadyText)}
	stubborn := r.startAs(l)
	pid := r.Do("display-message", "-p", "-t", stubborn.ID, "#{pane_pid}")
	beside := r.Do("split-window", "-P", "-F", "#{pane_id}", "-t", stubborn.ID, "cat", "-")

	check(t, r.End(t.Context(), stubborn.Target))
	if _, err := r.Look(t.Context(), stubborn.Target); !errors.Is(err, tmux.ErrMissing) {
		t.Errorf("Look says %v, want that it is missing", err)
	}
	if got := r.Do("list-panes", "-a", "-F", "#{pane_id} #{pane_dead}"); got != beside+" 0" {
		t.Errorf("the panes are %q, want only %s", got, beside)
	}
	tmuxtest.Wait(t, "the process to end", func() bool { // it may stay a zombie until tmux reaps it
		return r.Command("run-shell", "! kill -0 "+pid).Run() == nil
	})
}

func TestServerCaughtExitingHasNoPanes(t *testing.T) {
	r := newRig(t)
	check(t, os.WriteFile(filepath.Join(r.StateDir, "tmux.sock"), nil, 0o600))
	r.Binary = writeProgram(t, filepath.Join(t.TempDir(), "tmux"),
		`if mkdir asked 2>/dev/null; then echo 'server exited unexpectedly'; else echo 'no server running on x'; fi >&2; exit 1`)
	if panes, err := r.Panes(t.Context()); err != nil || len(panes) > 0 {
		t.Errorf("got %v, %v", panes, err)
	}
}

func TestDeletedSocketStartsNoSecondAgent(t *testing.T) {
	r := newRig(t)
	pane := r.start("octo/app#1")
	server, err := strconv.Atoi(r.Do("display-message", "-p", "#{pid}"))
	check(t, err)
	check(t, os.Remove(filepath.Join(r.StateDir, "tmux.sock")))

	r.Timeout = 100 * time.Millisecond
	_, looked := r.Look(t.Context(), pane.Target)
	_, launched := r.Launch(t.Context(), r.launchOf(pane.Item))
	for _, err := range []error{looked, launched} {
		if !errors.Is(err, tmux.ErrNoAnswer) || !strings.Contains(err.Error(), "kill -USR1") {
			t.Errorf("got %v, want no answer and the cure", err)
		}
	}
	r.Timeout = 0
	check(t, syscall.Kill(server, syscall.SIGUSR1))
	r.expect(1, 1)(r.Paste(t.Context(), pasteOf(pane, 1, "still there")))

	r.Do("kill-server")
	check(t, os.RemoveAll(filepath.Join(r.StateDir, "tmux.sock")))
	if _, err := r.Look(t.Context(), pane.Target); !errors.Is(err, tmux.ErrMissing) {
		t.Errorf("with the server gone too, got %v", err)
	}
}
