package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// withFiles gives use a git that may read and write the files of the checkout at
// dir. That runs filters, which agents can define in the checkout's settings, so
// it works from a scratch git directory and knows only the operator's own.
func (m *Manager) withFiles(ctx context.Context, s site, dir string, use func(git) error) error {
	out, err := m.inCheckout(dir).run(ctx, "rev-parse", "--git-common-dir", "--git-path", "index", "HEAD")
	if err != nil {
		return err
	}
	found := strings.Split(out, "\n")
	if len(found) != 3 {
		return fmt.Errorf("the git directory of %s has a line break in its path", dir)
	}
	common, index, head := found[0], found[1], found[2]

	scratch := s.scratchDir()
	defer os.RemoveAll(scratch)
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := m.git().do(ctx, "init", "--quiet", "--bare", "--template=", scratch); err != nil {
		return err
	}
	// The list of ignored files is the checkout's. Git LFS keeps its files in the mirror, where every clone finds them.
	for _, shared := range []string{filepath.Join(common, "info"), filepath.Join(s.mirror, "lfs")} {
		if err := errors.Join(os.MkdirAll(shared, 0o700), os.Symlink(shared, filepath.Join(scratch, filepath.Base(shared)))); err != nil {
			return err
		}
	}
	url := m.cloneURL(s.item.Repo())
	g := m.withToken(m.git("-C", dir, "--git-dir="+scratch, "--work-tree="+dir,
		"-c", "core.splitIndex=false", // its other half would go with the scratch directory
		"-c", "remote.origin.url="+url, // where Git LFS downloads from
	), url)
	if hasLFS() {
		g.flags = append(g.flags, "-c", "filter.lfs.process=git-lfs filter-process", "-c", "filter.lfs.required=true")
	}
	g.limit = fetchLimit
	g.env = append(g.env, "GIT_OBJECT_DIRECTORY="+filepath.Join(common, "objects"), "GIT_INDEX_FILE="+index)
	if err := g.do(ctx, "update-ref", "--no-deref", "HEAD", head); err != nil {
		return err
	}
	return use(g)
}

func hasLFS() bool {
	_, err := exec.LookPath("git-lfs")
	return err == nil
}

// checkOutFiles fills a new clone. One that uses Git LFS also gets its filter, and the hook that uploads its files.
func (m *Manager) checkOutFiles(ctx context.Context, s site) error {
	clone := m.inCheckout(s.dir)
	err := m.withFiles(ctx, s, s.dir, func(g git) error { return g.do(ctx, "reset", "--quiet", "--hard", "--no-recurse-submodules") })
	if err != nil || clone.do(ctx, "grep", "--quiet", "--cached", "filter=lfs", "--", "*.gitattributes") != nil {
		return err
	}
	if !hasLFS() {
		m.opts.Log.Warn("the repository uses Git LFS, so its large files are only pointers: install git-lfs", "item", s.item)
		return nil
	}
	clone.flags = append(clone.flags, "-c", "core.hooksPath="+filepath.Join(s.dir, ".git", "hooks"))
	if err := clone.do(ctx, "lfs", "install", "--local"); err != nil {
		m.opts.Log.Warn("a push may not upload the files of Git LFS", "item", s.item, "error", err) // as when init.templateDir has hooks
	}
	return ctx.Err()
}
