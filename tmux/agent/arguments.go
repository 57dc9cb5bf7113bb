package agent

import (
	"path/filepath"
	"slices"
	"strings"
)

func (c *Command) add(args ...string) { c.Argv = append(c.Argv, args...) }

// addOnce appends a switch that the user has not given.
func (c *Command) addOnce(flag string) {
	if !c.has(flag) {
		c.add(flag)
	}
}

// addConversation names the conversation as Claude Code and Gemini take it.
func (c *Command) addConversation() {
	if c.Resumed {
		c.add("--resume", c.Conversation)
	} else {
		c.add("--session-id", c.Conversation)
	}
}

// remove drops switches, and flags with their values. Those before the word that names the agent are a wrapper's, as in `npx -y`.
func (c *Command) remove(agent string, switches, flags []string) {
	start := 1 + max(0, slices.IndexFunc(c.Argv, func(arg string) bool { return strings.HasPrefix(filepath.Base(arg), agent) }))
	kept := slices.Clone(c.Argv[:start])
	for i := start; i < len(c.Argv); i++ {
		name, _, joined := strings.Cut(c.Argv[i], "=")
		switch {
		case slices.Contains(flags, name) && !joined:
			i++
		case !slices.Contains(flags, name) && !slices.Contains(switches, name):
			kept = append(kept, c.Argv[i])
		}
	}
	c.Argv = kept
}

// has reports whether one of the flags is among the arguments.
func (c *Command) has(flags ...string) bool {
	return slices.ContainsFunc(c.Argv, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// value returns what the last use of a flag is given, or "".
func (c *Command) value(flag string) (value string) {
	for i, arg := range c.Argv {
		if joined, ok := strings.CutPrefix(arg, flag+"="); ok {
			value = joined
		} else if arg == flag && i+1 < len(c.Argv) {
			value = c.Argv[i+1]
		}
	}
	return value
}
