package scenarios

import (
	"strings"
	"testing"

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
