package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"

	"loop/spec"
)

// site is where an item's files are.
type site struct {
	item        spec.Ref
	mirror, dir string
}

func (m *Manager) site(item spec.Ref) (site, error) {
	if !spec.ValidRepo(item.Repo()) || item.Number() < 1 {
		return site{}, fmt.Errorf("%q is not an item", item)
	}
	state := m.opts.Config.StateDir
	return site{
		item:   item,
		mirror: filepath.Join(state, "clones", item.Repo()+".git"),
		dir:    filepath.Join(state, "worktrees", item.Repo(), strconv.Itoa(item.Number())),
	}, nil
}

// isWorktree reports a checkout that an earlier release made: a worktree of the mirror, whose .git is a file.
func (s site) isWorktree() bool {
	info, err := os.Stat(filepath.Join(s.dir, ".git"))
	return err == nil && !info.IsDir()
}

// isReady reports that the checkout is there and was completed.
func (s site) isReady(r record) bool { return !r.Making && exists(s.dir) }

func (s site) hasMirror() bool { return exists(filepath.Join(s.mirror, "HEAD")) }

// scratchDir is for a git directory that lasts for one step, and has none of the settings that an agent can write.
func (s site) scratchDir() string { return s.dir + ".scratch" }

func (s site) branch(r record) string { return cmp.Or(r.Branch, s.item.Branch()) }

// exists also holds for a file that cannot be examined, which must not be taken for missing.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// record is what git cannot tell about a checkout. It lies beside it. A worktree's has only the first three fields.
type record struct {
	Making bool   `json:"making,omitempty"` // no agent has been given the checkout yet
	Fork   bool   `json:"fork"`
	Start  string `json:"base,omitempty"` // the commit of GitHub's that the branch began at

	Branch     string `json:"branch,omitempty"`
	BaseBranch string `json:"base_branch,omitempty"`
	PullBranch string `json:"pull_branch,omitempty"` // as planned, even if it could not be Branch
	PushRepo   string `json:"push_repo,omitempty"`   // the fork that the remote "origin" is
	CloneURL   string `json:"clone_url,omitempty"`   // the setting that the remotes' addresses were made from
}

func (s site) recordPath() string { return s.dir + ".json" }

// record reads the checkout's record. If that is lost or damaged, the code is not trusted and not replaced.
func (s site) record() (r record) {
	data, err := os.ReadFile(s.recordPath())
	if errors.Is(err, fs.ErrNotExist) && !exists(s.dir) {
		return record{}
	}
	if err != nil || json.Unmarshal(data, &r) != nil {
		return record{Fork: true}
	}
	return r
}

// saveRecord is durable, because a stale Making would have an agent's work taken for debris.
func (s site) saveRecord(r record) error {
	data, _ := json.Marshal(r) // strings and booleans always encode
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(s.recordPath(), data, 0o600, renameio.WithTempDir(filepath.Dir(s.dir))); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(s.dir))
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}

// lockSite returns an item's site, which is the caller's alone until it calls unlock.
func (m *Manager) lockSite(ctx context.Context, item spec.Ref) (s site, unlock func(), err error) {
	if s, err = m.site(item); err == nil {
		unlock, err = m.locks.lock(ctx, s.dir)
	}
	return s, unlock, err
}

// editMirror runs change under the lock on the mirror's settings and refs.
// change must not wait for the network, or it would hold up the repository's other items.
func (m *Manager) editMirror(ctx context.Context, s site, change func() error) error {
	unlock, err := m.locks.lock(ctx, s.mirror)
	if err != nil {
		return err
	}
	defer unlock()
	return change()
}
