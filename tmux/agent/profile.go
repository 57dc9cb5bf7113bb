// Package agent knows the coding agents: how each is launched and resumed, what
// its screen means, and how it says what it has consumed. It never calls tmux.
//
// With no Profile.Gap, the paste and the CR go in one call under PasteGuard. With one,
// paste, wait until the box Holds the text, wait Gap and send the CR under
// SubmitGuard; the same goes for a CR that a crash left over. Pasted text looks
// like a draft, so while a CR is owed, Phase says typing and SubmitGuard decides.
package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
	"loop/spec/config"
)

// Profile is one agent, as data. Each has a file of its own.
type Profile struct {
	Name string
	// Gap is how long the agent needs between showing a paste and taking its CR.
	Gap time.Duration
	// Confirms says that the agent signals what it consumed and when it is idle.
	Confirms bool
	// MidTurn says that a paste cannot answer a dialog that has just opened, so
	// that the agent can be pasted into while it works.
	MidTurn bool
	// Forgets says that the agent may drop a prompt from its history when the turn fails or is interrupted.
	Forgets bool

	// start adds the profile's arguments and environment to the user's.
	start func(Launch, *Command) error
	// trust spares the agent its folder-trust dialog in Launch.Dir, and distrust
	// takes that back, if it outlasts a launch.
	trust, distrust func(Launch, *Command) error
	// allow lets the agent run what the rules allow without asking.
	allow func(Launch, rules, *Command) error
	// neverAsks reports whether the user has turned the agent's permission checks off.
	neverAsks func(c Command, getenv func(name string) string) bool
	// ownsID says that loop chooses the conversation id, not the agent.
	ownsID bool
	// startsByHook says that the agent shows its box before it is ready, and only its first hook tells.
	startsByHook bool
	// box recognises the input box. It is nil if the screen is unknown.
	box *box
	// These match the terminal's title. readyTitle is for an agent that shows its box too early.
	readyTitle, dialogTitle, busyTitle *pattern
	// read says what one line of the agent's transcript means.
	read func(line gjson.Result) entry
	// log says what it shows a person.
	log func(line gjson.Result) []spec.LogLine
	// subagentDir names the folder, beside a transcript, with those of its subagents.
	subagentDir func(conversation string) string

	// readOnly puts the agent in its read-only mode, and leaveReadOnly takes a resumed conversation out of it.
	readOnly      func(*Command)
	leaveReadOnly func(Launch, *Command)

	// hookHidesDialog says that no dialog shows while a request's hook waits.
	hookHidesDialog bool
	// asksInTurn says that the agent makes no request before the last is over.
	asksInTurn bool
	// placeholder must stand in the box when a turn is interrupted.
	placeholder string
	// stopCommand ends the commands that an interrupted turn has left. The patterns match what the agent prints for each of the two.
	stopCommand                  string
	interruptedLine, stoppedLine *pattern

	command        []string
	trustWorkspace bool
	allowGit       bool
	allowed        []string // agent.allow
	ready, blocked *pattern // the user's
}

var profiles = map[string]Profile{
	claude.Name:  claude,
	codex.Name:   codex,
	gemini.Name:  gemini,
	generic.Name: generic,
}

// New returns the profile that cfg names, with cfg's command and patterns.
func New(cfg config.Agent) (*Profile, error) {
	p, ok := profiles[cfg.Profile]
	if !ok {
		names := strings.Join(slices.Sorted(maps.Keys(profiles)), ", ")
		return nil, fmt.Errorf("agent.profile %q is unknown: use one of %s", cfg.Profile, names)
	}
	if len(cfg.Command) == 0 {
		return nil, fmt.Errorf("agent.command is empty: name the program that the %s profile runs", p.Name)
	}
	p.command, p.trustWorkspace, p.allowGit, p.allowed = cfg.Command, cfg.TrustWorkspace, cfg.AllowGit, cfg.Allow
	var err error
	if p.ready, err = compile(cfg.ReadyPattern); err != nil {
		return nil, fmt.Errorf("agent.readyPattern: %w", err)
	}
	if p.blocked, err = compile(cfg.BlockedPattern); err != nil {
		return nil, fmt.Errorf("agent.blockedPattern: %w", err)
	}
	return &p, nil
}
