package query

import (
	"cmp"
	"maps"
	"slices"

	"loop/spec"
	"loop/store"
)

// Status is the state of all open work, and what has gone wrong with it.
type Status struct {
	*store.OpenWork
	Sessions []Session
	Polls    []spec.Poll // one for each repository that the daemon watches
	Quota    spec.Quota

	WritesWaiting int    // in the outbox, besides the report's next edit
	ReportError   string // why the comment on report.issue is not up to date

	Active         []ActiveItem
	FailedNotices  map[spec.Ref]NoticeFailure
	KeptWorkspaces []*spec.Item // the finished items whose workspace was not removed
}

// ActiveItem is a running or paused item.
type ActiveItem struct {
	*spec.Item
	HostError  string
	LastGaveUp *spec.DeliveryRow // nil if no delivery stands given up
	MutedPulls []*spec.Item      // its open pull requests whose CI failures are no longer forwarded
}

// NoticeFailure says why a notice is not on its ticket.
type NoticeFailure struct {
	Retrying bool
	Error    string // why GitHub refused it for good, if it is not retried
}

const lastRetryQuery = `SELECT event_seq FROM decisions WHERE item = ? AND kind = 'post' AND reason = 'will-retry' ORDER BY id DESC LIMIT 1`

func (s *Snapshot) Status() *Status {
	status := &Status{OpenWork: s.OpenWork, Sessions: s.Sessions(false), FailedNotices: s.failedNotices(), KeptWorkspaces: s.itemsOf(keptQuery)}
	for _, repo := range s.Global.Policy.Repos {
		poll := s.lastPoll(repo)
		status.Polls = append(status.Polls, poll)
		// The repositories share one token, so take the latest window, and the least that is left of it.
		if q := poll.Quota; q.Limit > 0 && cmp.Or(q.Reset.Compare(status.Quota.Reset), status.Quota.Remaining-q.Remaining) > 0 {
			status.Quota = q
		}
	}
	for _, post := range s.Posts {
		if !post.Report {
			status.WritesWaiting++
		} else if post.Failures > 0 {
			for entry := range s.entries(lastRetryQuery, post.Item) {
				status.ReportError = entry.Event.Data.Post.Error
			}
		}
	}
	for _, session := range status.Sessions {
		if it := s.Items[session.Item]; it.Active() {
			status.Active = append(status.Active, s.activeItem(it))
		}
	}
	return status
}

func (s *Snapshot) activeItem(it *spec.Item) ActiveItem {
	active := ActiveItem{Item: it, HostError: s.HostError(it)}
	if n := len(it.GaveUp); n > 0 {
		active.LastGaveUp = s.delivery(it.GaveUp[n-1].ID)
		if active.LastGaveUp == nil {
			s.keepError(store.ErrBadCache)
		}
	}
	for _, ref := range append([]spec.Ref{it.Ref}, it.Pulls...) {
		if pull := s.item(ref); pull.Pull.Muted && pull.Closed.IsZero() {
			active.MutedPulls = append(active.MutedPulls, pull)
		}
	}
	return active
}

// A post's id begins with the seq of the event that caused it, which tells a notice from a reaction.
const abandonedNoticesQuery = `SELECT d.event_seq FROM json_each(?) AS refs
	CROSS JOIN decisions d ON d.item = refs.value
	WHERE d.kind = 'post' AND d.reason = 'abandoned' AND EXISTS (
		SELECT 1 FROM decisions n WHERE n.event_seq = CAST(d.detail ->> '$.post' AS INTEGER)
		AND n.kind = 'notice' AND n.detail ->> '$.post' = d.detail ->> '$.post')`

// failedNotices returns the items with a notice that is being retried, or that GitHub has refused since their last start.
func (s *Snapshot) failedNotices() map[spec.Ref]NoticeFailure {
	failed := map[spec.Ref]NoticeFailure{}
	for entry := range s.entries(abandonedNoticesQuery, store.List(slices.Collect(maps.Keys(s.Items)))) {
		e := &entry.Event
		if it := s.Items[e.Item]; it != nil && e.Seq > it.Start {
			failed[e.Item] = NoticeFailure{Error: cmp.Or(e.Data.Post, &spec.PostReport{}).Error}
		}
	}
	for _, post := range s.Posts {
		if post.Notice != "" && post.Failures > 0 {
			failed[post.Item] = NoticeFailure{Retrying: true}
		}
	}
	return failed
}

// lastPoll returns a repository's latest polling record, under any of its names.
func (s *Snapshot) lastPoll(name string) (latest spec.Poll) {
	names := []string{name}
	if repo := s.Global.FindRepo(name); repo != nil {
		names = append([]string{repo.Name}, repo.Aliases...)
	}
	for _, alias := range names {
		poll, err := s.ledger.Poll(s.ctx, alias)
		s.keepError(err)
		noneYet := latest.At.IsZero() && latest.Error == ""
		if noneYet || poll.At.After(latest.At) {
			latest = poll
		}
	}
	latest.Repo = name
	return latest
}
