package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// checkSaved returns an error that lists whatever exists only in the checkout, or in the mirror's copy of it.
func (m *Manager) checkSaved(ctx context.Context, s site, r record) error {
	changes, commits, err := m.changes(ctx, s, s.dir)
	if err != nil {
		return err
	}
	// The agent may have made worktrees of its own, which would not survive the clone.
	links, _ := filepath.Glob(filepath.Join(s.dir, ".git", "worktrees", "*", "gitdir"))
	for _, link := range links {
		dotGit, _ := os.ReadFile(link)
		if path := strings.TrimSpace(string(dotGit)); exists(path) {
			more, _, err := m.changes(ctx, s, filepath.Dir(path))
			if err != nil {
				return err
			}
			changes += "\n" + more
		}
	}
	var changed, untracked int
	for line := range strings.Lines(changes) {
		if strings.HasPrefix(line, "??") {
			untracked++
		} else if line != "\n" {
			changed++
		}
	}

	list, err := m.inCheckout(s.dir).run(ctx, "stash", "list", "--format=stash %gs")
	if err != nil {
		return err
	}
	stashes := strings.Count("\n"+list, "\nstash ")
	if s.isWorktree() { // the list is that of every worktree
		stashes = strings.Count(list, "n "+s.branch(r)+":") // "On" or "WIP on"
	}
	saved, err := m.savedRefs(ctx, s)
	if err != nil {
		return err
	}
	maps.DeleteFunc(saved, func(ref, _ string) bool { return strings.HasPrefix(ref, s.savedPrefix()+"stash/") })
	unpushed, err := m.countUnpushed(ctx, s, r, saved)
	if err != nil {
		return err
	}

	var found []string
	note := func(n int, one, many string) {
		if n == 1 {
			found = append(found, "1 "+one)
		} else if n > 1 {
			found = append(found, fmt.Sprint(n, " ", many))
		}
	}
	note(changed, "uncommitted change", "uncommitted changes")
	note(untracked, "untracked file", "untracked files")
	note(stashes, "stash", "stashes")
	note(commits+unpushed, "unpushed commit", "unpushed commits")
	if len(found) > 0 {
		return fmt.Errorf("it has %s", strings.Join(found, ", "))
	}
	return nil
}

// countUnpushed counts the commits of refs that GitHub never had. After a squash
// merge no branch there holds them, so what was once pushed counts as pushed.
// It looks at one kind of evidence after another, the cheapest first.
func (m *Manager) countUnpushed(ctx context.Context, s site, r record, refs map[string]string) (n int, err error) {
	g, mirror := m.inCheckout(s.dir), m.inMirror(s)
	if _, err := g.resolve(ctx, "HEAD"); err != nil {
		g = mirror // the folder is gone or damaged
	}
	// Evidence that cannot be read only means that more is kept.
	ownBranch := func() []string {
		return append(loggedCommits(filepath.Join(s.dir, ".git", "logs", trackingPrefix, s.branch(r))), trackingPrefix+s.branch(r), r.Start)
	}
	everyBranch := func() []string {
		inCheckout, _ := g.refs(ctx, "refs/remotes/")
		inMirror, _ := mirror.refs(ctx, gitHubRefs...)
		gone, _ := os.ReadFile(filepath.Join(s.mirror, goneFile))
		return slices.Concat(slices.Collect(maps.Values(inCheckout)), slices.Collect(maps.Values(inMirror)), strings.Fields(string(gone)),
			loggedCommits(filepath.Join(s.dir, ".git", "logs", "refs", "remotes")), loggedCommits(filepath.Join(s.mirror, "logs", trackingPrefix)))
	}
	// An agent's own `git fetch --prune` erases the local traces, but GitHub keeps every pull request's head.
	onGitHub := func() []string {
		heads, _ := m.list(ctx, s.item.Repo(), "--refs", "refs/pull/*/head", "refs/heads/*")
		return slices.Collect(maps.Values(heads))
	}
	var pushed []string
	for _, evidence := range []func() []string{ownBranch, everyBranch, onGitHub} {
		pushed = append(pushed, evidence()...)
		slices.Sort(pushed)
		pushed = slices.DeleteFunc(slices.Compact(pushed), func(name string) bool { return name == "" })
		if n, err = g.countCommits(ctx, slices.Collect(maps.Values(refs)), pushed); n == 0 || err != nil {
			break
		}
	}
	return n, err
}

// loggedCommits returns each commit that the reflogs under path have named. It reads
// the files itself, as `git rev-list --walk-reflogs` takes time by the square of their number.
func loggedCommits(path string) (commits []string) {
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		log, _ := os.ReadFile(path)
		for line := range strings.Lines(string(log)) {
			if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
				commits = append(commits, fields[0], fields[1]) // from and to
			}
		}
		return nil
	})
	return commits
}
