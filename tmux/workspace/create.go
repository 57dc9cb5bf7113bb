package workspace

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"loop/spec"
)

// create makes an item's clone, with the commits that were saved for it if there
// are any. If there are none, it is fresh: it starts from what GitHub has now.
// create can be cut short anywhere and run again.
func (m *Manager) create(ctx context.Context, s site, r *record, plan spec.CheckoutPlan) (fresh, staleSubmodules bool, err error) {
	if err := m.initMirror(ctx, s); err != nil {
		return false, false, err
	}
	saved, err := m.savedRefs(ctx, s)
	if err != nil {
		return false, false, err
	}
	tip := saved[s.mirrorRef()]
	fresh = tip == ""
	if fresh {
		if tip, err = m.findStart(ctx, s, r, plan); err != nil {
			return false, false, err
		}
	} else if r.Branch == "" {
		m.recoverBranch(ctx, s, r, plan)
	}
	if err := m.discard(ctx, s); err != nil {
		return false, false, err
	}
	r.Making, r.CloneURL = true, m.opts.Config.Workspace.CloneURL
	if err := s.saveRecord(*r); err != nil {
		return false, false, err
	}
	if err := m.initClone(ctx, s, *r, tip, saved[s.pushedRef()]); err != nil {
		return false, false, err
	}
	if err := m.restore(ctx, s, saved); err != nil {
		return false, false, err
	}
	if err := m.checkOutFiles(ctx, s); err != nil {
		return false, false, err
	}
	if err := m.checkOutSubmodules(ctx, s, *r); err != nil {
		m.opts.Log.Warn("the submodules were not checked out, and the agent is told", "item", s.item, "error", err)
		staleSubmodules = true
	}
	if r.PushRepo != "" { // only now, as a submodule's relative address starts from origin's
		err = m.inCheckout(s.dir).configure(ctx, setting{"remote.origin.url", m.cloneURL(r.PushRepo)})
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return false, false, err
	}
	r.Making = false
	m.opts.Log.Info("checkout made", "item", s.item, "dir", s.dir, "branch", r.Branch, "fork", r.Fork)
	return fresh, staleSubmodules, s.saveRecord(*r)
}

// findStart fetches, chooses the item's branch and base, and returns the commit at which the branch begins.
func (m *Manager) findStart(ctx context.Context, s site, r *record, plan spec.CheckoutPlan) (commit string, err error) {
	unlock, err := m.locks.lockUnlessStalled(ctx, "start "+s.mirror)
	if err != nil {
		return "", err
	}
	defer unlock()
	r.Fork = r.Fork || plan.Fork
	remote, err := m.fetch(ctx, s)
	if err != nil {
		// Work that was pushed before can go on from the mirror's copy of it.
		r.Branch, r.BaseBranch = cmp.Or(r.Branch, plan.Branch), cmp.Or(r.BaseBranch, plan.Base)
		r.Start, _ = m.inMirror(s).resolve(ctx, trackingPrefix+r.Branch)
		if r.Start != "" && plan.Pull == "" {
			return r.Start, nil
		}
		return "", err
	}
	r.BaseBranch = cmp.Or(plan.Base, remote.defaultBranch)
	r.Branch, r.PullBranch, r.PushRepo = plan.Branch, plan.PullBranch, ""

	inRepo := plan.PullRepo == "" && plan.PullBranch != remote.defaultBranch && remote.branches[plan.PullBranch] != ""
	switch {
	case m.hasOwnURL(s, plan.PullRepo):
		r.Branch, r.PushRepo = plan.PullBranch, plan.PullRepo
		r.Start, err = m.fetchPull(ctx, s, plan.Pull)
		return r.Start, err
	case inRepo:
		r.Branch = plan.PullBranch
	}
	if err := remote.checkBranch(s.item.Repo(), r.Branch); err != nil {
		return "", err
	}
	switch {
	case remote.branches[r.Branch] != "":
		r.Start = remote.branches[r.Branch]
	case plan.Pull != "":
		r.Start, err = m.fetchPull(ctx, s, plan.Pull)
	default:
		r.Start, err = remote.base(s.item.Repo(), plan.Base)
	}
	return r.Start, err
}

// hasOwnURL reports whether fork has an address of its own. With no {repo} in workspace.cloneURL, it has none.
func (m *Manager) hasOwnURL(s site, fork string) bool {
	return fork != "" && m.cloneURL(fork) != m.cloneURL(s.item.Repo())
}

