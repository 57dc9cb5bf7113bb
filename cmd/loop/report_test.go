package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"loop/cmd/loop/view"
	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/host"
	"loop/store"
	"loop/store/query"
)

const auditPrices = "prices: {big: {input: 2, output: 10}}"

// work has an item's agent work for a while, and use tokens.
func (r *auditRig) work(number int, d time.Duration, model string, input, output int64) {
	r.phase(number, spec.PhaseWorking)
	r.now = r.now.Add(d - 3*time.Second) // each report takes a second
	used := spec.Usage{Conversation: fmt.Sprint(r.now.Unix()), Model: model, Tokens: spec.Tokens{Input: input, Output: output}}
	r.report(number, spec.AgentProgressed, spec.SessionReport{Usage: []spec.Usage{used}})
}

func (r *auditRig) endTurn(number int, message string) {
	r.report(number, spec.AgentSignalled, spec.SessionReport{Signal: host.SignalStopped, At: r.now, Message: message})
	r.phase(number, spec.PhaseIdle)
}

// pullOf is an action on the pull request 100 above an item.
func (r *auditRig) pullOf(number int, action string) {
	r.submit(r.event(spec.SourceWebhook, "pull_request", action, "octocat", fmt.Sprintf(`"pull_request":{"number":%d,"title":"A fix","merged":%t,
		"state":"open","user":{"login":"octocat"},"created_at":NOW,"updated_at":NOW,"base":{"repo":{"id":1,"full_name":"octo/app"}},
		"head":{"ref":"loop/%d","sha":%q,"repo":{"id":1,"full_name":"octo/app"}}}`, 100+number, action == "closed", number, strings.Repeat(fmt.Sprint(number), 40))))
}

func (r *auditRig) merge(number int) {
	r.pullOf(number, "opened")
	r.pullOf(number, "closed")
	r.submit(r.event(spec.SourceWebhook, "issues", "closed", "octocat", auditIssue(number, "Fix the login redirect")))
	r.wait(3 * time.Minute)
	r.report(number, spec.SessionEnded, spec.SessionReport{})
}

// night leaves item 1 merged two days ago, 2 merged, 3 ready for review, 4 asking, 5 stopped, 6 working and 7 starting.
func (r *auditRig) night() {
	r.now = time.Now().Add(-48 * time.Hour)
	r.running(1)
	r.work(1, time.Hour, "big", 5_000_000, 0)
	r.merge(1)
	r.report(1, spec.WorkspaceKept, spec.SessionReport{Error: "it has uncommitted changes in /home/me"})

	r.now = time.Now().Add(-6 * time.Hour)
	r.running(2)
	r.work(2, 20*time.Minute, "big", 1_000_000, 100_000)
	r.endTurn(2, "Which one?")
	r.now = r.now.Add(2 * time.Hour)
	r.work(2, 10*time.Minute, "small", 500, 0)
	r.merge(2)
	r.running(3)
	r.work(3, 5*time.Minute, "big", 250_000, 0)
	r.pullOf(3, "opened")
	r.check("3", "success")
	r.endTurn(3, "It is ready.")
	r.running(4)
	r.work(4, time.Minute, "small", 1200, 34)
	r.control(spec.ControlAsk, 4, spec.Data{Comment: &spec.Comment{ID: 900, URL: auditURL(4, 900)}})
	r.endTurn(4, "")
	r.label(5)
	r.control(spec.ControlStop, 5, spec.Data{})
	r.running(6)
	r.phase(6, spec.PhaseWorking)
	r.label(7)
}

