// Package workspace gives each item a place to work. Each repository has one
// mirror, which only the daemon writes. Each item has a clone of its own, which
// borrows the mirror's objects.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"loop/spec"
	"loop/spec/config"
	"loop/spec/host"
)

// ErrEmpty is wrapped by the error about a repository that has no commit.
var ErrEmpty = errors.New("is empty: push a first commit to its default branch")

// Options is what a Manager is built from. Only Config and Env are required.
type Options struct {
	Config *config.Config
	Env    []string                          // git's environment, without secrets
	Remote func(repo string) string          // a repository's present name on GitHub
	Token  func(repo string) (string, error) // the token for a repository, now
	Log    *slog.Logger
}

// Manager is the host.Workspaces of the daemon's own machine. It is safe for concurrent use.
type Manager struct {
	opts  Options
	locks *locks
}

// New returns a Manager. It touches nothing until it is used.
func New(opts Options) *Manager { return (&Manager{locks: new(locks)}).With(opts) }

// With returns a Manager under other options, which waits for the work that m has under way.
func (m *Manager) With(opts Options) *Manager {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	return &Manager{opts: opts, locks: m.locks}
}

// forRepo returns the Manager under a repository's own settings, which may differ from the top level's.
func (m *Manager) forRepo(repo string) *Manager {
	opts := m.opts
	opts.Config = opts.Config.For(repo)
	return m.With(opts)
}

// usesGit reports whether an item may have a checkout, as one does that started before workspace.mode was changed.
func (m *Manager) usesGit(item spec.Ref) bool {
	if m.opts.Config.Workspace.Mode != "dir" {
		return true
	}
	s, err := m.site(item)
	return err == nil && exists(s.dir)
}

func (m *Manager) Prepare(ctx context.Context, plan spec.CheckoutPlan) (host.Workspace, error) {
	m = m.forRepo(plan.Item.Repo())
	if dir := plan.Dir; dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return host.Workspace{}, fmt.Errorf("workspace.dir %s is not a directory: create it, or correct the setting", dir)
		}
		m.makeNotesDir(dir)
		return host.Workspace{Dir: dir}, nil
	}
	s, unlock, err := m.lockSite(ctx, plan.Item)
	if err != nil {
		return host.Workspace{}, err
	}
	defer unlock()

	r := s.record()
	otherBranch := plan.PullBranch != r.PullBranch && plan.PullBranch != r.Branch
	madeForOther := r.Branch != "" && plan.PullBranch != "" && (otherBranch || m.otherOrigin(s, r, plan))
	if madeForOther && m.remove(ctx, s, false) == nil { // if it holds work, it stays and the agent is told
		r = s.record()
	}
	var fresh, staleSubmodules bool
	isNew := !s.isReady(r)
	if isNew {
		if plan.PullUnread { // it would be taken for a fork's for good, and its pushes would go astray
			return host.Workspace{}, host.ErrPullUnread
		}
		if fresh, staleSubmodules, err = m.create(ctx, s, &r, plan); err != nil {
			return host.Workspace{}, fmt.Errorf("make the checkout of %s: %w", plan.Item, err)
		}
	}
	w := host.Workspace{Dir: s.dir, Fork: r.Fork, New: isNew, Checkout: m.describe(ctx, s, r, plan)}
	w.StaleSubmodules = staleSubmodules
	if !fresh {
		if err := m.followCloneURL(ctx, s, r); err != nil {
			m.opts.Log.Warn("the checkout still has the earlier workspace.cloneURL", "item", plan.Item, "error", err)
		}
		if err := m.catchUp(ctx, s, r, plan.Pull, &w.Checkout); err != nil {
			m.opts.Log.Warn("the checkout was not brought up to date", "item", plan.Item, "error", err)
		}
	}
	if w.Head, err = m.inCheckout(s.dir).resolve(ctx, "HEAD"); err != nil {
		return host.Workspace{}, fmt.Errorf("read the checkout %s (`loop sessions cleanup %s` discards it): %w", s.dir, plan.Item, err)
	}
	m.makeNotesDir(s.dir)
	return w, nil
}

// describe names the branch and the base of a checkout that exists.
func (m *Manager) describe(ctx context.Context, s site, r record, plan spec.CheckoutPlan) spec.Checkout {
	c := spec.Checkout{Branch: s.branch(r), Base: r.BaseBranch, OriginIsFork: r.PushRepo != ""}
	if plan.Pull != "" {
		c.Base = cmp.Or(plan.Base, c.Base) // a pull request's base can be changed
		pushesTo := c.Branch
		if s.isWorktree() {
			pushesTo = m.worktreeUpstream(ctx, s)
		}
		couldRead := plan.Base != ""
		c.MissesPull = couldRead && (pushesTo != plan.PullBranch || m.otherOrigin(s, r, plan))
	}
	if c.Base == "" { // a worktree's record has none
		c.Base = m.lastDefaultBranch(ctx, s)
	}
	return c
}

// otherOrigin reports that the pull request's branch is in another repository than the one that the checkout pushes to.
func (m *Manager) otherOrigin(s site, r record, plan spec.CheckoutPlan) bool {
	return m.cloneURL(cmp.Or(plan.PullRepo, s.item.Repo())) != m.cloneURL(cmp.Or(r.PushRepo, s.item.Repo()))
}

// followCloneURL gives a clone's remotes new addresses once workspace.cloneURL has changed, as from HTTPS to ssh.
func (m *Manager) followCloneURL(ctx context.Context, s site, r record) error {
	if r.Branch == "" || r.CloneURL == m.opts.Config.Workspace.CloneURL {
		return nil
	}
	remotes := []setting{{"remote.origin.url", m.cloneURL(cmp.Or(r.PushRepo, s.item.Repo()))}}
	if r.PushRepo != "" {
		remotes = append(remotes, setting{"remote.upstream.url", m.cloneURL(s.item.Repo())})
	}
	if err := m.inCheckout(s.dir).configure(ctx, remotes...); err != nil {
		return err
	}
	r.CloneURL = m.opts.Config.Workspace.CloneURL
	return s.saveRecord(r)
}

// makeNotesDir makes spec.NotesDir, which hides itself from git. The agent can work without it.
func (m *Manager) makeNotesDir(dir string) {
	const ignore = spec.NotesDir + "/.gitignore"
	root, err := os.OpenRoot(dir) // no link in the checkout leads out of it
	if err == nil {
		defer root.Close()
		if _, missing := root.Lstat(ignore); missing != nil {
			err = errors.Join(root.MkdirAll(spec.NotesDir, 0o700), root.WriteFile(ignore, []byte("*\n"), 0o600))
		}
	}
	if err != nil {
		m.opts.Log.Warn("cannot make the agent's folder for notes", "dir", dir, "error", err)
	}
}

func (m *Manager) cloneURL(repo string) string {
	if m.opts.Remote != nil {
		if present := m.opts.Remote(repo); spec.ValidRepo(present) {
			repo = present
		}
	}
	return strings.ReplaceAll(m.opts.Config.Workspace.CloneURL, "{repo}", repo)
}
