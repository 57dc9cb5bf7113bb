package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestProseIsDeliveredAndAPauseHolds(t *testing.T) {
	w := newWorld(t)
	w.Start()
	issue := w.Started("Fix the login")

	prose := issue.Comment(user, "do not let the-loop stop before tests pass")
	w.WaitPrompt(issue.Ref(), "do not let the-loop stop before tests pass")
	w.Wait("the reactions", func() bool { return slices.Equal(prose.Reactions(), []string{"eyes", "rocket"}) })

	issue.Comment(user, "/loop pause")
	held := issue.Comment(user, "while you were paused")
	w.WaitFor(`SELECT id FROM deliveries WHERE url = ? AND state = 'held' AND reason = 'paused'`, held.URL())
	if strings.Contains(w.Log(issue.Ref()).Raw(), "while you were paused") {
		t.Fatal("a paused agent got a comment")
	}
	issue.Comment(user, "/loop resume")
	w.WaitPrompt(issue.Ref(), "while you were paused")
	if n := len(w.Log(issue.Ref()).Prompts()); n != 3 {
		t.Errorf("%d prompts, want the first and two comments", n)
	}
}

func TestTheLabelStartsAnItemAfterAnotherLabelAndAfterAStop(t *testing.T) {
	w := newWorld(t)
	w.GitHub.SetNow(time.Now()) // both labels fall in one second
	w.Start()
	issue := w.Repo.OpenIssue(user, "Fix the login", "")
	issue.Label(user, "bug")
	issue.Label(user, "loop")
	w.WaitPrompt(issue.Ref(), "Fix the login")

	issue.Comment(user, "/loop stop")
	w.WaitFor(`SELECT item FROM sessions WHERE status = 'stopped' AND phase = 'ended'`)
	w.GitHub.Advance(time.Second)
	issue.Unlabel(user, "loop")
	issue.Label(user, "loop")
	w.Wait("a second first prompt", func() bool { return len(w.Log(issue.Ref()).Prompts()) == 2 })
}

func TestAMissingAgentIsNamedAtTheStart(t *testing.T) {
	w := newWorld(t)
	w.Config.Agent.Command = []string{"no-such-agent"}
	w.Start()
	if log := w.DaemonLog(); !strings.Contains(log, "no agent can start") || !strings.Contains(log, "no-such-agent") {
		t.Errorf("the log is:\n%s", log)
	}
}
