package dispatch

import (
	"loop/spec"
)

// MayRunScripts reports whether loop may run the repository's scripts in an item's checkout with nobody's permission.
// isFork is what a launch has just found.
func MayRunScripts(it *spec.Item, isFork bool) bool {
	return it.Settings.Sandboxed || !isFork && !isForeignCode(it) && it.Setup != spec.SetupSkipped
}

// NeedsSetup reports whether workspace.setup comes before a launch. isNew says that the checkout has just been made.
func NeedsSetup(g *spec.Global, it *spec.Item, isNew bool) bool {
	isOver := it.Setup == spec.SetupDone && !isNew || it.Setup == spec.SetupSkipped
	return g.PolicyOf(it.Ref.Repo()).Setup && !isOver
}

func (r *reducer) onSetupFinished(it *spec.Item, run *spec.ScriptRun) {
	switch {
	case run.Skipped:
		r.emit(spec.Track(it.Ref, spec.SetupLeftOut, spec.Detail{}))
		r.notice(it, spec.NoticeSetupSkipped, spec.Detail{About: conversationOf(it)})
	case !run.Failed():
		r.emit(spec.Track(it.Ref, spec.SetupPassed, spec.Detail{}))
	case it.Session.End != "":
		r.onEnded(it)
	default:
		r.endOutage(outageHolding(r.Global(), it), it.Ref)
		r.enterPhase(it, spec.PhaseDead)
		if it.Status == spec.Running {
			r.failAttempt(it, Waiting(it), spec.SetupFailed, 0)
		}
	}
}
