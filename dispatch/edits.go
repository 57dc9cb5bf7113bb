package dispatch

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"loop/spec"
)

// An item keeps digests of its title and description. That tells an edit which the poller finds from one
// that a webhook has brought, and a person's edit from the agent's own, which comes from the same account.

func ticketOf(e *spec.Event) *spec.Ticket { return cmp.Or(e.Data.Issue, e.Data.PullRequest) }

func textOf(t *spec.Ticket) spec.TicketText {
	return spec.TicketText{Title: ticketDigest(t.Title), Body: ticketDigest(t.Body), Updated: t.Updated}
}

// ticketDigest leaves out the white space that GitHub may change.
func ticketDigest(text string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")))))
}

// IsEdited reports whether a ticket shows a newer title or description than its item has.
func IsEdited(it *spec.Item, t *spec.Ticket) bool {
	now := textOf(t)
	return !now.Updated.Before(it.Text.Updated) && (now.Title != it.Text.Title || now.Body != it.Text.Body)
}

// onTicketEdited decides an edit of an active item's own ticket. The poller gives the ticket's author as the actor.
func (r *reducer) onTicketEdited(it *spec.Item) {
	t := ticketOf(r.e)
	// The poller may have been first, and have taken the edit for a stranger's.
	editorNowKnown := it.Text.EditorUnknown && r.e.Source == spec.SourceWebhook && !t.Updated.Before(it.Text.Updated)
	if !IsEdited(it, t) && !editorNowKnown {
		r.ignoreUnlessNoted(it, spec.Duplicate)
		return
	}
	// If the start did not show the description, the poller's first sight of it is no edit.
	firstSight := it.Text.Body == "" && r.e.Source == spec.SourcePoll && !t.IsPull && (it.Title == t.Title || it.Via != "")
	var detail spec.Detail
	if r.e.Source == spec.SourcePoll && !r.policy().Authorized(r.e.Actor) {
		detail.Cause = spec.Unauthorized.Cause()
	}
	r.emit(spec.Track(it.Ref, spec.TextNoted, detail))
	switch {
	case firstSight:
	case !r.policy().Authorized(r.e.Actor):
		r.ignore(it.Ref, spec.Unauthorized)
	default:
		r.deliver(it, r.e.Seq, spec.TicketEdited, spec.Detail{About: ticketObject(it.Ref)})
	}
}

// applyOwnEdit notes what the agent is about to write, before GitHub can report it.
func applyOwnEdit(it *spec.Item, edit *spec.Ticket) {
	if edit.Title != "" {
		it.Text.Title = ticketDigest(edit.Title)
	}
	if edit.Body != "" {
		it.Text.Body = ticketDigest(edit.Body)
	}
}
