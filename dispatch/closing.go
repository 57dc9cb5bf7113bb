package dispatch

import (
	"slices"

	"loop/spec"
)

// onClosed decides that ticket was closed. owner is its linked issue, or the ticket itself.
func (r *reducer) onClosed(ticket, owner *spec.Item) {
	at := timeOf(r.e)
	switch {
	case isSameChange(ticket.Closed, at):
		r.ignore(owner.Ref, spec.Duplicate)
		return
	case r.predatesLastChange(ticket, at), ticket != owner && tiesWithLastChange(ticket, at):
		r.ignore(owner.Ref, spec.Stale)
		return
	}
	r.emit(spec.Track(owner.Ref, spec.Closed, spec.Detail{About: ticketObject(ticket.Ref)}))
	r.unblockOthers(ticket.Ref)

	// If the work ends here, tell an agent that exists, but launch none just to tell it.
	workGoesOn := owner.Active() && ticket != owner
	hasAgent := (owner.Status == spec.Running || owner.Status == spec.Closing) && owner.Session.HoldsSlot()
	if pull := r.e.Data.PullRequest; pull != nil && (workGoesOn || hasAgent) {
		reason := spec.PullClosed
		if pull.Merged != nil && *pull.Merged {
			reason = spec.PullMerged
		}
		r.deliver(owner, r.e.Seq, reason, spec.Detail{About: ticketObject(ticket.Ref)})
	}
	switch {
	case ticket != owner:
	case owner.Status == spec.Running && owner.Session.HoldsSlot() && r.policy().CloseGrace > 0:
		r.emit(spec.Stop(owner.Ref, spec.StopClosed, spec.Detail{ChangedAt: at, GraceUntil: r.e.At.Add(r.policy().CloseGrace)}))
	case owner.Active():
		r.finishClose(owner, at)
	case owner.Status != spec.Closing:
		r.emit(spec.Ignore(owner.Ref, spec.NotStarted, spec.Detail{ChangedAt: at}))
		r.cleanUpIfClosed(owner)
	}
}

func (r *reducer) finishClose(it *spec.Item, at spec.SourcedTime) {
	r.stop(it, spec.StopClosed, spec.Detail{ChangedAt: at})
	r.cleanUpIfClosed(it)
}

func (r *reducer) cleanUpIfClosed(it *spec.Item) {
	if !it.Closed.IsZero() {
		r.cleanUpIfSafe(it)
	}
}

// cleanUpIfSafe asks for an item's workspace to go, if nothing in it would be lost.
func (r *reducer) cleanUpIfSafe(it *spec.Item) {
	if it.Cleanup == "" && it.Workspace {
		r.emit(spec.Cleanup(it.Ref, spec.CleanupIfSafe, spec.Detail{}))
	}
}

// onTicketGone ends the work on an issue that was deleted or transferred. Its checkout stays if it has anything unpushed.
func (r *reducer) onTicketGone(it *spec.Item, cause spec.StopCause) {
	r.unblockOthers(it.Ref)
	if it.Start == 0 {
		r.ignoreUnlessDecided(it.Ref, spec.Irrelevant)
		return
	}
	r.emit(spec.Track(it.Ref, spec.Vanished, spec.Detail{ChangedAt: reportedAt(r.e)}))
	if it.Status != spec.Stopped {
		r.stop(it, cause, spec.Detail{})
	}
	r.cleanUpIfSafe(it)
}

// reopeningCounts reports whether the event's actor can reopen a ticket for loop. Anyone's
// close counts, so anyone may undo one that has stopped work or closed a linked pull request.
func (r *reducer) reopeningCounts(ticket, owner *spec.Item) bool {
	if r.policy().Authorized(r.e.Actor) || !ticket.Reopening.Closed.IsZero() {
		return true
	}
	isClosedLinkedPull := ticket != owner && !ticket.Closed.IsZero()
	return !r.underRules1() && (isLabelledAndStopped(ticket) || isClosedLinkedPull)
}

// onReopened notes the fact: stopped work waits for a label or a command.
func (r *reducer) onReopened(ticket, owner *spec.Item) {
	if r.eventTime().Before(ticket.Closed.Time) {
		r.ignore(owner.Ref, spec.Stale)
		return
	}
	r.emit(spec.Track(owner.Ref, spec.Reopened, spec.Detail{About: ticketObject(ticket.Ref)}))
	r.tellHowToRestart(ticket)
}

// tellHowToRestart replies once when an open item has been written to, and a close or a restore has left it without an agent.
// They may come in either order.
func (r *reducer) tellHowToRestart(it *spec.Item) {
	switch kept := keptForRestart(it, spec.SourcedTime{}); {
	case len(kept) == 0 || it.Reopening.Told:
	case it.Reopening.Reopened:
		r.notice(it, spec.NoticeReopened, spec.Detail{About: kept[len(kept)-1].About})
	case startMayBeLost(it) && it.Closed.IsZero():
		r.notice(it, spec.NoticeReopened, spec.Detail{About: kept[len(kept)-1].About, Cause: spec.StartLost})
	}
}

// keptForRestart returns, in order, the comments that were written before an item's new start, and after
// a close stopped it. If a restore may have lost a start, they are all those since its last known stop.
func keptForRestart(it *spec.Item, start spec.SourcedTime) []spec.PendingEvent {
	since := it.Reopening.Closed
	foundAgain := start.Source == spec.SourcePoll && !start.Time.After(it.HeardUntil) // this is the start that was lost
	switch {
	case !since.IsZero():
	case startMayBeLost(it) && !foundAgain:
		since = it.Control.Time
	default:
		return nil
	}
	return slices.DeleteFunc(inOrder(it.Pending), func(message spec.PendingEvent) bool {
		afterStart := !start.IsZero() && !message.Time.Before(start.Time) // catchUp has those
		return !message.HasText || message.Time.Before(since) || afterStart
	})
}

// isLabelledAndStopped also finds an item that was closed under an earlier release, or after a stop that left its label on.
func isLabelledAndStopped(it *spec.Item) bool {
	return it.Start != 0 && !it.Active() && !it.Labelled.IsZero()
}