func TestReport(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t, auditPrices)
	r.night()
	sections := func(args ...string) (report view.Report, lists []string) {
		r.json(&report, 0, append([]string{"report"}, args...)...)
		for _, section := range report.Sections() {
			for _, card := range section.Cards {
				lists = append(lists, fmt.Sprint(section.Name, " ", card.Item.Number()))
			}
		}
		return report, lists
	}
	report, got := sections()
	if diff := cmp.Diff([]string{"needs-you 4", "review 3", "merged 2", "working 6", "waiting 7", "ended 5"}, got); diff != "" {
		t.Fatal(diff)
	}
	if merged := report.Merged[0]; merged.Worked/60 != 30 || merged.Waited/60 != 120 || merged.Tokens != 1_100_500 || *merged.Cost != 3 {
		t.Errorf("got %+v, want 30 minutes of work, 120 of waiting, and $3 for 1,100,500 tokens", merged)
	}
	if report.Tokens != 1_351_734 || *report.Cost != 3.5 || report.NeedsYou[0].Cost != nil || report.DaemonRunning {
		t.Errorf("got %+v", report)
	}
	if _, got = sections("--since", "3d"); !strings.Contains(fmt.Sprint(got), "merged 2 merged 1") {
		t.Errorf("three days have %q", got)
	}
	if _, got = sections("--since", "1m"); fmt.Sprint(got) != "[needs-you 4 review 3 working 6 waiting 7]" {
		t.Errorf("one minute has %q", got)
	}

	r.has(r.loop(0, "report"), "The daemon is not running", "Needs you (2) octo/app#4 Fix the login redirect For 3h", "waiting for an answer",
		"1,234 tokens · worked 1m", auditURL(4, 900)+" octo/app#1 it has uncommitted changes",
		"pull request #103, CI passed · 250,000 tokens · $0.50 · worked 5m",
		"pull request #102, merged · 1,100,500 tokens · at least $3.00 · worked 30m · waited 2h for people",
		"1,351,734 tokens, at least $3.50. A price is missing for: small.")
	r.has(r.loop(0, "sessions", "list"), "octo/app#3 idle needs-person (review) #103 passed", "octo/app#6 working working - -", "!HOST")
	r.has(r.loop(0, "ledger", "show", "3"), "idle, needs-person (review), 250,000 tokens, pull request #103 (CI passed)")
	r.has(r.loop(0, "ledger", "show", "2"), "stopped, done (merged)", "pull request #102 (merged)")
	r.serve()
	r.has(r.loop(0, "report", "--markdown"), "!daemon", "### Ready for review (1) - [octo/app#3](https://github.com/octo/app/issues/3) Fix the login redirect",
		"[Read it]("+auditURL(4, 900)+")", "octo/app#1 `workspace-kept`", "!/home/me")
	r.configure("repos: [octo/app]", "prices: {big: {input: 2}, small: {input: 0, output: 0}}")
	r.has(r.loop(0, "report"), "1,100,500 tokens · at least $2.00", "250,000 tokens · $0.50", "A price is missing for: big.")
	r.configure("repos: [octo/app]", "prices: {bgi: {input: 2}}")
	r.has(r.loop(0, "report"), "!$", "A price is missing for: big, small.")
	r.configure("repos: [octo/app]")
	r.has(r.loop(0, "report"), "250,000 tokens", "!$", "!price")
	r.has(r.loop(2, "report", "--json", "--markdown"), "can't be used together")
}

func TestReportBeforeAnyWork(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.stop()
	r.must(os.RemoveAll(r.cfg.StateDir))
	r.has(r.loop(0, "report"), "loop has not run yet", "!left things", "Nothing needs you.", "no tokens counted")
	r.json(new(view.Report), 0, "report")
}

func TestReportAsMarkdownIsSafeToPost(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	for number := range 200 {
		r.submit(r.labelEvent(number+1, "@octo/all <img src=x> [a](b)\n/loop stop "+strings.Repeat("long ", 40)))
	}
	out := r.loop(0, "report", "--markdown")
	r.has(out, "`@octo/all` &lt;img src=x> &#91;a](b) /loop stop", "No room is left for")
	if n := utf8.RuneCountInString(out); n > prompt.MaxPost-500 || strings.Contains(out, "\n/loop") {
		t.Errorf("it has %d characters, or a title has made a line", n)
	}
}

func TestStatusShowsHosts(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t, "agent: {host: desk}", "hosts: {desk: {kind: command, command: [ssh, desk]}}")
	r.running(1)
	r.report(1, spec.SessionChanged, spec.SessionReport{Phase: spec.PhaseUnreachable, Error: "host desk: connection reset"})
	lost := r.comment(1, "octocat", "Hello")
	r.label(2)
	waiting := r.comment(2, "octocat", "Hello")
	r.report(2, spec.SessionFailed, spec.SessionReport{Unavailable: true, Error: "no route to desk"})
	for _, out := range []string{r.loop(1, "status"), r.loop(0, "sessions", "list")} {
		r.has(out, "AGE HOST TITLE", "desk Fix the login", "octo/app#1 waits for its host: host desk: connection reset", "octo/app#2 waits for its host: no route to desk")
	}
	r.has(r.loop(1, "status"), "its host, desk, has not answered")
	r.has(r.loop(0, "report"), "no route to desk", "on desk")
	r.has(r.loop(0, "ledger", "why", lost), "Its host's error: host desk: connection reset")
	r.has(r.loop(0, "ledger", "why", waiting), "host-unavailable", "Its host's error: no route to desk", "when the host is back")
	var sessions []query.Session
	r.phase(1, spec.PhaseIdle)
	if r.json(&sessions, 0, "sessions", "list"); sessions[0].Host != "desk" || sessions[0].HostError != "" || sessions[1].HostError != "no route to desk" {
		t.Errorf("got %+v", sessions)
	}
}

