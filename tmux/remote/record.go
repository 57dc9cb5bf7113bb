package remote

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/google/renameio/v2"

	"loop/spec"
	"loop/spec/config"
)

// record is what the daemon knows of a place without taking its host's word. No agent can write it.
type record struct {
	Host string   `json:"host"`
	Item spec.Ref `json:"item"`
	Kind string   `json:"kind,omitempty"` // of the host, once it has been reached
	Up   bool     `json:"up,omitempty"`   // something may run there
	// Agent is the nonce of the launch that runs there, or unknownAgent. It is empty if none does.
	Agent string `json:"agent,omitempty"`

	Pushable []branch `json:"pushable,omitempty"`
	Pull     spec.Ref `json:"pull,omitempty"` // the pull request that the work was started on
}

const unknownAgent = "?"

// branch is one that the item may push to.
type branch struct {
	Repo string `json:"repo"`
	Name string `json:"name"`
	Fork bool   `json:"fork,omitempty"` // so it may be the repository's default branch
}

func placesDir(cfg *config.Config) string { return filepath.Join(cfg.StateDir, "places") }

func placeDir(cfg *config.Config, name string, item spec.Ref) string {
	return filepath.Join(placesDir(cfg), item.FileName()+"@"+name)
}

const recordFile = "place.json"

// readRecord returns an empty record if the file is missing or damaged. An agent may then still run in the place.
func readRecord(dir string) (r record) {
	data, _ := os.ReadFile(filepath.Join(dir, recordFile))
	if json.Unmarshal(data, &r) != nil {
		return record{}
	}
	return r
}

// update changes the place's record, durably.
func (p *place) update(change func(*record)) error {
	p.saving.Lock()
	defer p.saving.Unlock()
	before := p.record.Load()
	r := *before
	r.Pushable = slices.Clone(r.Pushable)
	change(&r)
	if reflect.DeepEqual(r, *before) {
		return nil
	}
	r.Host, r.Item = p.name, p.item
	data, _ := json.Marshal(r) // plain data always marshals
	if err := errors.Join(os.MkdirAll(p.dir, 0o700), renameio.WriteFile(filepath.Join(p.dir, recordFile), data, 0o600, renameio.WithTempDir(p.dir))); err != nil {
		return err
	}
	p.record.Store(&r)
	return nil
}

// isVacant reports that no agent runs in the place, for certain.
func (p *place) isVacant() bool { return p.record.Load().Agent == "" }

// isNew reports that this state directory has never used the place.
func (p *place) isNew() bool { return p.record.Load().Item == "" }

// ownBranches come from the daemon's own plans for the item. If those were lost, the ledger has the usual one.
func (p *place) ownBranches() []branch {
	if planned := p.record.Load().Pushable; len(planned) > 0 {
		return planned
	}
	return []branch{{Repo: p.item.Repo(), Name: p.assignment.Load().Plan.Branch}}
}
