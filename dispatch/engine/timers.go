package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"loop/dispatch"
	"loop/spec"
)

const (
	// maxSleep bounds the delay after a suspend or a jump of the clock, which Go's timers do not see.
	maxSleep = 10 * time.Second
	// While commits follow each other closely, every item's waits are checked after a rest.
	// It grows with their number, so that the checks take the same share of the time.
	minRest, restPerItem, maxRest = 10 * time.Millisecond, 500 * time.Microsecond, 250 * time.Millisecond
	// retryAfterError is the pause before a timer that could not be recorded is tried again.
	retryAfterError = time.Second
)

// Run turns the ends of waits into events, until ctx ends.
func (e *Engine) Run(ctx context.Context) error {
	changed := make(spec.Wakeup, 1)
	defer e.Subscribe(func(spec.Change) { changed.Send() })()
	for {
		sleep, err := e.Tick(ctx)
		if err != nil {
			sleep = retryAfterError
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(sleep):
		case <-changed:
			time.Sleep(e.rest())
		}
	}
}

func (e *Engine) rest() time.Duration {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return min(max(time.Duration(len(e.work.Items))*restPerItem, minRest), maxRest)
}

// Tick records a timer.due event for each item with a wait that is over, and
// returns how soon to call it again.
func (e *Engine) Tick(ctx context.Context) (time.Duration, error) {
	now, sleep := e.now(), maxSleep
	var due []spec.Event
	e.mu.RLock()
	for _, it := range e.work.Items {
		// Due reads only open items, so it needs no cache.
		if left, needed := dispatch.Due(source{open: &e.work.Records}, it, now); needed {
			sleep = min(sleep, max(left, time.Millisecond))
			if left == 0 {
				due = append(due, spec.Event{Source: spec.SourceLoop, Kind: spec.TimerDue, Item: it.Ref})
			}
		}
	}
	e.mu.RUnlock()
	if len(due) == 0 {
		return sleep, nil
	}
	slices.SortFunc(due, func(a, b spec.Event) int { return cmp.Compare(a.Item, b.Item) })
	entries, err := e.Submit(ctx, due...)
	for _, entry := range entries {
		if spec.Is(entry.Decisions[0].Reason, spec.Unhandled) {
			return maxSleep, nil // the timer is still due, and firing it again at once would fill the disk
		}
	}
	return sleep, err
}
