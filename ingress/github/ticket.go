package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	gh "github.com/google/go-github/v66/github"

	"loop/ingress"
	"loop/spec"
)

// Ticket returns an issue, or a pull request with its head.
func (c *Client) Ticket(ctx context.Context, ref spec.Ref) (spec.Ticket, error) {
	owner, name := splitRepo(ref.Repo())
	issue, _, err := c.api().Issues.Get(ctx, owner, name, ref.Number())
	// Where issues are turned off, the number may still be a pull request's.
	if err == nil && issue.IsPullRequest() || Status(err) == http.StatusGone {
		pull, _, pullErr := c.api().PullRequests.Get(ctx, owner, name, ref.Number())
		if pullErr == nil {
			return pullTicket(pull), nil
		}
		if err == nil || Status(pullErr) != http.StatusNotFound {
			err = pullErr
		}
	}
	if err != nil {
		return spec.Ticket{}, fmt.Errorf("read %s: %w", ref, explain(err))
	}
	return translate(issue), nil
}

// translate reads a ticket by the same rules as one in a webhook.
func translate[T gh.Issue | gh.PullRequest](ticket *T) spec.Ticket {
	raw, _ := json.Marshal(ticket) // it was JSON a moment ago
	return ingress.Ticket(raw)
}

func pullTicket(pull *gh.PullRequest) spec.Ticket {
	ticket := translate(pull)
	ticket.IsPull, ticket.Merged = true, new(pull.GetMerged() || pull.MergedAt != nil)
	return ticket
}
