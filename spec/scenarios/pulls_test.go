package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"loop/dispatch/prompt"
	"loop/ingress/github/fake"
	"loop/spec/scenarios/harness"
)

func TestAPullRequestReachesItsIssuesAgent(t *testing.T) {
	for name, configure := range map[string]func(*harness.World){
		"by webhook": func(*harness.World) {},
		"by polling": pollOnly,
		"by both":    func(w *harness.World) { w.Config.Poll.Interval.Duration = pollInterval },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			configure(w)
			w.Start()
			issue := w.Started("Fix the login")
			strangers := w.Repo.OpenPull("outsider", fake.Pull{Title: "Theirs", Body: "Fixes #1", Branch: "issue-1", Fork: true})
			strangers.Comment(user, tagged("on a stranger's"))
			pull := w.Repo.OpenPull(user, fake.Pull{Title: "Ours", Body: "Fixes #1", Fork: true})
			comment := pull.Comment(user, tagged("comment"))
			w.WaitPrompt(issue.Ref(), tagged("comment"))

			review := pull.Review(user, fake.ChangesRequested, tagged("review"),
				fake.Inline{Path: "a.go", Line: 3, Body: tagged("inline a")}, fake.Inline{Path: "b.go", Line: 9, Body: tagged("inline b")})
			expect(w, "the review's prompt", slices.Sorted(slices.Values(tags(w.WaitPrompt(issue.Ref(), tagged("review"))))),
				[]string{"inline a", "inline b", "review"})

			old := pull.Pull().Head
			head := pull.Push(user, "")
			w.WaitFor(`SELECT key FROM state WHERE key = ? AND value ->> '$.pull.head' = ?`, pull.Ref(), head)
			w.Repo.RunWorkflow(old, "CI", fake.Job{Name: "on-the-old-head", Conclusion: "failure"})
			w.Repo.RunWorkflow(head, "CI", fake.Job{Name: "lint", Conclusion: "success"}, fake.Job{Name: "unit-tests", Conclusion: "failure"})
			w.WaitPrompt(issue.Ref(), `"name":"unit-tests"`)

			w.GitHub.Advance(time.Second)
			pull.Merge(user)
			w.WaitPrompt(issue.Ref(), `"merged":true`)
			if w.Config.Poll.Interval.Duration > 0 {
				awaitPoll(w)
			}
			issue.Comment(user, tagged("after the merge"))
			w.WaitPrompt(issue.Ref(), tagged("after the merge"))

			var sizes []int
			for _, text := range w.Log(issue.Ref()).Prompts() {
				sizes = append(sizes, len(prompt.Deliveries(text)))
			}
			expect(w, "events a prompt: label, comment, review, job, merge, comment", sizes, []int{1, 1, 3, 1, 1, 1})
			settle(w)
			for _, object := range append(review.Comments, comment) {
				expect(w, "the reactions on "+object.URL(), strings.Join(object.Reactions(), " "), "eyes rocket")
			}
			expect(w, "the reactions on the pull request", pull.Reactions(), nil)
			expect(w, "the reactions on the stranger's", strangers.Comments()[0].Reactions(), nil)
		})
	}
}

func TestALabelledPullRequestIsWorkedOnAtItsHeadThroughARename(t *testing.T) {
	w := newWorld(t)
	pollOnly(w)
	remote := useWorktrees(w)
	head := w.Run("git", "-C", remote, "commit-tree", "-p", "main", "-m", "Half done", "main^{tree}")
	w.Run("git", "-C", remote, "update-ref", "refs/heads/feature", head)
	w.Run("git", "-C", remote, "update-ref", "refs/pull/1/head", head)
	w.Agent.Script = `grep -q 'Standing rules' || exit 0; git commit --allow-empty -m Finish && git push`
	w.Start()
	pull := w.Repo.OpenPull("outsider", fake.Pull{Title: "Half done", Branch: "feature", Head: head})
	item := pull.Ref()
	pull.Label(user, "loop")
	ran(w, pull, 1)
	expect(w, "its branch", w.Run("git", "-C", remote, "log", "--format=%s", "feature"), "Finish\nHalf done\nBegin")

	w.Repo.Rename(user, "octo/renamed")
	w.Repo.SetStatus(pull.Push(user, w.Run("git", "-C", remote, "rev-parse", "feature")), "build", "failure", tagged("failed"))
	w.WaitPrompt(item, tagged("failed"))
	pull.Comment(user, "/loop stop\n/loop pause")
	pull.Comment(user, tagged("renamed"))
	expect(w, "what the agent heard", heard(w, item, "renamed"), []string{"failed", "renamed"})
	settle(w)
	expectIn(w, "the refusal", onlyNotice(w, pull), "more than one command", "/octo/renamed/")
	expect(w, "the sessions", w.Query(`SELECT item || ' ' || status FROM sessions`), []string{"octo/app#1 running"})
}
