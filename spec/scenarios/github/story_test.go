//go:build github

package github

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/harness"
)

// story is one issue's way to a pull request, seen by polling.
type story struct {
	*harness.World
	recorder    *recorder
	issue, pull *fake.Issue
}

// tellEveryRequest has loop send every kind of request that it has, and leaves the daemon running.
func tellEveryRequest(w *harness.World, r *recorder) {
	obeyOrders(w)
	w.Config.Webhook, w.Config.Poll.Interval.Duration = nil, 200*time.Millisecond
	s := &story{World: w, recorder: r}
	s.start()
	s.propose()
	s.review()
	s.failChecks()
	s.waitForABlocker()
	s.reactToTheIssue()
	s.rename()
}

func (s *story) agentRuns(script string) string {
	s.T.Helper()
	return order(s.World, func(text string) { s.issue.Comment(user, text) }, script)
}

func (s *story) hears(text string) { s.T.Helper(); s.WaitPrompt(item, text) }

func (s *story) awaitRequest(part string) {
	s.T.Helper()
	s.Wait("a request for "+part, func() bool {
		exchanges, _ := s.recorder.seen()
		return slices.ContainsFunc(exchanges, func(e exchange) bool { return strings.Contains(e.url.RequestURI(), part) && e.isServed() })
	})
}

func (s *story) screenshot() string {
	return "![](" + s.GitHub.Attach(fake.Attachment{Data: []byte("GIF89a of a shed")}) + ")"
}

// start finds an issue that was labelled before loop first ran.
func (s *story) start() {
	s.issue = s.Repo.OpenIssue(user, "Paint the shed", s.screenshot())
	s.issue.Label(user, "loop")
	s.GitHub.Advance(time.Hour)
	s.Start()
	s.hears("Paint the shed")
	expectIn(s.World, "the doctor's report", s.Try("doctor").Stdout, "belongs to "+user, `has "loop"`)
	s.Loop("status")
	for i := range 101 { // past a page
		s.issue.Comment("stranger", fmt.Sprint("Me too, ", i))
	}
	s.issue.Comment(user, "As here: "+s.screenshot())
	expectIn(s.World, "the ticket", s.agentRuns(`loop ticket show; loop comment 'On it.'; loop ask 'Which colour?'`), "is saved as")
	s.issue.Comment(user, "/loop status")
	s.Wait("the notice", func() bool {
		return slices.ContainsFunc(s.issue.Comments(), func(c *fake.Comment) bool { return strings.Contains(c.Body(), noticeMarker) })
	})
}

func (s *story) propose() {
	s.agentRuns(`git commit -q --allow-empty -m Paint; git push -q
		loop pr create --draft --title Paint --body 'As asked.'
		loop pr edit --title 'Paint it' --body 'In blue.' --base main
		loop pr ready`)
	s.pull = s.Repo.Issue(2)
	other := s.Repo.OpenPull(user, fake.Pull{Title: "A person's"})
	s.Repo.OpenPull("stranger", fake.Pull{Title: "From a fork", Fork: true})
	s.agentRuns(fmt.Sprint("loop pr link ", other.Number))
	other.Close(user)
	s.hears(fmt.Sprint("/pull/", other.Number))
}

func (s *story) review() {
	review := s.pull.Review(user, fake.ChangesRequested, "Too dark. "+s.screenshot(),
		fake.Inline{Path: "shed.go", StartLine: 1, Line: 3, Hunk: "@@ -1 +1 @@", Body: "This wall. " + s.screenshot()},
		fake.Inline{Path: "door.go", Body: "The whole door."})
	s.hears("The whole door.")
	s.agentRuns(fmt.Sprintf(`loop ticket show 2; loop pr reply %d --resolve 'Done.'`, review.Comments[0].ID))
	// After a 502, loop looks for what it may have posted.
	s.GitHub.Fail(fake.Fault{Method: "POST", Path: "/pulls/2/comments", Status: 502, Stored: true})
	s.agentRuns(fmt.Sprintf(`loop pr reply %d 'And the door.'`, review.Comments[1].ID))
	s.awaitRequest(fmt.Sprintf("/pulls/comments/%d/reactions", review.Comments[1].ID))
	s.pull.Push(user, s.PushAsPerson("octo/app", "loop/1")) // which outdates the comments
	s.agentRuns(`loop ticket show 2`)
}

