package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"loop/spec"
)

const (
	settledEvery = 20 * time.Millisecond
	// onceLimit outlasts the slowest clone that git is allowed. Without it a hung
	// tmux or a full disk would keep the lock from every later run.
	onceLimit = time.Hour
)

// once polls, then waits until nothing is left but what a person, a timer or an agent's turn must end.
func (d *daemon) once() error {
	s := d.current.Load()
	polled := s.poller.Once(d.ctx)    // one broken repository must not keep the others' work waiting
	_, ticked := d.engine.Tick(d.ctx) // a backoff that ended since the last run is due work
	settled := await(d.ctx, onceLimit, d.workers.Settled)
	d.prune(d.ctx, s)
	return errors.Join(polled, ticked, settled, d.outbox.Drain(d.ctx))
}

// await waits for settled to hold, and fails if that takes longer than limit.
func await(ctx context.Context, limit time.Duration, settled func() bool) error {
	unfinished := fmt.Errorf("work is still under way after %s, and is left to the next run: see `loop status`", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, unfinished)
	defer cancel()
	for ctx.Err() == nil && !settled() {
		_ = spec.Sleep(ctx, settledEvery)
	}
	return context.Cause(ctx)
}
