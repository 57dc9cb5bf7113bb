package spec

import (
	"context"
	"time"
)

// Backoff is the wait after a number of failures in a row: first, doubled for each further one, up to limit.
func Backoff(first, limit time.Duration, failures int) time.Duration {
	wait := first
	for ; failures > 1 && 0 < wait && wait < limit; failures-- {
		wait = min(2*wait, limit)
	}
	return wait
}

// Sleep returns after d, or with ctx's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Wakeup wakes a goroutine that waits on it. It needs a capacity of one.
type Wakeup chan struct{}

// Send never blocks: several calls that have not been received count as one.
func (w Wakeup) Send() {
	select {
	case w <- struct{}{}:
	default:
	}
}

type noWaiting struct{}

// WithoutWaiting marks the calls that are to fail at once, and not wait, if a rate limit holds.
func WithoutWaiting(ctx context.Context) context.Context {
	return context.WithValue(ctx, noWaiting{}, true)
}

// MayWait reports whether a call may wait this long for a rate limit to end.
func MayWait(ctx context.Context, wait time.Duration) bool {
	deadline, hasDeadline := ctx.Deadline()
	return ctx.Value(noWaiting{}) == nil && (!hasDeadline || time.Until(deadline) >= wait)
}
