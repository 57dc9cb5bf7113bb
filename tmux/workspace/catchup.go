package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"loop/spec"
	"loop/spec/host"
)

// catchUpLimit is how long work that is taken up again waits for the network, which it can do without.
const catchUpLimit = 30 * time.Second

// catchUp compares a checkout with its branch on GitHub or, until that is pushed,
// with its base. It fast-forwards one that is behind and clean. c says what it found.
func (m *Manager) catchUp(ctx context.Context, s site, r record, pull spec.Ref, c *spec.Checkout) error {
	online, cancel := context.WithTimeout(ctx, catchUpLimit)
	defer cancel()
	branches, err := m.listBranches(online, cmp.Or(r.PushRepo, s.item.Repo()))
	if err != nil {
		return err
	}
	checkout, ref := m.inCheckout(s.dir), "refs/heads/"+c.Branch
	leader := c.Branch
	if branches[leader] == "" && pull == "" {
		leader = c.Base
	}
	newest := branches[leader]
	if tip, _ := checkout.resolve(ctx, ref); tip == "" {
		ref = "HEAD" // the agent has renamed its branch
	}
	switch {
	case newest == "", checkout.contains(ctx, ref, newest):
		return nil
	case leader == c.Branch && checkout.hasHeld(ctx, newest, ref):
		return nil // the agent has rewritten its own commits
	}
	c.Behind = leader

	if err := m.initMirror(ctx, s); err != nil {
		return err
	}
	if r.PushRepo != "" && pull != "" {
		newest, err = m.fetchPull(online, s, pull)
	} else {
		_, err = m.fetch(online, s)
	}
	if err != nil || !checkout.contains(ctx, newest, ref) {
		return err
	}
	if current, _ := checkout.run(ctx, "symbolic-ref", "--quiet", "HEAD"); current != ref {
		return nil // it is on another branch, or in the middle of a rebase
	}
	var left leftovers
	if err := m.countChanges(ctx, s, s.dir, &left); err != nil || left.changed+left.untracked > 0 {
		return err
	}
	moved, err := checkout.movesSubmodule(ctx, ref, newest)
	if err != nil {
		return err
	}
	err = m.withFiles(ctx, s, s.dir, func(g git) error {
		if err := g.do(ctx, "update-index", "-q", "--refresh", "--ignore-submodules"); err != nil {
			return err
		}
		return g.do(ctx, "read-tree", "-m", "-u", "--no-recurse-submodules", "HEAD", newest)
	})
	if err != nil {
		return err
	}
	// The tracking ref moves only with the branch: --force-with-lease may overwrite what it names.
	if err := checkout.changeRefs(ctx, nil, map[string]string{ref: newest, trackingPrefix + leader: newest}); err != nil {
		return err
	}
	c.Updated, c.Behind = leader, ""
	c.StaleSubmodules = c.StaleSubmodules || moved
	return nil
}

// hasHeld reports whether commit is, or ever was, in the history of one of refs.
func (g git) hasHeld(ctx context.Context, commit string, refs ...string) bool {
	if found, _ := g.resolve(ctx, commit+"^{commit}"); found == "" {
		return false
	}
	past, _ := g.run(ctx, append([]string{"rev-list", "--ignore-missing", "--walk-reflogs"}, refs...)...) // without it, the present counts
	n, err := g.countCommits(ctx, []string{commit}, append(strings.Fields(past), refs...))
	return n == 0 && err == nil
}

// Pushes implements host.Workspaces. It asks each repository once.
func (m *Manager) Pushes(ctx context.Context, seen map[spec.Ref]string) (pushes []host.Push, err error) {
	listed := map[string]map[string]string{} // by address
	for item, last := range seen {
		m := m.of(item.Repo())
		if !m.usesGit() {
			continue
		}
		s, failure := m.site(item)
		r := s.record()
		if failure != nil || !s.isReady(r) {
			continue
		}
		repo, branch := cmp.Or(r.PushRepo, item.Repo()), s.branch(r)
		url := m.cloneURL(repo)
		list := func() {
			branches, failure := m.listBranches(ctx, repo)
			listed[url], err = branches, errors.Join(err, failure)
		}
		if listed[url] == nil {
			list()
		}
		push := host.Push{Item: item, Commit: listed[url][branch]}
		if push.Commit == "" || push.Commit == last {
			continue
		}
		push.ByOthers = m.pushedByOthers(ctx, s, branch, push.Commit)
		if push.ByOthers {
			list() // the agent may have pushed again since the first listing
		}
		if listed[url][branch] == push.Commit && ctx.Err() == nil {
			pushes = append(pushes, push)
		}
	}
	return pushes, err
}

func (m *Manager) pushedByOthers(ctx context.Context, s site, branch, commit string) bool {
	checkout, wasPushed := m.inCheckout(s.dir), slices.Contains(s.ownPushes(branch), commit)
	if !wasPushed && !checkout.hasHeld(ctx, commit, "HEAD", "refs/heads/"+branch) {
		return true
	}
	// The commit is the agent's own, but somebody may have set the branch back to it.
	tip, _ := checkout.resolve(ctx, "refs/heads/"+branch)
	lastKnown, _ := checkout.resolve(ctx, trackingPrefix+branch)
	if commit == tip || commit == lastKnown {
		return false
	}
	return wasPushed || checkout.contains(ctx, lastKnown, commit)
}
