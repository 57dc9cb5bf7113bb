package main

import (
	"context"
	"os"
	"runtime/debug"
	"time"
)

// The live heap is a few megabytes, so at Go's default pace a burst of webhooks
// is collected every hundred requests. The soft limit takes over where bodies
// are large, and what a burst leaves is given back soon after.
const (
	gcPercent     = 500
	softHeapLimit = 96 << 20
	giveBackEvery = 20 * time.Second
)

// manageMemory paces the collector, unless the operator has, until ctx ends.
func manageMemory(ctx context.Context) error {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(softHeapLimit)
	for tick := time.Tick(giveBackEvery); ; debug.FreeOSMemory() {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}
