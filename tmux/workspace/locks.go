package workspace

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"loop/spec/host"
)

// stalledAfter is how long a launch waits for one other item's fetch. It holds an agent slot meanwhile.
const stalledAfter = 3 * time.Second

// locks are mutexes by name, which can be waited for with a context.
type locks struct{ byName sync.Map }

type namedLock struct {
	*semaphore.Weighted
	holders atomic.Int64 // how many it has had
}

func (l *locks) named(name string) *namedLock {
	value, _ := l.byName.LoadOrStore(name, &namedLock{Weighted: semaphore.NewWeighted(1)})
	return value.(*namedLock)
}

func (l *locks) lock(ctx context.Context, name string) (unlock func(), err error) {
	mutex := l.named(name)
	if err := mutex.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	mutex.holders.Add(1)
	return func() { mutex.Release(1) }, nil
}

// lockUnlessStalled waits as long as the lock keeps changing hands, and otherwise fails with host.ErrBusy.
func (l *locks) lockUnlessStalled(ctx context.Context, name string) (unlock func(), err error) {
	for {
		before := l.named(name).holders.Load()
		limited, cancel := context.WithTimeout(ctx, stalledAfter)
		unlock, err = l.lock(limited, name)
		cancel()
		if err == nil || ctx.Err() != nil {
			return unlock, err
		}
		if l.named(name).holders.Load() == before {
			return nil, host.ErrBusy
		}
	}
}
