package main

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"loop/cmd/loop/view"
	"loop/spec"
	"loop/store/query"
	"loop/tmux"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
)

func TestSessionsList(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t, "agent: {maxSessions: 7}")
	r.now = time.Now().Add(-3 * time.Hour)
	for number := range 7 {
		r.running(number + 1)
	}
	r.label(8)
	r.wait(time.Hour)
	r.report(1, spec.SessionEnded, spec.SessionReport{})
	r.phase(2, spec.PhaseWorking)
	r.phase(3, spec.PhaseBlocked)
	r.comment(3, "octocat", "One")
	r.comment(3, "octocat", "Two")
	r.control(spec.ControlAsk, 4, spec.Data{Comment: &spec.Comment{ID: 900, URL: auditURL(4, 900)}})
	r.control(spec.ControlPause, 5, spec.Data{})
	r.report(6, spec.SessionDied, spec.SessionReport{})
	r.submit(r.event(spec.SourceWebhook, "issues", "closed", "octocat", auditIssue(7, "Done")))
	r.running(9)
	r.label(10)
	r.label(11)
	r.control(spec.ControlStop, 11, spec.Data{})
	r.comment(12, "stranger", "Never started")

	want := []query.State{"parked", "working", "blocked", "waiting for an answer", "paused", "dead", "closing", "starting", "idle", "waiting for a slot", "stopped"}
	var sessions []query.Session
	r.json(&sessions, 0, "sessions", "list", "--all")
	var got []query.State
	for _, s := range sessions {
		got = append(got, s.State)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	r.has(r.loop(0, "sessions", "list"), "ITEM STATE CONDITION PULL CI QUEUE AGE TITLE",
		"octo/app#3 blocked needs-person (terminal) - - 2 2h Fix the login redirect", "!#11", "daemon is not running")
	r.serve()
	r.has(r.loop(0, "sessions", "list"), "!daemon")
}

func TestStatus(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t, "ci: {maxFailingHeads: 1}", "webhook: {listen: '127.0.0.1:8787'}")
	r.serve()
	r.has(r.loop(0, "status"), "Daemon running", "version 1.2.3", "last delivery never", "Sessions: none", "!Needs a person")

	r.running(1)
	r.phase(1, spec.PhaseBlocked)
	r.running(2)
	r.control(spec.ControlAsk, 2, spec.Data{Comment: &spec.Comment{ID: 900, URL: auditURL(2, 900)}})
	r.label(3)
	r.giveUp(3)
	r.post(spec.PostFailed, spec.PostReport{Error: "403 the issue is locked", Permanent: true})
	r.running(4)
	r.pull("opened", "loop/4", "a")
	r.check("a", "failure")
	r.pull("synchronize", "loop/4", "b")
	r.check("b", "failure")
	r.post(spec.PostFailed, spec.PostReport{Error: "502"})
	r.running(5)
	r.comment(5, "octocat", "A refused reaction needs nobody")
	r.submit(spec.Event{Source: spec.SourceLoop, Kind: spec.PostFailed, Item: "octo/app#5",
		Data: spec.Data{Post: &spec.PostReport{ID: r.engine.Posts()[1].ID, Permanent: true}}})
	r.paste(5)
	r.wait(time.Hour)
	r.running(6)
	r.control(spec.ControlStop, 6, spec.Data{})
	r.report(6, spec.SessionEnded, spec.SessionReport{})
	r.report(6, spec.WorkspaceKept, spec.SessionReport{Error: "it has uncommitted changes"})
	_, err := r.engine.SubmitPoll(t.Context(), spec.Poll{Repo: "octo/app", At: time.Now().Add(-90 * time.Minute), Error: "502 Bad Gateway",
		Quota: spec.Quota{Limit: 5000, Remaining: 4812, Reset: time.Now().Add(time.Hour)}})
	r.must(err)

	var status view.Status
	r.json(&status, 0, "status")
	var got []string
	for _, need := range status.Attention {
		got = append(got, string(need.Item)+" "+need.Kind)
	}
	want := []string{"octo/app#1 blocked", "octo/app#2 question", "octo/app#3 gave-up", "octo/app#4 ci-muted", "octo/app#5 unconfirmed",
		"octo/app#3 notice-failed", "octo/app#4 notice-failed", "octo/app#6 workspace-kept"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	r.stop()
	out := r.loop(1, "status")
	r.has(out, "Needs a person octo/app poll-failed", "octo/app#1 blocked", "loop sessions attach octo/app#1", "Reply to "+auditURL(2, 900),
		"not signed in", "loop retry octo/app#3", "the issue is locked", "loop sessions cleanup octo/app#6",
		"Daemon not running", "4812 of 5000 requests left", "octo/app last poll 1h ago 502 Bad Gateway", "4 of 8 slots taken, as the daemon left them")
}

func TestStatusFindsStaleSessions(t *testing.T) {
	t.Parallel()
	envFile := filepath.Join(t.TempDir(), "env")
	r := newAuditRig(t, "env: {file: "+strconv.Quote(envFile)+", sessionPassthrough: [AUDIT_MODEL, HOME]}") // HOME is not the caller's
	r.must(os.WriteFile(envFile, []byte("AUDIT_MODEL=old\n"), 0o600))
	r.running(7)
	boundary, err := environ.New(r.cfg, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, nil)
	r.must(err)
	env, err := boundary.Pane("octo/app#7")
	r.must(err)
	server := localhost.Servers(r.cfg, boundary)
	pane, err := server.Launch(t.Context(), tmux.Launch{Item: "octo/app#7", Nonce: "n1", Dir: t.TempDir(), Argv: []string{"cat"},
		Env: env.Env, Note: []byte(`{"seal":"` + env.Seal + `"}`)})
	r.must(err)
	defer func() { r.must(server.End(t.Context(), pane.Target)) }()

	r.has(r.loop(1, "status"), "!stale")
	r.must(os.WriteFile(envFile, []byte("AUDIT_MODEL=new\n"), 0o600))
	r.has(r.loop(1, "status"), "octo/app#7 stale its environment is out of date: AUDIT_MODEL", "loop sessions restart --stale")
	r.configure("tmux: {binary: /nonexistent/tmux}")
	r.has(r.loop(1, "status"), "whether any session is stale is unknown", "octo/app#7 idle")
}

func TestStatusWatches(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	frames, interrupt := r.stream("status", "--watch", "--json")
	var status view.Status
	if r.must(frames.Decode(&status)); status.Daemon.Running {
		t.Fatal("no daemon runs yet")
	}
	for r.serve(); !status.Daemon.Running; {
		r.must(frames.Decode(&status))
	}
	interrupt()
}
