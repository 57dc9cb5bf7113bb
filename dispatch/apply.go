package dispatch

import (
	"cmp"
	"fmt"
	"slices"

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
		s.apply(e, &decisions[i])
	}
	return nil
}

func (s *State) apply(e *spec.Event, d *spec.Decision) {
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
		s.item(d.Item).Cleanup = d.Reason
	case spec.DecideNotice, spec.DecideReact, spec.DecidePost:
		s.applyPost(e, d)
	default:
		s.applyDelivery(s.item(d.Item), e, d)
	}
}

// applyStamp records a control change, whether or not it changed the status.
func (s *State) applyStamp(d *spec.Decision) {
	if d.Detail.Stamp.IsZero() {
		return
	}
	s.item(d.Item).Control = d.Detail.Stamp
	switch on := cmp.Or(d.Detail.Pull, d.Item); cmp.Or(d.Detail.Cause, d.Reason) {
	case spec.Labelled:
		s.item(on).Labelled = d.Detail.Stamp
	case spec.Unlabelled:
		s.item(on).Labelled = spec.Stamp{}
	}
}

func (s *State) applyEarly(d *spec.Decision) {
	switch early := d.Detail.Early; {
	case early == nil:
	case d.Detail.Head != "":
		h := s.head(d.Detail.Head)
		h.Missed = newest(append(withoutEarly(h.Missed, early.ID), *early), maxEarly)
	default:
		it := s.item(d.Item)
		keepEarly(it, *early)
	}
}

// keepEarly makes a new list, since an item's clones share the old one.
func keepEarly(it *spec.Item, m spec.Early) {
	it.Early = slices.Concat(newest(it.Early, maxEarly-1), []spec.Early{m})
}

func withoutEarly(list []spec.Early, id int64) []spec.Early {
	return slices.DeleteFunc(list, func(m spec.Early) bool { return m.ID == id })
}

func applyStatus(it *spec.Item, e *spec.Event, d *spec.Decision) {
	switch d.Kind {
	case spec.DecideStart:
		it.Status, it.Start, it.StartedAt, it.Since, it.Via = spec.Running, e.Seq, e.At, d.Detail.Stamp.Time, d.Detail.Pull
		it.Grace, it.Cleanup, it.Leftover, it.ToldWaiting, it.Session.Deaths = spec.Wait{}, "", "", false, 0
		if t := cmp.Or(e.Data.Issue, e.Data.PullRequest); t != nil {
			it.Title = t.Title
		}
	case spec.DecideStop:
		it.Status, it.Grace, it.Question = spec.Closing, until(e, d), ""
		if it.Grace.IsZero() {
			it.Status, it.Backoff, it.Gather, it.GaveUp = spec.Stopped, spec.Wait{}, spec.Wait{}, nil
		}
	case spec.DecidePause:
		it.Status = spec.Paused
	case spec.DecideResume:
		it.Status = spec.Running
	}
}

// until is the wait that a decision sets, or none.
func until(e *spec.Event, d *spec.Decision) spec.Wait {
	if d.Detail.Until.IsZero() {
		return spec.Wait{}
	}
	return spec.Wait{From: e.At, Until: d.Detail.Until}
}

func (s *State) applyLink(e *spec.Event, d *spec.Decision) {
	it, pull := s.item(d.Item), s.item(d.Detail.Pull)
	pull.Pull.Owner, it.Pulls = it.Ref, with(it.Pulls, pull.Ref)
	pull.Linked, it.Linked = e.Seq, e.Seq
	for _, m := range pull.Early {
		if !m.Time.Before(d.Detail.Stamp.Time) {
			keepEarly(it, m)
		}
	}
	pull.Early = nil
}

func (s *State) applyPost(e *spec.Event, d *spec.Decision) {
	id := d.Detail.Post
	post := &spec.Post{ID: id, Seq: e.Seq, Created: e.At, Item: d.Item, About: d.Detail.About}
	switch {
	case d.Kind == spec.DecideReact:
		post.Reaction = d.Reason
	case d.Kind == spec.DecideNotice:
		post.Notice, post.Cause, post.Attempts = d.Reason, d.Detail.Cause, d.Detail.Attempts
		s.applyTold(s.item(d.Item), d)
	case d.Reason == spec.PostRetried:
		*post = *s.Post(id)
		post.Failures, post.Backoff = post.Failures+1, until(e, d)
	default:
		post = nil
	}
	put(&s.Changed.Posts, id, post)
}

// applyTold remembers a notice that must be given only once.
func (s *State) applyTold(it *spec.Item, d *spec.Decision) {
	switch d.Reason {
	case spec.NoticeWaiting:
		it.ToldWaiting = true
	case spec.NoticeBlocked:
		it.Session.Told = true
	case spec.NoticeCIMuted:
		s.item(d.Detail.About.On).Pull.Muted = true
	case spec.NoticeUnconfirmed:
		for i := range it.Queue {
			it.Queue[i].Told = it.Queue[i].Told || slices.Contains(d.Detail.Deliveries, it.Queue[i].ID)
		}
	}
}
