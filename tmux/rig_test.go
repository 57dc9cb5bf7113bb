package tmux_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"loop/spec"
	"loop/spec/scenarios/standin"
	"loop/tmux"
	"loop/tmux/tmuxtest"
)

func TestMain(m *testing.M) {
	standin.Main()
	os.Exit(m.Run())
}

// rig is a real server with stand-in agents in it.
type rig struct {
	tmuxtest.Server
	t     *testing.T
	agent standin.Agent
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigIn(t, t.TempDir())
}

func rigIn(t *testing.T, stateDir string) *rig {
	agent := standin.Agent{Dir: t.TempDir()}
	return &rig{Server: tmuxtest.New(t, stateDir), t: t, agent: agent}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) launchOf(item spec.Ref) tmux.Launch {
	env := map[string]string{"PATH": os.Getenv("PATH"), "THE_LOOP_WORK_ITEM": string(item)}
	return tmux.Launch{Item: item, Nonce: rand.Text(), Dir: r.agent.Dir, Argv: r.agent.Command(), Env: env}
}

func (r *rig) start(item spec.Ref) tmux.Pane { return r.startAs(r.launchOf(item)) }

// startAs launches an agent and waits until it is ready.
func (r *rig) startAs(l tmux.Launch) tmux.Pane {
	r.t.Helper()
	pane, err := r.Launch(r.t.Context(), l)
	check(r.t, err)
	r.await(pane, "the agent", func(v tmux.View) bool { return v.Raw && strings.Contains(v.Text, standin.ReadyText) })
	return pane
}

func (r *rig) await(pane tmux.Pane, what string, condition func(tmux.View) bool) {
	r.t.Helper()
	tmuxtest.Wait(r.t, what, func() bool {
		view, err := r.Look(r.t.Context(), pane.Target)
		check(r.t, err)
		return condition(view)
	})
}

func (r *rig) kill(pane tmux.Pane) {
	r.t.Helper()
	check(r.t, r.agent.Tell(pane.Item, standin.Die))
	r.await(pane, "the agent's death", func(v tmux.View) bool { return v.Dead })
}

func pasteOf(pane tmux.Pane, receipt int64, text string) tmux.Paste {
	return tmux.Paste{Target: pane.Target, Receipt: receipt, Text: text, Guard: "1"}
}

// expect makes a call, and checks the receipts after it and that it left nothing behind.
func (r *rig) expect(pasted, sent int64) func(tmux.Pane, error) {
	return func(pane tmux.Pane, err error) {
		r.t.Helper()
		check(r.t, err)
		if pane.Pasted != pasted || pane.Sent != sent {
			r.t.Fatalf("the receipts are pasted %d, sent %d; want %d, %d", pane.Pasted, pane.Sent, pasted, sent)
		}
		r.expectClean()
	}
}

func (r *rig) expectClean() {
	r.t.Helper()
	if left := r.Leftovers(); len(left) > 0 {
		r.t.Errorf("left behind: %q", left)
	}
}

func (r *rig) log(item spec.Ref) standin.Log {
	log, err := r.agent.Log(item)
	check(r.t, err)
	return log
}

// expectInput checks every byte that an item's agents got, up to a mark that is sent last.
func (r *rig) expectInput(pane tmux.Pane, want string) {
	r.t.Helper()
	r.Do("set-buffer", "-b", "mark", "~", ";", "paste-buffer", "-d", "-b", "mark", "-t", pane.ID)
	tmuxtest.Wait(r.t, "the mark", func() bool { return strings.HasSuffix(r.log(pane.Item).Raw(), "~") && r.lastIsTyped(pane.Item) })
	if got := strings.TrimSuffix(r.log(pane.Item).Raw(), "~"); got != want {
		r.t.Errorf("the agent got %.300q, want %.300q", got, want)
	}
}

func (r *rig) lastIsTyped(item spec.Ref) bool {
	log := r.log(item)
	return log[len(log)-1].Kind == standin.Typed
}

func bracketed(text string) string {
	return "\x1b[200~" + strings.ReplaceAll(text, "\n", "\r") + "\x1b[201~"
}

// spy makes the driver log each call's arguments, and returns a reader of those since the last read.
func (r *rig) spy() func() string {
	binary, err := exec.LookPath(tmuxtest.Binary())
	check(r.t, err)
	dir := r.t.TempDir()
	log := filepath.Join(dir, "calls")
	r.Binary = writeProgram(r.t, filepath.Join(dir, "tmux"), `printf '%s\n' CALL "$@" >>'`+log+`'; exec '`+binary+`' "$@"`)
	return func() string {
		calls, err := os.ReadFile(log)
		check(r.t, err)
		check(r.t, os.Remove(log))
		return string(calls)
	}
}

// writeProgram has a child write the script: a file that this process held open
// while a parallel test forked could not be run.
func writeProgram(t *testing.T, path, body string) string {
	check(t, exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0"`, path, body).Run())
	return path
}
