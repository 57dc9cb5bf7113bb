package github

import (
	"context"
	"fmt"
	"net/http"

	"loop/ingress"
	"loop/spec"
)

// Ticket returns an issue, or a pull request with its head.
func (c *Client) Ticket(ctx context.Context, ref spec.Ref) (spec.Ticket, error) {
	page, err := c.Get(ctx, fmt.Sprintf("repos/%s/issues/%d", ref.Repo(), ref.Number()), "")
	// Where issues are turned off, the number may still be a pull request's.
	if err == nil && ingress.Ticket(page.Body).IsPull || Status(err) == http.StatusGone {
		pull, pullErr := c.Get(ctx, fmt.Sprintf("repos/%s/pulls/%d", ref.Repo(), ref.Number()), "")
		if pullErr == nil {
			ticket := ingress.Ticket(pull.Body)
			ticket.IsPull = true
			return ticket, nil
		}
		if err == nil || Status(pullErr) != http.StatusNotFound {
			err = pullErr
		}
	}
	if err != nil {
		return spec.Ticket{}, fmt.Errorf("read %s: %w", ref, err)
	}
	return ingress.Ticket(page.Body), nil
}
