package dispatch

import (
	"slices"

	"loop/spec"
)

// CheckDuplicate says what the earlier sightings of an event, oldest first, mean
// for it. A repeat from the same source is not recorded at all. A sighting by
// another source makes the event a duplicate of the original, which is else 0.
func CheckDuplicate(e *spec.Event, earlier []spec.Sighting) (original int64, repeat bool) {
	for _, sighting := range earlier {
		if sighting.Source == e.Source {
			return 0, true
		}
		// A sighting whose repository was not yet configured had no effect, so it does not count.
		if original == 0 && !slices.Contains(sighting.Reasons, spec.Reason(spec.UnknownRepo)) {
			original = sighting.Seq
		}
	}
	return original, false
}
