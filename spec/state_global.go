package spec

import (
	"cmp"
	"slices"
	"time"
)

// Global is the state that belongs to no item.
type Global struct {
	Policy    Policy `json:"policy"`
	Repos     []Repo `json:"repos,omitempty"`
	Slots     []Ref  `json:"slots,omitempty"`   // items whose session holds a slot
	SlotQueue []Ref  `json:"line,omitempty"`    // items that wait for one, in order
	Blocked   []Ref  `json:"blocked,omitempty"` // items that wait for a blocking issue

	Outages []Outage `json:"outages,omitempty"`
	Writes  []Tally  `json:"writes,omitempty"` // to GitHub, in the last hour

	Grants      []Grant      `json:"grants,omitempty"`
	Ports       []Ref        `json:"ports,omitempty"` // who has each block of them
	UsageLimits []UsageLimit `json:"usage_limits,omitempty"`
	Day         Day          `json:"day,omitzero"`
}

// Tally counts what happened within one minute.
type Tally struct {
	Last  time.Time `json:"last"` // when the last of it did
	Count int       `json:"count"`
}

// Outage is a time in which a repository's new checkouts cannot be made, through no fault of any one item.
type Outage struct {
	Repo   string    `json:"repo"`
	Since  time.Time `json:"since"`
	Error  string    `json:"error,omitempty"` // of the last probe
	Busy   bool      `json:"busy,omitempty"`  // nothing has failed: one item's fetch takes long, and the others wait for it
	Probes int       `json:"probes"`          // how many have failed
	Wait   Wait      `json:"wait,omitzero"`   // until the next
	Told   bool      `json:"told,omitempty"`  // a ticket was told
}

// OutageOf returns a repository's outage, or nil.
func (g *Global) OutageOf(repo string) *Outage {
	if i := slices.IndexFunc(g.Outages, func(o Outage) bool { return o.Repo == repo }); i >= 0 {
		return &g.Outages[i]
	}
	return nil
}

// Repo is a repository that the ledger has watched.
type Repo struct {
	Name    string    `json:"name"` // the first name it had here, which its items keep
	ID      int64     `json:"id,omitempty"`
	Aliases []string  `json:"aliases,omitempty"` // its other names
	Current string    `json:"current,omitempty"` // its name on GitHub, where that is not Name
	Added   time.Time `json:"added"`             // when the ledger first watched it
	Since   time.Time `json:"since,omitzero"`    // the same moment by GitHub's clock, known after the first poll
	// Replaced is the seq of the event which showed that another repository had taken this name. ID is the new one's.
	Replaced int64 `json:"replaced,omitempty"`
}

// HasName reports whether the repository has or had this name.
func (r *Repo) HasName(name string) bool { return r.Name == name || slices.Contains(r.Aliases, name) }

// FindRepo returns the repository that has or had this name, or nil.
func (g *Global) FindRepo(name string) *Repo {
	for i := range g.Repos {
		if r := &g.Repos[i]; r.HasName(name) {
			return r
		}
	}
	return nil
}

// Canonical returns ref under the name that its repository's items keep.
func (g *Global) Canonical(ref Ref) Ref {
	if r := g.FindRepo(ref.Repo()); r != nil && r.Name != ref.Repo() {
		return NewRef(r.Name, ref.Number())
	}
	return ref
}

// Remote returns the name by which GitHub knows a repository now.
func (g *Global) Remote(name string) string {
	if r := g.FindRepo(name); r != nil {
		return cmp.Or(r.Current, r.Name)
	}
	return name
}

// RemoteRef returns a ticket under the name by which GitHub knows its repository now.
func (g *Global) RemoteRef(ref Ref) Ref { return NewRef(g.Remote(ref.Repo()), ref.Number()) }

// Watches reports whether a repository is configured, under any of its names.
func (g *Global) Watches(name string) bool {
	r := g.FindRepo(name)
	return r != nil && slices.ContainsFunc(g.Policy.Repos, r.HasName)
}

// Configured returns the name under which a repository is in the configuration, or else repo itself.
func (g *Global) Configured(repo string) string {
	if r := g.FindRepo(repo); r != nil {
		for _, name := range g.Policy.Repos {
			if r.HasName(name) {
				return name
			}
		}
	}
	return repo
}
