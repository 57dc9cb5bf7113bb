package main

import (
	"fmt"
	"io"
	"net/http/httptest"
	"regexp"
	"strings"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
)

const (
	user  = harness.User
	title = "Login fails on an empty password"
)

type story struct {
	*harness.World
	out io.Writer
}

func play(w *harness.World, out io.Writer) {
	s := story{w, out}
	s.say("Starting loop, with local stand-ins for GitHub, the agent and its model.")
	goOn := s.begin()

	s.say("%s labels an issue. An agent starts on it in tmux, and one comment shows how the work stands.", user)
	issue := w.Repo.OpenIssue(user, title, "")
	issue.Label(user, "loop")
	s.showComment(issue, "the status comment", "**Working**")

	s.say("The agent needs a permission, and asks on the issue.")
	close(goOn)
	s.showComment(issue, "the request", "asks for permission")

	s.say("An outsider replies /loop allow. That is recorded, and goes no further.")
	outsider := issue.Comment("mallory", "/loop allow").URL()
	s.showCommand("ledger", "why", outsider)

	s.say("%s replies /loop allow. The agent pushes and opens a pull request, and CI passes.", user)
	issue.Comment(user, "/loop allow")
	w.Wait("the pull request", func() bool { return len(w.Item(issue.Ref()).Pulls) > 0 })
	pull := w.Repo.Issue(2)
	w.Repo.RunWorkflow(pull.Pull().Head, "CI", fake.Job{Name: "test", Conclusion: "success"})
	s.showComment(issue, "the status comment, edited in place", "waiting for a review")

	s.say("%s merges it, which closes the issue.", user)
	pull.Merge(user)
	issue.Close(user)
	s.showComment(issue, "the status comment", "**Done**")

	s.say("The next morning, the report sums it up. Every decision is in the ledger, and can be made again.")
	s.showCommand("report")
	s.showCommand("replay")
}

// showPage leaves the daemon's page something to show besides what is done.
func showPage(w *harness.World, out io.Writer) {
	w.Started("Export the invoices as CSV")
	story{w, out}.say("The page is open at %s\n  Ctrl-C ends the demo.", w.DaemonsPage().URL())
}

// begin starts the daemon. The model gives its first answer once goOn is closed.
func (s story) begin() (goOn chan struct{}) {
	goOn, answers := make(chan struct{}), &model.Server{}
	used := spec.Tokens{Input: 400, Output: 2100, CacheRead: 38000, CacheWrite: 5200}
	answers.On(title, model.Reply{After: goOn, Tokens: used, Run: "echo fixed >login.txt &&\n  git add . &&\n  git commit -m 'Fix the login' &&\n  git push"})
	answers.On(title, model.Reply{Tokens: used, Run: "loop pr create --title 'Refuse an empty password' 'It now gets an error.'"})
	server := httptest.NewServer(answers)
	s.T.Cleanup(func() { server.CloseClientConnections(); server.Close() })

	c := s.Config
	c.Agent.Profile, c.Agent.Command = "claude", mimic.Command("claude", server.URL)
	c.Workspace.Mode, c.Workspace.Dir, c.Workspace.CloseGrace.Duration = "worktree", "", 0
	c.Web.Listen = "127.0.0.1:0"
	s.AddRemote("octo/app")
	s.Start()
	return goOn
}

func (s story) say(format string, args ...any) { fmt.Fprintf(s.out, "» "+format+"\n", args...) }

// markup is what GitHub would not show as text.
var markup = regexp.MustCompile(`<!--.*-->\s*|</?sub>|\*\*`)

// showComment waits for a comment that has text.
func (s story) showComment(issue *fake.Issue, name, text string) {
	s.Wait(name, func() bool {
		for _, c := range issue.Comments() {
			if body := c.Body(); strings.Contains(body, text) {
				s.frame("on GitHub: "+name, markup.ReplaceAllString(body, ""))
				return true
			}
		}
		return false
	})
}

func (s story) showCommand(args ...string) {
	s.frame("loop "+strings.Join(args, " "), s.Loop(args...))
}

func (s story) frame(title, text string) {
	fmt.Fprintf(s.out, "\n  ┌ %s\n", title)
	for line := range strings.Lines(strings.TrimRight(text, " \n") + "\n") {
		fmt.Fprintln(s.out, strings.TrimRight("  │ "+line, " \n"))
	}
	fmt.Fprint(s.out, "  └\n\n")
}
