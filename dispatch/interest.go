package dispatch

import (
	"strings"

	"loop/dispatch/markdown"
	"loop/spec"
)

// CommandIn returns the command that a new comment would be taken to give, or "".
// The poller asks, so that it spends requests only on comments that can have an effect.
func CommandIn(policy *spec.Policy, author, body string) spec.Command {
	if !policy.Authorized(author) || markdown.SelfAuthored(body) {
		return ""
	}
	if commands, _ := markdown.Commands(body); len(commands) == 1 {
		return commands[0]
	}
	return ""
}

// IsStartLabel reports whether a label is the one that starts an item.
func IsStartLabel(policy *spec.Policy, label string) bool {
	return strings.EqualFold(label, policy.Label)
}
