//go:build upgrade

package upgrade

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/standin"
)

var binary string

func TestMain(m *testing.M) { os.Exit(harness.Main(m, &binary)) }

const script = `set -e
case $(cat) in
*'Commit now'*) git commit -q --allow-empty -m Work ;;
*'Ship it'*) git push && loop pr create --title Fix 'As asked.' ;;
*'Why?'*) loop comment 'Because.' ;;
esac`

func TestAReleasedWorktreeAndLivePaneAreAdoptedUsedAndRemoved(t *testing.T) {
	released := os.Getenv("LOOP_TEST_RELEASED")
	if released == "" {
		t.Fatal("LOOP_TEST_RELEASED must name the released loop: run `make test-upgrade`")
	}
	w := harness.New(t, released, fake.Options{})
	w.Config.Workspace.Mode, w.Config.Workspace.Dir, w.Config.Workspace.CloseGrace.Duration = "worktree", "", 100*time.Millisecond
	w.Agent.Script = script
	remote := w.AddRemote("octo/app")
	w.Start()
	issue := w.Started("Fix it")
	turns := 1
	say := func(on *fake.Issue, text string) {
		t.Helper()
		on.Comment(harness.User, text)
		turns++
		w.Wait("the agent's turn", func() bool { return len(w.Log(issue.Ref()).Of(standin.Ran)) >= turns })
		if run := w.Log(issue.Ref()).Of(standin.Ran)[turns-1]; run.Error != "" {
			t.Fatalf("after %q: %s\n%s", text, run.Error, run.Text)
		}
	}
	expect := func(what string, got, want any) {
		t.Helper()
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: %v, want %v", what, got, want)
		}
	}
	say(issue, "Commit now")
	dir := w.Item(issue.Ref()).Session.Dir
	w.Stop()

	w.Binary = binary
	w.Start()
	newer := w.Started("Another")
	isClone := func(dir string) bool {
		info, err := os.Stat(filepath.Join(dir, ".git"))
		w.Check(err)
		return info.IsDir()
	}
	expect("whether the old and the new checkout are clones", []bool{isClone(dir), isClone(w.Item(newer.Ref()).Session.Dir)}, []bool{false, true})

	say(issue, "Ship it")
	expect("what was pushed", w.Run("git", "-C", remote, "log", "--format=%s", "loop/1"), "Work\nBegin")
	pull := w.Repo.Issue(3)
	say(pull, "Why?")
	answers := pull.Comments()
	expect("whether the answer is on the pull request", strings.Contains(answers[len(answers)-1].Body(), "Because."), true)
	expect("the agent's launches", len(w.Log(issue.Ref()).Of(standin.Started)), 1)

	pull.Merge(harness.User)
	issue.Close(harness.User)
	w.WaitFor(`SELECT 1 FROM events WHERE item = ? AND kind = ?`, issue.Ref(), spec.WorkspaceRemoved)
	left, err := filepath.Glob(dir + "*")
	w.Check(err)
	expect("what is left of the worktree", left, []string{})
	expect("the mirror's worktrees", strings.Count(w.Run("git", "--git-dir", w.Config.StateDir+"/clones/octo/app.git", "worktree", "list"), "\n"), 0)
	expect("the panes", w.Tmux("list-panes", "-a", "-F", "#{@loop-item}"), string(newer.Ref())+"\n")
}
