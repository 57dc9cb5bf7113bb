package spec

import "time"

// Backoff is the wait after a number of failures in a row: first, doubled for each further one, up to limit.
func Backoff(first, limit time.Duration, failures int) time.Duration {
	wait := first
	for ; failures > 1 && 0 < wait && wait < limit; failures-- {
		wait = min(2*wait, limit)
	}
	return wait
}