func (s *story) failChecks() {
	head := s.pull.Pull().Head
	s.Repo.RunWorkflow(head, "CI", fake.Job{Name: "unit", Conclusion: "failure", Log: "the paint ran"},
		fake.Job{Name: "slow", Conclusion: "cancelled", Annotations: []string{fake.TimedOut}})
	s.Repo.RunWorkflow(head, "Nightly", fake.Job{Name: "running"})
	s.Repo.AwaitApproval(head, "Deploy")
	s.Repo.ReportCheck(head, "dco", "DCO", "action_required", "Sign it off.")
	s.Repo.SetStatus(head, "lint", "failure", "Two warnings")
	s.hears("timed_out")
	expectIn(s.World, "the checks", s.agentRuns(`loop pr status; loop pr logs`), "Sign it off.", "the paint ran")

	s.pull.SetMergeable("dirty")
	s.hears("conflicts with its base")
	s.pull.Enqueue(user, fake.Job{Name: "queued", Conclusion: "failure"})
	s.pull.Dequeue("CI_FAILURE")
	s.hears("merge queue has ejected")

	s.Repo.RefuseChecks()
	expectIn(s.World, "the jobs", s.agentRuns(`loop pr status`), "unit")
}

func (s *story) waitForABlocker() {
	blocker, blocked := s.Repo.OpenIssue(user, "Buy paint", ""), s.Repo.OpenIssue(user, "Paint the fence", "")
	blocked.BlockBy(user, blocker)
	blocked.Label(user, "loop")
	s.awaitRequest("/dependencies/blocked_by")
	blocked.Unblock(user, blocker)
	s.WaitPrompt(blocked.Ref(), "Paint the fence")
}

// reactToTheIssue calls loop's client itself, since no rule has the daemon react to anything but a comment.
func (s *story) reactToTheIssue() {
	client, err := github.New(github.Options{BaseURL: s.Config.GitHub.BaseURL, Token: harness.Token})
	s.Check(err)
	s.Check(client.React(context.Background(), spec.Object{Kind: spec.ObjectTicket, On: item}, "eyes"))
}

// rename makes loop follow redirects, and then find the repository by its id, as another has taken its name.
func (s *story) rename() {
	s.Repo.Rename(user, "octo/shed")
	s.agentRuns(`loop comment 'Still here.'`)
	s.Stop()
	s.GitHub.OnWebhook(s.recorder.keep)
	s.Repo.Rename(user, "octo/barn")
	s.GitHub.AddRepo("octo/shed")
	s.Start()
	s.issue.Comment(user, "In the barn now.")
	s.hears("In the barn now.")
}

// tellTheOtherWebhooks has people do what the story has no use for.
func tellTheOtherWebhooks(w *harness.World) {
	issue, pull := w.Repo.OpenIssue(user, "An issue", "Its text"), w.Repo.OpenPull(user, fake.Pull{Title: "A fork's", Fork: true})
	inline := pull.Review(user, fake.Approved, "", fake.Inline{Path: "a.go", Line: 1, Body: "Here"}).Comments[0]
	pull.Push(user, "")
	for _, comment := range []*fake.Comment{issue.Comment("", "By a deleted account"), pull.Comment("app[bot]", "By a bot"), inline} {
		comment.Edit(user, "Edited")
		comment.Delete(user)
	}
	for _, ticket := range []*fake.Issue{issue, pull} {
		ticket.Label(user, "bug")
		ticket.Edit(user, "Another title", "Another text")
		ticket.Unlabel(user, "bug")
		ticket.Close(user)
		ticket.Reopen(user)
	}
	pull.Merge(user)
	w.Repo.PushBase(user)
	issue.Transfer(user, w.GitHub.AddRepo("octo/other")).Delete(user)
}
