// Package workspace gives each item a place to work: one bare clone per
// repository, and a git worktree and branch per item.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"loop/spec"
	"loop/spec/config"
)

// ErrOffline is wrapped by an error that is due to this machine having no network.
var ErrOffline = errors.New("no network")

// Options is what a Manager is built from. Only Config and Env are required.
type Options struct {
	Config *config.Config
	Env    []string                 // git's environment, without secrets
	Remote func(repo string) string // a repository's present name on GitHub
	Token  func() string
	Pull   func(ctx context.Context, pull spec.Ref) (spec.Ticket, error)
	Log    *slog.Logger
}

// Checkout is where an item's agent runs. Mode dir sets only Dir.
type Checkout struct {
	Dir    string
	Branch string // the item's own
	Head   string // the commit that is checked out
	Fork   bool   // the code may be a stranger's
}

// Manager makes and removes workspaces. It is safe for concurrent use.
type Manager struct {
	opts  Options
	locks locks
}

// New returns a Manager. It touches nothing until it is used.
func New(opts Options) *Manager {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	return &Manager{opts: opts}
}

// Prepare returns the item's workspace, making it if there is none: from the
// head of the pull request via if that is set, else from the default branch.
func (m *Manager) Prepare(ctx context.Context, item, via spec.Ref) (Checkout, error) {
	if settings := m.opts.Config.Workspace; settings.Mode == "dir" {
		if info, err := os.Stat(settings.Dir); err != nil || !info.IsDir() {
			return Checkout{}, fmt.Errorf("workspace.dir %s is not a directory: create it, or correct the setting", settings.Dir)
		}
		return Checkout{Dir: settings.Dir}, nil
	}
	s, err := m.site(item)
	if err != nil {
		return Checkout{}, err
	}
	unlock, err := m.locks.lock(ctx, s.dir)
	if err != nil {
		return Checkout{}, err
	}
	defer unlock()

	r, found := s.record()
	_, err = os.Stat(s.dir)
	switch {
	case r.Making || errors.Is(err, fs.ErrNotExist):
		if r, err = m.create(ctx, s, via); err != nil {
			return Checkout{}, fmt.Errorf("make the worktree of %s: %w", item, err)
		}
	case !found:
		r.Fork = true
	}
	head, err := m.inCheckout(s.dir).resolve(ctx, "HEAD")
	if err != nil {
		return Checkout{}, fmt.Errorf("read the worktree %s (`loop sessions cleanup %s` discards it): %w", s.dir, item, err)
	}
	return Checkout{Dir: s.dir, Branch: item.Branch(), Head: head, Fork: r.Fork}, nil
}

// create can be cut short anywhere and run again.
func (m *Manager) create(ctx context.Context, s site, via spec.Ref) (record, error) {
	clone := m.inClone(s)
	r, found := s.record()
	var tip string
	err := m.edit(ctx, s, func() (err error) {
		if err = m.initClone(ctx, s); err == nil {
			tip, err = clone.resolve(ctx, s.ref())
		}
		return err
	})
	if err != nil {
		return r, err
	}
	var from origin
	if tip == "" {
		if from, err = m.origin(ctx, s, via); err != nil {
			return r, err
		}
		r.Base, r.Fork = from.commit, r.Fork || from.fork
	} else if !found && via != "" {
		r.Fork = true
	}
	if err := m.discard(ctx, s); err != nil {
		return r, err
	}
	r.Making = true
	if err := s.save(r); err != nil {
		return r, err
	}
	err = m.edit(ctx, s, func() error {
		if tip == "" {
			if err := m.branch(ctx, s, from); err != nil {
				return err
			}
		}
		return clone.do(ctx, "worktree", "add", "--quiet", "--no-checkout", s.dir, s.item.Branch())
	})
	if err != nil {
		return r, err
	}
	// Filling a large worktree is slow, so it is done outside the clone's lock.
	fill := func(g git) error { return g.do(ctx, "reset", "--quiet", "--hard", "--no-recurse-submodules") }
	if err := m.withFiles(ctx, s, s.dir, fill); err != nil {
		return r, err
	}
	r.Making = false
	m.opts.Log.Info("worktree made", "item", s.item, "dir", s.dir, "fork", r.Fork)
	return r, s.save(r)
}

// origin is where a new branch begins, and where a plain `git push` takes it.
type origin struct {
	commit, upstream string
	fork             bool
}

func (m *Manager) origin(ctx context.Context, s site, via spec.Ref) (origin, error) {
	own := s.item.Branch()
	var pull spec.Ticket
	if via != "" {
		pull = m.pull(ctx, via)
	}
	from := origin{upstream: own, fork: pull.Fork}

	remote, err := m.fetch(ctx, s)
	if err != nil {
		// Work that was pushed before can go on from the clone's copy of it.
		if from.commit, _ = m.inClone(s).resolve(ctx, trackingPrefix+own); from.commit != "" {
			return from, nil
		}
		return from, err
	}
	switch {
	case !pull.Fork && pull.Branch != remote.defaultBranch && remote.branches[pull.Branch] != "":
		from.commit, from.upstream = remote.branches[pull.Branch], pull.Branch
	case remote.branches[own] != "":
		from.commit = remote.branches[own]
	case via != "":
		from.commit, err = m.fetchPull(ctx, s, via)
	case remote.branches[remote.defaultBranch] != "":
		from.commit = remote.branches[remote.defaultBranch]
	default:
		err = fmt.Errorf("%s is empty: push a first commit to its default branch", s.item.Repo())
	}
	return from, err
}

// pull describes a pull request's head. What is not known to be the repository's own is a fork.
func (m *Manager) pull(ctx context.Context, via spec.Ref) spec.Ticket {
	if m.opts.Pull == nil {
		return spec.Ticket{Fork: true}
	}
	pull, err := m.opts.Pull(ctx, via)
	if err != nil && ctx.Err() == nil {
		m.opts.Log.Warn("cannot read the pull request, so its head is treated as a fork's", "pull", via, "error", err)
	}
	pull.Fork = pull.Fork || err != nil || pull.Branch == ""
	return pull
}

// branch makes the item's branch. The ref comes last, so that it implies its settings.
func (m *Manager) branch(ctx context.Context, s site, from origin) error {
	clone, name := m.inClone(s), s.item.Branch()
	push := "current"
	if from.upstream != name {
		push = "upstream"
	}
	// push.default cannot be set for one branch, but a file that sets it can be included for one.
	include := "loop-push-" + push
	if err := os.WriteFile(filepath.Join(s.clone, include), []byte("[push]\n\tdefault = "+push+"\n"), 0o600); err != nil {
		return err
	}
	err := clone.configure(ctx,
		setting{"branch." + name + ".remote", "origin"},
		setting{"branch." + name + ".merge", "refs/heads/" + from.upstream},
		setting{"includeIf.onbranch:" + name + ".path", include},
	)
	if err != nil {
		return err
	}
	return clone.do(ctx, "update-ref", s.ref(), from.commit, "")
}

func (m *Manager) cloneURL(repo string) string {
	if m.opts.Remote != nil {
		if present := m.opts.Remote(repo); spec.ValidRepo(present) {
			repo = present
		}
	}
	return strings.ReplaceAll(m.opts.Config.Workspace.CloneURL, "{repo}", repo)
}
