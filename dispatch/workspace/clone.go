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
	trackingPrefix = "refs/remotes/origin/"
	branchRefspec  = "+refs/heads/*:" + trackingPrefix + "*"

	// goneFile, in the clone, lists the last commit of each branch that was deleted on GitHub.
	goneFile = "loop-gone"
	// staleLock is far longer than a living git holds a lock on a ref or its settings.
	staleLock = time.Minute
)

// initClone makes the clone, or completes one that a crash left half made. It uses no network.
func (m *Manager) initClone(ctx context.Context, s site) error {
	if err := os.MkdirAll(s.clone, 0o700); err != nil {
		return err
	}
	removeStaleLocks(s.clone)
	clone := m.inClone(s)
	if clone.do(ctx, "rev-parse", "--git-dir") != nil {
		_ = os.Remove(filepath.Join(s.clone, "HEAD")) // init would keep one that was cut short
		if err := clone.do(ctx, "init", "--quiet", "--bare"); err != nil {
			return err
		}
	}
	return clone.configure(ctx,
		setting{"remote.origin.url", m.cloneURL(s.item.Repo())},
		setting{"remote.origin.fetch", branchRefspec},
		setting{"remote.pushDefault", "origin"},
		setting{"push.default", "current"},       // a branch made from origin/main must not push to main
		setting{"core.logAllRefUpdates", "true"}, // the reflog remembers what was pushed
	)
}

