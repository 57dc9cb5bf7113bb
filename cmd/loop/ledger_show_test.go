package main

import (
	"bufio"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"

	"loop/cmd/loop/view"
	"loop/spec"
	"loop/store/query"
)

type auditShown struct {
	query.Session
	Events []view.Event
}

func TestLedgerShowTellsTheStory(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.story()
	out := r.loop(0, "ledger", "show", "7")
	r.has(out, "octo/app#7 Fix the login redirect dead, needs-person (gave-up), 1 given up, pull request #12",
		`2 octocat added the label "loop" to #7 start labelled work starts, as the label was applied`,
		"octocat commented on #7 > Please cover the logout path too. It has the same bug, and the session cook… deliver comment",
		"!ignore duplicate", "1 duplicate folded", "ignore unauthorized whoever acted is not in authorizedUsers",
		"stranger commented on #12 > First!",      // before the link
		`15 check run "test" on aaaaaaa: failure`, // before its head was known
		"(event 25; attempt 1; again in 5s) error: claude: command not found",
		"routine decisions left out", "!react", "!Prompt 1", "!#8", "!no words")
	if pull := r.loop(0, "ledger", "show", "https://github.com/Octo/App/pull/12/files"); pull != out {
		t.Errorf("the pull request's timeline is not its issue's:\n%s", cmp.Diff(out, pull))
	}
	r.has(r.loop(0, "ledger", "show", "7", "--prompts"), "| Prompt 1 | its second line", "| Prompt 3")
	r.has(r.loop(0, "ledger", "show", "7", "--since", "2026-03-02T12:05:23Z"), "Rebase, please.", "!stranger")
	r.has(r.loop(0, "ledger", "show", "7", "--since", "90m"), "octo/app#7", "!octocat")
	r.has(r.loop(2, "ledger", "show", "7", "--since", "teatime"), "neither a span nor a time")

	// Nothing is hidden from --json or --verbose.
	var shown auditShown
	r.json(&shown, 0, "ledger", "show", "7")
	verbose, decisions := r.loop(0, "ledger", "show", "7", "--verbose"), 0
	for _, e := range shown.Events {
		for _, d := range e.Decisions {
			decisions++
			r.has(verbose, string(d.Kind)+" "+string(d.Reason)+" "+d.Meaning)
		}
	}
	r.has(verbose, "!left out", "issue_comment.created by poll")
	want := r.sqlite(`SELECT count(*) FROM decisions WHERE event_seq = 15 OR event_seq IN
		(SELECT event_seq FROM decisions WHERE item IN ('octo/app#7', 'octo/app#12'))`)
	if got, _ := json.Marshal(decisions); string(got) != want {
		t.Errorf("--json has %s decisions, want %s", got, want)
	}
}

func TestLedgerShowKeepsItemsApart(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t, "agent: {maxSessions: 1}")
	r.label(7)
	r.label(8)
	r.report(7, spec.SessionFailed, spec.SessionReport{Error: "seven's own trouble"})
	r.has(r.loop(0, "ledger", "show", "8"), "wait no-slot", "spawn new-conversation", "!trouble", "!retry")
	r.has(r.loop(1, "ledger", "show", "70"), "nothing on octo/app#70", "loop status")
}

func TestLedgerShowFollows(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	events, interrupt := r.stream("ledger", "show", "7", "--follow", "--json")
	expect := func(summaries ...string) {
		t.Helper()
		for _, want := range summaries {
			var e view.Event
			if r.must(events.Decode(&e)); e.Summary != want {
				t.Fatalf("got %q, want %q", e.Summary, want)
			}
		}
	}
	r.comment(12, "stranger", "Before the link")
	r.label(7)
	expect(`octocat added the label "loop" to #7`)
	r.pull("opened", "loop/7", "a")
	expect("stranger commented on #12", "octocat opened #12")
	r.comment(12, "octocat", "After it")
	expect("octocat commented on #12")
	if rest := interrupt(); len(rest) > 0 {
		t.Errorf("after the interrupt: %q", rest)
	}
}

