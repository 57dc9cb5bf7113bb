package dispatch

import (
	"slices"
	"strings"
	"time"

	"loop/dispatch/markdown"
	"loop/spec"
)

// tracked reports whether a pull request is linked to an item or is one.
func tracked(pull *spec.Item) bool { return pull.Pull.Owner != "" || pull.Start != 0 }

// pulls returns an item's pull requests, itself included if it is one.
func (r *reducer) pulls(it *spec.Item) []*spec.Item {
	var pulls []*spec.Item
	if it.Pull.Head != "" {
		pulls = append(pulls, it)
	}
	for _, ref := range it.Pulls {
		pulls = append(pulls, r.item(ref))
	}
	return pulls
}

// seePull learns what it can from the pull request that an event carries. Its
// head is GitHub's word, whoever acted; a link needs someone trusted.
func (r *reducer) seePull(own *spec.Item) {
	e, p := r.e, r.policy()
	trusted := e.Source == spec.SourceControl || p.Authorized(e.Actor) || e.Actor != "" && strings.EqualFold(e.Actor, p.Self)
	if trusted && !tracked(own) {
		r.findLink(own, e.Data.PullRequest)
	}
	if trusted || tracked(own) {
		r.noteHead(own, e.Data.PullRequest)
	}
}

func (r *reducer) findLink(own *spec.Item, pull *spec.Ticket) {
	since := pull.Created
	if r.e.Kind.Action() == "edited" && r.e.Source == spec.SourceWebhook {
		since = r.when()
	}
	if !pull.Fork {
		if it := r.itemOfBranch(own.Ref.Repo(), pull.Branch); it != nil && it != own {
			r.link(own, it, spec.OwnBranch, pull.Created)
			return
		}
	}
	if !r.policy().Authorized(pull.Author) {
		return
	}
	var issues []*spec.Item
	for _, ref := range markdown.Closes(pull.Body, own.Ref.Repo()) {
		if g := r.Global(); g.Watches(ref.Repo()) || ref.Repo() == own.Ref.Repo() {
			if it := r.owner(r.present(g.Canonical(ref))); it != own {
				issues = append(issues, it)
			}
		}
	}
	if len(issues) > 0 {
		// Of several, the first that has an agent.
		r.link(own, issues[max(0, slices.IndexFunc(issues, (*spec.Item).Active))], spec.ClosingKeyword, since)
	}
}

func (r *reducer) explicitLink(it *spec.Item) {
	d := &r.e.Data
	if d.PullRequest == nil || !r.Global().Watches(d.Repo) {
		r.ignore(it.Ref, spec.UnknownRepo)
		return
	}
	pull := r.present(r.Global().Canonical(spec.NewRef(d.Repo, d.PullRequest.Number)))
	if pull == it || pull.Open() || len(pull.Pulls) > 0 || pull.Pull.Owner != "" && pull.Pull.Owner != it.Ref {
		r.ignore(it.Ref, spec.AlreadyLinked)
		return
	}
	r.link(pull, it, spec.LinkRequested, r.when())
	r.noteHead(pull, d.PullRequest)
}

func (r *reducer) link(pull, it *spec.Item, reason spec.LinkCause, since time.Time) {
	r.emit(spec.Link(it.Ref, reason, spec.Detail{Pull: pull.Ref, ChangedAt: spec.SourcedTime{Time: since, Source: r.e.Source}}))
	r.catchUp(it)
	r.followHead(pull)
}

// noteHead records a pull request's head, unless the event is older than what is known.
func (r *reducer) noteHead(own *spec.Item, pull *spec.Ticket) {
	known, it := own.Pull, r.owner(own)
	// Reopening by someone unauthorized is ignored, yet the pull request must be followed again.
	if !own.Closed.IsZero() && pull.State == "open" && pull.Updated.After(own.Closed.Time) && r.e.Kind.Action() != "reopened" {
		r.emit(spec.Track(it.Ref, spec.Reopened, spec.Detail{About: ticket(own.Ref)}))
	}
	if pull.Head == "" || pull.Head == known.Head || pull.Updated.Before(known.Updated) {
		return
	}
	if known.Head != "" && pull.Updated.Equal(known.Updated) && (pull.Head == known.Before || r.e.Kind.Name() != "pull_request") {
		return
	}
	// Only now is it known that nothing more will fail on the last head.
	if last := r.Head(headKey(own.Ref.Repo(), known.Head)); last != nil && last.Passed && len(last.Failing) == 0 {
		r.endStreak(own)
	}
	r.emit(spec.Track(it.Ref, spec.PullSeen, spec.Detail{Pull: own.Ref}))
	r.followHead(own)
}
