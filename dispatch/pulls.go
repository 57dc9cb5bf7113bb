package dispatch

import (
	"slices"
	"strings"
	"time"

	"loop/dispatch/markdown"
	"loop/spec"
)

// isTracked reports whether a pull request is linked to an item, or was started as an item itself.
func isTracked(pull *spec.Item) bool { return pull.Pull.Owner != "" || pull.Start != 0 }

// pullsOf returns an item's pull requests, itself included if it is one.
func (r *reducer) pullsOf(it *spec.Item) []*spec.Item {
	var pulls []*spec.Item
	if it.Pull.Head != "" {
		pulls = append(pulls, it)
	}
	for _, ref := range it.Pulls {
		pulls = append(pulls, r.item(ref))
	}
	return pulls
}

// notePull records what an event shows of its pull request. A tracked one's head is
// taken from anybody's event, since GitHub states it. A link needs a trusted actor.
func (r *reducer) notePull(ticket *spec.Item) {
	e, p := r.e, r.policy()
	byTokenUser := e.Actor != "" && strings.EqualFold(e.Actor, p.Self)
	trusted := e.Source == spec.SourceControl || p.Authorized(e.Actor) || byTokenUser
	if trusted && !isTracked(ticket) {
		r.findLink(ticket, e.Data.PullRequest)
	}
	if trusted || isTracked(ticket) {
		r.noteHead(ticket, e.Data.PullRequest)
	}
}

// findLink links a pull request to the item whose branch it is from, or else to an issue that it says it closes.
func (r *reducer) findLink(ticket *spec.Item, pull *spec.Ticket) {
	since := pull.Created
	if r.e.Kind == "pull_request.edited" && r.e.Source == spec.SourceWebhook { // the edit may have added the keyword
		since = r.eventTime()
	}
	if !pull.Fork {
		if it := r.itemOfBranch(ticket.Ref.Repo(), pull.Branch); it != nil && it != ticket && !it.Gone {
			r.link(ticket, it, spec.OwnBranch, pull.Created)
			return
		}
	}
	if !r.policy().Authorized(pull.Author) {
		return
	}
	var issues []*spec.Item
	for _, ref := range markdown.Closes(pull.Body, ticket.Ref.Repo()) {
		if g := r.Global(); g.Watches(ref.Repo()) || ref.Repo() == ticket.Ref.Repo() {
			if it := r.ownerOf(r.resetIfRepoReplaced(g.Canonical(ref))); it != ticket && !it.Gone && policyOf(r, it).Authorized(pull.Author) {
				issues = append(issues, it)
			}
		}
	}
	if len(issues) > 0 {
		// Of several issues, take the first that is active, or else the first.
		r.link(ticket, issues[max(0, slices.IndexFunc(issues, (*spec.Item).Active))], spec.ClosingKeyword, since)
	}
}

func (r *reducer) onLinkRequest(it *spec.Item) {
	d := &r.e.Data
	if d.PullRequest == nil || !r.Global().Watches(d.Repo) {
		r.ignore(it.Ref, spec.UnknownRepo)
		return
	}
	pull := r.resetIfRepoReplaced(r.Global().Canonical(spec.NewRef(d.Repo, d.PullRequest.Number)))
	isAnItem := pull == it || pull.Open() || len(pull.Pulls) > 0
	linkedElsewhere := pull.Pull.Owner != "" && pull.Pull.Owner != it.Ref
	if isAnItem || linkedElsewhere {
		r.ignore(it.Ref, spec.AlreadyLinked)
		return
	}
	r.link(pull, it, spec.LinkRequested, r.eventTime())
	r.noteHead(pull, d.PullRequest)
}

func (r *reducer) link(pull, it *spec.Item, reason spec.LinkCause, since time.Time) {
	r.emit(spec.Link(it.Ref, reason, spec.Detail{Pull: pull.Ref, ChangedAt: spec.SourcedTime{Time: since, Source: r.e.Source}}))
	r.catchUp(it)
	r.followHead(pull)
}

// noteHead records a pull request's head, unless the event is older than what is known.
func (r *reducer) noteHead(ticket *spec.Item, pull *spec.Ticket) {
	known, it := ticket.Pull, r.ownerOf(ticket)
	// Its reopening may have been missed or ignored, yet an open pull request must be followed again.
	openAgain := !ticket.Closed.IsZero() && pull.State == "open" && pull.Updated.After(ticket.Closed.Time)
	if openAgain && r.e.Kind.Action() != "reopened" {
		r.emit(spec.Track(it.Ref, spec.Reopened, spec.Detail{About: ticketObject(ticket.Ref)}))
	}
	if pull.Head == "" || pull.Head == known.Head || pull.Updated.Before(known.Updated) {
		return
	}
	// Within one second, trust only a pull_request event, and not one that names the head before this one.
	sameSecond := known.Head != "" && pull.Updated.Equal(known.Updated)
	if sameSecond && (pull.Head == known.Before || r.e.Kind.Name() != "pull_request") {
		return
	}
	// Only now is it known that nothing more will fail on the last head.
	if last := r.Head(headKey(ticket.Ref.Repo(), known.Head)); last != nil && last.Passed && len(last.Failing) == 0 {
		r.endStreak(ticket)
	}
	r.emit(spec.Track(it.Ref, spec.PullSeen, spec.Detail{Pull: ticket.Ref}))
	r.followHead(ticket)
}

// itemOfBranch returns the started item whose own branch this is, or nil. Every such branch has the item's number in it.
func (r *reducer) itemOfBranch(repo, branch string) *spec.Item {
	for _, digits := range strings.FieldsFunc(branch, func(c rune) bool { return c < '0' || c > '9' }) {
		ref, err := spec.ParseRef(digits, []string{repo})
		if err != nil {
			continue
		}
		if it := r.Item(ref); it != nil && it.OwnBranch() == branch && r.resetIfRepoReplaced(ref).Start != 0 {
			return r.item(ref)
		}
	}
	return nil
}
