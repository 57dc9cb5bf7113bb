package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/harness"
	"loop/tmux/environ"
)

func TestAnAgentInALoopIsRefusedAndAPersonIsTold(t *testing.T) {
	w := newWorld(t)
	w.Config.Ticket.MaxPosts = 2
	w.Start()
	issue := w.Started("Fix the login")
	asPerson := w.Env
	w.Env = append(w.Env, environ.WorkItem+"="+string(issue.Ref()))
	w.Loop("comment", "One.")
	w.Loop("ask", "Two?")
	for range 2 {
		expectRefusal(w, "comment Three.", 1, "ticket.maxPosts", "2 times", "a person has been told")
	}
	w.Env = asPerson
	w.Loop("comment", "--item", "1", "A person may.")
	settle(w)
	expectIn(w, "the notice", onlyNotice(w, issue), "ticket.maxPosts", "/loop stop")

	w.GitHub.Fail(fake.Fault{Method: "POST", Status: 403, Message: fake.SecondaryLimit, RetryAfter: 600})
	issue.Comment(user, "/loop help")
	w.Wait("the limit", func() bool { return strings.Contains(w.Loop("status"), "limit on writes, until") })
	expectIn(w, "the status", w.Loop("status"), "octo/app#1 ticket.maxPosts, until", "post-limit")
}

func TestAReviewThatCannotBeDeliveredGetsOneNotice(t *testing.T) {
	for name, configure := range map[string]func(*harness.World){
		"the agent cannot start": func(*harness.World) {},
		"the queue is full": func(w *harness.World) {
			w.Config.Agent.MaxQueue, w.Config.Prompt.ReviewWait.Duration = 1, 5*time.Second
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			configure(w)
			w.Config.GitHub.Reactions = false
			issue := startWithABrokenAgent(w)
			pull := w.Repo.OpenPull(user, fake.Pull{Title: "Ours", Body: "Fixes #1"})
			issue.Label(user, "loop")
			awaitNotices(w, issue, 1)
			issue.Comment(user, "/loop pause") // so that the review is whole before anything is tried, however slow the machine
			var inline []fake.Inline
			for line := range 40 {
				inline = append(inline, fake.Inline{Path: "a.go", Line: 1 + line, Body: fmt.Sprint("Line ", line)})
			}
			w.GitHub.Advance(time.Second)
			review := pull.Review(user, fake.ChangesRequested, "Many things.", inline...)
			if w.Config.Agent.MaxQueue > 1 {
				issue.Comment(user, "/loop resume")
			}
			notice := awaitNotices(w, pull, 1)
			for _, comment := range review.Comments {
				expectIn(w, "the notice", notice, "("+comment.URL()+")")
			}
			expect(w, "records", w.Query(`SELECT count(*) FROM gave_up WHERE url LIKE '%discussion_r%'`), []string{"40"})
			onlyNotice(w, pull)
		})
	}
}
