package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"loop/spec"
)

const (
	// trackingPrefix is where the mirror, like a clone, keeps GitHub's branches.
	trackingPrefix = "refs/remotes/origin/"
	branchRefspec  = "+refs/heads/*:" + trackingPrefix + "*"

	// goneFile, in the mirror, lists the last commit of each branch that was deleted on GitHub.
	goneFile = "loop-gone"
	// staleLock is far longer than a living git holds a lock on a ref or its settings.
	staleLock = time.Minute
)

// initMirror makes the mirror, or completes one that a crash left half made. It uses no network.
func (m *Manager) initMirror(ctx context.Context, s site) error {
	unlock, err := m.locks.lock(ctx, s.mirror)
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.MkdirAll(s.mirror, 0o700); err != nil {
		return err
	}
	removeStaleLocks(s.mirror)
	mirror := m.inMirror(s)
	// An earlier release could make one for SHA-256, in which nothing from GitHub fits.
	if format, _ := mirror.run(ctx, "config", "--local", "extensions.objectFormat"); format == "sha256" {
		if err := errors.Join(removeTree(s.mirror), os.Mkdir(s.mirror, 0o700)); err != nil {
			return err
		}
	}
	if mirror.do(ctx, "rev-parse", "--git-dir") != nil {
		_ = os.Remove(filepath.Join(s.mirror, "HEAD")) // init would keep one that was cut short
		if err := mirror.do(ctx, "init", "--quiet", "--bare"); err != nil {
			return err
		}
	}
	return mirror.configure(ctx, append([]setting{
		{"remote.origin.url", m.cloneURL(s.item.Repo())},
		{"remote.origin.fetch", branchRefspec},
		{"gc.pruneExpire", "never"}, // a clone may need an object that no ref here leads to
	}, safePushes...)...)
}

// removeStaleLocks clears what a killed git left. If it cannot, git's next error names the file.
func removeStaleLocks(mirror string) {
	_ = filepath.WalkDir(mirror, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipDir
		}
		if entry.IsDir() && filepath.Dir(path) == mirror && entry.Name() != "refs" && entry.Name() != "logs" {
			return fs.SkipDir
		}
		if !strings.HasSuffix(path, ".lock") {
			return nil
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > staleLock {
			_ = os.Remove(path)
		}
		return nil
	})
}

// fetch brings the mirror up to date with every branch.
func (m *Manager) fetch(ctx context.Context, s site) (remote, error) {
	name, err := m.defaultBranch(ctx, s.item.Repo())
	if err != nil || name == "" {
		return remote{}, err
	}
	refs, err := m.download(ctx, s, s.item.Repo(), branchRefspec)
	if err != nil {
		return remote{}, err
	}
	return remote{defaultBranch: name, branches: under(trackingPrefix, refs)}, m.editMirror(ctx, s, func() error {
		return m.inMirror(s).do(ctx, "symbolic-ref", trackingPrefix+"HEAD", trackingPrefix+name)
	})
}

// lastDefaultBranch returns the default branch as the last fetch found it, or "".
func (m *Manager) lastDefaultBranch(ctx context.Context, s site) string {
	ref, _ := m.inMirror(s).run(ctx, "symbolic-ref", trackingPrefix+"HEAD")
	return strings.TrimPrefix(ref, trackingPrefix)
}

// worktreeUpstream returns the branch that `git push` went to from the item's worktree, or "" if it had none.
func (m *Manager) worktreeUpstream(ctx context.Context, s site) string {
	ref, _ := m.inMirror(s).run(ctx, "config", "--local", "branch."+s.item.Branch()+".merge")
	return strings.TrimPrefix(ref, "refs/heads/")
}

// fetchPull returns the head of a pull request, which GitHub keeps in the base repository.
func (m *Manager) fetchPull(ctx context.Context, s site, pull spec.Ref) (string, error) {
	ref := pullHead(pull)
	refs, err := m.download(ctx, s, pull.Repo(), "+"+ref+":"+ref)
	return refs[ref], err
}

func pullHead(pull spec.Ref) string { return fmt.Sprintf("refs/pull/%d/head", pull.Number()) }

// gitHubRefs are the mirror's copies of what GitHub has.
var gitHubRefs = []string{trackingPrefix, "refs/tags/", "refs/pull/"}

// download fetches in a scratch git directory that shares only the mirror's objects,
// and then copies the changed refs over. Agents run as the same user and could
// write the mirror's settings, so the token is never used under those.
func (m *Manager) download(ctx context.Context, s site, repo, refspec string) (map[string]string, error) {
	unlock, err := m.locks.lock(ctx, "fetch "+s.mirror)
	if err != nil {
		return nil, err
	}
	defer unlock()
	before, err := m.inMirror(s).refs(ctx, gitHubRefs...)
	if err != nil {
		return nil, err
	}
	scratch := s.mirror + ".fetch"
	defer os.RemoveAll(scratch)
	defer func() { // a fetch that was cut short, this one or an earlier one, leaves its pack behind
		partial, _ := fs.Glob(os.DirFS(s.mirror), "objects/pack/tmp_*")
		for _, name := range partial {
			_ = os.Remove(filepath.Join(s.mirror, name)) // else the next fetch does
		}
	}()
	if err := makeScratch(scratch, before); err != nil { // its refs tell the server what not to send
		return nil, err
	}
	url := m.cloneURL(repo)
	g := m.online(url, fetchLimit, scratch)
	g.env = append(g.env, "GIT_OBJECT_DIRECTORY="+filepath.Join(s.mirror, "objects"))
	if err := g.do(ctx, "fetch", "--quiet", "--prune", "--no-recurse-submodules", "--", url, refspec); err != nil {
		return nil, fmt.Errorf("fetch %s: %w", url, err)
	}
	g.token = ""
	after, err := g.refs(ctx, gitHubRefs...)
	if err != nil {
		return nil, err
	}
	return after, m.editMirror(ctx, s, func() error {
		var gone strings.Builder
		for ref, commit := range before {
			if after[ref] == "" {
				fmt.Fprintln(&gone, commit)
			}
		}
		if err := appendTo(filepath.Join(s.mirror, goneFile), gone.String()); err != nil {
			return err
		}
		return m.inMirror(s).changeRefs(ctx, before, after)
	})
}
