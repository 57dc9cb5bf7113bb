package dispatch

import (
	"slices"
	"strings"

	"loop/dispatch/markdown"
	"loop/spec"
)

// StandingOf says how far a text is trusted. Anyone can type loop's marker, so it counts only from the token's own account.
func StandingOf(policy *spec.Policy, author, body string) spec.Standing {
	switch {
	case policy.Self != "" && strings.EqualFold(author, policy.Self) && markdown.SelfAuthored(body):
		return spec.StandingOwn
	case policy.Authorized(author):
		return spec.StandingAuthorized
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
