//go:build hosts

package hosts_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/hosts"
)

func TestAnAgentSeesNothingOfTheOperatorsOrOfAnotherItem(t *testing.T) {
	onEach(t, []string{"sandbox", "kubernetes"}, func(r *rig) {
		secret := r.Write("diary", "private words")
		r.Env = append(r.Env, "UNLISTED=private words", "LISTED=passed on")
		r.Config.Env.SessionPassthrough = []string{"LISTED"}
		r.Config.Agent.Host = config.HostLocal
		r.Start()
		local := r.Started("Local")
		r.Config.Agent.Host = "far"
		r.WriteConfig()
		r.Reload()
		issue, other := r.Started("One"), r.Started("Two")
		r.expectIn(r.does(other, `echo mine >"$HOME/note" && echo mine >/tmp/note && cat "$HOME/note"`), "mine")

		state := r.Config.StateDir
		outside := []string{
			secret, r.Config.Path, filepath.Join(state, "ledger.db"), filepath.Join(state, "control.sock"), filepath.Join(state, "tmux.sock"),
			filepath.Join(state, "places/octo+app+3@far"), r.Item(local.Ref()).Session.Dir,
		}
		r.Run("ls", outside...) // so their absence inside means something
		paths := strings.Join(append(outside, r.Item(other.Ref()).Session.Dir, "$HOME/note", "/tmp/note"), " ")
		if said := r.does(issue, "for path in "+paths+"; do [ ! -e $path ] || echo sees $path; done; echo $UNLISTED$LISTED; id -u"); said != "passed on\n1000" {
			r.t.Errorf("the agent said:\n%s", said)
		}
		if r.far.Host.Kind == config.HostKubernetes {
			r.expectIn(r.does(issue, "echo $MODEL_KEY; grep -c serviceaccount /proc/self/mounts"), hosts.ModelKey+"\n0")
		}
	})
}

func TestASandboxReachesOnlyWhatIsListed(t *testing.T) {
	var strayVisits, visits atomic.Int64
	listed := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { visits.Add(1); fmt.Fprint(w, "welcome") }))
	unlisted := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayVisits.Add(1) }))
	r := newRig(t, hosts.Sandbox)
	far := r.far.Host
	far.AllowHosts = []string{listed.Listener.Addr().String()}
	r.Config.Hosts["far"] = far
	r.Start()
	issue := r.Started("One")

	r.expectIn(r.does(issue, "curl -sS "+listed.URL+"; curl -sS --proxytunnel "+listed.URL), "welcomewelcome")
	r.expectIn(r.does(issue, "curl -sS "+unlisted.URL), "add it to the host's allowHosts")
	r.expectIn(r.does(issue, "curl -sS --proxytunnel "+unlisted.URL), "403")
	r.expectIn(r.does(issue, "curl -sS --noproxy '*' "+unlisted.URL), "curl: (7)")
	r.WaitFor(`SELECT seq FROM events WHERE item = ? AND kind = ?`, issue.Ref(), spec.NetworkRefused)
	r.expectIn(r.Loop("ledger", "show", "1"), unlisted.Listener.Addr().String())
	if strayVisits.Load() != 0 {
		t.Error("the unlisted server was reached")
	}

	// The agent keeps its network while the daemon is down.
	gate := filepath.Join(r.far.Shared, "gate")
	r.does(issue, "(until [ -e "+gate+" ]; do sleep 0.1; done; curl "+listed.URL+") >/dev/null 2>&1 &")
	r.Kill()
	r.Run("touch", gate)
	r.Wait("a visit with no daemon", func() bool { return visits.Load() == 3 })

	far.AllowHosts = append(far.AllowHosts, unlisted.Listener.Addr().String())
	r.Config.Hosts["far"] = far
	r.Start()
	if r.does(issue, "curl -sS "+unlisted.URL); strayVisits.Load() != 1 {
		t.Error("a longer list did not reach the sandbox that was running")
	}

	// An agent that is left alone loses what a reload takes off the list.
	r.does(issue, "(while curl -f "+listed.URL+"; do sleep 0.1; done) >/dev/null 2>&1 &")
	far.AllowHosts = far.AllowHosts[1:]
	r.Config.Hosts["far"] = far
	r.WriteConfig()
	r.Reload()
	r.WaitFor(`SELECT seq FROM events WHERE kind = ? AND data ->> '$.session.error' = ?`, spec.NetworkRefused, listed.Listener.Addr().String())
}
