package main

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"loop/dispatch/deliver"
	"loop/spec"
	"loop/spec/api"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
	"loop/tmux/workspace"
)

func TestSteeringNeedsTheDaemon(t *testing.T) {
	r := newVerbRig(t, "")
	for _, command := range []string{
		"sessions start 1", "sessions stop 1", "sessions pause 1", "sessions resume 1", "sessions cleanup 1",
		"sessions restart 1", "sessions restart --stale", "sessions restart --all", "retry 1",
	} {
		r.loop(1, "the daemon is not running: start it with `loop run`", "", strings.Fields(command)...)
	}
}

func TestSteeringSaysWhatWasDecided(t *testing.T) {
	r := newVerbRig(t, "agent: {maxSessions: 1}")
	r.repo.OpenIssue("octocat", "Another", "")
	r.daemon()
	for _, step := range []struct {
		command        string
		status         int
		stdout, stderr string
	}{
		{"sessions pause 1", 1, "", "start it with `loop sessions start octo/app#1`"},
		{"sessions start 1", 0, "octo/app#1: started\n", ""},
		{"sessions start Octo/App#1", 0, "", "octo/app#1 is running already"},
		{"sessions start 2", 0, "octo/app#2: started; it waits for a free slot (agent.maxSessions)\n", ""},
		{"sessions start 3", 1, "", "check the number"},
		{"sessions start evil/app#1", 2, "", "not a configured repository"},
		{"sessions start seven", 2, "", `"seven" is not an issue: write owner/repo#7`},
		{"sessions pause 1", 0, "octo/app#1: paused; new events are held\n", ""},
		{"sessions pause 1", 0, "", "paused already"},
		{"sessions resume 1", 0, "octo/app#1: resumed\n", ""},
		{"sessions restart 1", 0, "octo/app#1: restarting\n", ""},
		{"sessions restart", 2, "", "give one of"},
		{"sessions restart 1 --all", 2, "", "give one of"},
		{"sessions restart --stale --all", 2, "", "give one of"},
		{"retry 1", 1, "", "nothing was given up"},
		{"sessions cleanup 1", 1, "", "stop it first"},
		{"sessions stop 1", 0, "octo/app#1: stopped\n", ""},
	} {
		if out := r.loop(step.status, step.stderr, "", strings.Fields(step.command)...); out != step.stdout {
			t.Errorf("%s printed %q, want %q", step.command, out, step.stdout)
		}
	}
	var outcome api.Outcome
	r.check(json.Unmarshal([]byte(r.loop(1, "not running", "", "sessions", "pause", "1", "--json")), &outcome))
	if outcome.Refused() != spec.NotStarted {
		t.Errorf("got %+v", outcome)
	}
}

func TestRestartStaleRelaunchesOnlyTheSessionsThatDrifted(t *testing.T) {
	r := newVerbRig(t, `
agent: {profile: generic, command: [sh, -c, "stty raw -echo; echo ready; exec cat >/dev/null"]}
workspace: {mode: dir, dir: "~"}
env: {file: ~/env, sessionPassthrough: [AGENT_KEY, SHELL_KEY]}`)
	t.Setenv("SHELL_KEY", "the daemon's")
	r.repo.OpenIssue("octocat", "Another", "")
	ledger := r.daemon()
	boundary, err := environ.New(r.cfg, os.Environ(), nil)
	r.check(err)
	terminal := localhost.Servers(r.cfg, boundary)
	t.Cleanup(func() {
		panes, err := terminal.Panes(context.Background())
		r.check(err)
		for _, pane := range panes {
			r.check(terminal.End(context.Background(), pane.Target))
		}
	})
	local, err := localhost.New(localhost.Options{
		Config: r.cfg, Boundary: boundary, Executable: os.Args[0],
		Workspaces: workspace.New(workspace.Options{Config: r.cfg, Env: boundary.Scrubbed()}),
	})
	r.check(err)
	r.host.Store(local)
	var workers deliver.Workers
	r.check(workers.Configure(deliver.Options{Ledger: ledger, Host: local, Config: r.cfg, Redact: boundary.Redact}))
	r.background(workers.Run)
	launchAfter := func(ref spec.Ref, previous int64) int64 {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if it, err := ledger.Item(t.Context(), ref); err == nil && it.Session.Live() && it.Session.Launch > previous {
				return it.Session.Launch
			}
		}
		t.Fatalf("%s was not launched", ref)
		return 0
	}

	t.Setenv("SHELL_KEY", "the caller's")
	r.write("env", "AGENT_KEY=the-old-value")
	r.loop(0, "", "", "sessions", "start", "1")
	first := launchAfter("octo/app#1", 0)
	r.write("env", "AGENT_KEY=the-new-value")
	r.loop(0, "", "", "sessions", "start", "2")
	launchAfter("octo/app#2", 0)

	if out := r.loop(0, "", "", "sessions", "restart", "--stale"); out != "octo/app#1: restarting\n" {
		t.Errorf("printed %q", out)
	}
	launchAfter("octo/app#1", first)
	if out := r.loop(0, "no session needs a restart", "", "sessions", "restart", "--stale", "--json"); out != "[]\n" {
		t.Errorf("printed %q", out)
	}
	if out := r.loop(0, "", "", "status"); strings.Contains(out, "stale") {
		t.Errorf("the status is:\n%s", out)
	}
	r.write("env", "AGENT_KEY='half edited")
	r.loop(1, "line 1 opens a quote", "", "sessions", "restart", "--stale")
	r.write("env", "AGENT_KEY=the-new-value")
	if out := r.loop(0, "", "", "sessions", "restart", "--all"); out != "octo/app#1: restarting\nocto/app#2: restarting\n" {
		t.Errorf("printed %q", out)
	}
}

func TestWorkInARepositoryThatLeftTheConfigurationCanBeWoundUp(t *testing.T) {
	r := newVerbRig(t, "")
	ledger := r.daemon()
	r.loop(0, "", "", "sessions", "start", "1")
	policy := r.cfg.Policy("octocat")
	policy.Repos = []string{"octo/other"}
	r.check(ledger.SetPolicy(t.Context(), policy))

	r.loop(2, "not a configured repository", "", "sessions", "pause", "octo/app#1")
	r.loop(1, "stop it first", "", "sessions", "cleanup", "octo/app#1")
	r.loop(1, "never started", "", "sessions", "stop", "octo/app#2")
	if out := r.loop(0, "", "", "sessions", "stop", "octo/app#1"); out != "octo/app#1: stopped\n" {
		t.Errorf("printed %q", out)
	}
}
