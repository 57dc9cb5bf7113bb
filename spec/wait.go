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

// Wait is a span of time that a decision set. The zero Wait is not set.
type Wait struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

func WaitFor(from time.Time, d time.Duration) Wait { return Wait{From: from, Until: from.Add(d)} }

func (w Wait) IsZero() bool { return w.Until.IsZero() }

// Left is how much of the wait remains. If the clock is set back to before
// From, the wait is over, so that a jump can never make it longer than it was.
func (w Wait) Left(now time.Time) time.Duration {
	if now.Before(w.From) || !now.Before(w.Until) {
		return 0
	}
	return w.Until.Sub(now)
}
