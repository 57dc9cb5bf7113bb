package dispatch

import (
	"slices"

	"loop/spec"
)

// reactionTries bounds the effort for what is only a courtesy. Notices are tried for ever.
const reactionTries = 3

// report decides one of the daemon's own events.
func (r *reducer) report() {
	switch e := r.e; {
	case e.Kind == spec.PolicySet && e.Data.Policy != nil:
		r.emit(spec.Track("", spec.PolicyChanged, spec.Detail{}))
	case e.Data.Post != nil:
		r.postOutcome(e.Data.Post)
	case e.Item == "":
		r.ignore("", spec.Malformed)
	case e.Kind == spec.TimerDue:
		r.timerDue(r.item(e.Item))
	case e.Kind == spec.WorkspaceRemoved:
		r.emit(spec.Track(e.Item, spec.Removed, spec.Detail{}))
	case e.Kind == spec.WorkspaceKept:
		r.emit(spec.Track(e.Item, spec.Kept, spec.Detail{}))
	case e.Kind == spec.BranchPushed:
		r.branchPushed(r.item(e.Item))
	case e.Data.Session != nil:
		r.sessionReport(r.item(e.Item), e.Data.Session)
	default:
		r.ignore(e.Item, spec.Malformed)
	}
}

func (r *reducer) postOutcome(report *spec.PostReport) {
	post := r.Post(report.ID)
	detail := spec.Detail{Post: report.ID}
	switch {
	case post == nil:
		r.ignore(r.e.Item, spec.Stale)
	case r.e.Kind == spec.PostDone:
		r.emit(spec.RecordPost(post.Item, spec.PostSent, detail))
	case report.Permanent, post.Reaction != "" && post.Failures+1 >= reactionTries:
		r.emit(spec.RecordPost(post.Item, spec.PostAbandoned, detail))
	default:
		detail.RetryAt = r.backoff(post.Failures + 1)
		r.emit(spec.RecordPost(post.Item, spec.PostRetried, detail))
	}
}

func (r *reducer) sessionReport(it *spec.Item, report *spec.SessionReport) {
	s := &it.Session
	switch kind := r.e.Kind; {
	case kind == spec.DeliveryConfirmed:
		r.confirmed(it, report)
	case report.Launch != s.Launch || !s.HoldsSlot():
		r.ignore(it.Ref, spec.Stale)
	case kind == spec.SessionStarted && s.Phase == spec.PhaseLaunching:
		r.started(it, report)
	case s.End != "" && (kind == spec.SessionEnded || kind == spec.SessionDied || kind == spec.SessionFailed):
		r.ended(it)
	case kind == spec.SessionFailed && s.Phase == spec.PhaseLaunching:
		r.spawnFailed(it, report)
	case kind == spec.SessionDied:
		r.died(it)
	case kind == spec.SessionChanged && s.Live() && observable(report.Phase):
		r.enter(it, report.Phase)
		if s.End == spec.Parking && (s.Attached || s.Phase != spec.PhaseIdle) {
			r.emit(spec.ChangeSession(it.Ref, spec.Unparked, spec.Detail{}))
		}
	case kind == spec.AgentSignalled:
		r.emit(spec.Track(it.Ref, spec.Signalled, spec.Detail{}))
	case kind == spec.DeliveryPrepared:
		r.prepared(it, report)
	case kind == spec.DeliveryPasted, kind == spec.DeliveryRefused, kind == spec.DeliveryFailed:
		r.pasteOutcome(it, report)
	default:
		r.ignore(it.Ref, spec.Stale)
	}
}

// observable reports a phase that a worker can see in a live pane.
func observable(phase spec.Phase) bool {
	switch phase {
	case spec.PhaseStarting, spec.PhaseIdle, spec.PhaseWorking, spec.PhaseBlocked, spec.PhaseTyping, spec.PhaseUnreachable:
		return true
	}
	return false
}

func (r *reducer) enter(it *spec.Item, phase spec.Phase) {
	r.emit(spec.EnterPhase(it.Ref, phase, spec.Detail{}))
}

func (r *reducer) started(it *spec.Item, report *spec.SessionReport) {
	r.enter(it, spec.PhaseStarting)
	// A pull request started by a comment has had no event that names its head.
	if it.Via != "" && report.Head != "" {
		if pull := r.item(it.Via); pull.Pull.Head == "" {
			r.emit(spec.Track(it.Ref, spec.PullSeen, spec.Detail{Pull: pull.Ref}))
			r.followHead(pull)
		}
	}
}

func (r *reducer) spawnFailed(it *spec.Item, report *spec.SessionReport) {
	if report.Tries > 0 && report.Tries < maxFindFailures {
		r.ignore(it.Ref, spec.MayBeRunning)
		return
	}
	r.enter(it, spec.PhaseDead)
	switch waiting := Waiting(it); {
	case it.Status != spec.Running || len(waiting) == 0:
	case report.Fault != "":
		for _, d := range waiting {
			r.giveUp(it, d, report.Fault, d.Attempts+1)
		}
	case report.Offline:
		r.emit(spec.Hold(it.Ref, spec.HoldOffline, spec.Detail{Deliveries: ids(waiting), RetryAt: r.e.At.Add(offlineWait)}))
	default:
		r.fail(it, waiting, spec.SpawnFailed, 0)
	}
}

// died settles what an agent took with it. The next delivery brings it back.
func (r *reducer) died(it *spec.Item) {
	was := it.Session
	r.enter(it, spec.PhaseDead)
	r.orphans(it)
	r.carryOn(it, was)
	switch {
	case was.Resumed && !was.Ready:
		r.emit(spec.ChangeSession(it.Ref, spec.ResumeFailed, spec.Detail{}))
	case it.Status != spec.Running:
	case !was.Ready:
		r.fail(it, Waiting(it), spec.SpawnFailed, 0)
	case !was.Prompted:
		r.fail(it, Waiting(it), spec.AgentDied, 0)
	case it.Session.Deaths > 1:
		r.fail(it, Waiting(it), spec.AgentDied, it.Session.Deaths)
	}
}

func (r *reducer) ended(it *spec.Item) {
	was := it.Session
	if was.End == spec.Parking {
		r.enter(it, spec.PhaseParked)
	} else {
		r.enter(it, spec.PhaseEnded)
	}
	r.orphans(it)
	if was.End == spec.Restart && it.Active() {
		r.carryOn(it, was)
		r.spawn(it)
	}
}

// carryOn gives an agent that was cut off in mid-turn a prompt, as a resumed one only waits.
func (r *reducer) carryOn(it *spec.Item, was spec.Session) {
	midTurn := was.Phase == spec.PhaseWorking || was.Phase == spec.PhaseBlocked && was.Prompted
	if midTurn && was.Confirms && it.Active() && len(it.Queue) == 0 && !r.gaveUpNow() {
		r.deliver(it, r.e.Seq, spec.Interrupted, spec.Detail{About: ticket(it.Ref)})
	}
}

func (r *reducer) gaveUpNow() bool {
	return slices.ContainsFunc(r.decisions, func(d spec.Decision) bool { return d.Kind == spec.DecideGaveUp })
}
