package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"loop/spec"
)

// maxPending bounds the events that are kept for a start or link that may never
// come. A start that is only late arrives within a poll, long before 100 comments do.
const maxPending = 100

// Apply folds an event and its recorded decisions into the state. It decides nothing,
// and must keep its meaning for every decision that a release has recorded. It fails
// on an unknown kind or reason, and on a decision that does not fit its event.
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
	if s.underRules1() && !s.applyRules1(e, d) {
		return nil
	}
	switch d.Kind {
	case spec.DecideIgnore:
		s.applyChangeTime(d)
		s.applyPending(d)
	case spec.DecideTrack:
		s.applyTrack(e, d)
	case spec.DecideStart, spec.DecideStop, spec.DecidePause, spec.DecideResume:
		s.applyChangeTime(d)
		s.applyStatus(s.item(d.Item), e, d)
	case spec.DecideLink:
		s.applyLink(e, d)
	case spec.DecideSpawn, spec.DecideSession, spec.DecideEnd, spec.DecideWait:
		s.applySession(s.item(d.Item), e, d)
	case spec.DecideCleanup:
		s.item(d.Item).Cleanup = spec.CleanupMode(d.Reason)
	case spec.DecideNotice, spec.DecideReact, spec.DecideRelay, spec.DecideStatus, spec.DecideAlert, spec.DecidePost:
		s.applyPost(e, d)
	case spec.DecideTurn:
		s.applyTurn(s.item(d.Item), e, d)
	case spec.DecideRequest:
		s.applyRequest(s.item(d.Item), e, d)
	case spec.DecideStep:
		s.applyStep(s.item(d.Item), e, d)
	case spec.DecideCondition:
		s.item(d.Item).Condition = *d.Detail.Condition
	case spec.DecideDeliver, spec.DecideHold, spec.DecideRelease, spec.DecidePaste, spec.DecidePasted,
		spec.DecideConfirm, spec.DecideRequeue, spec.DecideRetry, spec.DecideGaveUp, spec.DecideCancel:
		s.applyDelivery(s.item(d.Item), e, d)
	}
	return nil
}

// applyChangeTime records when a change of status was asked for, even if the status stayed as it was.
func (s *State) applyChangeTime(d *spec.Decision) {
	if d.Detail.ChangedAt.IsZero() {
		return
	}
	s.item(d.Item).Control = d.Detail.ChangedAt
	ticket := cmp.Or(d.Detail.Pull, d.Item)
	switch {
	case spec.Is(d.Reason, spec.Labelled), d.Detail.Cause == spec.LabelAdded:
		s.item(ticket).Labelled = d.Detail.ChangedAt
	case spec.Is(d.Reason, spec.Unlabelled), d.Detail.Cause == spec.LabelRemoved:
		s.item(ticket).Labelled = spec.SourcedTime{}
	}
}

// applyPending keeps a CI failure with its commit, and a comment with its item.
func (s *State) applyPending(d *spec.Decision) {
	switch pending := d.Detail.Pending; {
	case pending == nil:
	case d.Detail.Head != "":
		h := s.head(d.Detail.Head)
		h.Pending = newest(append(withoutPending(h.Pending, pending.ID), *pending), maxPending)
	case spec.Is(d.Reason, spec.AdviceMuted):
		advice := &s.item(d.Item).Advice
		advice.Held = with(newest(advice.Held, maxPending-1), *pending)
	default:
		keepPending(s.item(d.Item), *pending)
	}
}

// keepPending makes a new list, since an item's clones share the old one.
func keepPending(it *spec.Item, event spec.PendingEvent) {
	it.Pending = slices.Concat(newest(it.Pending, maxPending-1), []spec.PendingEvent{event})
}

func withoutPending(list []spec.PendingEvent, id int64) []spec.PendingEvent {
	return slices.DeleteFunc(list, func(event spec.PendingEvent) bool { return event.ID == id })
}

