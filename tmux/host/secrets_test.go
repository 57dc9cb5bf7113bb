package host_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"loop/spec"
	"loop/spec/scenarios/standin"
)

func (r *rig) writeEnvFile(text string) {
	if r.cfg.Env.File == "" {
		r.cfg.Env.File = filepath.Join(r.t.TempDir(), "env")
	}
	r.check(os.WriteFile(r.cfg.Env.File, []byte(text), 0o600))
}

func TestNoSecretLeavesTheDaemon(t *testing.T) {
	const token, secret, key = "dummy-token-in-process", "dummy-secret-in-file", "dummy-key-for-the-agent"
	r := newRig(t, func(r *rig) {
		r.env = append(r.env, "GH_TOKEN="+token, "TMUX=/outer,1,0", "ORDINARY=kept")
		r.writeEnvFile("OTHER=" + secret + "\nKEY=" + key)
		r.cfg.Env.SessionPassthrough = []string{"KEY", "GH_TOKEN"}
	})
	r.start()
	for launch := range 2 {
		if launch > 0 {
			r.tell(standin.Die)
			r.comment(item, "hello")
			r.stepUntil("the respawn", drained)
		}
		env := r.records(item).Of(standin.Started)[launch].Env
		for _, want := range []string{"THE_LOOP_WORK_ITEM=" + string(item), "THE_LOOP_INSTANCE=default", "KEY=" + key, "ORDINARY=kept"} {
			if !slices.Contains(env, want) {
				t.Errorf("the agent lacks %s", want)
			}
		}
		if slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "TMUX") }) {
			t.Errorf("the agent knows loop's tmux server: %q", env)
		}

		pids := strings.Fields(r.tmux.Do("list-panes", "-a", "-F", "#{pid} #{pane_pid}"))
		commandLines, err := exec.Command("ps", "-ww", "-o", "args", "-p", strings.Join(pids, ",")).Output()
		r.check(err)
		public := map[string][]byte{
			"a command line":           commandLines,
			"the server's environment": []byte(r.tmux.Do("show-environment", "-g")),
			"the pane's options":       []byte(r.tmux.Do("show-options", "-p", "-t", r.pane().ID)),
			"the log":                  r.log.buffer.Bytes(),
		}
		r.check(filepath.WalkDir(r.cfg.StateDir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() { // by a child: closing the ledger here would drop SQLite's locks
				public[path], err = exec.Command("cat", path).Output()
			}
			return err
		}))
		private := map[string][]byte{"the agent's environment": []byte(strings.Join(env, "\n"))}
		if runtime.GOOS == "linux" {
			for _, pid := range pids {
				path := fmt.Sprintf("/proc/%s/environ", pid)
				private[path], err = os.ReadFile(path)
				r.check(err)
			}
		}
		absent := func(places map[string][]byte, values ...string) {
			for place, content := range places {
				for _, value := range values {
					if bytes.Contains(content, []byte(value)) {
						t.Errorf("%s is in %s", value, place)
					}
				}
			}
		}
		absent(public, token, secret, key)
		absent(private, token, secret)
	}
}

func TestStalePaneIsFreshAfterARestart(t *testing.T) {
	r := newRig(t, func(r *rig) {
		r.env, r.cfg.Env.SessionPassthrough = append(r.env, "DB_PASSWORD=inherited"), []string{"KEY"}
		r.writeEnvFile("KEY=one")
	})
	expectStale := func(want ...spec.Drift) {
		t.Helper()
		got, err := r.host.Stale(t.Context())
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
	expectStale()
	r.start()
	r.tmux.Do("split-window", "cat", "-")
	expectStale()

	r.writeEnvFile("KEY=two\nDB_PASSWORD=moved")
	expectStale(spec.Drift{Item: item, Names: []string{"DB_PASSWORD", "KEY"}})

	r.control(spec.ControlRestart, item)
	r.step()
	r.stepUntil("the new agent", inPhase(spec.PhaseIdle))
	expectStale()
	if env := r.records(item).Of(standin.Started)[1].Env; !slices.Contains(env, "KEY=two") || strings.Contains(strings.Join(env, " "), "DB_PASSWORD") {
		t.Errorf("the new agent has %q", env)
	}
}
