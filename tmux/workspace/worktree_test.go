package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"loop/spec"
)

// addWorktree makes item N's checkout as the first release did: a worktree of the mirror.
func (w *world) addWorktree(n string) string {
	if !exists(w.mirror) {
		w.git(w.home, "init", "--bare", w.mirror)
		w.git(w.mirror, "remote", "add", "origin", w.remote)
		w.git(w.mirror, "config", "core.logAllRefUpdates", "true")
		w.git(w.mirror, "config", "push.default", "current")
		w.git(w.mirror, "fetch", "origin")
		w.git(w.mirror, "remote", "set-head", "origin", "trunk")
	}
	dir := filepath.Join(w.home, "state/worktrees/octo/app", n)
	w.git(w.mirror, "worktree", "add", "--no-track", "-b", "loop/"+n, dir, "origin/trunk")
	w.git(w.mirror, "config", "branch.loop/"+n+".remote", "origin")
	w.git(w.mirror, "config", "branch.loop/"+n+".merge", "refs/heads/loop/"+n)
	w.write(dir+".json", "", `{"fork":false,"base":"`+w.git(dir, "rev-parse", "HEAD")+`"}`)
	return dir
}

func TestAWorktreeIsUsedUntilItsItemEnds(t *testing.T) {
	w := newWorld(t)
	w.opts.Config.Workspace.Branch = "agent-{number}"
	dir, neighbour := w.addWorktree("7"), w.addWorktree("6")
	w.commit(neighbour)
	w.write(neighbour, "file", "not this item's")
	w.git(neighbour, "stash")
	work := w.commit(dir)
	got := w.prepare(issue, "")
	w.equal("checkout", got.Checkout, spec.Checkout{Branch: "loop/7", Base: "trunk"})
	w.equal("head", got.Head, work)
	w.equal("fork", got.Fork, false)
	w.must(w.Save(t.Context(), issue))
	w.fails(w.Remove(t.Context(), issue, false), "it has 1 unpushed commit")

	w.git(dir, "push")
	theirs := w.publishOn("loop/7")
	w.prepare("octo/app#8", "")
	w.refuses(dir, "push", "--force-with-lease")
	w.equal("head, brought up to date", w.prepare(issue, "").Head, theirs)

	w.must(w.Remove(t.Context(), issue, false))
	w.equal("the folder is there", exists(dir), false)
	w.equal("the mirror's branches", w.git(w.mirror, "branch"), "+ loop/6")
	w.fails(w.Remove(t.Context(), "octo/app#6", false), "it has 1 stash, 1 unpushed commit")
}

func TestAWorktreeDeletedByHandComesBackAsAClone(t *testing.T) {
	w := newWorld(t)
	dir := w.addWorktree("7")
	work := w.commit(dir)
	w.must(os.RemoveAll(dir))
	w.equal("head", w.prepare(issue, "").Head, work)
	w.equal("the git directory", w.git(dir, "rev-parse", "--git-common-dir"), ".git")
	w.equal("the mirror's entry is there", exists(filepath.Join(w.mirror, "worktrees/7")), false)
}
