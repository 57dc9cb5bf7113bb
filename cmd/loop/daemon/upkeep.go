package daemon

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"time"

	"loop/spec/host"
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

// checkBranches warns of each repository in which no item could start. Any other trouble is a launch's to report.
func (d *daemon) checkBranches(ctx context.Context, s *services) error {
	for _, repo := range s.config.Repos {
		if s.config.For(repo).Workspace.Mode == "dir" {
			continue
		}
		if _, err := s.workspaces.Check(ctx, repo); errors.Is(err, host.ErrBranchClash) || errors.Is(err, host.ErrNoBase) {
			d.Log.Warn("no new item can start in this repository", "err", err)
		}
	}
	return nil
}

const (
	// softMemoryLimit makes the garbage collector work harder while many large webhook bodies are in memory.
	softMemoryLimit = 96 << 20
	// gcPercent keeps an idle daemon small: at Go's default, half of its heap is garbage.
	gcPercent = 60
)

// limitMemory sets both, unless the operator has tuned the collector.
func limitMemory() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
		debug.SetGCPercent(gcPercent)
	}
}
