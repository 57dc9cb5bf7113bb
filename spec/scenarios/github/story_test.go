//go:build github

package github

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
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
	s.probeAFineGrainedToken()
	s.becomeAnApp()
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
	s.GitHub.Advance(-time.Hour)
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

func (s *story) probeAFineGrainedToken() {
	const token = "github_pat_dummy"
	s.restart(func() {
		s.GitHub.SetToken(token)
		s.GitHub.SetPermissions(map[string]string{"issues": "write", "pull_requests": "write", "contents": "read"})
		s.Unsetenv("GH_TOKEN")
		s.Env = append(s.Env, "GH_TOKEN="+token)
		expectIn(s.World, "the doctor's report", s.Try("doctor").Stdout, "Contents: write")
	})
}

// becomeAnApp plays the browser's part of `loop init --app`, and calls loop's client for the one request that the command sends.
func (s *story) becomeAnApp() {
	manifest := github.Manifest("painter", s.GitHub.URL(), s.GitHub.URL(), true)
	resp, err := http.PostForm(s.GitHub.URL()+"organizations/octo/settings/apps/new", url.Values{"manifest": {manifest}})
	s.Check(err)
	defer resp.Body.Close()
	code := regexp.MustCompile(`code=(\w+)`).FindSubmatch(must(io.ReadAll(resp.Body)))[1]
	app, err := github.FinishManifest(context.Background(), github.Options{BaseURL: s.Config.GitHub.BaseURL}, string(code))
	s.Check(err)
	s.GitHub.Apps()[0].Install(s.Repo)
	s.restart(func() { s.Config.GitHub.App = &config.App{ID: app.ID, PrivateKeyFile: s.Write("app.pem", app.PEM)} })
	expectIn(s.World, "the doctor's report", s.Try("doctor").Stdout, "painter[bot]")
}

func (s *story) restart(meanwhile func()) {
	s.Stop()
	s.GitHub.OnWebhook(s.recorder.keep) // which stopping turns off
	meanwhile()
	s.Start()
}

// rename makes loop follow redirects, and then find the repository by its id, as another has taken its name.
func (s *story) rename() {
	s.Repo.Rename(user, "octo/shed")
	s.agentRuns(`loop comment 'Still here.'`)
	s.restart(func() {
		s.Repo.Rename(user, "octo/barn")
		s.GitHub.Apps()[0].Install(s.GitHub.AddRepo("octo/shed"))
	})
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
