package workspace_test

import (
	"path/filepath"
	"testing"

	"loop/spec"
)

// withLibrary publishes trunk with the submodule libs/one.
func (w *world) withLibrary() {
	w.git(w.home, "config", "--global", "protocol.file.allow", "always")
	w.addLibrary("one")
	w.addSubmodules(w.author, "one")
	w.publish("trunk")
}

// moveLibrary publishes trunk with libs/one at a new commit, which is pushed to ref.
func (w *world) moveLibrary(ref string) {
	sub := filepath.Join(w.author, "libs/one")
	w.commit(sub)
	w.git(sub, "push", "origin", "HEAD:"+ref)
	w.publish("trunk")
}

func TestRemoveKeepsWorkInASubmodule(t *testing.T) {
	for name, c := range map[string]struct {
		do   func(w *world, dir, sub string)
		want string
	}{
		"a stash": {func(w *world, _, sub string) { w.write(sub, "file", "new"); w.git(sub, "stash") }, "it has 1 stash"},
		"a commit under a tag": {func(w *world, _, sub string) {
			w.commit(sub)
			w.git(sub, "tag", "-am", "Mine", "v2")
			w.git(sub, "checkout", "HEAD~")
		}, "it has 1 unpushed commit"},
		"a commit that was checked out again": {func(w *world, _, sub string) {
			work := w.commit(sub)
			w.git(sub, "checkout", "HEAD~")
			w.git(sub, "checkout", work)
		}, "it has 1 unpushed commit"},
		"a branch of one that is no longer checked out": {func(w *world, dir, sub string) {
			w.git(sub, "checkout", "-b", "side")
			w.commit(sub)
			w.git(dir, "rm", "--force", "libs/one")
			w.commit(dir)
			w.git(dir, "push")
		}, "it has 1 unpushed commit"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.withLibrary()
			dir := w.prepare(issue, "").Dir
			c.do(w, dir, filepath.Join(dir, "libs/one"))
			w.fails(w.Remove(t.Context(), issue, false), c.want)
		})
	}
}

func TestASubmoduleThatIsPinnedOffItsBranchesKeepsNoCheckout(t *testing.T) {
	w := newWorld(t)
	w.withLibrary()
	w.moveLibrary("refs/pull/1/head")
	w.equal("stale submodules", w.prepare(issue, "").StaleSubmodules, false)
	w.must(w.Remove(t.Context(), issue, false))
}

func TestAShallowSubmoduleKeepsNoCheckoutAndCanBeDeepened(t *testing.T) {
	w := newWorld(t)
	w.withLibrary()
	w.git(w.author, "config", "--file", ".gitmodules", "submodule.libs/one.shallow", "true")
	w.git(w.author, "config", "--file", ".gitmodules", "submodule.libs/one.url", "file://"+w.home+"/hub/octo/one.git")
	w.moveLibrary("trunk")
	sub := filepath.Join(w.author, "libs/one")
	w.commit(sub)
	w.git(sub, "push", "origin", "HEAD:trunk")
	w.prepare(issue, "")
	w.must(w.Remove(t.Context(), issue, false))

	second := filepath.Join(w.prepare("octo/app#8", "").Dir, "libs/one")
	w.git(second, "fetch", "--unshallow")
	w.equal("commits", w.git(second, "rev-list", "--count", "origin/trunk"), "3")
}

func TestASubmoduleThatAFastForwardLeftBehindIsNoChange(t *testing.T) {
	w := newWorld(t)
	w.withLibrary()
	w.prepare(issue, "")
	w.moveLibrary("trunk")
	w.equal("stale submodules", w.prepare(issue, "").StaleSubmodules, true)
	newest := w.publish("trunk")
	w.equal("head, after the base moved again", w.prepare(issue, "").Head, newest)
	w.must(w.Remove(t.Context(), issue, false))
}

func TestAForkCannotChooseASubmodulesOwnSubmodules(t *testing.T) {
	w := newWorld(t)
	w.withLibrary()
	w.addLibrary("secret")
	sub := filepath.Join(w.author, "libs/one")
	w.addSubmodules(sub, "secret")
	w.commit(sub)
	w.git(sub, "push", "origin", "HEAD:refs/pull/1/head")
	w.publish("refs/pull/9/head")
	w.pull = spec.Ticket{Branch: "patch-1", Base: "trunk", Fork: true, HeadRepo: "fan/app"}
	got := w.prepare(pull, pull)
	w.equal("the one that the fork chose", exists(filepath.Join(got.Dir, "libs/one/libs/secret/large")), false)
	w.equal("stale submodules", got.StaleSubmodules, true)
}

func TestADetachedCommitInAnAddedWorktreeIsKept(t *testing.T) {
	w := newWorld(t)
	dir, side := w.prepare(issue, "").Dir, filepath.Join(w.home, "side")
	w.git(dir, "worktree", "add", "--detach", side)
	work := w.commit(side)
	w.fails(w.Remove(t.Context(), issue, false), "it has 1 unpushed commit")
	w.must(w.Remove(t.Context(), issue, true))
	w.equal("in the mirror", w.git(w.mirror, "rev-parse", "refs/items/7/heads/kept/7-"+work[:8]), work)
}

func TestAFetchedTagThatIsOnNoBranchKeepsNoCheckout(t *testing.T) {
	w := newWorld(t)
	w.publish("refs/tags/v1")
	w.git(w.prepare(issue, "").Dir, "fetch", "--tags")
	w.must(w.Remove(t.Context(), issue, false))
}

func TestAPushIsRememberedAfterItsBranchWasAddedToSquashedAndPruned(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	w.commit(dir)
	w.git(dir, "push")
	w.must(w.Save(t.Context(), issue))
	w.git(w.remote, "update-ref", "refs/pull/9/head", w.publishOn("loop/7"))
	w.git(w.remote, "branch", "-D", "loop/7")
	w.git(dir, "fetch", "--prune")
	w.must(w.Remove(t.Context(), issue, false))
	w.equal("left in the mirror", w.git(w.mirror, "for-each-ref", "refs/heads", "refs/items"), "")
}

func TestCommitsOnAShallowFetchAreSaved(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	w.publish("trunk")
	w.publish("trunk")
	w.git(dir, "fetch", "--depth=1")
	w.git(dir, "reset", "--hard", "origin/trunk")
	work := w.commit(dir)
	w.must(w.Save(t.Context(), issue))
	w.equal("in the mirror", w.git(w.mirror, "rev-parse", "loop/7"), work)
	w.git(dir, "push")
	w.must(w.Remove(t.Context(), issue, false))
}
