package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"loop/dispatch/workspace"
	"loop/spec"
)

func TestEachItemStartsFromTheFreshDefaultBranch(t *testing.T) {
	w := newWorld(t)
	first := w.prepare(issue, "")
	w.equal("checkout", first, workspace.Checkout{
		Dir: filepath.Join(w.home, "state/worktrees/octo/app/7"), Branch: "loop/7", Head: w.git(w.remote, "rev-parse", "trunk"),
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
	w.equal("first, again", w.prepare(issue, ""), first)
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

func TestPullRequestIsCheckedOutAtItsHead(t *testing.T) {
	for name, c := range map[string]struct {
		ticket   spec.Ticket
		err      error
		fork     bool
		pushesTo string
	}{
		"own branch":          {ticket: spec.Ticket{Branch: "feature"}, pushesTo: "feature"},
		"deleted branch":      {ticket: spec.Ticket{Branch: "gone"}, pushesTo: "loop/9"},
		"from default branch": {ticket: spec.Ticket{Branch: "trunk"}, pushesTo: "loop/9"},
		"fork with same name": {ticket: spec.Ticket{Branch: "feature", Fork: true}, fork: true, pushesTo: "loop/9"},
		"unknown":             {err: errors.New("502"), fork: true, pushesTo: "loop/9"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			trunk := w.git(w.remote, "rev-parse", "trunk")
			head := w.publish("refs/heads/feature")
			w.git(w.remote, "update-ref", "refs/pull/9/head", head)
			w.withPull(c.ticket, c.err)

			checkout := w.prepare(pull, pull)
			w.equal("head", checkout.Head, head)
			w.equal("fork", checkout.Fork, c.fork)
			work := w.commit(checkout.Dir)
			w.git(checkout.Dir, "push")
			w.equal("pushed to", w.git(w.remote, "branch", "--format=%(refname:short)", "--contains", work), c.pushesTo)
			w.equal("trunk", w.git(w.remote, "rev-parse", "trunk"), trunk)

			w.withPull(spec.Ticket{Branch: "feature"}, nil)
			w.equal("fork, later", w.prepare(pull, "").Fork, c.fork)
			w.must(w.Remove(t.Context(), pull, false))
			w.equal("fork, made again", w.prepare(pull, "").Fork, c.fork)
		})
	}
}

func TestExistingWorkIsReusedWithoutTheNetwork(t *testing.T) {
	w := newWorld(t)
	pushed := w.publish("refs/heads/loop/8")
	dir := w.prepare(issue, "").Dir
	work := w.commit(dir)
	draft := w.write(dir, "draft", "unsaved")
	w.unplug()

	w.equal("worktree's head", w.prepare(issue, "").Head, work)
	w.equal("draft is there", exists(draft), true)
	w.must(os.RemoveAll(dir))
	w.equal("local branch's head", w.prepare(issue, "").Head, work)
	w.equal("remote branch's head", w.prepare("octo/app#8", "").Head, pushed)
}

func TestWorktreeWithoutARecordIsKeptAndNotTrusted(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	draft := w.write(dir, "draft", "unsaved")
	w.write(dir+".json", "", "{")
	w.equal("fork, damaged record", w.prepare(issue, "").Fork, true)
	w.must(os.Remove(dir + ".json"))
	w.equal("fork, no record", w.prepare(issue, "").Fork, true)
	w.equal("draft is there", exists(draft), true)
}

func TestHalfMadeCloneIsCompleted(t *testing.T) {
	w := newWorld(t)
	w.write(w.clone, "HEAD", "")
	w.write(w.clone+".fetch", "config", "[broken")
	old := time.Now().Add(-time.Hour)
	w.must(os.Chtimes(w.write(w.clone, "config.lock", ""), old, old))
	w.write(w.clone, "worktrees/7/locked", "initializing")
	w.equal("head", w.prepare(issue, "").Head, w.git(w.remote, "rev-parse", "trunk"))
}

func TestHalfMadeWorktreeIsRedone(t *testing.T) {
	w := newWorld(t)
	attributes := w.write(w.home, ".config/git/attributes", "file filter=broken\n")
	w.git(w.home, "config", "--global", "filter.broken.smudge", "false")
	w.git(w.home, "config", "--global", "filter.broken.required", "true")
	_, err := w.Prepare(t.Context(), issue, "")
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
			_, err := w.Prepare(t.Context(), spec.NewRef("octo/app", 1+i/2), "")
			return err
		})
	}
	w.must(group.Wait())
	w.equal("branches", w.git(w.clone, "branch"), "+ loop/1\n+ loop/2\n+ loop/3")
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
		_, err := w.Prepare(t.Context(), item, "")
		w.fails(err, want)
	}
}

func TestModeDirSharesOneDirectoryAndRemovesNothing(t *testing.T) {
	w := newWorld(t)
	w.opts.Config.Workspace.Mode, w.opts.Config.Workspace.Dir = "dir", w.author
	w.equal("checkout", w.prepare(issue, pull), workspace.Checkout{Dir: w.author})
	w.must(w.Remove(t.Context(), issue, true))
	w.equal("file is there", exists(filepath.Join(w.author, "file")), true)

	w.opts.Config.Workspace.Dir += "-typo"
	_, err := w.Prepare(t.Context(), issue, "")
	w.fails(err, "is not a directory")
}
