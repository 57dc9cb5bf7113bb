package scenarios

import (
	"os"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/standin"
)

const commitsWhenTold = `case $(cat) in *'Commit now'*) date >>work && git add work && git commit -qm Work ;; esac`

func TestALabelledPullRequestIsPushedToAndItsAgentHearsOfOthersPushes(t *testing.T) {
	w := newWorld(t)
	remote := useWorktrees(w)
	w.PushAsPerson("octo/app", "maint-4.2")
	head := w.PushAsPerson("octo/app", "feature")
	w.Agent.Script = `case $(cat) in *'Standing rules'*) git commit -q --allow-empty -m Mine && git push -u origin HEAD ;; esac`
	w.Start()
	pull := w.Repo.OpenPull(user, fake.Pull{Title: "Mine", Branch: "feature", Head: head, Base: "maint-4.2"})
	pull.Label(user, "loop")
	expectIn(w, "the first prompt", w.WaitPrompt(pull.Ref(), "Standing rules"), `"feature"`, `"origin/maint-4.2"`)
	ran(w, pull, 1)
	expect(w, "the branches", w.Run("git", "-C", remote, "branch", "--format=%(refname:short) %(subject)"),
		"feature Mine\nmain Begin\nmaint-4.2 A person's")

	// Both pushes are under the operator's name.
	pull.Push(user, w.Run("git", "-C", remote, "rev-parse", "feature"))
	theirs := w.PushAsPerson("octo/app", "feature")
	pull.Push(user, theirs)
	w.WaitPrompt(pull.Ref(), "Somebody else has pushed to your branch")
	expect(w, "the pushes that were news", w.Query(`SELECT data ->> '$.session.head' FROM events WHERE kind = ?`, spec.BranchPushed), []string{theirs})
}

func TestAPullRequestThatCannotBeReadGetsNoCheckoutOnAGuess(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Config.Retry.Attempts = 1000
	w.Start()
	pull := w.Repo.OpenPull(user, fake.Pull{Branch: "feature", Head: w.PushAsPerson("octo/app", "feature")})
	w.Repo.SetHidden(true)
	pull.Label(user, "loop")
	w.WaitFor(`SELECT 1 FROM events WHERE kind = ?`, spec.SessionFailed)
	w.Repo.SetHidden(false)
	expectIn(w, "the first prompt", w.WaitPrompt(pull.Ref(), "Standing rules"), `"feature"`)
}

func TestAnAgentWithNoPullRequestHearsOfAPushAndOfBeingBehind(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Config.Poll.Interval.Duration, w.Config.Workspace.Branch, w.Agent.Script = pollInterval, "agent-{number}", commitsWhenTold
	w.Start()
	issue := w.Started("Fix it")
	issue.Comment(user, "Commit now")
	ran(w, issue, 2)
	w.PushAsPerson("octo/app", "agent-1")
	w.WaitPrompt(issue.Ref(), "Somebody else has pushed to your branch")

	w.Loop("sessions", "restart", "1")
	launches(w, issue.Ref(), 2)
	issue.Comment(user, tagged("again"))
	expectIn(w, "the new agent's first prompt", w.WaitPrompt(issue.Ref(), tagged("again")), `your checkout is behind "origin/agent-1"`)
}

func TestCommitsOutliveTheirFolderOnceTheSessionHasEnded(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Agent.Script = commitsWhenTold
	w.Start()
	issue := w.Started("Fix it")
	issue.Comment(user, "Commit now")
	ran(w, issue, 2)
	issue.Comment(user, "/loop stop")
	w.WaitFor(`SELECT 1 FROM events WHERE kind = ?`, spec.SessionEnded)
	dir := w.Log(issue.Ref()).Of(standin.Started)[0].Dir
	w.Check(os.RemoveAll(dir))

	issue.Comment(user, "/loop start")
	expect(w, "the folder", launches(w, issue.Ref(), 2)[1].Dir, dir)
	expect(w, "its commits", w.Run("git", "-C", dir, "log", "--format=%s"), "Work\nBegin")
}

func TestABranchCalledLoopIsReportedWithTheFix(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.PushAsPerson("octo/app", "loop")
	w.Start()
	w.Wait("the daemon's warning", func() bool { return strings.Contains(w.DaemonLog(), "can never take a push") })
	doctor := w.Try("doctor")
	expect(w, "doctor's status", doctor.Status, 1)
	expectIn(w, "doctor's report", doctor.Stdout, `has a branch "loop"`, "set workspace.branch")

	issue := w.Repo.OpenIssue(user, "Fix it", "")
	issue.Label(user, "loop")
	w.Wait("the notice", func() bool { return len(notices(issue)) > 0 })
	expectIn(w, "the notice", onlyNotice(w, issue), "`workspace.branch`", "`/loop retry`")

	w.Config.Workspace.Branch = "agent-{number}"
	w.WriteConfig()
	w.Reload()
	issue.Comment(user, "/loop retry")
	w.WaitPrompt(issue.Ref(), `"agent-1"`)
}

func TestAReloadLetsASlowCloneGoOn(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Install("git", `case $* in *' fetch '*) echo >>"$HOME/fetches"; until [ -e "$HOME/go" ]; do sleep 0.05; done ;; esac
		exec "`+w.Run("sh", "-c", "command -v git")+`" "$@"`)
	w.Start()
	issue := w.Repo.OpenIssue(user, "Fix it", "")
	issue.Label(user, "loop")
	w.Wait("the clone to hang", func() bool { return len(files(w, w.Path("fetches"))) > 0 })
	leftover := w.Write(".local/state/loop/clones/octo/app.git/objects/pack/tmp_pack_earlier", "")
	expect(w, "the reload", w.Reload(), true)
	w.Write("go", "")
	w.WaitPrompt(issue.Ref(), "Fix it")
	expect(w, "the fetches", files(w, w.Path("fetches"))[w.Path("fetches")], "\n")
	expect(w, "the pack of a fetch that was cut short", files(w, leftover), nil)
}
