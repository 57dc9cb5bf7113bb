package host

import (
	"context"

	"loop/spec"
)

// Logs is the part of a Host that shows a person what an agent has done. It changes nothing, and masks nothing.
type Logs interface {
	// Log returns what a transcript has from an offset on, or the first part of that. One that is gone has no lines.
	Log(ctx context.Context, t Transcript) (spec.Log, error)
	// Screen returns the text of a launch's terminal with its history, or what was kept of it, or "".
	Screen(ctx context.Context, id LaunchID) (string, error)
}

// Transcript is a place in the file that News.Transcript has named.
type Transcript struct {
	Item          spec.Ref
	Profile, Path string
	Offset        int64
}

// One Log has at most MaxLogLines lines. It takes no more once their texts have MaxLogText bytes, which also bounds each.
const MaxLogLines, MaxLogText = 1000, 256 << 10
