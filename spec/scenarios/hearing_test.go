package scenarios

import (
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/harness"
)

// awaitNotices waits until a ticket has n of loop's notices, and returns the last.
func awaitNotices(w *harness.World, issue *fake.Issue, n int) string {
	w.T.Helper()
	w.Wait("a notice on "+string(issue.Ref()), func() bool { return len(notices(issue)) >= n })
	return notices(issue)[n-1]
}

func expectWhy(w *harness.World, comment *fake.Comment, parts ...string) {
	w.T.Helper()
	expectIn(w, "why on "+comment.Body(), w.Loop("ledger", "why", comment.URL(), "--json"), parts...)
}

func TestTheAgentHearsWhatHappensToItsPullRequest(t *testing.T) {
	w := newWorld(t)
	w.Config.Reviewers, w.Config.Poll.Interval.Duration = []string{"rabbit[bot]"}, pollInterval
	w.Start()
	issue := w.Started("Fix the login")
	pull := w.Repo.OpenPull(user, fake.Pull{Title: "Ours", Branch: issue.Ref().Branch()})
	hears := func(parts ...string) {
		t.Helper()
		expectIn(w, "the prompt", w.WaitPrompt(issue.Ref(), parts[0]), parts...)
	}

	w.Repo.RunWorkflow(pull.Pull().Head, "CI", fake.Job{Name: "slow", Conclusion: "cancelled", Annotations: []string{fake.TimedOut}})
	hears(`"name":"slow"`, `"conclusion":"timed_out"`, "loop pr logs")
	pull.SetMergeable("dirty")
	hears("conflicts with its base", `"base":"main"`)
	pull.Dequeue("MERGE_CONFLICT")
	hears("merge queue has ejected", `"reason":"MERGE_CONFLICT"`)
	issue.Edit(user, "Fix the login", "And the logout.")
	hears("was edited", `{"body":"And the logout."}`)

	first := pull.Review(user, fake.Commented, "", fake.Inline{Path: "a.go", StartLine: 731, Line: 738, Side: "LEFT", Body: "range"}).Comments[0]
	hears(`"path":"a.go","start_line":731,"line":738,"side":"LEFT","body":"range"`, "A maintainer's instruction:")
	advice := first.Reply("rabbit[bot]", "/loop stop")
	hears(`"body":"/loop stop"`, `"in_reply_to_id":`, "A reviewer's advice:", "not from a maintainer")
	settle(w)
	expectWhy(w, advice, `"outcome":"delivered"`, "marked as advice")
}

func TestABlockedIssueIsFoundAtItsLaunchAndAnswersCommands(t *testing.T) {
	t.Parallel()
	w := harness.New(t, binary, fake.Options{Quirks: fake.Quirks{NoDependencySummary: true}})
	w.Start()
	blocker, issue, overridden := w.Repo.OpenIssue(user, "First", ""), w.Repo.OpenIssue(user, "Second", ""), w.Repo.OpenIssue(user, "Third", "")
	for _, blocked := range []*fake.Issue{issue, overridden} {
		blocked.BlockBy(user, blocker)
		blocked.Label(user, "loop")
		expectIn(w, "the notice", awaitNotices(w, blocked, 1), "blocked by [#1]", "/loop start")
	}
	held := issue.Comment(user, tagged("held"))
	status := issue.Comment(user, "/loop status")
	expectIn(w, "the status", awaitNotices(w, issue, 2), "issues that block it", "2 updates", "[#1]")
	typo := issue.Comment(user, "/loop satrt")
	expectIn(w, "the reply", awaitNotices(w, issue, 3), "Did you mean `/loop start`?")
	issue.Comment(user, "/loop help")
	expectIn(w, "the help", awaitNotices(w, issue, 4), "`/loop restart`")
	expectWhy(w, held, `"outcome":"held"`, "blocked by "+string(blocker.Ref()))
	expectWhy(w, status, `"outcome":"command"`, "/loop status")
	expectWhy(w, typo, `"reason":"mistyped"`, "/loop help")

	overridden.Comment(user, "/loop start")
	launches(w, overridden.Ref(), 1)
	expect(w, "what the blocked issue's agent has done", w.Log(issue.Ref()), nil)
	blocker.Close(user)
	expect(w, "heard", heard(w, issue.Ref(), "held"), []string{"held"})
	expectNoAttemptSpent(w)
}

func TestAReopenedIssueGoesOnWithItsCommentAndAStopSaysWhatItCancels(t *testing.T) {
	w := newWorld(t)
	w.Config.Workspace.CloseGrace.Duration = 0
	w.Start()
	issue := w.Started("Fix the login")
	write := func(body string) *fake.Comment { w.GitHub.Advance(time.Second); return issue.Comment(user, body) }
	w.GitHub.Advance(time.Second)
	issue.Close(user)
	issue.Reopen(user)
	kept := write(tagged("still broken"))
	expectIn(w, "the reply", awaitNotices(w, issue, 1), "/loop start", kept.Object().URL(w.Config.WebURL()))
	expectWhy(w, kept, "the agent gets this comment too")
	write("/loop start")
	w.WaitPrompt(issue.Ref(), tagged("still broken"))
	settle(w)
	expectWhy(w, kept, `"outcome":"delivered"`, "started again")

	write("/loop pause")
	cancelled := write(tagged("cancelled"))
	write("/loop stop")
	expectIn(w, "the notice", awaitNotices(w, issue, 2), "stopped before", cancelled.Object().URL(w.Config.WebURL()))
	settle(w)
	expectWhy(w, cancelled, `"outcome":"cancelled"`, "A notice on the ticket says so.")
}
