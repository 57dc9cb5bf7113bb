package dispatch

import (
	"slices"

	"loop/spec"
)

// findRepo returns the configured repository that the event is about, or nil. A
// renamed repository is found by its id, and so keeps its sessions.
func (r *reducer) findRepo() *spec.Repo {
	g, d := r.Global(), &r.e.Data
	named := g.FindRepo(d.Repo)
	if !g.Watches(d.Repo) {
		named = nil
	}
	if d.RepoID == 0 || d.Repo == "" {
		return named
	}
	if named != nil && named.ID != 0 {
		if named.ID != d.RepoID && r.e.Kind != spec.RepoWatched && d.Repo != g.Remote(d.Repo) {
			return nil // it was renamed, and another has taken the old name
		}
		return named
	}
	for i := range g.Repos {
		if known := &g.Repos[i]; known.ID == d.RepoID && (named != nil || g.Watches(known.Name)) {
			return known
		}
	}
	return named
}

func (r *reducer) onRepoWatched() {
	if repo := r.findRepo(); repo != nil {
		r.noteReplacement(repo)
		r.emit(spec.Track("", spec.RepoSeen, spec.Detail{Repo: repo.Name}))
	} else {
		r.ignore("", spec.UnknownRepo)
	}
}

// noteReplacement stops a repository's agents if another repository now has its name. The
// poller reports that directly. A ticket's webhook shows it by a higher id, since ids only grow.
func (r *reducer) noteReplacement(repo *spec.Repo) {
	id := r.e.Data.RepoID
	otherID := repo.ID != 0 && id != 0 && id != repo.ID
	newerTicket := r.e.Item != "" && id > repo.ID
	replaced := otherID && (r.e.Kind == spec.RepoWatched || newerTicket)
	if !replaced {
		return
	}
	r.emit(spec.Track("", spec.RepoReplaced, spec.Detail{Repo: repo.Name}))
	for _, ref := range slices.Concat(r.Global().Slots, r.Global().SlotQueue) {
		r.resetIfRepoReplaced(ref)
	}
}

// predatesReplacement reports whether the event with that seq came before ref's repository was replaced.
func (r *reducer) predatesReplacement(ref spec.Ref, seq int64) bool {
	repo := r.Global().FindRepo(ref.Repo())
	return seq != 0 && repo != nil && seq < repo.Replaced
}

// resetIfRepoReplaced returns the item for ref. If the repository was deleted and
// created again, it first stops the old item and clears its links.
func (r *reducer) resetIfRepoReplaced(ref spec.Ref) *spec.Item {
	it := r.item(ref)
	if r.predatesReplacement(ref, max(it.Start, it.Linked)) {
		if it.Active() || it.Status == spec.Closing {
			r.stop(it, spec.StopRepoReplaced, spec.Detail{})
		}
		r.emit(spec.Track(ref, spec.Forgotten, spec.Detail{}))
	}
	return it
}
