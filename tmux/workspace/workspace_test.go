package workspace_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux/workspace"
)

func TestEachItemStartsFromTheFreshDefaultBranch(t *testing.T) {
	w := newWorld(t)
	first := w.prepare(issue, "")
	w.equal("checkout", first, host.Workspace{
		Checkout: spec.Checkout{Branch: "loop/7", Base: "trunk"},
		Dir:      filepath.Join(w.home, "state/worktrees/octo/app/7"), Head: w.git(w.remote, "rev-parse", "trunk"), New: true,
	})
	w.equal("branch", w.git(first.Dir, "branch", "--show-current"), "loop/7")
	w.equal("status", w.git(first.Dir, "status", "--porcelain"), "")

	newer := w.publish("refs/heads/next")
	w.git(w.author, "tag", "v1")
	w.git(w.author, "push", "origin", "v1")
	w.git(w.remote, "symbolic-ref", "HEAD", "refs/heads/next")
	second := w.prepare("octo/app#8", "")
	w.equal("second head", second.Head, newer)
	w.equal("origin/HEAD", w.git(second.Dir, "rev-parse", "origin/HEAD"), newer)
	w.equal("tag", w.git(second.Dir, "describe", "--tags"), "v1")
	w.git(second.Dir, "fsck", "--strict")
}

func TestPlainPushNeverReachesTheDefaultBranch(t *testing.T) {
	w := newWorld(t)
	checkout := w.prepare(issue, "")
	work := w.commit(checkout.Dir)
	w.git(checkout.Dir, "push")
	w.equal("loop/7", w.git(w.remote, "rev-parse", "loop/7"), work)

	w.git(checkout.Dir, "checkout", "-b", "side", "origin/trunk")
	w.commit(checkout.Dir)
	w.git(checkout.Dir, "push")
	w.equal("trunk", w.git(w.remote, "rev-parse", "trunk"), checkout.Head)
}

func TestExistingWorkIsReusedWithoutTheNetwork(t *testing.T) {
	w := newWorld(t)
	pushed := w.publish("refs/heads/loop/8")
	dir := w.prepare(issue, "").Dir
	work := w.commit(dir)
	draft := w.write(dir, "draft", "unsaved")
	w.unplug()

	w.equal("checkout's head", w.prepare(issue, "").Head, work)
	w.equal("draft is there", exists(draft), true)
	w.must(w.Save(t.Context(), issue))
	w.must(os.RemoveAll(dir))
	w.equal("local branch's head", w.prepare(issue, "").Head, work)
	w.equal("remote branch's head", w.prepare("octo/app#8", "").Head, pushed)
}

func TestCheckoutWithoutARecordIsKeptAndNotTrusted(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	draft := w.write(dir, "draft", "unsaved")
	w.write(dir+".json", "", "{")
	w.equal("fork, damaged record", w.prepare(issue, "").Fork, true)
	w.must(os.Remove(dir + ".json"))
	w.equal("fork, no record", w.prepare(issue, "").Fork, true)
	w.equal("draft is there", exists(draft), true)
}

func TestHalfMadeMirrorIsCompleted(t *testing.T) {
	w := newWorld(t)
	w.write(w.mirror, "HEAD", "")
	w.write(w.mirror+".fetch", "config", "[broken")
	old := time.Now().Add(-time.Hour)
	w.must(os.Chtimes(w.write(w.mirror, "config.lock", ""), old, old))
	w.write(w.mirror, "worktrees/7/locked", "initializing")
	w.equal("head", w.prepare(issue, "").Head, w.git(w.remote, "rev-parse", "trunk"))
}

func TestHalfMadeCheckoutIsRedone(t *testing.T) {
	w := newWorld(t)
	attributes := w.write(w.home, ".config/git/attributes", "file filter=broken\n")
	w.git(w.home, "config", "--global", "filter.broken.smudge", "false")
	w.git(w.home, "config", "--global", "filter.broken.required", "true")
	_, err := w.Prepare(t.Context(), w.plan(issue, ""))
	w.fails(err, "git reset")

	w.must(os.Remove(attributes))
	dir := w.prepare(issue, "").Dir
	w.equal("file is there", exists(filepath.Join(dir, "file")), true)
	w.equal("status", w.git(dir, "status", "--porcelain"), "")
}

func TestBranchReplacedByADirectoryOfBranches(t *testing.T) {
	w := newWorld(t)
	w.publish("refs/heads/fix")
	w.prepare(issue, "")
	w.git(w.remote, "branch", "-D", "fix")
	want := w.publish("refs/heads/fix/one")
	w.equal("origin/fix/one", w.git(w.prepare("octo/app#8", "").Dir, "rev-parse", "origin/fix/one"), want)
}

func TestItemsArePreparedAtOnce(t *testing.T) {
	w := newWorld(t)
	var group errgroup.Group
	for i := range 6 {
		group.Go(func() error {
			_, err := w.Prepare(t.Context(), w.plan(spec.NewRef("octo/app", 1+i/2), ""))
			return err
		})
	}
	w.must(group.Wait())
	for _, n := range []string{"1", "2", "3"} {
		w.equal("branches", w.git(filepath.Join(w.home, "state/worktrees/octo/app", n), "branch"), "* loop/"+n)
	}
}

func TestRenamedRepositoryIsFetchedByItsPresentName(t *testing.T) {
	w := newWorld(t)
	w.with(func(o *workspace.Options) { o.Remote = func(string) string { return "octo/app" } })
	w.equal("origin", w.git(w.prepare("octo/old.js#1", "").Dir, "remote", "get-url", "origin"), w.remote)
}

func TestUnusableRepositories(t *testing.T) {
	w := newWorld(t)
	w.git(w.home, "init", "--bare", "hub/octo/new.git")
	for item, want := range map[spec.Ref]string{
		"octo/new#1":     "octo/new is empty: push a first commit",
		"octo/missing#1": "does not appear to be a git repository",
		"../etc#1":       "is not an item",
	} {
		_, err := w.Prepare(t.Context(), w.plan(item, ""))
		w.fails(err, want)
	}
}

func TestAnItemGetsTheCheckoutThatItStartedFor(t *testing.T) {
	w := newWorld(t)
	plan := w.plan(issue, "")
	w.opts.Config.Workspace.Mode, w.opts.Config.Workspace.Dir = "dir", w.author
	checkout, err := w.Prepare(t.Context(), plan)
	w.must(err)
	w.equal("branch", checkout.Branch, issue.Branch())
	w.must(w.Remove(t.Context(), issue, true))
	w.equal("checkout is there", exists(checkout.Dir), false)
}

func TestModeDirSharesOneDirectoryAndRemovesNothing(t *testing.T) {
	w := newWorld(t)
	w.opts.Config.Workspace.Mode, w.opts.Config.Workspace.Dir = "dir", w.author
	w.equal("checkout", w.prepare(issue, pull), host.Workspace{Dir: w.author})
	w.must(w.Remove(t.Context(), issue, true))
	w.equal("file is there", exists(filepath.Join(w.author, "file")), true)

	w.opts.Config.Workspace.Dir += "-typo"
	_, err := w.Prepare(t.Context(), w.plan(issue, ""))
	w.fails(err, "is not a directory")
}
