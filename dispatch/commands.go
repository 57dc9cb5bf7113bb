package dispatch

import (
	"slices"

	"loop/spec"
)

// commandRequest is a command from a comment or the control API.
type commandRequest struct {
	command spec.Command
	about   spec.Object
	at      spec.SourcedTime
	comment *spec.PendingEvent // nil from the control API
}

func (req commandRequest) workflow() string {
	if req.comment == nil {
		return ""
	}
	return req.comment.Workflow
}

// onControl decides an event from the control API. Whoever can open its socket is authorized.
func (r *reducer) onControl() {
	g := r.Global()
	ticket := r.resetIfRepoReplaced(g.Canonical(r.e.Item))
	// An item can still be stopped and cleaned up after its repository has left the configuration.
	endsOldWork := ticket.Start != 0 && (r.e.Kind == spec.ControlStop || r.e.Kind == spec.ControlCleanup)
	if !g.Watches(r.e.Item.Repo()) && !endsOldWork {
		r.ignore(r.e.Item, spec.UnknownRepo)
		return
	}
	if r.e.Kind == spec.ControlStart && r.e.Data.PullRequest != nil {
		r.notePull(ticket)
	}
	it := r.ownerOf(ticket)
	r.repo = it.Ref.Repo()
	switch r.e.Kind {
	case spec.ControlSubmit:
		r.submit(it)
	case spec.ControlStart, spec.ControlStop, spec.ControlPause, spec.ControlResume, spec.ControlRetry, spec.ControlCleanup:
		r.runCommand(it, commandRequest{command: spec.Command(r.e.Kind.Action()), about: ticketObject(ticket.Ref), at: timeOf(r.e)})
	case spec.ControlRestart:
		r.restart(it)
	case spec.ControlComment, spec.ControlResolve, spec.ControlEdit, spec.ControlReady:
		r.emit(spec.Track(it.Ref, spec.Posted, spec.Detail{}))
	case spec.ControlLink:
		r.onLinkRequest(it)
	case spec.ControlAsk:
		r.onQuestion(it, r.e.Data.Comment)
	case spec.ControlReply:
		r.emit(spec.Track(it.Ref, spec.Posted, spec.Detail{}))
		r.leaveThread(it)
	default:
		r.ignore(it.Ref, spec.Irrelevant)
	}
}

// runCommand carries out a command. If it is refused, runCommand records and returns the reason.
func (r *reducer) runCommand(it *spec.Item, req commandRequest) spec.IgnoreReason {
	if req.command == spec.CommandRestart && !it.Active() && it.Start != 0 {
		req.command = spec.CommandStart
	}
	if req.command == spec.CommandStart && it.Blockers.Heeded && r.objectionToWorkflow(it, req) == "" && !r.predatesLastChange(it, req.at) {
		if it.Blockers.Waiting && it.Status == spec.Running { // an older stop or close must not undo this
			r.emit(spec.Track(it.Ref, spec.BlockersIgnored, spec.Detail{ChangedAt: req.at}))
			return ""
		}
		r.emit(spec.Track(it.Ref, spec.BlockersIgnored, spec.Detail{}))
	}
	if reason := r.refusal(it, req); reason != "" {
		detail := spec.Detail{Command: req.command}
		alreadyStopped := reason == spec.NotStarted && req.command == spec.CommandStop
		if alreadyStopped || reason == spec.AlreadyRunning || reason == spec.AlreadyPaused || reason == spec.NothingToResume {
			detail.ChangedAt = req.at // the item is as the command wants it, and an older change must not undo that
		}
		if reason == spec.NotStarted {
			detail.Pending = req.comment
		}
		r.emit(spec.Ignore(it.Ref, reason, detail))
		return reason
	}
	switch req.command {
	case spec.CommandStart, spec.CommandResume:
		if it.Active() {
			r.resume(it, req.at)
		} else {
			r.start(it, spec.StartRequested, req.about, req.at, req.workflow())
		}
	case spec.CommandStop:
		r.stop(it, spec.StopRequested, spec.Detail{ChangedAt: req.at})
	case spec.CommandPause:
		r.emit(spec.Pause(it.Ref, spec.Detail{ChangedAt: req.at}))
	case spec.CommandRetry:
		r.retry(it)
	case spec.CommandRestart:
		r.restart(it)
	case spec.CommandInterrupt:
		r.interrupt(it)
		r.cancelCarryOn(it)
	case spec.CommandStatus:
		r.tellStatus(it, req.about)
	case spec.CommandHelp:
		r.notice(it, spec.NoticeHelp, spec.Detail{About: req.about})
	case spec.CommandCleanup:
		if it.Status == spec.Closing {
			r.stop(it, spec.StopRequested, spec.Detail{})
		}
		mode := spec.CleanupForced
		if req.comment != nil && predatesRestore(it, req.at.Time) {
			mode = spec.CleanupLate
		}
		r.emit(spec.Cleanup(it.Ref, mode, spec.Detail{}))
	}
	return ""
}

