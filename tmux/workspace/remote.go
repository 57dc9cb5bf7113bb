package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"loop/spec"
	"loop/spec/host"
)

// remote is a repository as its server listed it.
type remote struct {
	defaultBranch string            // empty if the repository has no commit
	branches      map[string]string // the commit of each
}

// list returns the answer of `git ls-remote` by name. A symbolic ref has its target in place of a commit.
func (m *Manager) list(ctx context.Context, repo, flag string, patterns ...string) (map[string]string, error) {
	url := m.cloneURL(repo)
	out, err := m.online(url, listLimit, os.DevNull).run(ctx, append([]string{"ls-remote", flag, "--", url}, patterns...)...)
	if err != nil {
		return nil, fmt.Errorf("reach %s: %w", url, err)
	}
	refs := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		if value, name, ok := strings.Cut(line, "\t"); ok && refs[name] == "" {
			refs[name] = strings.TrimPrefix(value, "ref: ")
		}
	}
	return refs, nil
}

func (m *Manager) listBranches(ctx context.Context, repo string) (map[string]string, error) {
	refs, err := m.list(ctx, repo, "--heads")
	return under("refs/heads/", refs), err
}

func (m *Manager) defaultBranch(ctx context.Context, repo string) (string, error) {
	refs, err := m.list(ctx, repo, "--symref", "HEAD")
	if name, ok := strings.CutPrefix(refs["HEAD"], "refs/heads/"); ok {
		return name, err
	}
	return "", err
}

// under returns the refs that start with prefix, by the rest of their names.
func under(prefix string, refs map[string]string) map[string]string {
	found := map[string]string{}
	for ref, object := range refs {
		if name, ok := strings.CutPrefix(ref, prefix); ok {
			found[name] = object
		}
	}
	return found
}

// Check asks a repository's server, with the access that a clone would have,
// whether new items can start there. It returns the branch that they start from.
func (m *Manager) Check(ctx context.Context, repo string) (base string, err error) {
	m = m.forRepo(repo)
	var r remote
	if r.defaultBranch, err = m.defaultBranch(ctx, repo); err != nil {
		return "", err
	}
	if r.branches, err = m.listBranches(ctx, repo); err != nil {
		return "", err
	}
	settings := m.opts.Config.Workspace
	if _, err := r.base(repo, settings.Base); err != nil {
		return "", err
	}
	// Only a folder that every item's branch is in can clash with all of them.
	folder, _, _ := strings.Cut(settings.Branch, "{number}")
	return cmp.Or(settings.Base, r.defaultBranch), r.checkBranch(repo, folder+"{number}")
}

// base returns the commit of the configured base, or of the default branch if none is configured.
func (r remote) base(repo, configured string) (string, error) {
	commit := r.branches[cmp.Or(configured, r.defaultBranch)]
	switch {
	case commit != "":
		return commit, nil
	case configured != "" && len(r.branches) > 0:
		return "", fmt.Errorf("%w: %s has no branch %q: push it, or correct the setting", host.ErrNoBase, repo, configured)
	}
	return "", fmt.Errorf("%s %w", repo, ErrEmpty)
}

// checkBranch fails if the repository could never take a push of branch. Git keeps
// a branch as a file, so "loop" and "loop/1" cannot both exist.
func (r remote) checkBranch(repo, branch string) error {
	for other := range r.branches {
		if strings.HasPrefix(branch, other+"/") || strings.HasPrefix(other, branch+"/") {
			return fmt.Errorf("%s has a branch %q, so it can never take a push of %q (%w): "+
				"rename or delete that branch, or set workspace.branch to another name, such as 'agent-{number}'",
				repo, spec.PrintableLine(other), branch, host.ErrBranchClash)
		}
	}
	return nil
}

// Branches asks GitHub for the commit of each of a repository's branches, under an item's settings.
func (m *Manager) Branches(ctx context.Context, item spec.Ref, repo string) (map[string]string, error) {
	return m.forRepo(item.Repo()).listBranches(ctx, repo)
}
