package scenarios

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/standin"
)

func contentOf(w *harness.World, name string) string {
	text, _ := os.ReadFile(w.Path(name)) // empty until a script has written it
	return string(text)
}

func TestSetUpComesBeforeTheAgentAndTeardownBeforeRemoval(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Config.Workspace.CloseGrace.Duration = 0
	w.Config.Workspace.Setup = `echo "up $THE_LOOP_PORT$GH_TOKEN" | tee -a "$HOME/scripts" >.loop/set-up`
	w.Config.Workspace.Teardown = `sed s/up/down/ .loop/set-up >>"$HOME/scripts"`
	w.Agent.Script = `echo "$(cat .loop/set-up), agent $THE_LOOP_PORT"`
	w.Start()
	first, second := w.Started("One"), w.Started("Two")
	expect(w, "what the agents found", ran(w, first, 1)+ran(w, second, 1), "up 20000, agent 20000\nup 20010, agent 20010\n")

	w.Loop("sessions", "restart", "2")
	launches(w, second.Ref(), 2)
	first.Close(user)
	w.WaitFor(`SELECT seq FROM events WHERE kind = ?`, spec.WorkspaceRemoved)
	w.Started("Three")
	expect(w, "the scripts that ran", contentOf(w, "scripts"), "up 20000\nup 20010\ndown 20000\nup 20000\n")
}

func TestAFailingSetUpWaitsForAPersonAndRetryRunsItAgain(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Config.Retry.Attempts = 2
	w.Write("token", harness.Token)
	w.Config.Workspace.Setup = `echo try >>"$HOME/tries"; test -e "$HOME/mended" || { echo "Cannot find module $(cat "$HOME/token")"; exit 7; }`
	w.Start()
	issue := w.Repo.OpenIssue(user, "Fix the login", "")
	issue.Label(user, "loop")
	awaitStatus(w, issue, "**Waiting for a person**", "`workspace.setup` keeps failing", "/loop retry")
	settle(w)
	expectIn(w, "the notice", onlyNotice(w, issue), "@"+user, "workspace.setup", "/loop retry")
	timeline := w.Loop("ledger", "show", "1")
	expectIn(w, "the timeline", timeline, "status 7", "Cannot find module")
	if strings.Contains(timeline, harness.Token) || len(w.Log(issue.Ref()).Of(standin.Started)) > 0 {
		t.Errorf("the output is not masked, or an agent has started:\n%s", timeline)
	}

	w.Write("mended", "")
	issue.Comment(user, "/loop retry")
	w.WaitPrompt(issue.Ref(), "Fix the login")
	expect(w, "the tries", contentOf(w, "tries"), "try\ntry\ntry\n")
}

func TestSetUpDoesNotRunOnAForksCode(t *testing.T) {
	w := newWorld(t)
	remote := useWorktrees(w)
	w.Config.Workspace.Setup = `echo ran >"$HOME/scripts"`
	w.Run("git", "clone", "--bare", remote, w.Path("remotes/stranger/app.git"))
	head := w.PushAsPerson("stranger/app", "patch")
	w.Run("git", "-C", w.Path("remotes/stranger/app.git"), "push", remote, "patch:refs/pull/1/head")
	w.Start()
	pull := w.Repo.OpenPull("stranger", fake.Pull{Title: "A patch", Branch: "patch", Head: head, Fork: true})
	pull.Label(user, "loop")
	w.WaitPrompt(pull.Ref(), "A patch")
	settle(w)
	expectIn(w, "the notice", onlyNotice(w, pull), "workspace.setup", "fork")
	expect(w, "the scripts that ran", contentOf(w, "scripts"), "")
}

func TestAServerFromTheSetUpOutlivesARestartButNotAStop(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Config.Workspace.Setup = `sleep 600 >/dev/null 2>&1 & echo $! >"$HOME/server"`
	w.Start()
	issue := w.Started("One")
	serves := func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(contentOf(w, "server"))).Output() // it fails if there is none
		return len(state) > 0 && !strings.Contains(string(state), "Z")
	}
	w.Loop("sessions", "restart", "1")
	launches(w, issue.Ref(), 2)
	expect(w, "the server runs after a restart", serves(), true)
	issue.Comment(user, "/loop stop")
	w.Wait("the server's end", func() bool { return !serves() })
}
