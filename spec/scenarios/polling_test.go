package scenarios

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/harness"
)

const pollInterval = 100 * time.Millisecond

func pollOnly(w *harness.World) {
	w.Config.Webhook, w.Config.Poll.Interval.Duration = nil, pollInterval
}

// awaitPoll returns once a cycle that began after the call is committed.
func awaitPoll(w *harness.World) {
	w.T.Helper()
	const last = `SELECT coalesce(max(polled_at), '') FROM polls`
	for range 2 {
		before := w.Query(last)
		w.Wait("a poll", func() bool { return !slices.Equal(w.Query(last), before) })
	}
}

func TestOnceFinishesWhatIsDueAndLeavesTheAgentRunning(t *testing.T) {
	w := newWorld(t)
	pollOnly(w)
	w.WriteConfig()
	w.GitHub.Advance(-time.Hour)
	issue := w.Repo.OpenIssue(user, "Fix the login", "")
	issue.Label(user, "loop")
	issue.Comment(user, tagged("before loop watched"))
	w.GitHub.Advance(time.Hour)
	w.Loop("run", "--once")
	expect(w, "the first run's deliveries", w.Query(`SELECT state FROM deliveries`), []string{"pasted"})

	comment := issue.Comment(user, tagged("between runs"))
	w.Loop("run", "--once")
	expect(w, "the reactions", comment.Reactions(), []string{"eyes", "rocket"})
	w.Loop("run", "--once")
	expect(w, "the deliveries", w.Query(`SELECT state FROM deliveries`), []string{"pasted", "pasted"})
	expect(w, "what the agent heard", heard(w, issue.Ref(), "between runs"), []string{"between runs"})
	expect(w, "its launches", len(launches(w, issue.Ref(), 1)), 1)

	// No daemon saw it die.
	w.Tmux("kill-session", "-t", w.Item(issue.Ref()).Session.Pane)
	issue.Comment(user, tagged("after its death"))
	w.Loop("run", "--once")
	if prompt := w.WaitPrompt(issue.Ref(), tagged("after its death")); strings.Contains(prompt, "possible repeat") {
		t.Errorf("it was never pasted before:\n%s", prompt)
	}
}

func TestOnceReportsABrokenRepositoryAfterServingTheOthers(t *testing.T) {
	w := newWorld(t)
	pollOnly(w)
	w.Config.Repos = []string{"octo/gone", "octo/app"}
	w.WriteConfig()
	w.Repo.OpenIssue(user, "Fix the login", "").Label(user, "loop")
	result := w.Try("run", "--once")
	expect(w, "the status", result.Status, 1)
	expectIn(w, "the error", result.Stderr, "loop: poll octo/gone")
	expect(w, "the deliveries", w.Query(`SELECT state FROM deliveries`), []string{"pasted"})
}

func TestOnceEndsWhenTheTicketKnowsThatItsAgentIsStuck(t *testing.T) {
	w := newWorld(t)
	pollOnly(w)
	w.Agent.StartDelay, w.Config.Agent.BlockedAfter.Duration = time.Hour, time.Second
	w.WriteConfig()
	issue := w.Repo.OpenIssue(user, "Fix the login", "")
	issue.Label(user, "loop")
	w.Loop("run", "--once")
	expectIn(w, "the notice", onlyNotice(w, issue), "waiting at its terminal")
	expectNoAttemptSpent(w)
}

func TestPollingMakesUpForLostWebhooksAndRepeatsNone(t *testing.T) {
	w := newWorld(t)
	w.Config.Poll.Interval.Duration = pollInterval
	w.Start()
	issue := w.Started("Fix the login")
	both := issue.Comment(user, tagged("both"))
	w.WaitFor(`SELECT seq FROM timeline WHERE url = ? AND decision = 'ignore' AND reason = 'duplicate'`, both.URL())
	expect(w, "its sightings", w.Query(`SELECT source FROM events WHERE url = ? AND kind LIKE 'issue_comment%' ORDER BY source`, both.URL()),
		[]string{"poll", "webhook"})

	w.Stop()
	issue.Comment(user, tagged("while down"))
	w.Start()
	w.WaitPrompt(issue.Ref(), tagged("while down"))
	issue.Comment(user, tagged("last"))
	awaitPoll(w)
	settle(w)
	expect(w, "what the agent heard", heard(w, issue.Ref(), "last"), []string{"both", "while down", "last"})
	expect(w, "the deliveries, with the first prompt", len(w.Query(`SELECT id FROM deliveries`)), 4)
}

func TestALabelWhoseWebhookComesAfterAStopStartsNothing(t *testing.T) {
	w := newWorld(t)
	w.Config.Poll.Interval.Duration = pollInterval
	w.Start()
	w.GitHub.HoldWebhooks()
	issue := w.Started("Fix the login")
	issue.Comment(user, "/loop stop")
	w.WaitFor(`SELECT item FROM sessions WHERE status = 'stopped'`)
	w.GitHub.Deliver(w.GitHub.TakeWebhooks()...)
	expect(w, "the label's decisions", w.Query(`SELECT source || ' ' || decision FROM timeline WHERE event = 'issues.labeled' AND decision IN ('start', 'ignore')`),
		[]string{"poll start", "webhook ignore"})
	expect(w, "the status", w.Query(`SELECT status FROM sessions`), []string{"stopped"})
}

func TestAKillBetweenTwoPagesLosesAndRepeatsNothing(t *testing.T) {
	w := newWorld(t)
	pollOnly(w)
	w.Config.GitHub.Reactions = false
	w.Start()
	issue := w.Started("Fix the login")
	w.Stop()
	var want []string
	for i := range 250 {
		want = append(want, strconv.Itoa(i))
		issue.Comment(user, tagged(want[i]))
	}

	w.GitHub.TakeRequests()
	w.GitHub.Fail(fake.Fault{Method: http.MethodGet, Path: "/issues/comments", Skip: 1, Hang: true})
	w.Start()
	w.Wait("the second page to be asked for", func() bool {
		return slices.ContainsFunc(w.GitHub.Requests(), func(r fake.Request) bool { return r.Status == 0 && strings.HasSuffix(r.Path, "/issues/comments") })
	})
	w.Kill()
	w.Start()
	w.WaitFor(`SELECT count(*) FROM deliveries HAVING count(*) > 1`)
	w.Kill() // and again, with the comments on their way to the pane
	w.Start()
	awaitPoll(w)
	issue.Comment(user, tagged("last"))
	expect(w, "what the agent heard", heard(w, issue.Ref(), "last"), append(want, "last"))
}
