package tmux_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"loop/spec"
	"loop/tmux"
	"loop/tmux/tmuxtest"
)

func TestLaunchesAtOnceFillOneServerAfterAnother(t *testing.T) {
	r := newRig(t)
	r.Capacity = 2
	launches := make([]tmux.Launch, 5)
	var running sync.WaitGroup
	for i := range launches {
		launches[i] = r.launchOf(spec.NewRef("octo/app", i+1))
		for range 2 { // a repeat finds the pane, wherever it is
			running.Go(func() {
				if _, err := r.Launch(t.Context(), launches[i]); err != nil {
					t.Error(err)
				}
			})
		}
	}
	running.Wait()

	restarted := &tmux.Servers{Binary: r.Binary, StateDir: r.StateDir, Env: r.Env}
	panes, err := restarted.Panes(t.Context())
	check(t, err)
	notes, err := restarted.Notes(t.Context())
	check(t, err)
	var ids []string
	for _, pane := range panes {
		ids = append(ids, pane.ID)
	}
	slices.Sort(ids)
	if diff := cmp.Diff([]string{"%0", "%1", "tmux-2/%0", "tmux-2/%1", "tmux-3/%0"}, ids); diff != "" || len(notes) != len(launches) {
		t.Fatalf("%d notes; the panes: %s", len(notes), diff)
	}

	check(t, r.End(t.Context(), panes[0].Target))
	if pane := r.start("octo/app#6"); pane.ID != "%2" {
		t.Errorf("with room in the first server, the pane is %s", pane.ID)
	}
}

// twoServers returns two panes that have the same id in their own servers.
func twoServers(r *rig) (first, second tmux.Pane) {
	r.Capacity = 1
	return r.start("octo/app#1"), r.start("octo/app#2")
}

func TestEachCallReachesItsOwnServer(t *testing.T) {
	for name, folder := range map[string]string{"a short path": "", "a path too long for a socket": strings.Repeat("x", 120)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rigIn(t, filepath.Join(t.TempDir(), folder))
			first, second := twoServers(r)
			paste := pasteOf(second, 1, "for the second")
			paste.TextOnly = true
			r.expect(1, 0)(r.Paste(t.Context(), paste))
			r.expect(1, 1)(r.Submit(t.Context(), paste))
			check(t, r.Press(t.Context(), second.Target, tmux.Input{Text: "a few words", Guard: "1"}))
			r.await(second, "the input", func(v tmux.View) bool {
				return strings.Contains(v.Text, "for the second") && r.log(second.Item).Raw() == bracketed(paste.Text)+"\r"+bracketed("a few words")
			})
			if _, text, err := r.Scrollback(t.Context(), second.Target); !strings.Contains(text, "for the second") {
				t.Errorf("the scrollback is %q: %v", text, err)
			}

			client, err := r.Attach(t.Context(), second.Target, true)
			check(t, err)
			r.Sit(client)
			r.await(second, "the client", func(v tmux.View) bool { return v.Attached })

			check(t, r.CommandAt("tmux-2/tmux.sock", "set-buffer", "-b", "loop-left", "by a killed daemon").Run())
			check(t, r.Sweep(t.Context()))
			r.expectClean()
			r.await(second, "its server to outlast the sweep", func(v tmux.View) bool { return !v.Dead })

			check(t, r.End(t.Context(), second.Target))
			if _, err := r.Look(t.Context(), second.Target); !errors.Is(err, tmux.ErrMissing) {
				t.Errorf("after its end, a look gives %v", err)
			}
			tmuxtest.Wait(t, "the sweep of the exited server", func() bool { return r.Sweep(t.Context()) == nil && len(r.Sockets()) == 1 })
			r.expectInput(first, "")
		})
	}
}

func TestAServerThatIsOutOfReachHoldsItsPanesAndAllLaunches(t *testing.T) {
	r := newRig(t)
	first, second := twoServers(r)
	socket := filepath.Join(r.StateDir, "tmux-2", "tmux.sock")
	check(t, os.Rename(socket, socket+".away"))
	t.Cleanup(func() { check(t, os.Rename(socket+".away", socket)) })
	r.expect(1, 1)(r.Paste(t.Context(), pasteOf(first, 1, "for the first")))

	r.Timeout = 100 * time.Millisecond
	if _, err := r.Look(t.Context(), second.Target); !errors.Is(err, tmux.ErrNoAnswer) || !strings.Contains(fmt.Sprint(err), socket) {
		t.Errorf("a look gives %v", err)
	}
	again := r.launchOf(second.Item)
	again.Nonce = second.Nonce
	if _, err := r.Launch(t.Context(), again); !errors.Is(err, tmux.ErrNoAnswer) || len(r.Sockets()) != 1 {
		t.Errorf("a repeated launch gives %v, with the servers %q", err, r.Sockets())
	}
}

func TestAKilledDaemonsLateLaunchStartsNoSecondAgent(t *testing.T) {
	r := newRig(t)
	r.Capacity = 2
	r.start("octo/app#1")
	binary, err := r.Find()
	check(t, err)
	stalled := filepath.Join(t.TempDir(), "stalled")
	slow := writeProgram(t, stalled+"-tmux", `case "$*" in *source-file*) touch '`+stalled+`'; while [ -e '`+stalled+`' ]; do sleep 0.02; done;; esac; exec '`+binary+`' "$@"`)
	killed := &tmux.Servers{Binary: slow, StateDir: r.StateDir, Env: r.Env, Capacity: r.Capacity, Timeout: time.Minute}
	launch := r.launchOf("octo/app#2")
	var late sync.WaitGroup
	late.Go(func() { _, _ = killed.Launch(t.Context(), launch) })
	tmuxtest.Wait(t, "the late client", func() bool { _, err := os.Stat(stalled); return err == nil })

	check(t, r.Sweep(t.Context()))
	r.start("octo/app#3") // takes the place that the late client is going for
	r.startAs(launch)
	check(t, os.Remove(stalled))
	late.Wait()
	if panes, err := r.Panes(t.Context()); len(panes) != 3 {
		t.Errorf("the panes are %v: %v", panes, err)
	}
}