// recoverBranch chooses the branch for saved commits that no record describes:
// they are a worktree's, or the record was deleted with the folder.
func (m *Manager) recoverBranch(ctx context.Context, s site, r *record, plan spec.CheckoutPlan) {
	r.Fork = r.Fork || plan.Fork
	r.BaseBranch, r.PullBranch = plan.Base, plan.PullBranch
	switch upstream := m.worktreeUpstream(ctx, s); {
	case upstream != "":
		r.Branch = upstream
	case m.hasOwnURL(s, plan.PullRepo):
		r.Branch, r.PushRepo = plan.PullBranch, plan.PullRepo
	case plan.PullRepo == "" && plan.PullBranch != "" && plan.PullBranch != m.lastDefaultBranch(ctx, s):
		r.Branch = plan.PullBranch
	default:
		r.Branch = plan.Branch
	}
}

// initClone makes what `git clone --reference` would, from the mirror alone, with the item's branch at tip and no files yet.
// ownPush is the last commit that an earlier clone of the item pushed, if there was one.
func (m *Manager) initClone(ctx context.Context, s site, r record, tip, ownPush string) error {
	if err := m.git().do(ctx, "init", "--quiet", s.dir); err != nil {
		return err
	}
	fromGitHub, err := m.inMirror(s).refs(ctx, trackingPrefix, "refs/tags/")
	if err != nil {
		return err
	}
	remotes, refs := []string{"origin"}, map[string]string{}
	if r.PushRepo != "" {
		remotes = append(remotes, "upstream")
		refs[trackingPrefix+r.Branch] = r.Start
	}
	basePrefix := "refs/remotes/" + remotes[len(remotes)-1] + "/"
	for ref, object := range fromGitHub {
		refs[strings.Replace(ref, trackingPrefix, basePrefix, 1)] = object
	}
	pushed := refs[trackingPrefix+r.Branch]
	delete(refs, trackingPrefix+r.Branch) // it is made below, with the reflog that push.useForceIfIncludes needs
	gitDir := filepath.Join(s.dir, ".git")
	err = errors.Join(
		borrowObjects(gitDir, s.mirror), writePackedRefs(gitDir, refs),
		appendTo(filepath.Join(gitDir, "info", "exclude"), "/"+spec.NotesDir+"/\n"), // `git clean -x` takes the folder's own .gitignore
	)
	if err != nil {
		return err
	}

	settings := []setting{
		{"branch." + r.Branch + ".remote", "origin"},
		{"branch." + r.Branch + ".merge", "refs/heads/" + r.Branch},
	}
	for _, name := range remotes {
		settings = append(settings,
			setting{"remote." + name + ".url", m.cloneURL(s.item.Repo())},
			setting{"remote." + name + ".fetch", "+refs/heads/*:refs/remotes/" + name + "/*"})
	}
	clone := m.inCheckout(s.dir)
	if err := clone.configure(ctx, slices.Concat(settings, safePushes)...); err != nil {
		return err
	}
	if head, err := m.inMirror(s).run(ctx, "symbolic-ref", trackingPrefix+"HEAD"); err == nil {
		if err := clone.do(ctx, "symbolic-ref", basePrefix+"HEAD", strings.Replace(head, trackingPrefix, basePrefix, 1)); err != nil {
			return err
		}
	}
	if err := clone.do(ctx, "symbolic-ref", "HEAD", "refs/heads/"+r.Branch); err != nil {
		return err
	}
	// --force-with-lease may overwrite the commit that the tracking ref names, so it must name nobody else's.
	if pushed == "" || !clone.contains(ctx, tip, pushed) || ownPush != "" && !clone.contains(ctx, pushed, ownPush) {
		pushed = ownPush
	}
	if pushed != "" { // the branch's reflog gets it too, in case tip is a rewrite of it
		if err := clone.changeRefs(ctx, nil, map[string]string{trackingPrefix + r.Branch: pushed, "refs/heads/" + r.Branch: pushed}); err != nil {
			return err
		}
	}
	return clone.do(ctx, "update-ref", "HEAD", tip)
}

// safePushes are the settings of every repository that an agent pushes from.
var safePushes = []setting{
	{"remote.pushDefault", "origin"},
	{"push.default", "current"},         // a branch made from origin/main must not push to main
	{"push.useForceIfIncludes", "true"}, // a fetch alone must not let --force-with-lease erase a commit
	{"core.logAllRefUpdates", "true"},   // the reflog remembers what was pushed
}
