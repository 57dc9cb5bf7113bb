package dispatch

import (
	"cmp"
	"slices"

	"loop/spec"
)

func (s *State) applySession(it *spec.Item, e *spec.Event, d *spec.Decision) {
	session := &it.Session
	switch {
	case d.Kind == spec.DecideWait && d.Detail.Cause == spec.KeepsPlace:
		g := s.global()
		before := slices.DeleteFunc(slices.Clone(g.SlotQueue), func(ref spec.Ref) bool { return s.Item(ref).Queue[0].ID > it.Queue[0].ID })
		g.SlotQueue = slices.Insert(g.SlotQueue, len(before), it.Ref)
	case d.Kind == spec.DecideWait:
		s.global().SlotQueue = with(s.global().SlotQueue, it.Ref)
	case d.Kind == spec.DecideEnd:
		session.End = spec.EndReason(d.Reason)
	case d.Kind == spec.DecideSpawn:
		old := *session
		*session = spec.Session{Launch: e.Seq, LaunchedAt: e.At, Phase: spec.PhaseLaunching, Changed: e.At, Deaths: old.Deaths}
		it.Workspace, session.Name, session.Dir = true, old.Name, old.Dir
		session.Mode, it.TornDown, it.Settings.Failed = it.Workflow.Mode(), false, false
		s.applyPort(it, d.Detail.Port)
		if spec.Is(d.Reason, spec.SameConversation) {
			session.Profile, session.Conversation, session.Transcript = old.Profile, old.Conversation, old.Transcript
			session.Resumable, session.HasStandingRules = true, old.HasStandingRules
		}
		g := s.global()
		g.Slots, g.SlotQueue = with(g.Slots, it.Ref), without(g.SlotQueue, it.Ref)
	case spec.Is(d.Reason, spec.AgentAdopted):
		s.applyAdoption(it, e)
	case spec.Is(d.Reason, spec.Unparked):
		session.End = ""
	case spec.Is(d.Reason, spec.ResumeFailed):
		session.Resumable, session.Conversation, session.Transcript = false, "", ""
	default:
		if phase := spec.Phase(d.Reason); session.Phase == spec.PhaseWorking && phase != spec.PhaseWorking && !s.underRules1() {
			applyWorkEnded(it, e, phase)
		}
		applyPhase(it, e, spec.Phase(d.Reason))
		if !session.HoldsSlot() {
			s.global().Slots = without(s.global().Slots, it.Ref)
		}
	}
}

// unknownStart is why the workspace of an item is kept whose agent was found and ended.
const unknownStart = "its agent was ended, as the ledger lacks its start: start the item again to go on"

func (s *State) applyAdoption(it *spec.Item, e *spec.Event) {
	report := e.Data.Session
	prompted := report.Adopted.Prompted
	if host, p := report.Adopted.Host, policyOf(s, it); host != it.Settings.Host { // its checkout is there, and so is its next agent
		it.Settings.Host, it.Settings.Sandboxed = host, host == p.Host && p.Sandboxed
	}
	it.Session = spec.Session{
		Process: report.Process, Adopted: report.Adopted, Launch: e.Seq, LaunchedAt: e.At, Phase: spec.PhaseStarting, Changed: e.At,
		Resumed: report.Resumed, Resumable: report.Resumed || prompted && report.Confirms,
		HasStandingRules: prompted, Ready: prompted, Prompted: prompted,
	}
	// A cleanup that was due is older than this agent's work.
	it.Checkout, it.Workspace, it.Cleanup, it.Backoff, it.Offline = report.Checkout, true, "", spec.Wait{}, false
	it.Restored = e.At
	if !it.Active() && it.Status != spec.Closing {
		it.Leftover = unknownStart
	}
	s.resetBlockers(it, spec.Blockers{})
	g := s.global()
	g.Slots, g.SlotQueue = with(g.Slots, it.Ref), without(g.SlotQueue, it.Ref)
}

func applyPhase(it *spec.Item, e *spec.Event, phase spec.Phase) {
	s, report := &it.Session, e.Data.Session
	switch e.Kind {
	case spec.SessionStarted:
		old := s.Process
		s.Process, s.Resumed, s.NoticePosted = report.Process, report.Resumed, false
		it.Checkout, it.Blockers, it.Offline = report.Checkout, spec.Blockers{}, false
		it.NoHost = ""
		if s.Resumed {
			s.Conversation, s.Transcript = cmp.Or(s.Conversation, old.Conversation), cmp.Or(s.Transcript, old.Transcript)
		} else {
			s.Resumable, s.HasStandingRules = false, false
		}
	case spec.SessionChanged:
		if s.Attached && !report.Attached && phase == spec.PhaseIdle {
			s.Changed = e.At // idle time counts from when the person detached
		}
		s.Attached = report.Attached
	}
	switch phase {
	case spec.PhaseIdle, spec.PhaseWorking:
		s.Ready, s.NoticePosted = true, false
	case spec.PhaseTyping:
		s.Ready = true
	case spec.PhaseDead, spec.PhaseParked, spec.PhaseEnded:
		s.End, s.Pane, s.Attached, it.Turn.Interrupt = "", "", false, spec.Wait{}
		if it.Setup == spec.SetupRunning {
			it.Setup = ""
		}
	}
	if phase != s.Phase {
		s.Phase, s.Changed = phase, e.At
	}
}
