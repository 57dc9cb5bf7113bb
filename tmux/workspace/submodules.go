package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// submoduleMode is how git lists a submodule in an index or a tree.
const submoduleMode = "160000 "

// checkOutSubmodules is only for a clone that no agent has had yet, since it
// uses the token under the clone's own settings.
func (m *Manager) checkOutSubmodules(ctx context.Context, s site, r record) error {
	clone := m.inCheckout(s.dir)
	list, err := clone.resolve(ctx, "HEAD:.gitmodules")
	if err != nil || list == "" {
		return err
	}
	if r.Fork {
		if err := m.checkForkSubmodules(ctx, s, r, list); err != nil {
			return err
		}
	}
	// With these, git borrows each submodule's objects from modules/NAME in the mirror, if that is there.
	err = clone.configure(ctx, setting{"submodule.alternateLocation", "superproject"}, setting{"submodule.alternateErrorStrategy", "info"})
	if err != nil {
		return err
	}
	g := m.withToken(m.git("-C", s.dir), m.cloneURL(s.item.Repo()))
	g.limit = fetchLimit
	if err := g.do(ctx, "submodule", "--quiet", "update", "--init", "--recursive"); err != nil || r.Fork {
		return err
	}
	return m.editMirror(ctx, s, func() error { return shareSubmodules(filepath.Join(s.dir, ".git"), s.mirror) })
}

// checkForkSubmodules refuses submodules that a stranger chose, who could name any repository
// that the token or the operator's keys can read. list is the fork's .gitmodules.
func (m *Manager) checkForkSubmodules(ctx context.Context, s site, r record, list string) error {
	mirror, clone := m.inMirror(s), m.inCheckout(s.dir)
	base, _ := mirror.resolve(ctx, trackingPrefix+r.BaseBranch)
	if trusted, _ := mirror.resolve(ctx, base+":.gitmodules"); base == "" || trusted != list {
		return errors.New("the fork has changed .gitmodules")
	}
	// GitHub serves a commit from a submodule's forks too, and that has a .gitmodules of its own.
	start, err := clone.run(ctx, "merge-base", base, "HEAD")
	if err != nil {
		return err
	}
	moved, err := clone.movesSubmodule(ctx, start, "HEAD")
	if moved {
		return errors.New("the fork has moved a submodule")
	}
	return err
}

// movesSubmodule reports whether a submodule is new in the commit to, or is at another commit than in from.
func (g git) movesSubmodule(ctx context.Context, from, to string) (bool, error) {
	changes, err := g.run(ctx, "diff-tree", "-r", "--no-renames", "--ignore-submodules=none", from, to)
	return strings.Contains(changes, " "+submoduleMode), err
}

// shareSubmodules gives the mirror the submodules that it lacks, so that no later item downloads them again.
func shareSubmodules(gitDir, mirror string) error {
	modules, err := submoduleGitDirs(gitDir)
	if err != nil {
		return err
	}
	for _, module := range modules {
		shared := filepath.Join(mirror, strings.TrimPrefix(module, gitDir))
		// Git borrows nothing from a shallow repository, and this copy would pass for a whole one.
		if exists(filepath.Join(shared, "HEAD")) || exists(filepath.Join(module, "shallow")) {
			continue
		}
		for _, name := range []string{"objects", "lfs/objects", "packed-refs"} {
			err = errors.Join(err, linkTree(filepath.Join(module, name), filepath.Join(shared, name)))
		}
		// HEAD comes last, as it makes the folder a repository.
		if err := errors.Join(err, os.MkdirAll(filepath.Join(shared, "refs"), 0o700)); err != nil {
			return err
		}
		if err := os.Link(filepath.Join(module, "HEAD"), filepath.Join(shared, "HEAD")); err != nil {
			return err
		}
	}
	return nil
}

// submoduleGitDirs returns the git directories that gitDir keeps for its submodules, and for theirs.
func submoduleGitDirs(gitDir string) (dirs []string, err error) {
	if !exists(filepath.Join(gitDir, "modules")) {
		return nil, nil
	}
	err = filepath.WalkDir(filepath.Join(gitDir, "modules"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || entry.Name() != "objects" || !exists(filepath.Join(path, "..", "HEAD")) {
			return err
		}
		dirs = append(dirs, filepath.Dir(path))
		return fs.SkipDir
	})
	return dirs, err
}
