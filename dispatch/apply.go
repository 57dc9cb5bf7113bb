package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loop/spec"
)

// maxEarly bounds what is kept for a start or link that may never come. One that
// is merely late is seconds or a poll behind, not a hundred comments.
const maxEarly = 100

// Apply folds an event and its recorded decisions into the state. It holds no
// rule, and must keep its meaning for every decision that a release has recorded.
// It fails only on decisions that Decide did not make.
func (s *State) Apply(e *spec.Event, decisions []spec.Decision) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the decisions of event %d do not fit it: %v", e.Seq, cause)
		}
	}()
	for i := range decisions {
		if err := s.apply(e, &decisions[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *State) apply(e *spec.Event, d *spec.Decision) error {
	if !d.Known() {
		return fmt.Errorf("event %d has the decision %q with the reason %q, which this version of loop does not know: upgrade loop", e.Seq, d.Kind, d.Reason)
	}
	switch d.Kind {
	case spec.DecideIgnore:
		s.applyStamp(d)
		s.applyEarly(d)
	case spec.DecideTrack:
		s.applyTrack(e, d)
	case spec.DecideStart, spec.DecideStop, spec.DecidePause, spec.DecideResume:
		s.applyStamp(d)
		applyStatus(s.item(d.Item), e, d)
	case spec.DecideLink:
		s.applyLink(e, d)
	case spec.DecideSpawn, spec.DecideSession, spec.DecideEnd, spec.DecideWait:
		s.applySession(s.item(d.Item), e, d)
	case spec.DecideCleanup:
		s.item(d.Item).Cleanup = spec.CleanupMode(d.Reason)
	case spec.DecideNotice, spec.DecideReact, spec.DecidePost:
		s.applyPost(e, d)
	case spec.DecideDeliver, spec.DecideHold, spec.DecideRelease, spec.DecidePaste, spec.DecidePasted,
		spec.DecideConfirm, spec.DecideRequeue, spec.DecideRetry, spec.DecideGaveUp, spec.DecideCancel:
		s.applyDelivery(s.item(d.Item), e, d)
	}
	return nil
}

// applyStamp records a control change, whether or not it changed the status.
func (s *State) applyStamp(d *spec.Decision) {
	if d.Detail.ChangedAt.IsZero() {
		return
	}
	s.item(d.Item).Control = d.Detail.ChangedAt
	switch on := cmp.Or(d.Detail.Pull, d.Item); {
	case spec.Is(d.Reason, spec.Labelled), d.Detail.Cause == spec.LabelAdded:
		s.item(on).Labelled = d.Detail.ChangedAt
	case spec.Is(d.Reason, spec.Unlabelled), d.Detail.Cause == spec.LabelRemoved:
		s.item(on).Labelled = spec.SourcedTime{}
	}
}

func (s *State) applyEarly(d *spec.Decision) {
	switch early := d.Detail.Pending; {
	case early == nil:
	case d.Detail.Head != "":
		h := s.head(d.Detail.Head)
		h.Pending = newest(append(withoutEarly(h.Pending, early.ID), *early), maxEarly)
	default:
		it := s.item(d.Item)
		keepEarly(it, *early)
	}
}

// keepEarly makes a new list, since an item's clones share the old one.
func keepEarly(it *spec.Item, m spec.PendingEvent) {
	it.Pending = slices.Concat(newest(it.Pending, maxEarly-1), []spec.PendingEvent{m})
}

func withoutEarly(list []spec.PendingEvent, id int64) []spec.PendingEvent {
	return slices.DeleteFunc(list, func(m spec.PendingEvent) bool { return m.ID == id })
}

func applyStatus(it *spec.Item, e *spec.Event, d *spec.Decision) {
	switch d.Kind {
	case spec.DecideStart:
		it.Status, it.Start, it.StartedAt, it.Since, it.Via = spec.Running, e.Seq, e.At, d.Detail.ChangedAt.Time, d.Detail.Pull
		it.Grace, it.Cleanup, it.Leftover, it.WaitNoticePosted, it.Session.Deaths = spec.Wait{}, "", "", false, 0
		if t := cmp.Or(e.Data.Issue, e.Data.PullRequest); t != nil {
			it.Title = t.Title
		}
	case spec.DecideStop:
		it.Status, it.Grace, it.Question = spec.Closing, waitUntil(e, d.Detail.GraceUntil), ""
		if it.Grace.IsZero() {
			it.Status, it.Backoff, it.Gather, it.GaveUp = spec.Stopped, spec.Wait{}, spec.Wait{}, nil
		}
	case spec.DecidePause:
		it.Status = spec.Paused
	case spec.DecideResume:
		it.Status = spec.Running
	}
}

// waitUntil is the wait from e until end, or none if end is zero.
func waitUntil(e *spec.Event, end time.Time) spec.Wait {
	if end.IsZero() {
		return spec.Wait{}
	}
	return spec.Wait{From: e.At, Until: end}
}

func (s *State) applyLink(e *spec.Event, d *spec.Decision) {
	it, pull := s.item(d.Item), s.item(d.Detail.Pull)
	pull.Pull.Owner, it.Pulls = it.Ref, with(it.Pulls, pull.Ref)
	pull.Linked, it.Linked = e.Seq, e.Seq
	for _, m := range pull.Pending {
		if !m.Time.Before(d.Detail.ChangedAt.Time) {
			keepEarly(it, m)
		}
	}
	pull.Pending = nil
}

func (s *State) applyPost(e *spec.Event, d *spec.Decision) {
	id := d.Detail.Post
	post := &spec.Post{ID: id, Seq: e.Seq, Created: e.At, Item: d.Item, About: d.Detail.About}
	switch {
	case d.Kind == spec.DecideReact:
		post.Reaction = spec.Reaction(d.Reason)
	case d.Kind == spec.DecideNotice:
		post.Notice, post.Cause, post.Attempts = spec.Notice(d.Reason), d.Detail.Cause, d.Detail.Attempts
		s.applyTold(s.item(d.Item), d)
	case spec.Is(d.Reason, spec.PostRetried):
		*post = *s.Post(id)
		post.Failures, post.Backoff = post.Failures+1, waitUntil(e, d.Detail.RetryAt)
	default:
		post = nil
	}
	put(&s.Changed.Posts, id, post)
}

// applyTold remembers a notice that must be given only once.
func (s *State) applyTold(it *spec.Item, d *spec.Decision) {
	switch spec.Notice(d.Reason) {
	case spec.NoticeWaiting:
		it.WaitNoticePosted = true
	case spec.NoticeBlocked:
		it.Session.NoticePosted = true
	case spec.NoticeCIMuted:
		s.item(d.Detail.About.On).Pull.Muted = true
	case spec.NoticeUnconfirmed:
		for i := range it.Queue {
			it.Queue[i].NoticePosted = it.Queue[i].NoticePosted || slices.Contains(d.Detail.Deliveries, it.Queue[i].ID)
		}
	}
}
