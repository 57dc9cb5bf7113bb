package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// healthLasts is how long a commit's outcome stands for the next one's. Anyone may ask
	// for health, so it is also the least time between two commits that are made only to find out.
	healthLasts = 2 * time.Second
	// healthWait is less than the five seconds that monitors commonly allow.
	healthWait = 4 * time.Second
	// probeAfterFailure is the size of a probe that follows a failed commit. On a full
	// disk, that commit has left room in which a small probe would fit though no event does.
	probeAfterFailure = 256 << 10
)

var errStalled = fmt.Errorf("a commit has not finished in %s: the disk is stalled, or another program holds the ledger's write lock", healthWait)

// health is the outcome of the last commit that had something to write.
type health struct {
	mu      sync.Mutex
	at      time.Time
	err     error
	probing chan struct{} // closed when the probe that is under way ends; nil if there is none
	closed  bool
}

func (h *health) note(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.at, h.err = time.Now(), err
}

// Health returns nil if a commit can be made, and otherwise why not, within healthWait. It records no event.
func (e *Engine) Health(ctx context.Context) error {
	probing, err := e.probeIfDue()
	if probing == nil {
		return err
	}
	select {
	case <-probing:
		e.health.mu.Lock()
		defer e.health.mu.Unlock()
		return e.health.err
	case <-time.After(healthWait):
		return errStalled
	case <-ctx.Done():
		return ctx.Err()
	}
}

// probeIfDue returns a probe to wait for, or else a recent outcome.
func (e *Engine) probeIfDue() (<-chan struct{}, error) {
	h := &e.health
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return nil, errors.New("the daemon is stopping")
	case time.Since(h.at) < healthLasts:
		return nil, h.err
	case h.probing != nil:
		return h.probing, nil
	}
	req := &request{probe: 1, done: make(chan struct{})}
	if h.err != nil {
		req.probe = probeAfterFailure
	}
	h.probing = make(chan struct{})
	go func() {
		_, _ = e.await(context.Background(), req) // the commit notes its outcome
		h.mu.Lock()
		defer h.mu.Unlock()
		close(h.probing)
		h.probing = nil
	}()
	return h.probing, nil
}

// Close waits for a probe that has outlasted its callers. Call it before closing the store.
func (e *Engine) Close() {
	e.health.mu.Lock()
	probing := e.health.probing
	e.health.closed = true
	e.health.mu.Unlock()
	if probing != nil {
		<-probing
	}
}
