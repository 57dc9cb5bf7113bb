package dispatch

import (
	"reflect"
	"slices"

	"loop/spec"
)

// This file has what an item keeps from its start: its settings, its ports and its set-up.

// configuredFor returns the settings that an item would take now. A workspace keeps its host.
func configuredFor(s Source, it *spec.Item) spec.Settings {
	p := policyOf(s, it)
	settings := spec.Settings{Profile: p.Profile, Command: p.Command, Host: p.Host, Sandboxed: p.Sandboxed, Branch: p.Branch, Base: p.Base}
	if it.Session.Dir != "" && it.Settings.Host != p.Host {
		settings.Host, settings.Sandboxed = it.Settings.Host, it.Settings.Sandboxed
	}
	return settings
}

// renewSettings comes before a launch. An item keeps its settings, unless the last launch failed with them, or an earlier
// release recorded none. A restart that a person asks for also takes new options for the same agent.
func (r *reducer) renewSettings(it *spec.Item, asked bool) {
	kept, now := it.Settings, configuredFor(r, it)
	options := kept
	options.Command = now.Command
	isSameAgent := kept.Profile == now.Profile && kept.Profile != "generic" && slices.Equal(kept.Command[:min(1, len(kept.Command))], now.Command[:min(1, len(now.Command))])
	mayChange := kept.Failed || kept.Profile == ""
	if !mayChange && asked && isSameAgent {
		mayChange, now = true, options
	}
	kept.Failed = false
	if mayChange && !reflect.DeepEqual(kept, now) {
		r.emitSinceRules2(spec.Track(it.Ref, spec.SettingsRenewed, spec.Detail{Settings: &now}))
	}
}

// portFor returns an item's first port. It keeps that until its workspace is removed, as a teardown may need it.
// If all are taken, it gets those of an item that is over.
func (r *reducer) portFor(it *spec.Item) int {
	holders := r.Global().Ports
	block := slices.Index(holders, it.Ref)
	if block < 0 {
		block = slices.Index(holders, "")
	}
	if block < 0 && len(holders) < spec.PortBlocks {
		block = len(holders)
	}
	if block < 0 {
		block = slices.IndexFunc(holders, func(ref spec.Ref) bool { return !r.Item(ref).Open() })
	}
	if block < 0 || r.underRules1() {
		return 0
	}
	return spec.FirstPort + block*spec.PortsEach
}

// applyPort gives an item its ports, or with 0 takes them back.
func (s *State) applyPort(it *spec.Item, port int) {
	if port == it.Port {
		return
	}
	g := s.global()
	g.Ports = slices.Clone(g.Ports)
	if old := slices.Index(g.Ports, it.Ref); old >= 0 {
		g.Ports[old] = ""
	}
	it.Port = port
	if port == 0 {
		return
	}
	block := (port - spec.FirstPort) / spec.PortsEach
	if block == len(g.Ports) {
		g.Ports = append(g.Ports, "")
	}
	if former := g.Ports[block]; former != "" {
		s.item(former).Port = 0
	}
	g.Ports[block] = it.Ref
}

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
