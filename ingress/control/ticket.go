package control

import (
	"context"
	"math"
	"strings"

	"loop/dispatch"
	"loop/spec"
	"loop/spec/api"
)

// showTicket reads a ticket and its thread. Unless all is asked for, it leaves
// out what no authorized person wrote or started the work on.
func (c *call) showTicket(ctx context.Context, req api.ShowRequest) (api.Ticket, error) {
	from, err := parseBookmark(req.More)
	if err != nil {
		return api.Ticket{}, err
	}
	shown, err := c.ticketText(ctx, req.All)
	if err != nil {
		return api.Ticket{}, err
	}
	r := reading{call: c, shown: &shown, all: req.All}
	switch {
	case from.text.Kind != "":
		err = r.showRestOfText(ctx, from)
	case req.More != "":
		shown.Body = ""
		err = r.showNewest(ctx, from.remarks, false)
	case req.Bounded:
		r.showBody(0, maxBody)
		err = r.showNewest(ctx, wholeThread, req.All)
	default:
		r.whole = true
		r.showBody(0, math.MaxInt)
		err = r.showNewest(ctx, wholeThread, false)
	}
	if err != nil {
		return api.Ticket{}, err
	}
	if req.Images {
		shown.Images, shown.ImagesOmitted = c.saveImages(ctx, r.withImages)
	}
	return shown, nil
}

// ticketText is the ticket without its thread.
func (c *call) ticketText(ctx context.Context, all bool) (api.Ticket, error) {
	now, err := c.ticket(ctx, c.item)
	if err != nil {
		return api.Ticket{}, err
	}
	shown := api.Ticket{
		Item: c.item, URL: spec.PrintableLine(now.URL), IsPull: now.IsPull, State: stateOf(now),
		Author: spec.PrintableLine(now.Author), Standing: c.standing(spec.ObjectTicket, now.Author, now.Body), Text: api.TextCurrent, Thread: []api.Remark{},
	}
	if shown.Branches, err = c.branches(ctx, now); err != nil {
		return api.Ticket{}, err
	}
	text := &now
	if !all && shown.Standing == spec.StandingOutsider {
		if text, err = c.ticketAtStart(ctx); err != nil {
			return api.Ticket{}, err
		}
		if text == nil {
			shown.Text, text = api.TextWithheld, &spec.Ticket{}
		} else {
			shown.Text, shown.Edited = api.TextAtStart, text.Title != now.Title || text.Body != now.Body
		}
	}
	shown.Title, shown.Body = spec.PrintableLine(text.Title), spec.Printable(text.Body)
	return shown, nil
}

// branches are a pull request's own, or those of an issue's checkout if it has had one.
func (c *call) branches(ctx context.Context, ticket spec.Ticket) (api.Branches, error) {
	if ticket.IsPull {
		return pullBranches(ticket), nil
	}
	item, err := c.opts.Ledger.Item(ctx, c.item)
	if err != nil || item.Checkout.Branch == "" && item.Session.Branch == "" {
		return api.Branches{}, err
	}
	base, err := c.base(ctx, item)
	return api.Branches{Branch: spec.PrintableLine(item.OwnBranch()), Base: spec.PrintableLine(base)}, err
}

func pullBranches(pull spec.Ticket) api.Branches {
	return api.Branches{Branch: spec.PrintableLine(pull.Branch), Base: spec.PrintableLine(pull.Base), Fork: pull.Fork, HeadRepo: pull.HeadRepo}
}

// ticketAtStart returns the ticket as the event that started the work saw it, or nil.
func (c *call) ticketAtStart(ctx context.Context) (*spec.Ticket, error) {
	item, err := c.opts.Ledger.Item(ctx, c.item)
	if err == nil && item.Start == 0 && item.Pull.Owner != "" {
		item, err = c.opts.Ledger.Item(ctx, item.Pull.Owner) // it may have been started on this pull request
	}
	if err != nil || item.Start == 0 {
		return nil, err
	}
	events, err := c.opts.Ledger.Events(ctx, item.Start)
	if err != nil || c.global.Canonical(events[0].Item) != c.item {
		return nil, err
	}
	if data := events[0].Data; data.PullRequest != nil {
		return data.PullRequest, nil
	}
	return events[0].Data.Issue, nil
}

// standing says how far a text is trusted. Outside a review, a reviewer is an outsider.
func (c *call) standing(kind spec.ObjectKind, author, body string) spec.Standing {
	standing := dispatch.StandingOf(c.global.PolicyOf(c.item.Repo()), author, body)
	if standing == spec.StandingReviewer && kind != spec.ObjectReview && kind != spec.ObjectInlineComment {
		return spec.StandingOutsider
	}
	return standing
}

// withStanding gives a remark its standing and makes it safe to print.
func (c *call) withStanding(r api.Remark) api.Remark {
	r.Standing = c.standing(r.Kind, r.Author, r.Body)
	r.Body, r.Hunk = spec.Printable(r.Body), shortHunk(r.Hunk)
	for _, line := range []*string{&r.URL, &r.Author, &r.State, &r.Path, &r.Side, &r.StartSide} {
		*line = spec.PrintableLine(*line)
	}
	return r
}

// shortHunk returns a hunk's heading and as much of its end as fits, since it ends at the line that the comment is on.
func shortHunk(hunk string) string {
	lines := strings.Split(spec.Printable(hunk), "\n")
	heading := shortLine(lines[0], maxHunkLine)
	from, room := len(lines), maxHunk-printedSize(heading)
	for ; from > 1; from-- {
		lines[from-1] = shortLine(lines[from-1], maxHunkLine)
		room -= printedSize(lines[from-1]) + 1
		if room < 0 {
			heading += "\n" + ellipsis
			break
		}
	}
	return strings.Join(append([]string{heading}, lines[from:]...), "\n")
}

// isEmptyReview reports a review that only wraps inline comments.
func isEmptyReview(r api.Remark) bool {
	return r.State == "commented" && strings.TrimSpace(r.Body) == ""
}

func stateOf(t spec.Ticket) string {
	switch {
	case t.Merged != nil && *t.Merged:
		return "merged"
	case t.State != "open":
		return "closed"
	case t.Draft != nil && *t.Draft:
		return "draft"
	}
	return "open"
}
