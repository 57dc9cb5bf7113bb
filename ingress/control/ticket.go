package control

import (
	"context"
	"slices"
	"strings"

	"loop/dispatch/markdown"
	"loop/spec"
	"loop/spec/api"
)

// ShowTicket reads a ticket and its thread. Unless all is asked for, it leaves
// out what no authorized person wrote or started the work on.
func (s *Server) ShowTicket(ctx context.Context, req api.ShowRequest) (api.Ticket, error) {
	c, err := s.begin(ctx, req.Target)
	if err != nil {
		return api.Ticket{}, err
	}
	now, err := c.ticket(ctx, c.item)
	if err != nil {
		return api.Ticket{}, err
	}
	shown := api.Ticket{
		Item: c.item, URL: spec.PrintableLine(now.URL), IsPull: now.IsPull, State: state(now),
		Author: spec.PrintableLine(now.Author), Text: api.TextCurrent, Thread: []api.Remark{},
	}
	text := &now
	if !req.All && c.standing(now.Author, now.Body) == api.Outsider {
		if text, err = c.atStart(ctx); err != nil {
			return api.Ticket{}, err
		}
		if text == nil {
			shown.Text, text = api.TextWithheld, &spec.Ticket{}
		} else {
			shown.Text, shown.Edited = api.TextAtStart, text.Title != now.Title || text.Body != now.Body
		}
	}
	shown.Title, shown.Body = spec.PrintableLine(text.Title), spec.Printable(text.Body)

	thread, err := s.opts.GitHub.Thread(ctx, c.remote(c.item), now.IsPull)
	if err != nil {
		return api.Ticket{}, githubFailure("read the thread of "+string(c.item), err)
	}
	for _, remark := range slices.DeleteFunc(thread, silent) {
		if remark = c.vet(remark); remark.Standing == api.Outsider && !req.All {
			shown.Withheld++
		} else {
			shown.Thread = append(shown.Thread, remark)
		}
	}
	return shown, nil
}

// atStart returns the ticket as the event that started the work saw it, or nil.
func (c *call) atStart(ctx context.Context) (*spec.Ticket, error) {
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

// standing trusts the marker only from the token's own account: anyone can type it.
func (c *call) standing(author, body string) api.Standing {
	policy := &c.global.Policy
	switch {
	case policy.Self != "" && strings.EqualFold(author, policy.Self) && markdown.SelfAuthored(body):
		return api.Own
	case policy.Authorized(author):
		return api.Authorized
	}
	return api.Outsider
}

// vet gives a remark its standing and makes it safe to print.
func (c *call) vet(r api.Remark) api.Remark {
	r.Standing = c.standing(r.Author, r.Body)
	r.Body = spec.Printable(r.Body)
	for _, line := range []*string{&r.URL, &r.Author, &r.State, &r.Path} {
		*line = spec.PrintableLine(*line)
	}
	return r
}

// silent reports a review that only wraps inline comments.
func silent(r api.Remark) bool { return r.State == "commented" && strings.TrimSpace(r.Body) == "" }

func state(t spec.Ticket) string {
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
