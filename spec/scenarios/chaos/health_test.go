//go:build chaos

package chaos

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func (r *rig) health() answer {
	req, _ := http.NewRequest(http.MethodGet, healthURL, nil) // the address is valid
	return r.do(req, githubWaits)
}

// awaitHealth asks until /healthz has a status. Each request must be answered in time.
func (r *rig) awaitHealth(status int) {
	r.t.Helper()
	r.Wait(fmt.Sprint("/healthz to say ", status), func() bool {
		got := r.health()
		if got.status == 0 {
			r.t.Fatalf("/healthz: %v", got)
		}
		return got.status == status
	})
}

func TestHealthFindsAWriteLockWithoutTraffic(t *testing.T) {
	r := newRig(t, binary, 1)
	r.begin()
	release := r.sqlite3("BEGIN IMMEDIATE;")
	r.awaitHealth(http.StatusServiceUnavailable)
	if out := r.Try("status").Stdout; !strings.Contains(out, "can record nothing") || !strings.Contains(out, "write lock") {
		t.Errorf("loop status:\n%s", out)
	}
	release()
	r.awaitHealth(http.StatusOK)
}
