package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"loop/spec"
	"loop/spec/host"
)

// Pushes implements host.Workspaces. It asks each repository once.
func (m *Manager) Pushes(ctx context.Context, seen map[spec.Ref]string) (pushes []host.Push, err error) {
	listed := map[string]map[string]string{} // by address
	for item, last := range seen {
		m := m.forRepo(item.Repo())
		if !m.usesGit(item) {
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
