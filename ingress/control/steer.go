package control

import (
	"cmp"
	"context"
	"time"

	"loop/spec"
	"loop/spec/api"
)

// maxAhead is how far this machine's clock may seem ahead of GitHub's through whole seconds and latency alone.
const maxAhead = 5 * time.Second

// deletionsTimeout lets a command at the terminal work while GitHub does not answer.
const deletionsTimeout = 10 * time.Second

// steer returns the handler that records one kind of command. Whether it applies is the reducer's to say.
func (s *Server) steer(kind spec.Kind) func(context.Context, api.Target) (api.Outcome, error) {
	return func(ctx context.Context, target api.Target) (api.Outcome, error) {
		c, err := s.begin(ctx, target, kind == spec.ControlStop || kind == spec.ControlCleanup)
		if err != nil {
			return api.Outcome{}, err
		}
		e := spec.Event{Kind: kind}
		if kind == spec.ControlStart {
			ticket, err := c.ticket(ctx, c.item)
			if err != nil {
				return api.Outcome{}, err
			}
			e.URL = ticket.URL
			if ticket.IsPull {
				e.Data.PullRequest = &ticket
			} else {
				e.Data.Issue = &ticket
			}
		}
		if find := c.opts.FindDeletions; find != nil && (kind == spec.ControlStart || kind == spec.ControlResume || kind == spec.ControlRetry) {
			limited, cancel := context.WithTimeout(ctx, deletionsTimeout)
			defer cancel()
			if err := find(limited, c.item); err != nil {
				c.opts.Log.Warn("cannot tell whether a comment that waits has been deleted", "item", c.item, "error", err)
			}
		}
		// If this machine's clock is ahead, the event would make later commands from GitHub look older than it.
		if now, known := c.opts.GitHub.Clock(); known && time.Since(now) > maxAhead {
			e.Data.Time = now.Truncate(time.Second)
		}
		outcome, err := c.record(ctx, e)
		if err != nil {
			return outcome, notRecorded(err)
		}
		return outcome, nil
	}
}

func (c *call) nudge(ctx context.Context, _ api.Target) (api.Empty, error) {
	c.opts.Nudge(cmp.Or(callerOf(ctx).session, c.item))
	return api.Empty{}, nil
}
