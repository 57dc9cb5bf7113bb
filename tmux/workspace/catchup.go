package workspace

import (
	"cmp"
	"context"
	"time"

	"loop/spec"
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
