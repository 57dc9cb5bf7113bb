package dispatch

import (
	"time"

	"loop/spec"
)

const (
	// maxRefusals is how often in a row tmux may refuse a screen that looks ready
	// before the ticket must hear of it. A moving screen does that once or twice.
	maxRefusals = 20
	// maxFindFailures is how often in a row a Host may fail to say whether an agent exists before its
	// launch fails. A passing error may hide an agent that has started; the ticket must hear of a lasting one.
	maxFindFailures = 5
	// serviceRefusalMargin keeps a refusal by the model's service standing until the ticket has been told of it.
	// It then lapses: nothing on the screen changes when a quota comes back, and a comment must be able to try again.
	serviceRefusalMargin = time.Minute
)

// WatchLimits returns the limits by which a Host is to read an agent's screen.
func WatchLimits(p *spec.Policy) spec.WatchLimits {
	return spec.WatchLimits{ServiceRefusal: p.BlockedAfter + serviceRefusalMargin, CRTries: maxRefusals}
}
