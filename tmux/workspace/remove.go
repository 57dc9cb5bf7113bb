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

func (m *Manager) Remove(ctx context.Context, item spec.Ref, force bool) error {
	m = m.forRepo(item.Repo())
	if !m.usesGit(item) {
		return nil
	}
	s, unlock, err := m.lockSite(ctx, item)
	if err != nil {
		return err
	}
	defer unlock()
	return m.remove(ctx, s, force)
}

func (m *Manager) remove(ctx context.Context, s site, force bool) error {
	r := s.record()
	if s.isReady(r) {
		_, damage := m.inCheckout(s.dir).resolve(ctx, "HEAD")
		err := damage
		if err == nil {
			err = m.save(ctx, s, r)
		}
		if err == nil && !force {
			err = m.checkSaved(ctx, s, r)
		}
		// Force gives up on what cannot be read, but not on commits that could not be saved.
		if err != nil && (!force || damage == nil || ctx.Err() != nil) {
			return fmt.Errorf("%s is kept: %w", s.dir, err)
		}
	}
	if !s.hasMirror() {
		return m.discard(ctx, s)
	}
	saved, err := m.savedRefs(ctx, s)
	if err != nil {
		return err
	}
	unpushed, err := m.countUnpushed(ctx, s, r, saved) // first, as the checkout knows what was pushed
	if err != nil {
		return err
	}
	if err := m.discard(ctx, s); err != nil {
		return err
	}
	if unpushed > 0 {
		m.opts.Log.Info("unpushed commits are kept in the mirror", "item", s.item, "branch", s.item.Branch(), "mirror", s.mirror)
		return nil
	}
	return m.editMirror(ctx, s, func() error { return m.forget(ctx, s, r, saved) })
}

// forget drops what the mirror has of an item whose commits were all pushed.
func (m *Manager) forget(ctx context.Context, s site, r record, saved map[string]string) error {
	mirror := m.inMirror(s)
	if err := mirror.changeRefs(ctx, saved, nil); err != nil {
		return err
	}
	if m.worktreeUpstream(ctx, s) != "" { // a worktree's settings are the mirror's
		for _, section := range []string{"branch.", "includeIf.onbranch:"} {
			_ = mirror.do(ctx, "config", "--local", "--remove-section", section+s.item.Branch()) // it fails if there is none
		}
	}
	if !exists(s.recordPath()) {
		return nil
	}
	if r.Fork {
		return s.saveRecord(record{Fork: true}) // its code may come back from a pushed branch
	}
	return os.Remove(s.recordPath())
}

// discard removes the checkout in whatever state it is, or what is left of it.
func (m *Manager) discard(ctx context.Context, s site) error {
	// Moved aside first, so that a half-removed checkout is never taken for a whole one.
	trash := s.dir + ".removing"
	if err := removeTree(trash); err != nil {
		return err
	}
	if err := os.Rename(s.dir, trash); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(m.editMirror(ctx, s, s.dropWorktreeEntry), removeTree(trash))
}

// dropWorktreeEntry removes the mirror's entry for the item's worktree, if it had one.
// `git worktree prune` would pass over a half-made entry, and could take other items'.
func (s site) dropWorktreeEntry() error {
	entries, _ := os.ReadDir(filepath.Join(s.mirror, "worktrees")) // absent if there never was a worktree
	for _, entry := range entries {
		path := filepath.Join(s.mirror, "worktrees", entry.Name())
		link, _ := os.ReadFile(filepath.Join(path, "gitdir")) // absent if half made
		ours := strings.HasSuffix(strings.TrimSpace(string(link)), filepath.Join("/", s.item.Repo(), filepath.Base(s.dir), ".git"))
		if ours || len(link) == 0 && entry.Name() == filepath.Base(s.dir) {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return nil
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
