package daemon

import (
	"os"
	"runtime/debug"
)

const (
	// softMemoryLimit makes the garbage collector work harder while many large webhook bodies are in memory.
	softMemoryLimit = 96 << 20
	// gcPercent keeps an idle daemon small: at Go's default, half of its heap is garbage.
	gcPercent = 60
)

// limitMemory tunes the garbage collector, unless the operator has done so.
func limitMemory() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
		debug.SetGCPercent(gcPercent)
	}
}