// removeStaleLocks clears what a killed git left. If it cannot, git's next error names the file.
func removeStaleLocks(clone string) {
	_ = filepath.WalkDir(clone, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == filepath.Join(clone, "objects") || path == filepath.Join(clone, "worktrees") {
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

// online returns git set up to talk to url. Agents can write the clone's
// settings and hooks, so it must never be pointed at the clone's git directory.
func (m *Manager) online(url string, limit time.Duration, gitDir string) git {
	g := m.git("--git-dir="+gitDir,
		"-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=300", // a transfer that has stalled
		"-c", "core.alternateRefsCommand=true", // else git runs itself in any repository that objects/info/alternates names
	)
	g.limit = limit
	web := m.opts.Config.WebURL()
	if m.opts.Token != nil && strings.HasPrefix(url, web+"/") {
		g.token = m.opts.Token()
	}
	if g.token != "" {
		// Git asks this helper for that host only, also after a redirect. The
		// empty one drops the operator's helpers, which would store the token.
		helper := "credential." + web + ".helper="
		g.flags = append(g.flags, "-c", helper, "-c", helper+`!f() { test "$1" != get || cat <&3; }; f`)
	}
	return g
}

// list returns the lines of `git ls-remote` as value and name.
func (m *Manager) list(ctx context.Context, repo, pattern string) ([][2]string, error) {
	url := m.cloneURL(repo)
	out, err := m.online(url, listLimit, os.DevNull).run(ctx, "ls-remote", "--symref", "--", url, pattern)
	var refs [][2]string
	for line := range strings.SplitSeq(out, "\n") {
		if value, name, ok := strings.Cut(line, "\t"); ok {
			refs = append(refs, [2]string{value, name})
		}
	}
	return refs, err
}

// DefaultBranch asks the repository's server, with the access that a clone
// would have. It is empty if the repository is.
func (m *Manager) DefaultBranch(ctx context.Context, repo string) (string, error) {
	refs, err := m.list(ctx, repo, "HEAD")
	if err != nil {
		return "", fmt.Errorf("reach %s: %w", m.cloneURL(repo), err)
	}
	for _, ref := range refs {
		if branch, ok := strings.CutPrefix(ref[0], "ref: refs/heads/"); ok && ref[1] == "HEAD" {
			return branch, nil
		}
	}
	return "", nil
}

// remote is a repository as a fetch found it.
type remote struct {
	defaultBranch string
	branches      map[string]string // the commit of each
}

// fetch brings the clone up to date with every branch.
func (m *Manager) fetch(ctx context.Context, s site) (remote, error) {
	name, err := m.DefaultBranch(ctx, s.item.Repo())
	if err != nil || name == "" {
		return remote{}, err
	}
	refs, err := m.download(ctx, s, s.item.Repo(), branchRefspec)
	if err != nil {
		return remote{}, err
	}
	found := remote{defaultBranch: name, branches: map[string]string{}}
	for ref, commit := range refs {
		if branch, ok := strings.CutPrefix(ref, trackingPrefix); ok {
			found.branches[branch] = commit
		}
	}
	return found, m.edit(ctx, s, func() error {
		return m.inClone(s).do(ctx, "symbolic-ref", trackingPrefix+"HEAD", trackingPrefix+name)
	})
}

// fetchPull returns the head of a pull request, which GitHub keeps in the base repository.
func (m *Manager) fetchPull(ctx context.Context, s site, pull spec.Ref) (string, error) {
	ref := fmt.Sprintf("refs/pull/%d/head", pull.Number())
	refs, err := m.download(ctx, s, pull.Repo(), "+"+ref+":"+ref)
	return refs[ref], err
}

// download fetches in a scratch git directory that shares only the clone's
// objects, then copies the changed refs over without the token.
func (m *Manager) download(ctx context.Context, s site, repo, refspec string) (map[string]string, error) {
	unlock, err := m.locks.lock(ctx, "fetch "+s.clone)
	if err != nil {
		return nil, err
	}
	defer unlock()
	before, err := m.inClone(s).refs(ctx)
	if err != nil {
		return nil, err
	}
	scratch := s.clone + ".fetch"
	defer os.RemoveAll(scratch)
	if err := makeScratch(scratch, before); err != nil {
		return nil, err
	}
	url := m.cloneURL(repo)
	g := m.online(url, fetchLimit, scratch)
	g.env = append(g.env, "GIT_OBJECT_DIRECTORY="+filepath.Join(s.clone, "objects"))
	if err := g.do(ctx, "fetch", "--quiet", "--prune", "--no-recurse-submodules", "--", url, refspec); err != nil {
		return nil, fmt.Errorf("fetch %s: %w", url, err)
	}
	g.token = ""
	after, err := g.refs(ctx)
	if err != nil {
		return nil, err
	}
	return after, m.edit(ctx, s, func() error { return m.copyRefs(ctx, s, before, after) })
}

// makeScratch makes a git directory with no settings or hooks. Its refs tell the server what not to send.
func makeScratch(dir string, refs map[string]string) error {
	var packed strings.Builder
	for ref, commit := range refs {
		fmt.Fprintln(&packed, commit, ref)
	}
	return errors.Join(
		os.RemoveAll(dir),
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "packed-refs"), []byte(packed.String()), 0o600),
	)
}

// refs returns what each ref that comes from GitHub points at.
func (g git) refs(ctx context.Context) (map[string]string, error) {
	out, err := g.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", trackingPrefix, "refs/tags/", "refs/pull/")
	refs := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		if object, ref, ok := strings.Cut(line, " "); ok && ref != trackingPrefix+"HEAD" {
			refs[ref] = object
		}
	}
	return refs, err
}

func (m *Manager) copyRefs(ctx context.Context, s site, before, after map[string]string) error {
	var gone, deletes, updates strings.Builder
	for ref, commit := range before {
		if after[ref] == "" {
			fmt.Fprintln(&gone, commit)
			fmt.Fprintln(&deletes, "delete", ref)
		}
	}
	for ref, commit := range after {
		if before[ref] != commit {
			fmt.Fprintln(&updates, "update", ref, commit)
		}
	}
	file, err := os.OpenFile(filepath.Join(s.clone, goneFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(gone.String())
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	// Git refuses to delete a and create a/b in one transaction.
	for _, commands := range []string{deletes.String(), updates.String()} {
		if err := m.inClone(s).with(commands).do(ctx, "update-ref", "--stdin"); err != nil {
			return err
		}
	}
	return nil
}
