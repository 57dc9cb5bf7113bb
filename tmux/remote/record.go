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
	Host    string   `json:"host"`
	Item    spec.Ref `json:"item"`
	address          // once anything has been made there
	Empty   bool     `json:"empty,omitempty"` // its volume is new, and has never been reached
	Up      bool     `json:"up,omitempty"`    // something may run there
	// Agent is the nonce of the launch that runs there, or unknownAgent. It is empty if none does.
	Agent string `json:"agent,omitempty"`

	Pushable []branch `json:"pushable,omitempty"`
	Pull     spec.Ref `json:"pull,omitempty"` // the pull request that the work was started on
	Fork     bool     `json:"fork,omitempty"` // the place has been given a fork's code
}

const unknownAgent = "?"

// address is what decides where a place is.
type address struct {
	Kind      string   `json:"kind,omitempty"`
	Instance  string   `json:"instance,omitempty"`
	Command   []string `json:"command,omitempty"`
	Context   string   `json:"context,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
}

// branch is one that the item may push to.
type branch struct {
	Repo    string `json:"repo"`
	Name    string `json:"name"`
	Fork    bool   `json:"fork,omitempty"`
	Authors bool   `json:"authors,omitempty"` // the fork is that of the pull request's author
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

// hasForksCode goes by the daemon's plans too. If those were lost, any pull request may be a fork's.
func (p *place) hasForksCode() bool {
	r := p.record.Load()
	return r.Fork || len(r.Pushable) == 0 && p.assignment.Load().Plan.Fork
}
