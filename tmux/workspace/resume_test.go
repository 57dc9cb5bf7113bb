package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"loop/spec"
)

// pushedByOthers says how the present commit of the issue's branch is reported.
func (w *world) pushedByOthers() bool {
	w.Helper()
	pushes, err := w.Pushes(w.Context(), map[spec.Ref]string{issue: ""})
	if err != nil || len(pushes) != 1 {
		w.Fatalf("pushes = %v, %v, want one", pushes, err)
	}
	return pushes[0].ByOthers
}

func TestAPushFromAnAddedWorktreeIsTheAgentsOwn(t *testing.T) {
	w := newWorld(t)
	side := filepath.Join(w.home, "side")
	w.git(w.prepare(issue, "").Dir, "worktree", "add", side)
	first := w.commit(side)
	w.git(side, "push", "origin", "HEAD:loop/7")
	w.equal("by others", w.pushedByOthers(), false)

	w.git(side, "commit", "--amend", "--message", "Better")
	w.git(side, "push", "--force", "origin", "HEAD:loop/7")
	w.git(w.remote, "update-ref", "refs/heads/loop/7", first)
	w.equal("by others, once a person has undone a forced push", w.pushedByOthers(), true)
}

func TestAFolderThatComesBackKnowsItsOwnPush(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	w.commit(dir)
	w.git(dir, "push")
	w.git(dir, "commit", "--amend", "--message", "Better")
	w.must(w.Save(t.Context(), issue))
	w.must(os.RemoveAll(dir))
	w.equal("behind", w.prepare(issue, "").Behind, "")
	w.equal("by others", w.pushedByOthers(), false)
	w.git(dir, "push", "--force-with-lease")
}

func TestACommitThatWasOnlyLookedAtIsStillCaughtUpWith(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	w.git(dir, "push")
	theirs := w.publishOn("loop/7")
	w.git(dir, "fetch")
	w.git(dir, "checkout", "origin/loop/7")
	w.git(dir, "checkout", "loop/7")
	w.equal("head", w.prepare(issue, "").Head, theirs)
}

func TestARenamedBranchIsNotBehind(t *testing.T) {
	w := newWorld(t)
	w.git(w.prepare(issue, "").Dir, "branch", "--move", "fix")
	w.equal("behind", w.prepare(issue, "").Behind, "")
}

func TestANewCloneURLReachesAnExistingCheckout(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	w.git(dir, "remote", "set-url", "origin", "by-hand")
	w.prepare(issue, "")
	w.equal("an address that was set by hand", w.git(dir, "remote", "get-url", "origin"), "by-hand")

	w.must(os.Rename(w.home+"/hub", w.home+"/moved"))
	w.opts.Config.Workspace.CloneURL = w.home + "/moved/{repo}.git"
	w.prepare(issue, "")
	w.git(dir, "push")
}

func TestTwoForksWithOneBranchNameAreToldApart(t *testing.T) {
	w := newWorld(t)
	w.publish("refs/pull/9/head")
	second := w.publish("refs/pull/10/head")
	w.pull = spec.Ticket{Branch: "patch-1", Base: "trunk", Fork: true, HeadRepo: "fan/app"}
	dir := w.prepare(issue, pull).Dir
	draft := w.write(dir, "draft", "")

	w.pull.HeadRepo = "other/app"
	w.equal("misses the pull request, while it holds work", w.prepare(issue, "octo/app#10").MissesPull, true)
	w.must(os.Remove(draft))
	w.equal("head", w.prepare(issue, "octo/app#10").Head, second)
	w.equal("origin", w.git(dir, "remote", "get-url", "origin"), w.home+"/hub/other/app.git")
}

func TestAFolderDeletedWithItsRecordComesBackOnItsBranch(t *testing.T) {
	for name, c := range map[string]struct {
		via  spec.Ref
		pull spec.Ticket
		want spec.Checkout
	}{
		"an issue":                 {want: spec.Checkout{Branch: "agent-7", Base: "develop"}},
		"a pull request":           {pull, spec.Ticket{Branch: "feature", Base: "develop"}, spec.Checkout{Branch: "feature", Base: "develop"}},
		"one from the default one": {pull, spec.Ticket{Branch: "trunk", Base: "develop"}, spec.Checkout{Branch: "agent-7", Base: "develop", MissesPull: true}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			head := w.publish("refs/heads/develop")
			w.git(w.remote, "branch", "feature", head)
			w.git(w.remote, "update-ref", "refs/pull/9/head", head)
			w.opts.Config.Workspace.Branch, w.opts.Config.Workspace.Base, w.pull = "agent-{number}", "develop", c.pull
			work := w.commit(w.prepare(issue, c.via).Dir)
			w.must(w.Save(t.Context(), issue))
			w.must(os.RemoveAll(filepath.Join(w.home, "state/worktrees")))
			got := w.prepare(issue, c.via)
			w.equal("checkout", got.Checkout, c.want)
			w.equal("head", got.Head, work)
		})
	}
}

func TestAWorktreeThatMissesItsPullRequestIsSaidTo(t *testing.T) {
	w := newWorld(t)
	dir := w.addWorktree("9")
	w.git(w.mirror, "config", "branch.loop/9.merge", "refs/heads/feature")
	w.pull = spec.Ticket{Branch: "feature", Base: "trunk"}
	w.equal("misses one from the repository", w.prepare(pull, pull).MissesPull, false)

	w.git(w.mirror, "config", "branch.loop/9.merge", "refs/heads/loop/9")
	w.pull = spec.Ticket{Branch: "trunk", Base: "maint"}
	want := spec.Checkout{Branch: "loop/9", Base: "maint", MissesPull: true}
	w.equal("checkout", w.prepare(pull, pull).Checkout, want)
	w.commit(dir)
	w.must(os.RemoveAll(dir))
	w.equal("checkout, made again", w.prepare(pull, pull).Checkout, want)
}

func TestATagInAWorktreeIsNoPush(t *testing.T) {
	w := newWorld(t)
	dir := w.addWorktree("7")
	w.commit(dir)
	w.git(dir, "tag", "v1")
	w.fails(w.Remove(t.Context(), issue, false), "it has 1 unpushed commit")
}
