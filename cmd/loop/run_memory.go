package main

import (
	"os"
	"runtime/debug"
)

// softMemoryLimit makes the garbage collector work harder while many large webhook
// bodies are in memory. Below it, Go's default pace keeps an idle daemon small.
const softMemoryLimit = 96 << 20

// limitMemory sets the soft limit, unless the operator has tuned the collector.
func limitMemory() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
}
