package dispatch

import (
	"slices"

	"loop/spec"
)

// order is a command from a comment or the control API.
type order struct {
	command spec.Command
	about   spec.Object
	at      spec.SourcedTime
	comment *spec.PendingEvent // nil from the control API
}

// control decides an event from the control API, whose socket is its authorization.
func (r *reducer) control() {
	g := r.Global()
	own := r.present(g.Canonical(r.e.Item))
	// Work in a repository that has left the configuration can still be wound up.
	windingUp := own.Start != 0 && (r.e.Kind == spec.ControlStop || r.e.Kind == spec.ControlCleanup)
	if !g.Watches(r.e.Item.Repo()) && !windingUp {
		r.ignore(r.e.Item, spec.UnknownRepo)
		return
	}
	if r.e.Kind == spec.ControlStart && r.e.Data.PullRequest != nil {
		r.seePull(own)
	}
	it := r.owner(own)
	switch r.e.Kind {
	case spec.ControlStart, spec.ControlStop, spec.ControlPause, spec.ControlResume, spec.ControlRetry, spec.ControlCleanup:
		r.command(it, order{command: spec.Command(r.e.Kind.Action()), about: ticket(own.Ref), at: stampOf(r.e)})
	case spec.ControlRestart:
		r.restart(it)
	case spec.ControlResolve, spec.ControlEdit, spec.ControlReady:
		r.emit(spec.Track(it.Ref, spec.Posted, spec.Detail{}))
	case spec.ControlLink:
		r.explicitLink(it)
	case spec.ControlAsk:
		r.emit(spec.Track(it.Ref, spec.Asked, spec.Detail{}))
	case spec.ControlComment:
		r.emit(spec.Track(it.Ref, spec.Posted, spec.Detail{}))
	case spec.ControlReply:
		r.emit(spec.Track(it.Ref, spec.Posted, spec.Detail{}))
		r.leaveThread(it)
	default:
		r.ignore(it.Ref, spec.Irrelevant)
	}
}

// command carries out an order, or records and returns why not.
func (r *reducer) command(it *spec.Item, o order) spec.IgnoreReason {
	if reason := r.refusal(it, o); reason != "" {
		detail := spec.Detail{Command: o.command}
		// The state that it asked for holds as of now, so an older change must not undo it.
		if reason == spec.AlreadyRunning || reason == spec.AlreadyPaused || reason == spec.NothingToResume ||
			reason == spec.NotStarted && o.command == spec.CommandStop {
			detail.ChangedAt = o.at
		}
		if reason == spec.NotStarted {
			detail.Pending = o.comment
		}
		r.emit(spec.Ignore(it.Ref, reason, detail))
		return reason
	}
	switch o.command {
	case spec.CommandStart, spec.CommandResume:
		if it.Status == spec.Paused {
			r.emit(spec.Resume(it.Ref, spec.Detail{ChangedAt: o.at}))
		} else {
			r.start(it, spec.StartRequested, o.about, o.at)
		}
	case spec.CommandStop:
		r.stop(it, spec.StopRequested, spec.Detail{ChangedAt: o.at})
	case spec.CommandPause:
		r.emit(spec.Pause(it.Ref, spec.Detail{ChangedAt: o.at}))
	case spec.CommandRetry:
		r.retry(it)
	case spec.CommandCleanup:
		if it.Status == spec.Closing {
			r.stop(it, spec.StopRequested, spec.Detail{})
		}
		r.emit(spec.Cleanup(it.Ref, spec.CleanupForced, spec.Detail{}))
	}
	return ""
}

func (r *reducer) refusal(it *spec.Item, o order) spec.IgnoreReason {
	c := o.command
	switch {
	case c != spec.CommandRetry && r.older(it, o.at):
		return spec.Stale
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
	case c == spec.CommandResume && it.Status != spec.Paused:
		return spec.NothingToResume
	case c == spec.CommandRetry && len(it.GaveUp) == 0 && it.Backoff.IsZero() && len(r.muted(it)) == 0:
		return spec.NothingToRetry
	}
	return ""
}

// retry sends again what was given up, ends a backoff and forwards CI again.
func (r *reducer) retry(it *spec.Item) {
	if !it.Backoff.IsZero() {
		r.emit(spec.Track(it.Ref, spec.WaitOver, spec.Detail{Cause: spec.BackoffOver}))
	}
	for _, d := range slices.Clone(it.GaveUp) {
		r.emit(spec.Deliver(it.Ref, spec.RetryRequested, spec.Detail{Deliveries: []int64{d.ID}, About: d.About}))
	}
	for _, pull := range r.muted(it) {
		r.emit(spec.Track(it.Ref, spec.CIUnmuted, spec.Detail{Pull: pull.Ref}))
		r.followHead(pull)
	}
}

func (r *reducer) restart(it *spec.Item) {
	switch s := &it.Session; {
	case !it.Active():
		r.ignore(it.Ref, spec.NotStarted)
	case s.HoldsSlot():
		r.emit(spec.End(it.Ref, spec.Restart, spec.Detail{}))
	case s.Phase != spec.PhaseParked && r.slotFree():
		r.spawn(it)
	default:
		r.ignore(it.Ref, spec.NoSession)
	}
}