// refusal returns why a command may not run now, or "" if it may.
func (r *reducer) refusal(it *spec.Item, req commandRequest) spec.IgnoreReason {
	c := req.command
	switch {
	case c == spec.CommandStatus, c == spec.CommandHelp:
		return ""
	case c == spec.CommandInterrupt && req.at.Time.Before(it.LastInterrupt): // it would end the turn that a later one began
		return spec.Stale
	case c == spec.CommandInterrupt && it.Active() && !req.at.Time.Before(it.Since): // a later pause does not make it less urgent
		if it.Session.Live() && !it.Session.Confirms {
			return spec.CannotInterrupt
		}
	case c != spec.CommandRetry && r.predatesLastChange(it, req.at):
		return spec.Stale
	case r.objectionToWorkflow(it, req) != "":
		return r.objectionToWorkflow(it, req)
	case c == spec.CommandStart && it.Status == spec.Running:
		return spec.AlreadyRunning
	case c == spec.CommandCleanup && it.Active():
		return spec.StillRunning
	case c == spec.CommandCleanup && !it.Workspace:
		return spec.NothingToClean
	case c == spec.CommandStart, c == spec.CommandCleanup, c == spec.CommandStop && it.Status == spec.Closing:
		return ""
	case !it.Active():
		return spec.NotStarted
	case c == spec.CommandPause && it.Status == spec.Paused:
		return spec.AlreadyPaused
	case c == spec.CommandResume && it.Status != spec.Paused && it.Condition.Situation != spec.SituationDailyBudget:
		return spec.NothingToResume
	case c == spec.CommandRetry && !r.canRetry(it):
		return spec.NothingToRetry
	case c == spec.CommandRestart && !r.canRestart(it):
		return spec.NoSession
	}
	return ""
}

func (r *reducer) canRetry(it *spec.Item) bool {
	waitsToRetry := !it.Backoff.IsZero() || it.Hold == spec.HoldOffline
	isHeldBack := len(it.GaveUp)+len(r.mutedPulls(it))+len(it.Advice.Held) > 0 || it.Workflow.Withheld != 0
	return waitsToRetry || isHeldBack || canRetryTurn(r.Global(), it) || slices.ContainsFunc(it.Requests, isUnposted)
}

// retry sends again what was given up, ends the waits after a failure, and forwards CI and advice again.
func (r *reducer) retry(it *spec.Item) {
	r.retryTurn(it)
	r.repostRequests(it)
	r.renewCheck(it)
	if !it.Backoff.IsZero() {
		r.emit(spec.Track(it.Ref, spec.WaitOver, spec.Detail{Cause: spec.BackoffOver}))
	}
	if outageHolding(r.Global(), it) != nil {
		r.emit(spec.Track(it.Ref, spec.OutageProbeDue, spec.Detail{}))
	}
	for _, d := range slices.Clone(it.GaveUp) {
		r.emit(spec.Deliver(it.Ref, spec.RetryRequested, spec.Detail{Deliveries: []int64{d.ID}, About: d.About}))
	}
	for _, pull := range r.mutedPulls(it) {
		r.emit(spec.Track(it.Ref, spec.CIUnmuted, spec.Detail{Pull: pull.Ref}))
		r.followHead(pull)
	}
	r.unmuteAdvice(it, true)
}

// canRestart reports whether an active item has an agent to end, or has lost one that can be launched again now.
func (r *reducer) canRestart(it *spec.Item) bool {
	return it.Session.HoldsSlot() || it.Session.Phase != spec.PhaseParked && !it.Blockers.Waiting && it.Hold != spec.HoldOffline && r.slotFree(it)
}

func (r *reducer) restart(it *spec.Item) {
	switch {
	case !it.Active():
		r.ignore(it.Ref, spec.NotStarted)
	case !r.canRestart(it):
		r.ignore(it.Ref, spec.NoSession)
	case it.Session.HoldsSlot():
		r.emit(spec.End(it.Ref, spec.Restart, spec.Detail{}))
		r.renewSettings(it, true)
	default:
		r.renewSettings(it, true)
		r.spawn(it)
	}
}
