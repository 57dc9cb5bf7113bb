package dispatch

import (
	"slices"

	"loop/spec"
)

// findRepo returns the configured repository that the event is about. Its id
// finds it under a new name, and so keeps its sessions through a rename.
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

func (r *reducer) repoWatched() {
	if repo := r.findRepo(); repo != nil {
		r.noteReplacement(repo)
		r.emit(spec.Track("", spec.RepoSeen, spec.Detail{Repo: repo.Name}))
	} else {
		r.ignore("", spec.UnknownRepo)
	}
}

// noteReplacement stops the agents of a repository whose name another has taken.
// The poller knows that it has. A ticket's webhook shows it by a higher id, since ids only grow.
func (r *reducer) noteReplacement(repo *spec.Repo) {
	id := r.e.Data.RepoID
	if repo.ID == 0 || id == 0 || id == repo.ID || r.e.Kind != spec.RepoWatched && (r.e.Item == "" || id < repo.ID) {
		return
	}
	r.emit(spec.Track("", spec.RepoReplaced, spec.Detail{Repo: repo.Name}))
	for _, ref := range slices.Concat(r.Global().Slots, r.Global().SlotQueue) {
		r.present(ref)
	}
}

// former reports whether the event with that seq came before ref's repository was replaced.
func (r *reducer) former(ref spec.Ref, seq int64) bool {
	repo := r.Global().FindRepo(ref.Repo())
	return seq != 0 && repo != nil && seq < repo.Replaced
}

// present returns the item for the ticket that has the number now. What a
// former repository's ticket left under it is stopped and forgotten first.
func (r *reducer) present(ref spec.Ref) *spec.Item {
	it := r.item(ref)
	if r.former(ref, max(it.Start, it.Linked)) {
		if it.Active() || it.Status == spec.Closing {
			r.stop(it, spec.StopRepoReplaced, spec.Detail{})
		}
		r.emit(spec.Track(ref, spec.Forgotten, spec.Detail{}))
	}
	return it
}
