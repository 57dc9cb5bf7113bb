//go:build chaos

package chaos

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHealthStaysBadWhileTheDiskIsFull(t *testing.T) {
	if !inMountNamespace(t) {
		return
	}
	r, fill := onSmallDisk(t, 1)
	r.Wait("the outbox to empty", func() bool { return r.count(`state WHERE kind = 'post'`) == 0 })
	const crumb = 32 << 10 // room for a small commit, and none for a comment
	spare := filepath.Join(r.Config.StateDir, "spare")
	r.Check(os.WriteFile(spare, make([]byte, crumb), 0o600))
	free := fill()
	r.Check(os.Remove(spare))
	r.untilRefused()
	failures := func() int { return strings.Count(r.DaemonLog(), "a commit failed") }
	before := failures()
	r.Wait("health to try commits of its own", func() bool {
		r.expect("/healthz", r.health(), http.StatusServiceUnavailable, "cannot be written")
		return t.Failed() || failures() > before+2
	})
	free()
	r.awaitHealth(http.StatusOK)
}
