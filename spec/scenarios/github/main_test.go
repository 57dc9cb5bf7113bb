//go:build github

package github

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/standin"
)

const (
	item         = "octo/app#1" // each story's first issue
	user         = harness.User
	noticeMarker = "<!-- the-loop:notice "
)

var binary string

func TestMain(m *testing.M) { os.Exit(harness.Main(m, &binary)) }

// installed returns the path of something that the script install has left.
func installed(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../../../.scratch/github", name))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		t.Fatalf("%v: run `make test-github`, which installs it", err)
	}
	return path
}

// obeyOrders gives the world's agents real checkouts, and has them run each script that a prompt names.
func obeyOrders(w *harness.World) {
	w.Config.Workspace.Mode, w.Config.Workspace.Dir, w.Config.Workspace.CloseGrace.Duration = "worktree", "", 0
	w.AddRemote("octo/app")
	w.Agent.Script = `for order in $(grep -o 'order-[0-9]*'); do echo "$order"; sh -e "` + w.Home + `/$order" || exit; done`
}

// order has the item's agent run a script, which must succeed, and returns its output. say writes the comment that asks for it.
func order(w *harness.World, say func(text string), script string) (output string) {
	w.T.Helper()
	earlier, err := filepath.Glob(w.Path("order-*"))
	w.Check(err)
	name := fmt.Sprint("order-", len(earlier))
	w.Write(name, script)
	say("Run " + name + ".")
	w.Wait("the agent to run "+script, func() (ran bool) {
		for _, run := range w.Log(item).Of(standin.Ran) {
			if _, output, ran = strings.Cut(run.Text, name+"\n"); ran {
				if run.Error != "" {
					w.T.Fatalf("%s: %s\n%s", script, run.Error, output)
				}
				break
			}
		}
		return ran
	})
	return output
}

func expectIn(w *harness.World, what, text string, parts ...string) {
	w.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.T.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}
