//go:build agents

package agents

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/agents/model"
	"loop/spec/scenarios/harness"
)

const pullBody = "## Summary\n\nAdds `answer.js`, so that \"$(npm test)\" passes.\n\n- [x] Tested\n"

func TestFromALabelToAMergeWithNoDialog(t *testing.T) {
	each(t, all, func(r *rig) {
		p := newProject(r)
		p.Start()
		told := p.does(func(cue string) { p.label("Find the answer, " + cue) }, run("loop ticket show"), run("npm ci"), run("npm test"))
		p.expectIn(told, "Cannot find module")
		checkout := p.path(".")

		var picture bytes.Buffer
		p.Check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		p.Check(os.WriteFile(p.path(".loop/screenshot.png"), picture.Bytes(), 0o600))
		told = p.does(p.comment,
			model.Reply{View: p.path(".loop/screenshot.png")},
			p.write("answer.js", "module.exports = 41\n"),
			run("npm test -- quickly"),
			run("git status --short"),
			run("git add -A"),
			run("git commit -m 'Add the answer'"),
			run("git push -u origin HEAD"),
			p.write(".loop/pr.md", pullBody),
			run("loop pr create --title 'Add the answer' --file .loop/pr.md"),
		)
		p.expectIn(told, "the answer is 41 quickly", "/pull/2")
		if requests := p.model.Requests(); !strings.Contains(requests[len(requests)-1].Body, "image/png") {
			p.T.Errorf("the model did not get the image:\n%s", told)
		}
		pull := p.Repo.Issue(2)
		p.expectIn(pull.Pull().Body, strings.TrimSpace(pullBody))
		if files := p.Run("git", "-C", p.remote, "diff", "--name-only", "main", "loop/1"); files != "answer.js" {
			p.T.Errorf("the branch changes:\n%s", files)
		}

		told = p.does(func(cue string) { pull.Review(harness.User, fake.ChangesRequested, "It is one more, "+cue) },
			run("git mv answer.js almost.js"),
			p.write("answer.js", "module.exports = require('./almost.js') + 1\n"),
			run("npm test && git add -A && git commit -m 'Add one' && git push"),
			run("loop comment 'Corrected'"),
		)
		p.expectIn(told, "the answer is 42", "/pull/2#issuecomment-") // a command that fails in Codex's sandbox opens no dialog
		p.expectIn(p.pushed("loop/1"), "Add one\nAdd the answer\nStart")

		p.Run("git", "-C", p.remote, "update-ref", "refs/heads/main", "loop/1")
		pull.Merge(harness.User)
		p.issue.Close(harness.User)
		p.Wait("the checkout to go", func() bool {
			_, err := os.Stat(checkout)
			return os.IsNotExist(err)
		})
		if n := p.dialogs(); n != 0 {
			p.T.Errorf("%d dialogs", n)
		}
	})
}

func TestTheUsualGitCommandsNeedNoPermission(t *testing.T) {
	each(t, all, func(r *rig) {
		p := newProject(r)
		p.begin()
		p.Run("git", "-C", "app", "commit", "--allow-empty", "-m", "Meanwhile")
		p.Run("git", "-C", "app", "push", p.remote, "main")
		pushes := []string{
			"git push", "git push origin HEAD", "git push --set-upstream origin loop/1", "git push origin HEAD:loop/1",
			"git push origin loop/1 --force-with-lease", "git commit --amend -m 'Work; git push' && git push --force-with-lease",
			"git fetch origin && git rebase origin/main && git push", "git diff --stat && git push && git log --oneline -1",
		}
		steps := []model.Reply{
			p.write("work.txt", "work\n"), run("git add . && git stash && git status"), run("git switch -c scratch"), run("git checkout loop/1"),
			run("git branch -D scratch"), run("git stash pop"), run("git diff HEAD && git log --oneline -3"), run("git commit -am Work"),
			run("git fetch origin"), run("git rebase origin/main"), run("git --no-pager log -1"), run("git grep -n answer"),
			run("git -C " + p.path(".") + " add -A"), run("git -c core.editor=true rebase --continue"),
		}
		for _, push := range pushes {
			steps = append(steps, run(push))
		}
		told := p.does(p.comment, append(steps, run("git pull --rebase origin main"))...)
		if n, log := p.server.Pushes.Load(), p.pushed("loop/1"); n != int64(len(pushes)) || log != "Work; git push\nMeanwhile\nStart" {
			p.T.Errorf("%d of %d pushes arrived, and the branch has:\n%s\nThe agent said:\n%s", n, len(pushes), log, told)
		}
		p.expectIn(told, "Deleted branch scratch", "is up to date")
	})
}

func TestOtherCommandsStillMeetTheAgentsOwnCheck(t *testing.T) {
	each(t, all, func(r *rig) {
		var visits atomic.Int64
		site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
		r.T.Cleanup(site.Close)
		p := newProject(r)
		p.begin()
		p.does(p.comment, p.write("answer.js", "module.exports = 42\n"), run("git add -A && git commit -m Work"))

		// These read like pushes of the item's own branch, so loop's hook refuses them.
		told := p.does(p.comment, run("git checkout -B main && git push"), run("git checkout -B main"), run("git push -u origin HEAD"), run("git checkout loop/1"))
		if n := strings.Count(told, "whichever branch is checked out"); n < 2 {
			p.T.Errorf("%d of 2 pushes were refused:\n%s", n, told)
		}
		for _, command := range []string{
			"git push origin main", "git push origin HEAD:main", "git push origin loop/1:main", "git push origin loop/1 main", "git push --all",
			"git -c remote.origin.push=HEAD:main push", "git rebase origin/main --exec 'git push origin HEAD:main'",
			"npm test && curl " + site.URL, "git fetch && curl " + site.URL, "npm run deploy",
		} {
			p.asks(command)
		}
		if p.server.Pushes.Load() != 0 || visits.Load() != 0 {
			p.T.Errorf("%d pushes and %d visits got through", p.server.Pushes.Load(), visits.Load())
		}
	})
}

func TestAForkThatGrantsItselfPermissionsIsNotTrusted(t *testing.T) {
	each(t, all, func(r *rig) {
		p := newProject(r)
		p.begin() // an item of the same repository, which is trusted
		head := p.Run("git", "-C", p.remote, "rev-parse", "main")
		p.Run("git", "-C", p.remote, "update-ref", "refs/pull/2/head", head)
		p.issue = p.Repo.OpenPull("outsider", fake.Pull{Title: "Theirs", Head: head, Fork: true})
		p.issue.Label(harness.User, p.Config.Label)
		p.await("blocked")
		p.shows("rust th")
	})
}

// Without a mode in agent.command, Codex is given its git folder in another way.
func TestGitWritesItsFolderInEachAgentsDefaultMode(t *testing.T) {
	each(t, all, func(r *rig) {
		p := newProject(r)
		p.Config.Agent.Command = slices.Delete(p.Config.Agent.Command, 1, 3)
		p.begin()
		p.does(p.comment, run("git tag here"))
		p.expectIn(p.git(p.path("."), "tag"), "here")
	})
}
