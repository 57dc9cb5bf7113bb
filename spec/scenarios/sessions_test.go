package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/standin"
)

func TestFourHundredCommentsOverTwentySessions(t *testing.T) {
	const sessions, each = 20, 20
	w := newWorld(t)
	w.Config.Agent.MaxSessions, w.Config.GitHub.Reactions = sessions, false
	w.Start()
	var issues []*fake.Issue
	for range sessions {
		issue := w.Repo.OpenIssue(user, "One of many", "")
		issue.Label(user, "loop")
		issues = append(issues, issue)
	}
	settle(w)

	want := make([][]string, sessions)
	burst := func(count int) {
		// Made first, so that each issue's are sent in order and all issues' at once.
		webhooks := make([][]fake.Webhook, sessions)
		for i, issue := range issues {
			w.GitHub.HoldWebhooks()
			for range count {
				name := fmt.Sprintf("%d/%d", issue.Number, len(want[i]))
				want[i] = append(want[i], name)
				issue.Comment(user, tagged(name))
			}
			webhooks[i] = w.GitHub.TakeWebhooks()
		}
		var senders sync.WaitGroup
		for _, own := range webhooks {
			senders.Go(func() { w.GitHub.Deliver(own...) })
		}
		senders.Wait()
	}
	check := func() {
		t.Helper()
		expect(w, "webhooks without a 202", len(w.GitHub.FailedWebhooks()), 0)
		settle(w)
		burst(1) // a repeat would come before this one
		for i, issue := range issues {
			expect(w, "what "+string(issue.Ref())+" heard", heard(w, issue.Ref(), want[i][len(want[i])-1]), want[i])
			expect(w, "its launches", len(launches(w, issue.Ref(), 1)), 1)
		}
		settle(w)
		expectNoAttemptSpent(w)
		expectNothingLeft(w)
	}

	burst(each)
	check()

	burst(each)
	w.Kill()
	t.Logf("killed with %s deliveries unfinished", w.Query(`SELECT count(*) FROM deliveries WHERE state != 'pasted'`)[0])
	w.Start()
	check()
}

func TestSIGTERMSpendsNoAttemptAndTheNextRunAdoptsThePanes(t *testing.T) {
	w := newWorld(t)
	w.Config.Retry.Attempts = 1
	// An agent starts only once the file "go" exists.
	gate := w.Install("gate", `until [ -e "$HOME/go" ]; do sleep 0.05; done; exec "$@"`)
	w.Config.Agent.Command = append([]string{gate}, w.Agent.Command()...)
	w.Write("go", "")
	w.Start()
	running := w.Started("Running")
	w.Check(os.Remove(w.Path("go")))
	starting := w.Repo.OpenIssue(user, "Starting", "")
	starting.Label(user, "loop")
	starting.Comment(user, tagged("early"))
	w.WaitFor(`SELECT item FROM sessions WHERE item = ? AND phase = 'starting'`, starting.Ref())
	panes := func() string { return w.Tmux("list-panes", "-a", "-F", "#{pane_id} #{pane_pid} #{pane_dead}") }
	before := panes()

	running.Comment(user, tagged("before"))
	w.Stop()
	w.Write("go", "")
	w.Start()
	running.Comment(user, tagged("after"))

	expect(w, "what the running agent heard", heard(w, running.Ref(), "after"), []string{"before", "after"})
	expect(w, "what the starting agent heard", heard(w, starting.Ref(), "early"), []string{"early"})
	expect(w, "the panes", panes(), before)
	expectNoAttemptSpent(w)
}

func TestAKilledSessionsCommentReachesOnlyItsNewAgent(t *testing.T) {
	w := newWorld(t)
	w.Repo, w.Config.Repos = w.GitHub.AddRepo("octo/a.js"), []string{"octo/a.js"}
	w.Start()
	one := w.Started("One")
	for range 10 {
		w.Repo.OpenIssue(user, "Not labelled", "")
	}
	twelve := w.Started("Twelve")
	expect(w, "the number", twelve.Number, 12)
	w.WaitPrompt(one.Ref(), "One")

	w.Tmux("kill-session", "-t", w.Item(one.Ref()).Session.Pane)
	one.Comment(user, tagged("for one"))
	expectIn(w, "the new agent's prompt", w.WaitPrompt(one.Ref(), tagged("for one")), "Standing rules")
	twelve.Comment(user, tagged("for twelve"))

	expect(w, "what #12 heard", heard(w, twelve.Ref(), "for twelve"), []string{"for twelve"})
	expect(w, "what #1 heard", heard(w, one.Ref(), "for one"), []string{"for one"})
	expect(w, "who heard it", w.Log(one.Ref()).Of(standin.Prompt)[1].PID, launches(w, one.Ref(), 2)[1].PID)
	expect(w, "the launches of #12", len(launches(w, twelve.Ref(), 1)), 1)
	settle(w)
	expectNothingLeft(w)
}

func TestTheLineForASlotIsToldOnceAndKeepsItsOrder(t *testing.T) {
	w := newWorld(t)
	w.Config.Agent.MaxSessions = 1
	w.Start()
	first := w.Started("First")
	third, second := w.Repo.OpenIssue(user, "Third", ""), w.Repo.OpenIssue(user, "Second", "")
	second.Label(user, "loop")
	third.Label(user, "loop")
	second.Comment(user, tagged("a"))
	w.Wait("the notices", func() bool { return len(notices(second)) > 0 && len(notices(third)) > 0 })

	w.Stop()
	w.Start()
	second.Comment(user, tagged("b"))
	expect(w, "why they are held", w.Query(`SELECT DISTINCT reason FROM deliveries WHERE state = 'held'`), []string{"no-slot"})
	first.Comment(user, "/loop stop")
	expect(w, "what the second heard", heard(w, second.Ref(), "b"), []string{"a", "b"})
	expect(w, "the third's log", w.Log(third.Ref()), nil)
	second.Unlabel(user, "loop")
	w.WaitPrompt(third.Ref(), "Third")

	settle(w)
	for _, issue := range []*fake.Issue{second, third} {
		expectIn(w, "the notice", onlyNotice(w, issue), "waiting for a free agent slot")
	}
	expectNoAttemptSpent(w)
}

func TestAStateDirectoryTooLongForASocket(t *testing.T) {
	w := newWorld(t)
	w.Config.StateDir = w.Path(strings.Repeat("a long name ", 10) + "/state")
	w.Agent.Script = `loop comment "I am here"`
	w.Start()
	issue := w.Started("Fix the login")
	expectIn(w, "the agent's post", ran(w, issue, 1), "#issuecomment-")

	w.Kill() // which leaves the control socket behind
	w.Start()
	w.Loop("sessions", "pause", "1")
	issue.Comment(user, tagged("held"))
	w.Loop("sessions", "resume", "1")
	expect(w, "what the agent heard", heard(w, issue.Ref(), "held"), []string{"held"})
	ran(w, issue, 2)

	info, err := os.Stat(filepath.Join(w.Config.StateDir, "control.sock"))
	w.Check(err)
	expect(w, "the control socket's mode", info.Mode(), os.ModeSocket|0o600)
	left, err := os.ReadDir(w.Path("tmp"))
	w.Check(err)
	expect(w, "temporary files", len(left), 0)
}
