package dispatch

import (
	"cmp"
	"slices"
	"time"

	"loop/spec"
)

// applyTrack copies the fact that a track decision names from its event into state.
func (s *State) applyTrack(e *spec.Event, d *spec.Decision) {
	switch spec.Fact(d.Reason) {
	case spec.PolicyChanged:
		g := s.global()
		g.Policy = *e.Data.Policy
		for _, name := range g.Policy.Repos {
			if g.FindRepo(name) == nil {
				g.Repos = append(g.Repos, spec.Repo{Name: name, Added: e.At})
			}
		}
	case spec.RepoSeen:
		s.applyRepo(d.Detail.Repo, &e.Data)
	case spec.RepoReplaced:
		repo := s.global().FindRepo(d.Detail.Repo)
		repo.ID, repo.Replaced = e.Data.RepoID, e.Seq
	case spec.Forgotten:
		s.applyForgotten(s.item(d.Item))
	case spec.LeftSlotQueue:
		s.global().SlotQueue = without(s.global().SlotQueue, d.Item)
	case spec.Closed:
		ticket := s.item(d.Detail.About.On)
		ticket.Closed = timeOf(e)
		ticket.Reopening.Reopened = false
		if pull := e.Data.PullRequest; pull != nil && pull.Merged != nil && !s.underRules1() {
			ticket.Pull.Merged = *pull.Merged
		}
	case spec.Reopened:
		ticket := s.item(d.Detail.About.On)
		if ticket.Reopening.Closed.IsZero() && isLabelledAndStopped(ticket) && !s.underRules1() {
			ticket.Reopening.Closed = ticket.Closed.Time
		}
		ticket.Closed, ticket.Reopening.Reopened = spec.SourcedTime{}, !ticket.Reopening.Closed.IsZero()
		if ticket.Pull.Owner != "" {
			ticket.Control = timeOf(e) // so that a late report of the close is stale
		}
	case spec.PullSeen:
		pull := &s.item(d.Detail.Pull).Pull
		pull.QueueCommit = ""
		if !s.underRules1() {
			pull.Seen = e.At
		}
		if t := e.Data.PullRequest; t != nil {
			pull.Head, pull.Before, pull.Updated = t.Head, cmp.Or(t.Before, pull.Head), t.Updated
		} else {
			pull.Head = e.Data.Session.Head
		}
	case spec.HeadFollowed:
		s.head(d.Detail.Head).Pull = d.Detail.Pull
	case spec.CIFailed, spec.CIPassed, spec.CIReplaced, spec.CIOutdated, spec.CIWorkflow,
		spec.CICancelled, spec.CIAsking, spec.CIUnapproved, spec.CIApproved, spec.CIStarted, spec.CIFinished:
		s.applyCI(s.head(d.Detail.Head), e, d)
	case spec.ConflictFound:
		s.item(d.Detail.Pull).Pull.Conflict = spec.Conflict{Head: e.Data.PullRequest.Head, Base: e.Data.PullRequest.BaseHead}
	case spec.ConflictOver:
		s.item(d.Detail.Pull).Pull.Conflict = spec.Conflict{}
	case spec.LeftMergeQueue:
		s.item(d.Detail.Pull).Pull.Ejected = reportedAt(e)
	case spec.Blocked, spec.Unblocked, spec.BlockersIgnored:
		s.applyBlockers(s.item(d.Item), d)
	case spec.OutageMet, spec.OutageProbeDue, spec.OutageOver:
		s.applyOutage(e, d)
	case spec.GrantAdded, spec.GrantRevoked:
		s.applyGrant(d)
	case spec.LimitMet, spec.LimitOver, spec.DayRenewed:
		s.applyLimit(s.item(d.Item), e, d)
	case spec.Removed:
		it := s.item(d.Item)
		it.Cleanup, it.Leftover = "", ""
		if !it.Session.HoldsSlot() {
			it.Workspace, it.Session.Dir, it.Setup = false, "", ""
			s.applyPort(it, 0)
		}
	case spec.Vanished:
		it := s.item(d.Item)
		s.dropLinks(it)
		it.Gone, it.Control, it.Pending, it.Reopening = true, d.Detail.ChangedAt, nil, spec.Reopening{}
	case spec.CIUnmuted:
		pull := &s.item(d.Detail.Pull).Pull
		pull.Streak, pull.Muted = 0, false
	default:
		applyItemFact(s.item(d.Item), e, d)
	}
}

// timeOf is when the event happened by GitHub's clock, which counts in whole seconds.
func timeOf(e *spec.Event) spec.SourcedTime {
	if e.Data.Time.IsZero() {
		return spec.SourcedTime{Time: e.At.Truncate(time.Second), Source: e.Source}
	}
	return spec.SourcedTime{Time: e.Data.Time, Source: e.Source}
}