func (s *State) applyStatus(it *spec.Item, e *spec.Event, d *spec.Decision) {
	switch d.Kind {
	case spec.DecideStart:
		it.Status, it.Start, it.Via = spec.Running, e.Seq, d.Detail.Pull
		it.StartedAt, it.Since = e.At, d.Detail.ChangedAt.Time
		it.Grace, it.Cleanup, it.Leftover, it.Gone = spec.Wait{}, "", "", false
		it.WaitNoticePosted, it.Session.Deaths = false, 0
		it.Unprompted, it.Text, it.Reopening = !s.underRules1(), spec.TicketText{}, spec.Reopening{}
		it.Blockers = spec.Blockers{Heeded: d.Detail.Cause == spec.HeedBlockers}
		if !s.underRules1() {
			it.Settings = *d.Detail.Settings
			applyNewWork(it, e)
		}
		if t := ticketOf(e); t != nil {
			it.Title = t.Title
			if t.Number == it.Ref.Number() && !t.Updated.IsZero() && !s.underRules1() {
				it.Text = textOf(t)
			}
		}
	case spec.DecideStop:
		if it.Active() && spec.Is(d.Reason, spec.StopClosed) && !s.underRules1() {
			it.Reopening = spec.Reopening{Closed: it.Closed.Time}
		}
		s.resetBlockers(it, spec.Blockers{Told: it.Blockers.Told})
		it.Cancelled, it.Advice, it.Pull.Conflict = nil, spec.Advice{}, spec.Conflict{}
		for _, pull := range it.Pulls { // its next agent has to hear of it again
			if s.Item(pull).Pull.Conflict != (spec.Conflict{}) {
				s.item(pull).Pull.Conflict = spec.Conflict{}
			}
		}
		it.Status, it.Grace, it.Question = spec.Closing, waitUntil(e, d.Detail.GraceUntil), ""
		it.Turn.CarryOn, it.Turn.Fault, it.Spent.Over = spec.Wait{}, spec.Fault{}, ""
		if it.Grace.IsZero() {
			it.Status, it.Backoff, it.Gather, it.GaveUp = spec.Stopped, spec.Wait{}, spec.Wait{}, nil
		}
	case spec.DecidePause:
		it.Status, it.Spent.Over = spec.Paused, d.Detail.Cause
	case spec.DecideResume:
		it.Status = spec.Running
		if it.Spent.Over == spec.OverDailyTokens {
			it.Spent.Over = ""
		} else if it.Spent.Over != "" {
			renewBudgets(it, e.At)
		}
	}
}

// applyNewWork begins what an item counts for each start.
func applyNewWork(it *spec.Item, e *spec.Event) {
	it.StartedBy, it.Turn, it.Announced = "", spec.Turn{Interrupt: it.Turn.Interrupt}, spec.Announced{}
	if e.Source != spec.SourceControl {
		it.StartedBy = e.Actor
	}
	renewBudgets(it, e.At)
	it.Setup, it.NoHost = "", ""
	hasNoComments := e.Kind == "issues.labeled" && e.Data.Issue.Comments == 0 && it.Restored.IsZero()
	it.StatusComment.Deleted, it.StatusComment.MayExist = 0, it.StatusComment.ID == 0 && !hasNoComments
}

// waitUntil is the wait from e until end, or none if end is zero.
func waitUntil(e *spec.Event, end time.Time) spec.Wait {
	if end.IsZero() {
		return spec.Wait{}
	}
	return spec.Wait{From: e.At, Until: end}
}

// applyLink also hands the item what was written on the pull request since the link was made on GitHub.
func (s *State) applyLink(e *spec.Event, d *spec.Decision) {
	it, pull := s.item(d.Item), s.item(d.Detail.Pull)
	pull.Pull.Owner, it.Pulls = it.Ref, with(it.Pulls, pull.Ref)
	pull.Linked, it.Linked = e.Seq, e.Seq
	for _, event := range pull.Pending {
		if !event.Time.Before(d.Detail.ChangedAt.Time) {
			keepPending(it, event)
		}
	}
	pull.Pending = nil
}
