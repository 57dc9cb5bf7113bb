package workspace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// checkSaved returns an error that lists whatever exists only in the checkout, or in the mirror's copy of it.
func (m *Manager) checkSaved(ctx context.Context, s site, r record) error {
	var left leftovers
	if err := m.countChanges(ctx, s, s.dir, &left); err != nil {
		return err
	}
	added, err := m.addedWorktrees(ctx, s) // which would not survive the clone
	if err != nil {
		return err
	}
	for _, w := range added {
		if !exists(filepath.Join(w.dir, ".git")) {
			continue
		}
		if err := m.countChanges(ctx, s, w.dir, &left); err != nil {
			return err
		}
	}
	slices.Sort(left.submodules)
	for _, gitDir := range slices.Compact(left.submodules) {
		if err := m.countInSubmodule(ctx, gitDir, &left); err != nil {
			return err
		}
	}

	list, err := m.inCheckout(s.dir).run(ctx, "stash", "list", "--format=stash %gs")
	if err != nil {
		return err
	}
	stashes := strings.Count("\n"+list, "\nstash ")
	if s.isWorktree() { // the list is that of every worktree
		stashes = strings.Count(list, "n "+s.branch(r)+":") // "On" or "WIP on"
	}
	saved, err := m.savedRefs(ctx, s)
	if err != nil {
		return err
	}
	maps.DeleteFunc(saved, func(ref, _ string) bool { return strings.HasPrefix(ref, s.savedPrefix()+"stash/") })
	unpushed, err := m.countUnpushed(ctx, s, r, saved)
	if err != nil {
		return err
	}
	left.stashes += stashes
	left.commits += unpushed
	if found := left.String(); found != "" {
		return fmt.Errorf("it has %s", found)
	}
	return nil
}

// countUnpushed counts the commits of refs that GitHub never had. After a squash
// merge no branch there holds them, so what was once pushed counts as pushed.
// It looks at one kind of evidence after another, the cheapest first.
func (m *Manager) countUnpushed(ctx context.Context, s site, r record, refs map[string]string) (n int, err error) {
	g, mirror := m.inCheckout(s.dir), m.inMirror(s)
	if _, err := g.resolve(ctx, "HEAD"); err != nil {
		g = mirror // the folder is gone or damaged
	}
	// Evidence that cannot be read only means that more is kept.
	ownBranch := func() []string {
		return append(loggedCommits(filepath.Join(s.dir, ".git", "logs", trackingPrefix, s.branch(r))), trackingPrefix+s.branch(r), r.Start, refs[s.pushedRef()])
	}
	everyBranch := func() []string {
		inCheckout, _ := g.refs(ctx, "refs/remotes/")
		inMirror, _ := mirror.refs(ctx, trackingPrefix, "refs/pull/") // its tags include those made in worktrees
		gone, _ := os.ReadFile(filepath.Join(s.mirror, goneFile))
		return slices.Concat(slices.Collect(maps.Values(inCheckout)), slices.Collect(maps.Values(inMirror)), strings.Fields(string(gone)),
			loggedCommits(filepath.Join(s.dir, ".git", "logs", "refs", "remotes")), loggedCommits(filepath.Join(s.mirror, "logs", trackingPrefix)))
	}
	// An agent's own `git fetch --prune` erases the local traces, but GitHub keeps every pull request's head.
	onGitHub := func() []string {
		heads, _ := m.list(ctx, s.item.Repo(), "--refs", "refs/pull/*/head", "refs/heads/*", "refs/tags/*")
		return slices.Collect(maps.Values(heads))
	}
	var pushed []string
	for _, evidence := range []func() []string{ownBranch, everyBranch, onGitHub} {
		pushed = append(pushed, evidence()...)
		slices.Sort(pushed)
		pushed = slices.DeleteFunc(slices.Compact(pushed), func(name string) bool { return name == "" })
		if n, err = g.countCommits(ctx, slices.Collect(maps.Values(refs)), pushed); n == 0 || err != nil {
			break
		}
	}
	return n, err
}