func applyItemFact(it *spec.Item, e *spec.Event, d *spec.Decision) {
	switch spec.Fact(d.Reason) {
	case spec.CommandRead:
		if d.Detail.Command == spec.CommandInterrupt {
			it.LastInterrupt = laterOf(it.LastInterrupt, timeOf(e).Time)
		}
	case spec.CaughtUp:
		it.Pending = nil
	case spec.DeletedTooLate:
		for i := range it.Queue {
			if it.Queue[i].About == d.Detail.About {
				it.Queue[i].Deleted = true
			}
		}
	case spec.WaitOver:
		if d.Detail.Cause == spec.GatherOver {
			it.Gather = spec.Wait{}
		} else {
			it.Backoff, it.Offline = spec.Wait{}, false
		}
	case spec.Asked:
		question := e.Data.Comment
		it.Question, it.QuestionID = cmp.Or(question.URL, e.URL), question.ID
		if question.Path != "" { // it is in a review thread, whose ids are counted apart
			it.QuestionID = it.LastComment
		}
	case spec.CIExplained:
		it.Cancelled = slices.DeleteFunc(slices.Clone(it.Cancelled), func(job spec.CancelledJob) bool { return job.ID == e.Check().ID })
	case spec.AdviceRound:
		it.Advice.Rounds++
	case spec.AdviceUnmuted:
		it.Advice = spec.Advice{}
	case spec.TextNoted:
		it.Title, it.Text = ticketOf(e).Title, textOf(ticketOf(e))
		it.Text.EditorUnknown = d.Detail.Cause != ""
	case spec.PastesMissed:
		applyPastesMissed(it, e)
	case spec.Answered:
		it.Question = ""
	case spec.DeathCounted:
		it.Session.Deaths++
	case spec.DeathsCleared:
		it.Session.Deaths = 0
	case spec.AnswerPlace:
		it.AnswerOn = d.Detail.About
	case spec.Signalled:
		s, report := &it.Session, e.Data.Session
		s.Conversation, s.Transcript = cmp.Or(report.Conversation, s.Conversation), cmp.Or(report.Transcript, s.Transcript)
	case spec.VerdictKept:
		it.EarlyVerdicts = with(newest(it.EarlyVerdicts, maxPending-1), *d.Detail.Pending)
	case spec.VerdictsTaken:
		it.EarlyVerdicts = nil
	case spec.StatusDeleted:
		it.StatusComment = spec.StatusComment{Deleted: it.StatusComment.Deleted + 1, Gone: it.StatusComment.ID, Queued: it.StatusComment.Queued}
	case spec.PullAnnounced:
		it.Announced = announcementOf(&it.Condition)
	case spec.SettingsRenewed:
		it.Settings = *d.Detail.Settings
	case spec.SetupBegun:
		it.Setup, it.Session.Dir = spec.SetupRunning, e.Data.Session.Dir
	case spec.SetupPassed:
		it.Setup, it.Session.Changed = spec.SetupDone, e.At
	case spec.SetupLeftOut:
		it.Setup = spec.SetupSkipped
	case spec.TornDown:
		it.TornDown = true
	case spec.Kept:
		it.Cleanup, it.Leftover = "", errorOf(e)
	}
}

// applyRepo notes a repository's id and names. If its new name was configured before
// the rename was known, the record that was made for that name is dropped.
func (s *State) applyRepo(name string, d *spec.Data) {
	g := s.global()
	names, current := []string{d.Repo}, ""
	if d.Watch != nil && d.Watch.Name != "" {
		names, current = append(names, d.Watch.Name), d.Watch.Name
	}
	g.Repos = slices.DeleteFunc(g.Repos, func(r spec.Repo) bool {
		return r.Name != name && r.ID == 0 && slices.Contains(names, r.Name)
	})
	repo := g.FindRepo(name)
	repo.ID = cmp.Or(repo.ID, d.RepoID)
	for _, alias := range names {
		if !repo.HasName(alias) {
			repo.Aliases, repo.Current = with(repo.Aliases, alias), alias
		}
	}
	repo.Current = cmp.Or(current, repo.Current)
	if repo.Current == repo.Name {
		repo.Current = ""
	}
	if d.Watch != nil && repo.Since.IsZero() {
		repo.Since = d.Watch.Since
	}
}

// applyForgotten clears an item's start and links. It keeps what is needed to end the agent and remove the workspace.
func (s *State) applyForgotten(it *spec.Item) {
	it.Workflow, it.StatusComment.ID = spec.Workflow{}, 0
	s.dropLinks(it)
	it.Start, it.Linked, it.Pending, it.Gone, it.Reopening = 0, 0, nil, false, spec.Reopening{}
	it.Control, it.Labelled, it.Closed = spec.SourcedTime{}, spec.SourcedTime{}, spec.SourcedTime{}
	it.Restored = time.Time{}
}

func (s *State) dropLinks(it *spec.Item) {
	if it.Pull.Owner != "" {
		owner := s.item(it.Pull.Owner)
		owner.Pulls = without(owner.Pulls, it.Ref)
	}
	for _, ref := range it.Pulls {
		s.item(ref).Pull = spec.Pull{}
	}
	it.Via, it.Pulls, it.Pull, it.AnswerOn = "", nil, spec.Pull{}, spec.Object{}
}
