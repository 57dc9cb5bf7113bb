package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// leftovers counts the work that exists only in a checkout.
type leftovers struct {
	changed, untracked, stashes, commits int

	submodules []string // the git directory of each, perhaps more than once
}

func (l *leftovers) String() string {
	var found []string
	note := func(n int, one, many string) {
		if n == 1 {
			found = append(found, "1 "+one)
		} else if n > 1 {
			found = append(found, fmt.Sprint(n, " ", many))
		}
	}
	note(l.changed, "uncommitted change", "uncommitted changes")
	note(l.untracked, "untracked file", "untracked files")
	note(l.stashes, "stash", "stashes")
	note(l.commits, "unpushed commit", "unpushed commits")
	return strings.Join(found, ", ")
}

// countChanges adds what `git status` lists in the checkout at dir and in each
// submodule under it. Git would enter submodules itself, but with their own settings.
func (m *Manager) countChanges(ctx context.Context, s site, dir string, left *leftovers) error {
	var status, index string
	err := m.withFiles(ctx, s, dir, func(g git) (err error) {
		if status, err = g.run(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty"); err == nil {
			index, err = g.run(ctx, "ls-files", "--stage", "-z")
		}
		return err
	})
	if err != nil {
		return err
	}
	gitDir, err := m.inCheckout(dir).run(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	modules, err := submoduleGitDirs(gitDir) // also of those that are no longer checked out
	if err != nil {
		return err
	}
	left.submodules = append(left.submodules, modules...)

	checkedOut := map[string]bool{}
	for entry := range strings.SplitSeq(index, "\x00") {
		if !strings.HasPrefix(entry, submoduleMode) {
			continue
		}
		_, path, _ := strings.Cut(entry, "\t")
		sub := filepath.Join(dir, path)
		if info, err := os.Lstat(sub); err != nil || !info.IsDir() {
			continue // status has it as a change
		}
		dotGit, err := os.Lstat(filepath.Join(sub, ".git"))
		if err != nil {
			continue
		}
		checkedOut[path] = true
		if dotGit.IsDir() {
			left.submodules = append(left.submodules, filepath.Join(sub, ".git"))
		}
		if err := m.countChanges(ctx, s, sub, left); err != nil {
			return err
		}
	}
	for entry := range strings.SplitSeq(status, "\x00") {
		switch path, modified := strings.CutPrefix(entry, " M "); {
		case entry == "":
		case modified && checkedOut[path]: // a merge leaves a submodule at its old commit, and new ones are counted apart
		case strings.HasPrefix(entry, "??"):
			left.untracked++
		default:
			left.changed++
		}
	}
	return nil
}

// countInSubmodule adds the stashes and the unpushed commits of the submodule that has this git directory.
func (m *Manager) countInSubmodule(ctx context.Context, gitDir string, left *leftovers) error {
	g := m.local("--git-dir="+gitDir, "--work-tree="+gitDir) // its own folder may be gone

	// A submodule is often pinned to a commit that no branch leads to. HEAD
	// first meets such a commit by a checkout, and a new one by making it.
	madeHere := map[string]bool{}
	var fetched []string
	for _, entry := range readReflogs(filepath.Join(gitDir, "logs", "HEAD")) {
		if _, met := madeHere[entry.to]; met {
			continue
		}
		action, _, _ := strings.Cut(entry.message, ":")
		madeHere[entry.to] = action != "clone" && action != "checkout" && action != "reset"
		if !madeHere[entry.to] {
			fetched = append(fetched, entry.to)
		}
	}
	var failure error
	list := func(args ...string) []string {
		out, err := g.run(ctx, append([]string{"rev-list", "--ignore-missing"}, args...)...)
		failure = errors.Join(failure, err)
		return strings.Fields(out)
	}
	tips := list("--no-walk", "HEAD", "--branches")
	fetched = append(fetched, list("--no-walk", "--remotes")...)
	for _, commit := range list("--no-walk", "--tags") {
		if madeHere[commit] {
			tips = append(tips, commit)
		} else {
			fetched = append(fetched, commit)
		}
	}
	commits, err := g.countCommits(ctx, tips, fetched)
	left.commits += commits
	left.stashes += len(list("--walk-reflogs", "refs/stash"))
	return errors.Join(failure, err)
}

// worktree is a folder that the agent has added to its clone with `git worktree`.
type worktree struct {
	dir      string
	detached string // the commit of its HEAD, if that is on no branch
}

func (m *Manager) addedWorktrees(ctx context.Context, s site) ([]worktree, error) {
	if s.isWorktree() || !exists(filepath.Join(s.dir, ".git", "worktrees")) {
		return nil, nil
	}
	out, err := m.inCheckout(s.dir).run(ctx, "worktree", "list", "--porcelain")
	var added []worktree
	for _, entry := range strings.Split(out, "\n\n")[1:] { // the first is the clone
		if lines := strings.Split(entry, "\n"); len(lines) >= 3 {
			w := worktree{dir: strings.TrimPrefix(lines[0], "worktree ")}
			if lines[2] == "detached" {
				w.detached = strings.TrimPrefix(lines[1], "HEAD ")
			}
			added = append(added, w)
		}
	}
	return added, err
}
