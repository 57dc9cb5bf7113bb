package scenarios

import (
	"os"
	"testing"

	"loop/spec/scenarios/harness"
	"loop/store"
)

func TestTheStockSQLiteReadsEveryViewWhileTheDaemonRuns(t *testing.T) {
	w := newWorld(t)
	issue := startWithABrokenAgent(w)
	comment := issue.Comment(user, "/loop start")
	settle(w)
	sqlite := func(query string) string {
		return w.Run("sqlite3", "-cmd", ".timeout 10000", store.Path(w.Config.StateDir), query)
	}

	expect(w, "the views", sqlite(`SELECT name FROM sqlite_schema WHERE type = 'view' ORDER BY name`), "conditions\ngave_up\nrequests\nsessions\ntimeline\nusage")
	expectIn(w, "gave_up", sqlite(`SELECT * FROM gave_up`), "octo/app#1|", "|"+comment.URL()+"|"+user+"|3|spawn-failed|")
	expectIn(w, "sessions", sqlite(`SELECT * FROM sessions`), "octo/app#1|A hostile title|running|dead|")
	expectIn(w, "conditions", sqlite(`SELECT * FROM conditions`), "octo/app#1|needs-person|gave-up|")
	expect(w, "requests and usage", sqlite(`SELECT * FROM requests; SELECT * FROM usage`), "")
	expectIn(w, "timeline", sqlite(`SELECT * FROM timeline`), "|webhook|issue_comment.created|"+user+"|start|requested|")
	expect(w, "times that SQLite cannot read", sqlite(`SELECT count(*) FROM (
		SELECT at FROM timeline UNION ALL SELECT at FROM gave_up UNION ALL SELECT since FROM sessions) WHERE datetime(at) IS NULL`), "0")

	w.Write("mended", "")
	w.Loop("retry", "1")
	w.WaitPrompt(issue.Ref(), comment.URL())
	expectIn(w, "the caller", sqlite(`SELECT actor FROM events WHERE kind = 'control.retry'`), w.Run("id", "-un"))
}

func TestReplayTouchesNeitherTmuxNorGitHubNorTheLedger(t *testing.T) {
	w := newWorld(t)
	spyOnChildren(w)
	w.Start()
	issue := w.Started("Fix the login")
	w.GitHub.SetDown(true) // so that a reaction is owed, as well as a comment
	issue.Comment(user, "/loop pause\nHeld for now")
	w.Stop()
	w.GitHub.Heal()
	w.GitHub.TakeRequests()
	w.Check(os.Remove(w.Path("children")))
	path := store.Path(w.Config.StateDir)
	before := files(w, w.Config.StateDir)[path]

	expectIn(w, "the verdict", w.Loop("replay"), w.Query(`SELECT count(*) FROM events`)[0]+" events")
	expect(w, "requests", w.GitHub.Requests(), nil)
	expect(w, "programs run", files(w, w.Path("children")), nil)
	if files(w, w.Config.StateDir)[path] != before {
		t.Error("the ledger was changed")
	}
}

// spyOnChildren has every tmux and git write its command line and environment to the file "children".
func spyOnChildren(w *harness.World) {
	spy := func(name, real string) string {
		return w.Install(name, `printf '%s\n' "`+name+` $*" "$(env)" >>"`+w.Path("children")+`"; exec "`+real+`" "$@"`)
	}
	spy("git", w.Run("sh", "-c", "command -v git"))
	w.Config.Tmux.Binary = spy("tmux", w.Config.Tmux.Binary)
}