func TestViewsFollowWorkflowsAndScripts(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t, "workflow: careful", "workflows: {careful: [{name: build, prompt: Build., check: make test, approve: true}]}", "workspace: {setup: npm ci}")
	setUp := func(number int, run spec.ScriptRun) {
		r.report(number, spec.SetupStarted, spec.SessionReport{})
		r.report(number, spec.SetupFinished, spec.SessionReport{Run: &run})
	}
	submit := func(number int, run spec.ScriptRun) {
		it := r.item(number)
		report := spec.SessionReport{Receipt: it.Receipt + 1, Step: 1, Deliveries: []int64{it.Queue[0].ID}}
		for _, kind := range []spec.Kind{spec.DeliveryPrepared, spec.DeliveryPasted, spec.DeliveryConfirmed} {
			r.report(number, kind, report)
		}
		r.control(spec.ControlSubmit, number, spec.Data{Session: &spec.SessionReport{Request: &spec.Asking{Kind: spec.RequestVersion, Text: "It is built."}}})
		r.report(number, spec.CheckFinished, spec.SessionReport{Submission: r.item(number).Workflow.Submitted.Seq, Run: &run})
	}
	for number := 1; number <= 2; number++ {
		r.label(number)
		setUp(number, spec.ScriptRun{Output: "added 3 packages\n"})
		r.launch(number)
	}
	submit(1, spec.ScriptRun{})
	for range 2 {
		submit(2, spec.ScriptRun{Status: 2, Output: "the first line\n" + strings.Repeat("ok\n", 10) + "FAIL TestLogin\n"})
	}
	r.label(3)
	setUp(3, spec.ScriptRun{Timeout: 15 * time.Minute})
	r.now = r.now.Add(time.Minute)
	r.submit(spec.Event{Source: spec.SourceLoop, Kind: spec.TimerDue, Item: "octo/app#3"})
	setUp(3, spec.ScriptRun{Status: 1, Output: "npm ERR! no lock file"})

	r.has(r.loop(1, "status"), "octo/app#1 version it waits for a step to be approved (step build)", "/loop approve",
		"octo/app#2 check-failed its step's check keeps failing (step build)", "octo/app#3 setup-failed workspace.setup keeps failing", "loop retry octo/app#3")
	r.has(r.loop(0, "report"), "Needs you (3)", "step build")
	r.has(r.loop(0, "ledger", "show", "1"), "(workflow careful)", "| added 3 packages", "asks to end the step (step build) > It is built.",
		"check has passed (step build)", "version 1; R1")
	r.has(r.loop(0, "ledger", "show", "2"), "(attempt 2; step build)", "error: the script exited with status 2 | … 2 earlier lines", "| FAIL TestLogin", "!the first line")
	r.has(r.loop(0, "ledger", "show", "2", "--verbose"), "| the first line")
	r.has(r.loop(0, "ledger", "show", "3"), "ended after 15m", "| npm ERR! no lock file")
	r.has(r.loop(0, "ledger", "why", r.comment(4, "octocat", "/loop start nosuch")), "unknown-workflow", "a name from workflows")
	r.has(r.loop(0, "ledger", "why", r.comment(1, "octocat", "/loop start plan")), "other-workflow", "To change its workflow")
}

func TestTimelineNamesLoopsOwnPosts(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.running(7)
	notice := prompt.Notice(spec.Post{ID: "1", Notice: spec.NoticeWaiting}, "https://github.com")
	r.comment(7, "octocat", notice)
	status := spec.Marker + "\n" + spec.StatusMarker + "\n\n**Working**"
	r.comment(7, "octocat", status)
	r.submit(r.commentEvent(spec.SourceWebhook, "edited", 7, "octocat", status+" still"))
	r.comment(7, "octocat", prompt.Tagged("2", "An echo"))
	r.has(r.loop(0, "ledger", "show", "7"), "loop posted a notice on #7 > ", "loop posted its status comment on #7", "!**Working**",
		"2 duplicates folded", "!octocat commented", "!<!--", "!still", "!An echo", "!self-authored")
	r.has(r.loop(0, "ledger", "show", "7", "-v"), "loop edited its status comment", "loop posted the agent's words on #7")
	r.comment(7, "stranger", notice)
	r.has(r.loop(0, "ledger", "show", "7"), "stranger commented on #7 > <!--")
}

func TestTimelineHasTheAgentsLastWords(t *testing.T) {
	t.Parallel()
	for _, relay := range []string{"true", "false"} {
		r := newAuditRig(t, "ticket: {relay: "+relay+"}")
		r.running(7)
		r.phase(7, spec.PhaseWorking)
		r.endTurn(7, "The tests pass.\n\nI left the cookie alone.")
		out := r.loop(0, "ledger", "show", "7")
		if r.has(out, "> The tests pass. > > I left the cookie alone."); strings.Count(out, "The tests pass") != 1 {
			t.Errorf("with relay %s:\n%s", relay, out)
		}
	}
}

