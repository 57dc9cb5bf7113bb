package dispatch

import (
	"slices"
	"strings"

	"loop/dispatch/markdown"
	"loop/spec"
)

// This file has the rules that the engine, the poller and the control API ask about outside a decision.

// StandingOf says how far a text is trusted. Anyone can type loop's marker, so it counts only from the token's own account.
func StandingOf(policy *spec.Policy, author, body string) spec.Standing {
	switch {
	case policy.Self != "" && strings.EqualFold(author, policy.Self) && markdown.SelfAuthored(body):
		return spec.StandingOwn
	case policy.Authorized(author):
		return spec.StandingAuthorized
	case policy.IsReviewer(author):
		return spec.StandingReviewer
	}
	return spec.StandingOutsider
}

// BelongsTo reports whether a ticket is the item itself or one of its pull requests. Its agent writes only on those.
func BelongsTo(ticket *spec.Item, item spec.Ref) bool {
	return ticket.Ref == item || ticket.Pull.Owner == item
}

// MayChange reports whether an item's agent may change ref, a pull request that belongs
// to the item. An agent can link anybody's pull request, so a link by an agent is not enough.
func MayChange(g *spec.Global, item *spec.Item, ref spec.Ref, pull spec.Ticket, linkedByAgent bool) bool {
	isTheWork := ref == item.Ref || ref == item.Via
	openedByAgent := !pull.Fork && (pull.Branch == item.OwnBranch() || markdown.SelfAuthored(pull.Body))
	closesItem := slices.ContainsFunc(markdown.Closes(pull.Body, ref.Repo()), func(issue spec.Ref) bool { return g.Canonical(issue) == item.Ref })
	return isTheWork || openedByAgent || closesItem || !linkedByAgent
}

// CommandIn returns the command that a new comment would be taken to give, or "".
// The poller asks, so that it spends requests only on comments that can have an effect.
func CommandIn(policy *spec.Policy, author, body string) spec.Command {
	if !Steers(policy, author, body) {
		return ""
	}
	if calls := markdown.Read(body).Calls; len(calls) == 1 {
		return calls[0].Command
	}
	return ""
}

// Steers reports whether a new comment could reach an agent or give a command.
func Steers(policy *spec.Policy, author, body string) bool {
	return policy.Authorized(author) && !markdown.SelfAuthored(body)
}

// MayLink reports whether a pull request could be linked to an item, as far as that shows without the item.
// isOwnBranch says whether its branch is one of an item's.
func MayLink(policy *spec.Policy, repo string, pull *spec.Ticket, isOwnBranch bool) bool {
	closesAnIssue := func() bool { return len(markdown.Closes(pull.Body, repo)) > 0 }
	return isOwnBranch && !pull.Fork || policy.Authorized(pull.Author) && closesAnIssue()
}

// IsStartLabel reports whether a label starts an item, with or without naming a workflow.
func IsStartLabel(policy *spec.Policy, label string) bool {
	_, namesWorkflow := labelledWorkflow(policy, label)
	return namesWorkflow || strings.EqualFold(label, policy.Label)
}

// CheckDuplicate says what the earlier sightings of an event, oldest first, mean
// for it. A repeat from the same source is not recorded at all. A sighting by
// another source makes the event a duplicate of the original, which is else 0.
func CheckDuplicate(e *spec.Event, earlier []spec.Sighting) (original int64, repeat bool) {
	for _, sighting := range earlier {
		if sighting.Source == e.Source {
			return 0, true
		}
		// A sighting whose repository was not yet configured had no effect, so it does not count.
		if original == 0 && !slices.Contains(sighting.Reasons, spec.Reason(spec.UnknownRepo)) {
			original = sighting.Seq
		}
	}
	return original, false
}

const (
	// maxRefusals is how often in a row tmux may refuse a screen that looks ready
	// before the ticket must hear of it. A moving screen does that once or twice.
	maxRefusals = 20
	// maxFindFailures is how often in a row a Host may fail to say whether an agent exists before its
	// launch fails. A passing error may hide an agent that has started; the ticket must hear of a lasting one.
	maxFindFailures = 5
)

// WatchLimits returns the limits by which a Host is to read an agent's screen.
func WatchLimits() spec.WatchLimits { return spec.WatchLimits{CRTries: maxRefusals} }
