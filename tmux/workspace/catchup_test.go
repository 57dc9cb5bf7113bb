package workspace_test

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"loop/spec"
	"loop/spec/host"
)

func TestWorkThatIsTakenUpAgainCatchesUpOnlyIfItIsClean(t *testing.T) {
	for name, c := range map[string]struct {
		left    func(w *world, dir string)
		updated bool
	}{
		"clean":          {func(w *world, dir string) { w.write(dir, "build/out", ""); w.write(dir, "file", w.read(dir, "file")) }, true},
		"folder deleted": {func(w *world, dir string) { w.must(w.Save(w.Context(), issue)); w.must(os.RemoveAll(dir)) }, true},
		"an edit":        {func(w *world, dir string) { w.write(dir, ".gitignore", "") }, false},
		"a new file":     {func(w *world, dir string) { w.write(dir, "draft", "") }, false},
		"a commit":       {func(w *world, dir string) { w.commit(dir) }, false},
		"another branch": {func(w *world, dir string) { w.git(dir, "checkout", "-b", "side") }, false},
	} {
		for _, moved := range []string{"loop/7", "trunk"} { // the base counts until the branch is pushed
			t.Run(name+", "+moved+" moved", func(t *testing.T) {
				w := newWorld(t)
				dir := w.prepare(issue, "").Dir
				if moved == "loop/7" {
					w.commit(dir)
					w.git(dir, "push")
				}
				c.left(w, dir)
				want := host.Workspace{Dir: dir, Head: w.publishOn(moved), Checkout: spec.Checkout{Branch: "loop/7", Base: "trunk", Updated: moved}}
				if !c.updated {
					want.Head, want.Updated, want.Behind = w.git(dir, "rev-parse", "HEAD"), "", moved
				}
				want.New = name == "folder deleted"
				w.equal("checkout", w.prepare(issue, ""), want)
				if c.updated {
					w.equal("file", w.read(dir, "file"), w.read(w.author, "file"))
					w.equal("status", w.git(dir, "status", "--porcelain"), "")
					w.equal("its tracking ref", w.git(dir, "rev-parse", "origin/"+moved), want.Head)
					w.equal("at the next launch", w.prepare(issue, "").Checkout, spec.Checkout{Branch: "loop/7", Base: "trunk"})
				}
			})
		}
	}
}

func TestOnlyPushesFromElsewhereAreByOthers(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	expect := func(what, last string, want ...host.Push) {
		t.Helper()
		got, err := w.Pushes(t.Context(), map[spec.Ref]string{issue: last, "octo/app#8": ""})
		w.must(err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", what, diff)
		}
	}
	expect("nothing pushed", "")
	first := w.commit(dir)
	w.git(dir, "push")
	expect("the agent's push", "", host.Push{Item: issue, Commit: first})
	expect("seen before", first)
	w.git(dir, "commit", "--amend", "--message", "Better")
	expect("amended since", "", host.Push{Item: issue, Commit: first})
	w.git(dir, "push", "--force")
	amended := w.git(dir, "rev-parse", "HEAD")

	theirs := host.Push{Item: issue, Commit: w.publishOn("loop/7"), ByOthers: true}
	expect("a person's push", first, theirs)
	w.git(dir, "fetch")
	expect("fetched, and not merged", first, theirs)
	w.git(dir, "merge", "origin/loop/7")
	expect("merged", first, host.Push{Item: issue, Commit: theirs.Commit})

	w.git(w.remote, "update-ref", "refs/heads/loop/7", amended)
	expect("set back by a person", theirs.Commit, host.Push{Item: issue, Commit: amended, ByOthers: true})
}