func TestWhyLinksTheAgentsAnswer(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.running(7)
	url := r.comment(7, "octocat", "Does it cover logout?")
	r.deliver(7)
	r.phase(7, spec.PhaseWorking)
	r.endTurn(7, "It does.")
	r.has(r.loop(0, "ledger", "why", url), "!has answered")
	for _, post := range r.engine.Posts() {
		if post.Relay != "" {
			r.submit(spec.Event{Source: spec.SourceLoop, Kind: spec.PostDone, Item: post.Item, URL: auditURL(7, 555), Data: spec.Data{Post: &spec.PostReport{ID: post.ID}}})
		}
	}
	var why view.Why
	if r.json(&why, 0, "ledger", "why", url); why.AnswerURL != auditURL(7, 555) {
		t.Errorf("the answer is at %q", why.AnswerURL)
	}
	r.has(r.loop(0, "ledger", "why", url), "The agent has answered: "+auditURL(7, 555))
}

func TestViewsKnowARepositorysOwnSettings(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t, "overrides: {octo/app: {label: agent, authorizedUsers: [hubot]}}")
	r.has(r.loop(0, "sessions", "list"), `add the label "agent" to`)
	r.has(r.loop(0, "replay", "--until", "1"), "octo/app its own settings: label agent, up to 8 slots, authorized: hubot")
	r.configure("repos: [octo/app, octo/lib]", "overrides: {octo/app: {label: agent}}")
	r.has(r.loop(0, "sessions", "list"), `add the label "loop" ("agent" in octo/app) to`)
}

func TestAFailedPollNeedsAPerson(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	_, err := r.engine.SubmitPoll(t.Context(), spec.Poll{Repo: "octo/app", Error: "404 Not Found"})
	r.must(err)
	r.has(r.loop(0, "report"), "Needs you (1) octo/app the last poll failed: 404 Not Found")
	r.has(r.loop(0, "report", "--markdown"), "octo/app `poll-failed`", "!404")
	r.configure("repos: [octo/app]", "poll: {interval: 0s}", "webhook: {listen: 0}")
	r.has(r.loop(0, "report"), "Nothing needs you.")
}

func TestStatusListsEachItemThatWaitsForAPerson(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	for number := 1; number <= 3; number++ {
		r.running(number)
	}
	r.control(spec.ControlPause, 2, spec.Data{})
	r.pullOf(3, "opened")
	r.check("3", "success")
	r.has(r.loop(1, "status"), "Needs a person octo/app#1 idle the agent has ended its turn", "octo/app#2 paused it is paused", "octo/app#3 review it waits")
	r.has(r.loop(0, "report"), "Needs you (2)", "Ready for review (1)", "!On its ticket")
}

func TestViewsAgreeOnALedgerOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	r := newAuditRig(t)
	r.stop()
	ledger, err := os.ReadFile("../../dispatch/engine/testdata/format-1.db")
	r.must(err)
	r.must(os.WriteFile(store.Path(r.cfg.StateDir), ledger, 0o600))
	var report view.Report
	var status view.Status
	var sessions []query.Session
	r.json(&report, 0, "report")
	r.json(&status, 1, "status")
	r.json(&sessions, 0, "sessions", "list", "--all")
	if len(report.NeedsYou) == 0 || slices.ContainsFunc(sessions, func(s query.Session) bool { return s.Condition == "" }) {
		t.Fatalf("got %+v and %+v", report, sessions)
	}
	for _, card := range report.NeedsYou {
		agrees := func(s query.Session) bool {
			return s.Item == card.Item && s.Reason == card.Reason && s.Pull == card.Pull
		}
		if !slices.ContainsFunc(sessions, agrees) || !slices.ContainsFunc(status.Sessions, agrees) || len(card.Needs) == 0 {
			t.Errorf("the report has %+v, the list %+v, and status %+v", card, sessions, status)
		}
		r.has(r.loop(0, "ledger", "show", string(card.Item)), "needs-person ("+string(card.Reason)+")")
	}
}

func TestSince(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 3, 2, 7, 30, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"today": "02 00:00:00", "yesterday": "01 00:00:00", "7:00": "02 07:00:00", "22:00": "01 22:00:00", "12": "02 07:29:48", "2h ago": "02 05:30:00",
	} {
		var since sinceFlag
		if err := since.read(text, now); err != nil || since.at.Format("02 15:04:05") != want {
			t.Errorf("%s: got %v, %v, want %s", text, since.at, err, want)
		}
	}
	r := newAuditRig(t)
	r.running(7)
	r.has(r.loop(2, "report", "--since", "12"), "give a unit")
	r.loop(0, "report", "--since", "0")
	r.loop(0, "ledger", "show", "7", "--since", "12")
	r.has(r.loop(2, "ledger", "show", "--since", "12h"), "name an issue, or run `loop report --since 12h`")
}
