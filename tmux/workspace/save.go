package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loop/spec"
)

// The mirror keeps an item's own branch as refs/heads/loop/N, whatever it is
// called in the checkout. The rest is under refs/items/N: the other branches in
// heads/, the tags that GitHub lacks in tags/, and the stashes in stash/.
// refs/items/N/pushed is the last commit that the checkout pushed to its own branch.
func (s site) mirrorRef() string   { return "refs/heads/" + s.item.Branch() }
func (s site) savedPrefix() string { return fmt.Sprintf("refs/items/%d/", s.item.Number()) }
func (s site) pushedRef() string   { return s.savedPrefix() + "pushed" }

// Save copies the commits of an item's checkout into the mirror, so that they outlive its folder.
func (m *Manager) Save(ctx context.Context, item spec.Ref) error {
	m = m.forRepo(item.Repo())
	if !m.usesGit(item) {
		return nil
	}
	s, unlock, err := m.lockSite(ctx, item)
	if err != nil {
		return err
	}
	defer unlock()
	if r := s.record(); s.isReady(r) {
		return m.save(ctx, s, r)
	}
	return nil
}

func (m *Manager) savedRefs(ctx context.Context, s site) (map[string]string, error) {
	return m.inMirror(s).refs(ctx, s.mirrorRef(), s.savedPrefix())
}

func (m *Manager) save(ctx context.Context, s site, r record) error {
	before, err := m.savedRefs(ctx, s)
	if err != nil {
		return err
	}
	after, err := m.ownRefs(ctx, s, r)
	if err != nil {
		return err
	}
	if pushes := s.ownPushes(s.branch(r)); len(pushes) > 0 {
		after[s.pushedRef()] = pushes[len(pushes)-1]
	} else if before[s.pushedRef()] != "" { // `git fetch --prune` takes the reflog with a deleted branch
		after[s.pushedRef()] = before[s.pushedRef()]
	}
	if maps.Equal(before, after) {
		return nil
	}
	if !s.isWorktree() { // whose objects are in the mirror already
		// Git would serve a fetch from the checkout under the agent's settings, so a scratch directory serves it.
		gitDir, scratch := filepath.Join(s.dir, ".git"), s.scratchDir()
		defer os.RemoveAll(scratch)
		if err := errors.Join(makeScratch(scratch, after), borrowObjects(scratch, gitDir)); err != nil {
			return err
		}
		if exists(filepath.Join(gitDir, "shallow")) { // `git fetch --depth` left out commits that the mirror must have
			online, cancel := context.WithTimeout(ctx, catchUpLimit)
			_, _ = m.fetch(online, s) // it may have them already
			cancel()
		}
		g := m.local("--git-dir="+s.mirror, "-c", "core.alternateRefsCommand=true",
			"-c", "fetch.unpackLimit=1000000000") // no temporary pack, which a download would clear away
		g.env = append(g.env, "GIT_ALLOW_PROTOCOL=file")
		if err := g.do(ctx, "fetch-pack", "--quiet", "--no-progress", "--all", scratch); err != nil {
			return err
		}
		if err := linkTree(filepath.Join(gitDir, "lfs", "objects"), filepath.Join(s.mirror, "lfs", "objects")); err != nil {
			return err
		}
	}
	return m.editMirror(ctx, s, func() error { return m.inMirror(s).changeRefs(ctx, before, after) })
}

// ownRefs returns all that leads to the item's commits, by the names that the mirror saves them under.
func (m *Manager) ownRefs(ctx context.Context, s site, r record) (map[string]string, error) {
	checkout, own := m.inCheckout(s.dir), map[string]string{}
	refs, err := checkout.refs(ctx, "refs/heads/", "refs/tags/", "refs/stash")
	if err != nil {
		return nil, err
	}
	branch := "refs/heads/" + s.branch(r)
	if refs[branch] != "" {
		own[s.mirrorRef()] = refs[branch]
	}
	head, err := checkout.resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	if s.isWorktree() {
		refs = map[string]string{branch: refs[branch]} // it shares the others with every worktree
	}
	added, err := m.addedWorktrees(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, w := range append(added, worktree{detached: head}) {
		if w.detached != "" && !slices.Contains(slices.Collect(maps.Values(refs)), w.detached) {
			own[fmt.Sprintf("%sheads/kept/%d-%.8s", s.savedPrefix(), s.item.Number(), w.detached)] = w.detached
		}
	}
	delete(refs, branch)
	if refs["refs/stash"] != "" {
		delete(refs, "refs/stash")
		stashes, err := checkout.run(ctx, "rev-list", "--walk-reflogs", "refs/stash")
		if err != nil {
			return nil, err
		}
		for i, commit := range strings.Fields(stashes) {
			own[fmt.Sprintf("%sstash/%d", s.savedPrefix(), i)] = commit
		}
	}
	tags, err := m.inMirror(s).refs(ctx, "refs/tags/")
	for ref, object := range refs {
		if tags[ref] != object {
			own[s.savedPrefix()+strings.TrimPrefix(ref, "refs/")] = object
		}
	}
	return own, err
}

// restore gives a new clone the branches, tags and stashes that were saved for it.
func (m *Manager) restore(ctx context.Context, s site, saved map[string]string) error {
	if len(saved) == 0 {
		return nil
	}
	// Git LFS reads from the mirror's store, but uploads only from the clone's.
	if err := linkTree(filepath.Join(s.mirror, "lfs", "objects"), filepath.Join(s.dir, ".git", "lfs", "objects")); err != nil {
		return err
	}
	clone, refs := m.inCheckout(s.dir), map[string]string{}
	for name, object := range under(s.savedPrefix(), saved) {
		if strings.HasPrefix(name, "heads/") || strings.HasPrefix(name, "tags/") {
			refs["refs/"+name] = object
		}
	}
	stashes := under(s.savedPrefix()+"stash/", saved)
	err := clone.changeRefs(ctx, nil, refs)
	for i := len(stashes) - 1; i >= 0 && err == nil; i-- {
		err = clone.do(ctx, "update-ref", "--create-reflog", "-m", "restored by loop", "refs/stash", stashes[fmt.Sprint(i)])
	}
	return err
}

// HasSaved reports whether the mirror may keep commits of an item that has been removed.
func (m *Manager) HasSaved(ctx context.Context, item spec.Ref) bool {
	s, err := m.site(item)
	if err != nil || !s.hasMirror() {
		return false
	}
	saved, err := m.savedRefs(ctx, s)
	return err != nil || len(saved) > 0
}
