package dispatch

import (
	"cmp"
	"slices"

	"loop/spec"
)

// keptText is how many characters the ledger keeps of a text that has no use. They are enough to know it by.
const keptText = 500

// Trimmed returns an event from GitHub without the text that nothing will read again, and reports whether it differs.
// Events are kept for ever, and a busy repository repeats a long description with every push. Record
// it only if Decide makes the same of it, or replay would not agree.
func Trimmed(s Source, e *spec.Event, decisions []spec.Decision) (trimmed spec.Event, differs bool) {
	trimmed = *e
	if e.Source != spec.SourceWebhook && e.Source != spec.SourcePoll {
		return trimmed, false
	}
	has := func(match func(spec.Decision) bool) bool { return slices.ContainsFunc(decisions, match) }
	needsTicket := has(func(d spec.Decision) bool {
		return d.Kind == spec.DecideStart || d.Kind == spec.DecideLink || spec.Is(d.Reason, spec.TextNoted) || spec.Is(d.Reason, spec.Unhandled)
	})
	mayBeDelivered := has(func(d spec.Decision) bool { return d.Kind == spec.DecideDeliver || d.Detail.Pending != nil })
	onWork := !mayBeDelivered && has(func(d spec.Decision) bool { return cmp.Or(s.Item(d.Item), &spec.Item{}).Start != 0 })
	// What anybody first wrote on an item stays whole, for the audit.
	isNew := e.Data.Duplicate == 0 && e.Kind.IsNew()
	needsComment := needsTicket || mayBeDelivered || isNew && onWork

	d := &trimmed.Data
	if !needsTicket {
		for _, ticket := range []**spec.Ticket{&d.Issue, &d.PullRequest} {
			trim(d, ticket, func(t *spec.Ticket) *string { return &t.Body })
		}
	}
	if !needsComment {
		for _, comment := range []**spec.Comment{&d.Comment, &d.Review} {
			trim(d, comment, func(c *spec.Comment) *string { return &c.Body })
		}
		trim(d, &d.CheckRun, func(c *spec.Check) *string { return &c.Summary })
	}
	// The poller's payloads are of loop's own making, so they prove little.
	if !needsComment && (e.Source == spec.SourcePoll && !onWork || d.Trimmed > largeText) {
		trimmed.Payload = nil
	}
	return trimmed, d.Trimmed > 0 || len(trimmed.Payload) != len(e.Payload)
}

// largeText is how many bytes must be cut from a webhook's event for its payload to go too.
const largeText = 4000

// trim replaces a part of an event by a copy whose text is cut, if that is long.
func trim[T any](d *spec.Data, part **T, textOf func(*T) *string) {
	if *part == nil {
		return
	}
	text, count := *textOf(*part), 0
	for i := range text {
		count++
		if count > keptText {
			*part = new(**part)
			*textOf(*part), d.Trimmed = text[:i], d.Trimmed+len(text)-i
			return
		}
	}
}
