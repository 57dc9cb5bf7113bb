package dispatch

import (
	"reflect"
	"slices"

	"loop/spec"
)

// This file has the settings that an item keeps from its start.

// configuredFor returns the settings that an item would take now. A workspace keeps its host.
func configuredFor(s Source, it *spec.Item) spec.Settings {
	p := policyOf(s, it)
	settings := spec.Settings{Profile: p.Profile, Command: p.Command, Host: p.Host, Sandboxed: p.Sandboxed, Branch: p.Branch, Base: p.Base, Dir: p.Dir, Patterns: p.Patterns}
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
	options.Command, options.Patterns = now.Command, now.Patterns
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

// KeptPatterns returns the patterns that an item started with, if the configured ones are now for another program.
// Otherwise it returns nil, and a reload can correct them.
func KeptPatterns(g *spec.Global, it *spec.Item) *spec.Patterns {
	kept, p := it.Settings, g.PolicyOf(it.Ref.Repo())
	if kept.Profile == "" || kept.Profile == p.Profile && (p.Profile != "generic" || slices.Equal(kept.Command, p.Command)) {
		return nil
	}
	return new(kept.Patterns)
}
