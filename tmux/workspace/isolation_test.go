package workspace_test

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loop/tmux/workspace"
)

func TestItemsShareNoStashSettingsHooksOrBranches(t *testing.T) {
	w := newWorld(t)
	one, two := w.prepare("octo/app#1", "").Dir, w.prepare("octo/app#2", "").Dir
	for _, dir := range []string{one, two} {
		w.write(dir, "file", dir)
		w.git(dir, "stash")
	}
	for _, dir := range []string{one, two} {
		w.git(dir, "stash", "pop")
		w.equal("what came out of the stash", w.read(dir, "file"), dir)
	}
	w.git(one, "config", "user.name", "Only One")
	w.git(one, "branch", "side")
	w.write(one, ".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
	w.commit(two)
	w.equal("the other's author", w.git(two, "log", "-1", "--format=%an"), "Test")
	w.equal("the other's branches", w.git(two, "branch"), "* loop/2")
	w.equal("the git directory", w.git(two, "rev-parse", "--git-common-dir"), ".git")
}

func TestALeaseNeverErasesAnothersCommit(t *testing.T) {
	for name, meanwhile := range map[string]func(w *world, dir string){
		"another item starts":        func(w *world, _ string) { w.prepare("octo/app#8", "") },
		"the work is taken up again": func(w *world, _ string) { w.equal("behind", w.prepare(issue, "").Behind, "loop/7") },
		"the agent fetches":          func(w *world, dir string) { w.git(dir, "fetch") },
		"the folder has to come back": func(w *world, dir string) {
			w.must(w.Save(w.Context(), issue))
			w.prepare("octo/app#8", "")
			w.must(os.RemoveAll(dir))
			w.equal("behind", w.prepare(issue, "").Behind, "loop/7")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			dir := w.prepare(issue, "").Dir
			w.commit(dir)
			w.git(dir, "push")
			theirs := w.publishOn("loop/7")
			w.git(dir, "commit", "--amend", "--message", "Better")
			meanwhile(w, dir)
			w.refuses(dir, "push", "--force-with-lease")
			w.equal("the branch on GitHub", w.git(w.remote, "rev-parse", "loop/7"), theirs)
		})
	}
}

func TestALeaseLetsTheAgentRewriteItsOwnCommits(t *testing.T) {
	w := newWorld(t)
	w.publish("refs/heads/loop/7")
	dir := w.prepare(issue, "").Dir
	for _, message := range []string{"Better", "Best"} {
		w.git(dir, "commit", "--amend", "--message", message)
		w.equal("behind", w.prepare(issue, "").Behind, "")
		w.git(dir, "push", "--force-with-lease")
		w.equal("on GitHub", w.git(w.remote, "log", "-1", "--format=%s", "loop/7"), message)
	}
}

// bytesUnder adds up the sizes of the files under dir.
func (w *world) bytesUnder(dir string) (total int64) {
	w.must(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			info, _ := entry.Info()
			total += info.Size()
		}
		return err
	}))
	return total
}

// noise is a megabyte that does not compress.
func noise() string {
	data := make([]byte, 1<<20)
	_, _ = rand.Read(data)
	return string(data)
}

func TestASecondItemDownloadsAndCopiesNoHistory(t *testing.T) {
	w := newWorld(t)
	w.write(w.author, "large", noise())
	w.publish("trunk")
	sent := w.countingServer()
	w.prepare(issue, "")
	w.equal("the first item downloaded the history", sent.Swap(0) > 1<<20, true)
	second := w.prepare("octo/app#8", "").Dir
	if downloaded, own := sent.Load(), w.bytesUnder(filepath.Join(second, ".git")); downloaded > 10<<10 || own > 100<<10 {
		t.Errorf("the second item downloaded %d bytes, and its .git has %d", downloaded, own)
	}
}

func TestAFolderDeletedByHandComesBackWithItsCommits(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	w.git(dir, "branch", "dropped")
	w.must(w.Save(t.Context(), issue))
	w.git(dir, "branch", "-D", "dropped")
	w.git(dir, "checkout", "-b", "dropped/side")
	side := w.commit(dir)
	w.git(dir, "tag", "mine")
	w.git(dir, "checkout", "loop/7")
	work := w.commit(dir)
	for _, text := range []string{"older", "newer"} {
		w.write(dir, "file", text)
		w.git(dir, "stash")
	}
	w.must(w.Save(t.Context(), issue))
	w.must(os.RemoveAll(dir))
	w.must(w.Save(t.Context(), issue)) // as when the agent then dies
	w.must(w.Remove(t.Context(), issue, false))
	w.unplug()

	w.equal("head", w.prepare(issue, "").Head, work)
	w.equal("branches", w.git(dir, "branch", "--format=%(refname:short) %(objectname)"), "dropped/side "+side+"\nloop/7 "+work)
	w.equal("tag", w.git(dir, "rev-parse", "mine"), side)
	w.equal("stashes", w.git(dir, "show", "stash@{0}:file", "stash@{1}:file"), "newerolder")
	w.git(dir, "fsck", "--strict")
}

func TestTheNotesFolderIsThereAndIgnored(t *testing.T) {
	w := newWorld(t)
	dir := w.prepare(issue, "").Dir
	w.must(os.WriteFile(filepath.Join(dir, ".loop/pr.md"), nil, 0o600))
	w.equal("status", w.git(dir, "status", "--porcelain"), "")
	w.git(dir, "clean", "-fdx")
	w.write(dir, ".loop/pr.md", "")
	w.equal("status after git clean", w.git(dir, "status", "--porcelain"), "")

	outside := t.TempDir()
	w.must(os.Symlink(outside, filepath.Join(w.author, ".loop")))
	w.publish("trunk")
	w.prepare("octo/app#8", "")
	w.equal("written through a link", exists(filepath.Join(outside, ".gitignore")), false)
}

func TestAPreferenceForSHA256BreaksNothing(t *testing.T) {
	w := newWorld(t)
	w.git(w.home, "init", "--bare", "--object-format=sha256", w.mirror) // as an earlier release left it
	w.git(w.home, "config", "--global", "init.defaultObjectFormat", "sha256")
	w.git(w.home, "config", "--global", "init.defaultRefFormat", "reftable")
	w.with(func(o *workspace.Options) { o.Env = append(o.Env, "GIT_DEFAULT_HASH=sha256") })
	dir := w.prepare(issue, "").Dir
	work := w.commit(dir)
	w.git(dir, "push")
	w.equal("pushed", w.git(w.remote, "rev-parse", "loop/7"), work)
	w.equal("origin/trunk is known", strings.Contains(w.git(dir, "branch", "--remotes"), "origin/trunk"), true)
	w.must(w.Remove(t.Context(), issue, false))
}
