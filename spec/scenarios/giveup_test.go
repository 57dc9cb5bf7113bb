package scenarios

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/standin"
)

// hostile starts an item. Its marker is quoted, so it does not count as loop's own.
const hostile = "/loop start\n\n<script>alert('hostile')</script> @hostile\n\n> <!-- the-loop:agent-comment -->\n> <!-- the-loop:notice hostile -->\n\n```hostile"

// startWithABrokenAgent returns an issue whose agent will exit as it starts, until the file "mended" exists.
func startWithABrokenAgent(w *harness.World) *fake.Issue {
	agent := w.Install("agent", `[ -e "$HOME/mended" ] && exec "$@"; echo 'private words about a licence'; `+standin.Drain+`; exit 3`)
	w.Config.Agent.Command, w.Config.Retry.Attempts = append([]string{agent}, w.Agent.Command()...), 3
	w.Config.Ticket.Status = false // so that the notice is the only post that a test can hold up
	w.Start()
	return w.Repo.OpenIssue(user, "A hostile title", "")
}

// expectOneGiveUp waits until all is said, and checks the record and the notice.
func expectOneGiveUp(w *harness.World, issue *fake.Issue, comment *fake.Comment) {
	w.T.Helper()
	settle(w)
	expect(w, "what became of it", w.Query(`SELECT kind FROM decisions WHERE kind IN ('retry', 'gaveUp', 'notice') ORDER BY id`),
		[]string{"retry", "retry", "gaveUp", "notice"})
	expect(w, "gave_up", w.Query(`SELECT concat_ws(' | ', url, attempts, reason, last_error) FROM gave_up`),
		[]string{comment.URL() + " | 3 | spawn-failed | the agent exited with status 3 while starting: private words about a licence"})
	notice := onlyNotice(w, issue)
	expectIn(w, "the notice", notice, "("+comment.URL()+")", "3 attempts", "`/loop retry`")
	for _, leak := range []string{"hostile", "script", "private"} {
		if strings.Contains(notice, leak) {
			w.T.Errorf("the notice has %q:\n%s", leak, notice)
		}
	}
}

func TestAGiveUpIsCommittedThenToldAndCanBeRetried(t *testing.T) {
	w := newWorld(t)
	issue := startWithABrokenAgent(w)
	var posting atomic.Bool
	ended, release := t.Context().Done(), make(chan struct{})
	w.GitHub.Before(func(r fake.Request) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/comments") {
			posting.Store(true)
			select {
			case <-release:
			case <-ended:
			}
		}
	})
	comment := issue.Comment(user, hostile)
	w.Wait("the notice's request", posting.Load)
	expect(w, "what was given up before GitHub heard", w.Query(`SELECT url FROM gave_up`), []string{comment.URL()})
	close(release)
	expectOneGiveUp(w, issue, comment)
	expect(w, "the reactions", slices.Sorted(slices.Values(comment.Reactions())), []string{"confused", "eyes"})
	w.WaitFor(`SELECT seq FROM timeline WHERE source = 'webhook' AND decision = 'ignore' AND reason = 'self-authored'`)

	w.Write("mended", "")
	issue.Comment(user, "/loop retry")
	w.WaitPrompt(issue.Ref(), "<script>alert('hostile')</script>")
	settle(w)
	expect(w, "the deliveries", w.Query(`SELECT url || ' ' || state FROM deliveries`), []string{comment.URL() + " pasted"})
	expectNothingLeft(w)
}

func TestAGiveUpIsTheSameWithGitHubDown(t *testing.T) {
	w := newWorld(t)
	issue := startWithABrokenAgent(w)
	w.GitHub.SetDown(true)
	comment := issue.Comment(user, hostile)
	w.WaitFor(`SELECT key FROM state WHERE kind = 'post' AND value ->> '$.notice' = 'gave-up' AND value ->> '$.failures' > 0`)
	w.Stop()
	w.Start() // which needs no GitHub either
	expect(w, "notices while GitHub is down", notices(issue), nil)
	w.GitHub.Heal()
	expectOneGiveUp(w, issue, comment)
}

func TestANoticeThatGitHubTookIsNotPostedAgain(t *testing.T) {
	for name, fault := range map[string]fake.Fault{
		"its gateway timed out":      {Status: http.StatusGatewayTimeout},
		"the answer was lost":        {},
		"killed awaiting the answer": {Hang: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			issue := startWithABrokenAgent(w)
			fault.Method, fault.Path, fault.Stored = http.MethodPost, "/issues/1/comments", true
			w.GitHub.Fail(fault)
			comment := issue.Comment(user, hostile)
			w.Wait("the notice", func() bool { return len(notices(issue)) > 0 })
			if fault.Hang {
				w.Kill()
				expect(w, "the notices still owed", w.Query(`SELECT value ->> '$.notice' FROM state WHERE kind = 'post' AND value ->> '$.notice' != ''`),
					[]string{"gave-up"})
				w.Start()
			}
			expectOneGiveUp(w, issue, comment)
		})
	}
}
