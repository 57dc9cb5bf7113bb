package scenarios

import (
	"os"
	"strings"
	"testing"

	"loop/spec/scenarios/harness"
)

// underSystemd is a world whose daemon takes itself for a service. A test cannot have a systemd of its own, so a script is its systemd-run.
func underSystemd(t *testing.T, systemdRun string) *harness.World {
	w := newWorld(t)
	w.Env = append(w.Env, "INVOCATION_ID=0123456789abcdef")
	w.Install("systemd-run", systemdRun)
	w.Start()
	return w
}

func TestUnderSystemdTheTmuxServerGetsItsOwnUnit(t *testing.T) {
	w := underSystemd(t, `case "$*" in *--expand-environment*) echo unrecognized option >&2; exit 1 ;; esac
echo "$*" >>"$HOME/units"
while [ "$1" != -- ]; do shift; done
shift
exec "$@"`)
	w.Started("One")
	w.Started("Two")
	units, _ := os.ReadFile(w.Path("units")) // empty if there was no call
	expect(w, "how often tmux was started in a unit", strings.Count(string(units), "start-server"), 1)
	expectIn(w, "the arguments", string(units), "--user --scope ")
}

func TestAgentsStartThoughSystemdRefuses(t *testing.T) {
	w := underSystemd(t, "echo Failed to connect to bus >&2; exit 1")
	w.Started("One")
	expectNoAttemptSpent(w)
	w.Wait("the warning", func() bool { return strings.Contains(w.DaemonLog(), "stopping the service may end the agents") })
	expectIn(w, "the log", w.DaemonLog(), "Failed to connect to bus")
}
