package workspace_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestRemoveKeepsUnsavedWork(t *testing.T) {
	for name, c := range map[string]struct {
		do   func(w *world, dir string)
		want string
	}{
		"edit": {func(w *world, dir string) { w.write(dir, "file", "new") }, "it has 1 uncommitted change"},
		"untracked, though status hides it": {func(w *world, dir string) {
			w.git(dir, "config", "status.showUntrackedFiles", "no")
			w.write(dir, "a", "")
			w.write(dir, "b", "")
		}, "it has 2 untracked files"},
		"commit after a push": {func(w *world, dir string) { w.commit(dir); w.git(dir, "push"); w.commit(dir) }, "it has 1 unpushed commit"},
		"detached commit":     {func(w *world, dir string) { w.git(dir, "checkout", "--detach"); w.commit(dir) }, "it has 1 unpushed commit"},
		"commit left behind":  {func(w *world, dir string) { w.commit(dir); w.git(dir, "checkout", "--detach", "HEAD~") }, "it has 1 unpushed commit"},
		"stash":               {func(w *world, dir string) { w.write(dir, "file", "new"); w.git(dir, "stash") }, "it has 1 stash"},
		"commit in a submodule": {func(w *world, dir string) {
			w.git(dir, "-c", "protocol.file.allow=always", "submodule", "add", w.remote, "sub")
			w.commit(filepath.Join(dir, "sub"))
			w.commit(dir)
			w.git(dir, "push")
		}, "it has 1 unpushed commit"},
		"new file in a submodule": {func(w *world, dir string) {
			w.git(dir, "-c", "protocol.file.allow=always", "submodule", "add", w.remote, "sub")
			w.commit(dir)
			w.git(dir, "push")
			w.write(dir, "sub/new", "")
		}, "it has 1 untracked file"},
		"commit on another branch": {func(w *world, dir string) {
			w.git(dir, "checkout", "-b", "side")
			w.commit(dir)
			w.git(dir, "checkout", "-")
		}, "it has 1 unpushed commit"},
		"commit under a tag": {func(w *world, dir string) {
			w.commit(dir)
			w.git(dir, "tag", "-am", "Mine", "mine")
			w.git(dir, "reset", "--hard", "HEAD~")
		}, "it has 1 unpushed commit"},
		"stash from another branch": {func(w *world, dir string) {
			w.git(dir, "checkout", "-b", "side")
			w.write(dir, "file", "new")
			w.git(dir, "stash")
		}, "it has 1 stash"},
		"edit in a worktree of the agent's": {func(w *world, dir string) {
			w.git(dir, "worktree", "add", "build/side")
			w.write(dir, "build/side/file", "new")
		}, "it has 1 uncommitted change"},
		"damaged checkout": {func(w *world, dir string) { w.must(os.RemoveAll(filepath.Join(dir, ".git"))) }, "not a git repository"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			dir := w.prepare(issue, "").Dir
			c.do(w, dir)
			w.fails(w.Remove(t.Context(), issue, false), c.want)
			w.equal("kept", exists(filepath.Join(dir, "file")), true)
			w.must(w.Remove(t.Context(), issue, true))
			w.equal("kept despite force", exists(dir), false)
		})
	}
}

func TestRemoveTakesWhatWasOncePushed(t *testing.T) {
	for name, then := range map[string]func(w *world, dir string){
		"only ignored files": func(w *world, dir string) {
			w.must(os.Chmod(filepath.Dir(w.write(dir, "build/cache/out", "")), 0o500))
			w.write(dir, ".git/info/exclude", "notes\n")
			w.write(dir, ".loop/pr.md", "")
			w.write(dir, "notes", "")
			w.unplug()
		},
		"branch deleted, seen by loop": func(w *world, _ string) {
			w.git(w.remote, "branch", "-D", "loop/7")
			w.prepare("octo/app#8", "")
			w.unplug()
		},
		"branch deleted, seen by the agent": func(w *world, dir string) {
			w.git(w.remote, "update-ref", "refs/pull/9/head", "loop/7")
			w.git(w.remote, "branch", "-D", "loop/7")
			w.git(dir, "fetch", "--prune")
		},
		"branch rewritten by somebody else": func(w *world, _ string) {
			w.publish("loop/7")
			w.prepare("octo/app#8", "")
			w.unplug()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			dir := w.prepare(issue, "").Dir
			w.commit(dir)
			w.git(dir, "push")
			then(w, dir)
			w.must(w.Remove(t.Context(), issue, false))
			left, err := filepath.Glob(dir + "*")
			w.must(err)
			w.equal("files left", len(left), 0)
			w.equal("branch left", w.git(w.mirror, "for-each-ref", "refs/heads", "refs/items"), "")
			w.must(w.Remove(t.Context(), issue, false))
		})
	}
}

func TestRemoveOfNothingSucceeds(t *testing.T) {
	w := newWorld(t)
	w.must(w.Remove(t.Context(), issue, false))
	w.equal("state directory made", exists(w.opts.Config.StateDir), false)
}

func TestForceKeepsUnpushedCommits(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	onBranch := w.commit(dir)
	w.git(dir, "checkout", "--detach")
	detached := w.commit(dir)
	w.must(w.Remove(t.Context(), issue, true))

	w.equal("the branch in the mirror", w.git(w.mirror, "rev-parse", "loop/7"), onBranch)
	w.equal("head, made again", w.prepare(issue, "").Head, onBranch)
	w.equal("kept branch", w.git(dir, "rev-parse", "kept/7-"+detached[:8]), detached)
}

func TestOnlyTheOperatorsFiltersRun(t *testing.T) {
	w := newWorld(t)
	w.git(w.home, "config", "--global", "filter.mine.smudge", "tr a-z A-Z")
	w.git(w.home, "config", "--global", "filter.mine.clean", "tr A-Z a-z")
	w.write(w.author, ".gitattributes", "large filter=mine\nfile filter=theirs\n")
	w.write(w.author, "large", "content")
	w.publish("trunk")
	first := w.prepare(issue, "").Dir
	w.git(first, "-c", "protocol.file.allow=always", "submodule", "add", w.remote, "sub")
	w.commit(first)
	w.git(first, "push")

	ran := filepath.Join(w.home, "ran")
	program := "'" + w.write(w.home, "program", "#!/bin/sh\n: >'"+ran+"'; cat\n") + "'"
	for _, dir := range []string{first, filepath.Join(first, "sub")} {
		for _, key := range []string{"filter.mine.smudge", "filter.theirs.smudge", "filter.theirs.clean"} {
			w.git(dir, "config", key, program)
		}
		w.must(os.Chtimes(filepath.Join(dir, "file"), time.Time{}, time.Unix(1, 0))) // so that git has to read it
	}
	second := w.prepare("octo/app#8", "").Dir
	large, err := os.ReadFile(filepath.Join(second, "large"))
	w.must(err)
	w.equal("the filtered file", string(large), "CONTENT")
	w.must(w.Remove(t.Context(), issue, false))
	w.equal("a filter from a checkout's settings ran", exists(ran), false)
	w.equal("what the agent's git says", w.git(second, "status", "--porcelain"), "")
}
