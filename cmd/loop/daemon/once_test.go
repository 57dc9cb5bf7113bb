package daemon

import (
	"strings"
	"testing"
	"time"
)

func TestOnceWaitsForWorkButNotForEver(t *testing.T) {
	looks := 0
	if err := await(t.Context(), time.Hour, func() bool { looks++; return looks == 3 }); err != nil || looks != 3 {
		t.Errorf("work that ends: %v after %d looks", err, looks)
	}
	if err := await(t.Context(), time.Millisecond, func() bool { return false }); err == nil || !strings.Contains(err.Error(), "loop status") {
		t.Errorf("work that never ends: %v", err)
	}
}