func TestAuditShowsTextAsText(t *testing.T) {
	t.Parallel()
	const hostile = "a\x1b]0;title\x07\x1b[2J\u009b31m\u202e\r\x7f\U000e0041\nforged"
	r := newAuditRig(t)
	r.submit(r.labelEvent(7, hostile))
	url := r.comment(7, "octocat", hostile)
	r.submit(spec.Event{Source: spec.SourceControl, Kind: spec.ControlAsk, Item: "octo/app#7", Actor: hostile, URL: hostile,
		Data: spec.Data{Comment: &spec.Comment{ID: 900, URL: hostile}}})
	r.launch(7)
	r.report(7, spec.DeliveryPrepared, spec.SessionReport{Receipt: 1, Deliveries: []int64{2, 3}, Prompt: hostile})
	r.report(7, spec.DeliveryFailed, spec.SessionReport{Receipt: 1, Error: hostile})
	_, err := r.engine.SubmitPoll(t.Context(), spec.Poll{Repo: "octo/app", Error: hostile})
	r.must(err)
	r.serve()
	for _, command := range []string{"ledger show 7 --prompts", "ledger show 7 -v", "ledger why " + url, "replay -v --until 7", "sessions list", "status"} {
		for _, format := range []string{"", " --json"} {
			out := r.loop(0, strings.Fields(command+format)...)
			unsafe := strings.ContainsFunc(out, func(c rune) bool { return c != '\n' && unicode.In(c, unicode.Cc, unicode.Cf) })
			if unsafe || strings.Contains(out, "\nforged") || !strings.Contains(out, `\u202e`) {
				t.Errorf("loop %s%s:\n%q", command, format, out)
			}
		}
	}
	var shown auditShown
	if r.json(&shown, 0, "ledger", "show", "7"); shown.Events[1].Data.Comment.Body != hostile {
		t.Errorf("--json changed the body to %q", shown.Events[1].Data.Comment.Body)
	}
}

func TestAuditColoursATerminal(t *testing.T) {
	r := newAuditRig(t)
	r.label(7)
	t.Setenv("TERM", "xterm")
	for noColour, want := range map[string]string{"": "\x1b[1mocto/app#7  Fix the login redirect\x1b[0m", "1": "octo/app#7  Fix the login redirect"} {
		t.Setenv("NO_COLOR", noColour)
		screen, terminal, err := pty.Open()
		r.must(err)
		done := make(chan int)
		go func() { done <- run([]string{"--config", r.path, "ledger", "show", "7"}, nil, terminal, os.Stderr) }()
		r.must(screen.SetReadDeadline(time.Now().Add(time.Minute)))
		lines := bufio.NewScanner(screen)
		if lines.Scan(); lines.Text() != want || <-done != 0 {
			t.Errorf("NO_COLOR=%s: got %q, want %q", noColour, lines.Text(), want)
		}
		screen.Close()
		terminal.Close()
	}
}

func TestRefsAreResolvedAgainstTheLedger(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.label(7)
	r.submit(spec.Event{Source: spec.SourcePoll, Kind: spec.RepoWatched, Data: spec.Data{Repo: "octo/app", RepoID: 1, Watch: &spec.Watch{Name: "octo/site"}}})
	for _, repos := range []string{"[]", "[octo/site]", "[octo/lib, octo/app]"} {
		r.configure("repos: " + repos)
		for _, text := range []string{"7", "#7", "octo/site#7", "github.com/octo/site/issues/7#issuecomment-1"} {
			if ref, err := (&app{ctx: t.Context()}).recordedRef(r.cfg, text); ref != "octo/app#7" || err != nil {
				t.Errorf("repos %s: %s is %q, %v", repos, text, ref, err)
			}
		}
	}
	r.has(r.loop(2, "ledger", "show", "8"), "could be in any of octo/lib, octo/app")
}

func TestAuditWithoutALedger(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.stop()
	r.must(os.RemoveAll(r.cfg.StateDir))
	for _, command := range []string{"ledger show 7", "ledger why " + auditURL(7, 1), "ledger prune", "ledger backup " + r.path + ".db", "replay", "replay --rebuild"} {
		r.has(r.loop(1, strings.Fields(command)...), "no ledger yet", "loop run")
	}
	r.has(r.loop(1, "status"), "not running: start it with `loop run`", "octo/app last poll never")
	r.has(r.loop(0, "sessions", "list"), "No sessions", `label "loop"`)
	r.json(new(view.Status), 1, "status")
	r.has(r.loop(0, "sessions", "list", "--json"), "[]")
	if _, err := os.Stat(r.cfg.StateDir); err == nil {
		t.Error("reading made a state directory")
	}
}

func TestLedgerShowHasAPanicsValueAndStack(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.label(7)
	r.report(7, spec.SessionFailed, spec.SessionReport{Fault: "gremlins"}) // no decision can have that reason
	r.has(r.loop(0, "ledger", "show", "7"), "ignore unhandled", "panic:", "gremlins", "onSpawnFailed")
}
