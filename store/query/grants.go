package query

import (
	"time"

	"loop/spec"
)

// Grant is a permission that a person has given for good, with its text.
type Grant struct {
	ID      int64     `json:"id"`
	Repo    string    `json:"repo"`
	Tool    string    `json:"tool"`
	Command string    `json:"command"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
	URL     string    `json:"url"` // of the comment that gave it
}

// Grants returns the grants in force, oldest first.
func (s *Snapshot) Grants() []Grant {
	grants := []Grant{}
	for _, g := range s.Global.Grants {
		grant := Grant{ID: g.ID, Repo: g.Repo, By: g.By}
		for entry := range s.entries(`VALUES (?), (?)`, g.Request, g.ID) {
			if e := &entry.Event; e.Kind == spec.RequestOpened {
				grant.Tool, grant.Command = e.Data.Session.Request.Tool, e.Data.Session.Request.Text
			} else {
				grant.At, grant.URL = e.At, e.URL
			}
		}
		grants = append(grants, grant)
	}
	return grants
}
