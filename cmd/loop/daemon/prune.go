package daemon

import (
	"context"
	"time"

	"loop/store"
)

// pruneEvery is often enough that each round is small.
const pruneEvery = time.Hour

func (d *daemon) prune(ctx context.Context, s *services) {
	keep := s.config.Ledger.KeepPayloads.Duration
	// A deletion cannot be undone, so both clocks must say that it is due.
	now, known := d.github.Clock()
	if keep == 0 || !known {
		return
	}
	if local := time.Now(); local.Before(now) {
		now = local
	}
	if n, err := store.Prune(ctx, s.config.StateDir, now.Add(-keep)); err != nil && ctx.Err() == nil {
		d.Log.Warn("old payloads were not pruned", "err", err)
	} else if n > 0 {
		d.Log.Info("pruned old payloads", "count", n)
	}
}
