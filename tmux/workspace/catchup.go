package workspace

import (
	"cmp"
	"context"
	"strings"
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
	switch {
	case newest == "", checkout.contains(ctx, ref, newest):
		return nil
	case leader == c.Branch && m.hasHeld(ctx, s, c.Branch, newest):
		return nil // the agent has rewritten its own commits
	}
	c.Behind = leader

	if err := m.edit(ctx, s, func() error { return m.initMirror(ctx, s) }); err != nil {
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
	if status, _, err := m.changes(ctx, s, s.dir); err != nil || strings.TrimSpace(status) != "" {
		return err
	}
	moved, err := checkout.run(ctx, "diff-tree", "-r", "--no-renames", ref, newest)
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
	c.StaleSubmodules = c.StaleSubmodules || strings.Contains(moved, " "+submoduleMode)
	return nil
}

// hasHeld reports whether commit is, or ever was, in the history of the checkout's branch or its HEAD.
func (m *Manager) hasHeld(ctx context.Context, s site, branch, commit string) bool {
	checkout := m.inCheckout(s.dir)
	if found, _ := checkout.resolve(ctx, commit+"^{commit}"); found == "" {
		return false
	}
	past, _ := checkout.run(ctx, "rev-list", "--ignore-missing", "--walk-reflogs", "HEAD", "refs/heads/"+branch) // without it, the present counts
	n, err := checkout.countCommits(ctx, []string{commit}, append(strings.Fields(past), "refs/heads/"+branch))
	return n == 0 && err == nil
}
