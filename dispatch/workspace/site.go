package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"loop/spec"
)

// site is where an item's files are.
type site struct {
	item       spec.Ref
	clone, dir string
}

func (m *Manager) site(item spec.Ref) (site, error) {
	if !spec.ValidRepo(item.Repo()) || item.Number() < 1 {
		return site{}, fmt.Errorf("%q is not an item", item)
	}
	state := m.opts.Config.StateDir
	return site{
		item:  item,
		clone: filepath.Join(state, "clones", item.Repo()+".git"),
		dir:   filepath.Join(state, "worktrees", item.Repo(), strconv.Itoa(item.Number())),
	}, nil
}

func (s site) ref() string { return "refs/heads/" + s.item.Branch() }

// record is what git cannot tell about a worktree. It lies beside it.
type record struct {
	Making bool   `json:"making,omitempty"` // no agent has been given the worktree yet
	Fork   bool   `json:"fork"`
	Base   string `json:"base,omitempty"` // the commit of GitHub's that the branch began at
}

func (s site) recordPath() string { return s.dir + ".json" }

// record also reports whether there was one. A damaged record trusts nothing and allows no redo.
func (s site) record() (r record, found bool) {
	data, err := os.ReadFile(s.recordPath())
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, false
	}
	if err != nil || json.Unmarshal(data, &r) != nil {
		return record{Fork: true}, true
	}
	return r, true
}

// save is durable, because a stale Making would have an agent's work taken for debris.
func (s site) save(r record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o700); err != nil {
		return err
	}
	file, err := os.Create(s.recordPath() + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), s.recordPath()); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(s.dir))
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}
