package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"loop/spec"
)

// Remove deletes the item's worktree and branch, unless that would lose work:
// then the error says what is there. With force the worktree goes regardless,
// but commits that were never pushed stay on a branch in the clone.
func (m *Manager) Remove(ctx context.Context, item spec.Ref, force bool) error {
	if m.opts.Config.Workspace.Mode == "dir" {
		return nil
	}
	s, err := m.site(item)
	if err != nil {
		return err
	}
	unlock, err := m.locks.lock(ctx, s.dir)
	if err != nil {
		return err
	}
	defer unlock()

	r, _ := s.record()
	var head string
	if _, err := os.Stat(s.dir); !errors.Is(err, fs.ErrNotExist) && !r.Making {
		head, err = m.inCheckout(s.dir).resolve(ctx, "HEAD")
		if err == nil && !force {
			err = m.checkSaved(ctx, s, head)
		}
		if err != nil && (!force || ctx.Err() != nil) {
			return fmt.Errorf("%s is kept: %w", s.dir, err)
		}
	}
	if err := m.keepDetached(ctx, s, head); err != nil {
		return err
	}
	if err := m.discard(ctx, s); err != nil {
		return err
	}
	return m.dropBranch(ctx, s)
}

// checkSaved returns an error that lists whatever exists only in the worktree.
func (m *Manager) checkSaved(ctx context.Context, s site, head string) error {
	changes, inSubmodules, err := m.changes(ctx, s, s.dir)
	if err != nil {
		return err
	}
	stashes, err := m.inCheckout(s.dir).run(ctx, "stash", "list", "--format=%gs")
	if err != nil {
		return err
	}
	commits, err := m.unpushed(ctx, s, head, s.ref())
	if err != nil {
		return err
	}
	var found []string
	note := func(n int, one, many string) {
		if n == 1 {
			found = append(found, "1 "+one)
		} else if n > 1 {
			found = append(found, fmt.Sprint(n, " ", many))
		}
	}
	var changed, untracked int
	for line := range strings.Lines(changes) {
		if strings.HasPrefix(line, "??") {
			untracked++
		} else if line != "\n" {
			changed++
		}
	}
	note(changed, "uncommitted change", "uncommitted changes")
	note(untracked, "untracked file", "untracked files")
	note(strings.Count(stashes, "n "+s.item.Branch()+":"), "stash", "stashes") // "On" or "WIP on"
	note(commits+inSubmodules, "unpushed commit", "unpushed commits")
	if len(found) > 0 {
		return fmt.Errorf("it has %s", strings.Join(found, ", "))
	}
	return nil
}

// unpushed counts the commits of tips that GitHub never had. After a squash
// merge no branch there holds them, so what was once pushed counts as pushed.
func (m *Manager) unpushed(ctx context.Context, s site, tips ...string) (int, error) {
	clone := m.inClone(s)
	logged, err := clone.run(ctx, "rev-list", "--walk-reflogs", "--remotes=origin")
	if err != nil {
		return 0, err
	}
	gone, _ := os.ReadFile(filepath.Join(s.clone, goneFile)) // without it, more is kept
	r, _ := s.record()
	pushed := strings.Fields(logged + "\n" + string(gone) + "\n" + r.Base)
	count := func() (int, error) {
		revisions := strings.Fields(strings.Join(tips, " "))
		for _, commit := range pushed {
			revisions = append(revisions, "^"+commit)
		}
		out, err := clone.with(strings.Join(revisions, "\n")).run(ctx, "rev-list", "--ignore-missing", "--stdin", "--not", "--remotes=origin")
		return len(strings.Fields(out)), err
	}
	if n, err := count(); n == 0 || err != nil {
		return n, err
	}
	// An agent's own `git fetch --prune` erases the local traces, but GitHub keeps every pull request's head.
	heads, err := m.list(ctx, s.item.Repo(), "refs/pull/*/head")
	if err != nil {
		m.opts.Log.Debug("cannot list pull request heads", "item", s.item, "error", err)
	}
	for _, head := range heads {
		pushed = append(pushed, head[0])
	}
	return count()
}

// keepDetached gives a branch to unpushed commits that only the worktree's HEAD holds.
func (m *Manager) keepDetached(ctx context.Context, s site, head string) error {
	if head == "" {
		return nil
	}
	clone := m.inClone(s)
	if holders, err := clone.run(ctx, "for-each-ref", "--count=1", "--contains", head, "refs/heads/"); err != nil || holders != "" {
		return err
	}
	if n, err := m.unpushed(ctx, s, head); err != nil || n == 0 {
		return err
	}
	branch := fmt.Sprintf("kept/%d-%.8s", s.item.Number(), head)
	m.opts.Log.Info("unpushed commits are kept", "item", s.item, "branch", branch, "clone", s.clone)
	return clone.do(ctx, "update-ref", "refs/heads/"+branch, head)
}

// discard removes the worktree in whatever state it is, or what is left of it.
func (m *Manager) discard(ctx context.Context, s site) error {
	// Moved aside first, so that a half-removed worktree is never taken for a whole one.
	trash := s.dir + ".removing"
	if err := removeTree(trash); err != nil {
		return err
	}
	if err := os.Rename(s.dir, trash); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// `git worktree prune` would pass over a half-made entry, and could take other items'.
	err := m.edit(ctx, s, func() error {
		entries, _ := os.ReadDir(filepath.Join(s.clone, "worktrees")) // absent until the first worktree
		for _, entry := range entries {
			path := filepath.Join(s.clone, "worktrees", entry.Name())
			link, _ := os.ReadFile(filepath.Join(path, "gitdir")) // absent if half made
			ours := strings.HasSuffix(strings.TrimSpace(string(link)), filepath.Join("/", s.item.Repo(), filepath.Base(s.dir), ".git"))
			if ours || len(link) == 0 && entry.Name() == filepath.Base(s.dir) {
				if err := os.RemoveAll(path); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return errors.Join(err, removeTree(trash))
}

// removeTree also removes read-only directories, such as those of a Go module cache.
func removeTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what still cannot go
		}
		return nil
	})
	return os.RemoveAll(root)
}

// dropBranch deletes the item's branch if all of it was pushed.
func (m *Manager) dropBranch(ctx context.Context, s site) error {
	if _, err := os.Stat(filepath.Join(s.clone, "HEAD")); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	clone, name := m.inClone(s), s.item.Branch()
	tip, err := clone.resolve(ctx, s.ref())
	if err != nil || tip == "" {
		return err
	}
	n, err := m.unpushed(ctx, s, tip)
	if err != nil {
		return err
	}
	if n > 0 {
		m.opts.Log.Info("unpushed commits are kept", "item", s.item, "branch", name, "clone", s.clone)
		return nil
	}
	return m.edit(ctx, s, func() error {
		if err := clone.do(ctx, "update-ref", "-d", s.ref(), tip); err != nil {
			return err
		}
		for _, section := range []string{"branch." + name, "includeIf.onbranch:" + name} {
			_ = clone.do(ctx, "config", "--local", "--remove-section", section) // it fails if there is none
		}
		// A fork's record stays, since its code may come back from a pushed branch.
		if r, found := s.record(); found && !r.Fork {
			return os.Remove(s.recordPath())
		}
		return nil
	})
}
