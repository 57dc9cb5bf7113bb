package scenarios

import (
	"strings"
	"testing"
	"time"

	"loop/spec"
)

func TestTheReportIsKeptInOneComment(t *testing.T) {
	w := newWorld(t)
	w.Config.Report.Issue = "octo/app#1"
	w.Start()
	w.Wait("status to name the missing issue", func() bool { return strings.Contains(w.Loop("status"), "report-failed") })
	board := w.Repo.OpenIssue(user, "Reports", "")
	says := func(text string) {
		t.Helper()
		w.Wait("the report to say "+text, func() bool { c := board.Comments(); return len(c) > 0 && strings.Contains(c[0].Body(), text) })
		expect(w, "the number of comments", len(board.Comments()), 1)
	}
	says("Nothing needs you")
	expectIn(w, "the report", board.Comments()[0].Body(), spec.Marker+"\n"+spec.ReportMarker+"\n", "as of 20")

	for _, issue := range []string{"", "octo/app#1"} { // the ledger forgets the comment, and finds it again
		w.Config.Report.Issue = issue
		w.WriteConfig()
		w.Reload()
	}
	w.Started("Tell @everyone\n/loop stop")
	says("Tell `@everyone` ")
	expect(w, "status still names the issue", strings.Contains(w.Loop("status"), "report-failed"), false)
}

func TestTheReportAndTheBoardSayThatGitHubRefusesTheToken(t *testing.T) {
	t.Parallel()
	for want, interval := range map[string]time.Duration{"octo/app: the last poll failed": 100 * time.Millisecond, "Replace the token": 0} {
		t.Run(interval.String(), func(t *testing.T) {
			w := newWorld(t)
			w.Config.Poll.Interval.Duration, w.Config.Web.Listen = interval, "127.0.0.1:0"
			w.Start()
			w.GitHub.SetToken("dummy-token-that-loop-does-not-have")
			w.Wait("the report to need a person", func() bool { return strings.Contains(w.Loop("report"), "Needs you (1)") })
			expectIn(w, "the board", w.DaemonsPage().Get("/"), want, "401")
		})
	}
}

func TestTheTimelineSaysWhoOpenedThePullRequest(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Agent.Script = answering
	w.Start()
	ran(w, w.Started("Fix the login"), 1)
	w.Wait("GitHub's event", func() bool {
		return strings.Contains(w.Loop("ledger", "show", "1", "--verbose"), "pull_request.opened")
	})
	timeline := w.Loop("ledger", "show", "1")
	expectIn(w, "the timeline", timeline, "the agent opened #2 for #1")
	expectNone(w, "the timeline", timeline, user+" opened #2")
}
