package dispatch

import (
	"slices"

	"loop/spec"
)

func (r *reducer) onSessionReport(it *spec.Item, report *spec.SessionReport) {
	s := &it.Session
	switch kind := r.e.Kind; {
	case kind == spec.DeliveryConfirmed:
		r.onConfirmed(it, report)
	case kind == spec.SessionFound:
		r.onFound(it, report)
	case kind == spec.SessionAhead && it.Cleanup != "": // it need not have an agent
		r.onAhead(it, report)
	case report.Launch != s.Launch || !s.HoldsSlot():
		r.ignore(it.Ref, spec.Stale)
	case kind == spec.SessionStarted && s.Phase == spec.PhaseLaunching:
		r.onStarted(it, report)
	case kind == spec.SetupStarted && s.Phase == spec.PhaseLaunching:
		r.emit(spec.Track(it.Ref, spec.SetupBegun, spec.Detail{}))
	case kind == spec.SetupFinished && s.Phase == spec.PhaseLaunching:
		r.onSetupFinished(it, report.Run)
	case s.End != "" && (kind == spec.SessionEnded || kind == spec.SessionDied || kind == spec.SessionFailed):
		r.onEnded(it)
	case kind == spec.SessionFailed && s.Phase == spec.PhaseLaunching:
		r.onSpawnFailed(it, report)
	case kind == spec.SessionDied:
		r.onDied(it)
	case kind == spec.SessionChanged && s.Live() && isLivePhase(report.Phase):
		r.enterPhase(it, report.Phase)
		if s.End == spec.Parking && (s.Attached || s.Phase != spec.PhaseIdle) {
			r.emit(spec.ChangeSession(it.Ref, spec.Unparked, spec.Detail{}))
		}
	case kind == spec.AgentSignalled:
		r.onSignal(it, report)
	case kind == spec.AgentProgressed:
		r.onProgress(it, report)
	case kind == spec.AgentInterrupted && !it.Turn.Interrupt.IsZero():
		r.emit(spec.ChangeTurn(it.Ref, spec.TurnInterrupted, spec.Detail{}))
	case report.Request != nil:
		r.onRequestReport(it, report.Request)
	case kind == spec.SessionAhead:
		r.onAhead(it, report)
	case kind == spec.DeliveryPrepared:
		r.onPrepared(it, report)
	case kind == spec.DeliveryPasted, kind == spec.DeliveryRefused, kind == spec.DeliveryFailed:
		r.onPasteOutcome(it, report)
	default:
		r.ignore(it.Ref, spec.Stale)
	}
}

// isLivePhase reports whether a worker can see this phase in a live pane.
func isLivePhase(phase spec.Phase) bool {
	switch phase {
	case spec.PhaseStarting, spec.PhaseIdle, spec.PhaseWorking, spec.PhaseBlocked, spec.PhaseTyping, spec.PhaseUnreachable:
		return true
	}
	return false
}

// enterPhase records an agent's new phase. It also counts the agent's deaths in
// mid-turn, so that a prompt which kills it every time is given up in the end.
func (r *reducer) enterPhase(it *spec.Item, phase spec.Phase) {
	before := it.Session
	inTurn := before.Prompted && (before.Phase != spec.PhaseIdle || len(Unconfirmed(it)) > 0)
	r.emit(spec.EnterPhase(it.Ref, phase, spec.Detail{}))
	switch {
	case r.e.Kind == spec.SessionDied && before.Confirms && inTurn:
		r.emitSinceRules2(spec.Track(it.Ref, spec.DeathCounted, spec.Detail{}))
	case before.Phase == spec.PhaseWorking && phase == spec.PhaseIdle:
		r.clearDeaths(it)
	}
}

func (r *reducer) clearDeaths(it *spec.Item) {
	if it.Session.Deaths > 0 {
		r.emitSinceRules2(spec.Track(it.Ref, spec.DeathsCleared, spec.Detail{}))
	}
}

func (r *reducer) onStarted(it *spec.Item, report *spec.SessionReport) {
	r.endOutage(outageHolding(r.Global(), it), it.Ref)
	r.enterPhase(it, spec.PhaseStarting)
	// A pull request started by a comment has had no event that names its head.
	if it.Via != "" && report.Head != "" {
		if pull := r.item(it.Via); pull.Pull.Head == "" {
			r.emit(spec.Track(it.Ref, spec.PullSeen, spec.Detail{Pull: pull.Ref}))
			r.followHead(pull)
		}
	}
}

func (r *reducer) onSpawnFailed(it *spec.Item, report *spec.SessionReport) {
	if report.Tries > 0 && report.Tries < maxFindFailures {
		r.ignore(it.Ref, spec.MayBeRunning)
		return
	}
	r.enterPhase(it, spec.PhaseDead)
	if !report.Offline && !report.Busy {
		r.endOutage(outageHolding(r.Global(), it), it.Ref)
	}
	switch waiting := Waiting(it); {
	case it.Status != spec.Running || len(waiting) == 0:
	case report.Fault != "":
		for _, d := range waiting {
			r.giveUp(it, d, report.Fault, d.Attempts+1)
		}
	case report.Unavailable:
		wait := minProbeWait
		if it.Condition.Situation == spec.SituationNoHost {
			wait = min(max(r.e.At.Sub(it.Condition.Since), wait), maxProbeWait)
		}
		r.emit(spec.Hold(it.Ref, spec.HoldNoHost, spec.Detail{Deliveries: ids(waiting), RetryAt: r.e.At.Add(wait)}))
	case report.Offline && r.underRules1():
		r.emit(spec.Hold(it.Ref, spec.HoldOffline, spec.Detail{Deliveries: ids(waiting), RetryAt: r.e.At.Add(maxProbeWait)}))
	case report.Offline, report.Busy:
		r.onOutage(it)
	default:
		r.failAttempt(it, waiting, spec.SpawnFailed, 0)
	}
}

// onDied deals with the deliveries of an agent that has exited. The next delivery launches another.
func (r *reducer) onDied(it *spec.Item) {
	before, wasToStop := it.Session, isToStop(it)
	r.enterPhase(it, spec.PhaseDead)
	r.requeueLost(it)
	if !wasToStop {
		r.promptIfInterrupted(it, before)
	}
	switch {
	case before.Resumed && !before.Ready:
		r.emit(spec.ChangeSession(it.Ref, spec.ResumeFailed, spec.Detail{}))
	case it.Status != spec.Running:
	case !before.Ready:
		r.failAttempt(it, Waiting(it), spec.SpawnFailed, 0)
	case !before.Prompted:
		r.failAttempt(it, Waiting(it), spec.AgentDied, 0)
	case it.Session.Deaths > 1:
		r.failAttempt(it, Waiting(it), spec.AgentDied, it.Session.Deaths)
	}
}

// isToStop reports an agent that is not to carry on by itself with the turn that it is in.
func isToStop(it *spec.Item) bool {
	return !it.Turn.Interrupt.IsZero() || it.Spent.Over != "" || !it.Turn.CarryOn.IsZero()
}

func (r *reducer) onEnded(it *spec.Item) {
	before, wasToStop := it.Session, isToStop(it)
	if before.End == spec.Parking {
		r.enterPhase(it, spec.PhaseParked)
	} else {
		r.enterPhase(it, spec.PhaseEnded)
	}
	r.requeueLost(it)
	if before.End == spec.Restart && it.Active() {
		if !wasToStop {
			r.promptIfInterrupted(it, before)
		}
		r.spawn(it)
	}
}

// promptIfInterrupted tells an agent that was cut off in mid-turn to carry on. Without a prompt, a resumed agent only waits.
func (r *reducer) promptIfInterrupted(it *spec.Item, before spec.Session) {
	midTurn := before.Phase == spec.PhaseWorking || before.Phase == spec.PhaseBlocked && before.Prompted
	justGaveUp := slices.ContainsFunc(r.decisions, func(d spec.Decision) bool { return d.Kind == spec.DecideGaveUp })
	needsPrompt := it.Active() && len(it.Queue) == 0 && !justGaveUp
	if midTurn && before.Confirms && needsPrompt {
		r.deliver(it, r.e.Seq, spec.Interrupted, spec.Detail{About: ticketObject(it.Ref)})
	}
}
