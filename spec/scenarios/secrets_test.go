package scenarios

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/standin"
)

// The values in env.file: one for the daemon alone, and one that agents are passed.
const fileSecret, agentKey = "dummy-secret-of-the-env-file", "dummy-key-of-the-agent"

var secrets = []string{harness.Token, harness.Secret, fileSecret}

func useEnvFile(w *harness.World) {
	w.Config.Env.File = w.Write("env", "\ufeffexport DEPLOY_KEY='"+fileSecret+"'\r\nAGENT_KEY="+agentKey+"\r\n")
	w.Config.Env.SessionPassthrough = []string{"AGENT_KEY", "GH_TOKEN"}
}

func expectNone(w *harness.World, where, text string, values ...string) {
	w.T.Helper()
	for _, value := range values {
		if strings.Contains(text, value) {
			w.T.Errorf("%s has %s", where, value)
		}
	}
}

// process returns a file of /proc/<pid>, or what ps says in its place.
func process(w *harness.World, pid any, file string) string {
	w.T.Helper()
	if runtime.GOOS != "linux" {
		return w.Run("ps", map[string]string{"cmdline": "-ww", "environ": "-Eww"}[file], "-p", fmt.Sprint(pid))
	}
	data, err := os.ReadFile(fmt.Sprintf("/proc/%v/%s", pid, file))
	w.Check(err)
	return string(data)
}

// expectACleanPane checks an item's nth agent, and returns its process id.
func expectACleanPane(w *harness.World, issue *fake.Issue, n int) int {
	w.T.Helper()
	pid := launches(w, issue.Ref(), n)[n-1].PID
	environ := process(w, pid, "environ")
	expectIn(w, "the pane's environ", environ, "THE_LOOP_WORK_ITEM="+string(issue.Ref()), "THE_LOOP_INSTANCE=default",
		"THE_LOOP_CLI_CONFIG="+w.Config.Path, "THE_LOOP_STATE_DIR="+w.Config.StateDir, "AGENT_KEY="+agentKey, "HOME="+w.Home)
	expectNone(w, "the pane's environ", environ, append(secrets, "TMUX=")...)
	return pid
}

func TestNoSecretIsAnywhereAfterASpawnAndARespawn(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	useEnvFile(w)
	spyOnChildren(w)
	w.Env = append(w.Env, "A_COPY_OF_IT="+harness.Token)
	w.Start("--verbose")
	issue := w.Started("words-of-the-title")
	daemonsEnv := w.Env
	w.Env = []string{"PATH=" + os.Getenv("PATH")} // the test's own tmux calls are spied on too
	defer func() { w.Env = daemonsEnv }()

	check := func(launch int) {
		settle(w)
		agent, server := expectACleanPane(w, issue, launch), strings.TrimSpace(w.Tmux("display-message", "-p", "#{pid}"))
		places := files(w, w.Config.StateDir) // the ledger with its WAL, and git's settings
		places["the log"] = w.DaemonLog()
		places["the server's environ"] = process(w, server, "environ")
		places["the server's variables"] = w.Tmux("show-environment", "-g")
		places["the command lines"] = process(w, w.PID(), "cmdline") + process(w, server, "cmdline") + process(w, agent, "cmdline")
		places["every tmux and git"] = files(w, w.Path("children"))[w.Path("children")]
		for where, text := range places {
			expectNone(w, where, text, append(secrets, agentKey)...)
		}
		expectIn(w, "the spy's record", places["every tmux and git"], "paste-buffer", " fetch ", "HOME="+w.Home)
		expectNone(w, "a tmux or git command", places["every tmux and git"], "words-of-the", "send-keys")
	}
	check(1)
	w.Check(w.Agent.Tell(issue.Ref(), standin.Die))
	issue.Comment(user, "words-of-the-comment")
	launches(w, issue.Ref(), 2)
	issue.Comment(user, "words-of-the-next-comment")
	check(2)
	expectIn(w, "the log", w.DaemonLog(), "env.sessionPassthrough lists a credential", "name=GH_TOKEN")
}

func TestAPaneIsCleanOnAServerThatHoldsTheSecrets(t *testing.T) {
	w := newWorld(t)
	useEnvFile(w)
	w.Env = append(w.Env, "DEPLOY_KEY="+fileSecret, "A_COPY_OF_IT="+harness.Token)
	w.Start()
	w.Tmux("-f", os.DevNull, "new-session", "-d", "-s", "mine", "cat", "-")
	expectIn(w, "the server's variables", w.Tmux("show-environment", "-g"), secrets...)
	expectACleanPane(w, w.Started("Fix the login"), 1)
}

func TestStaleSessionsAreNamedAndRestarted(t *testing.T) {
	w := newWorld(t)
	useEnvFile(w)
	w.Start()
	old := w.Started("Before the change")
	expectStale := func(want int) string {
		t.Helper()
		status := w.Loop("status")
		expect(w, "stale sessions in\n"+status, strings.Count(status, "restart --stale"), want)
		expectNone(w, "the status", status+w.Loop("status", "--json"), agentKey, "a-new-key", fileSecret)
		return status
	}
	expectStale(0)

	w.Write("env", "AGENT_KEY=a-new-key\n")
	fresh := w.Started("After the change")
	expectIn(w, "the status", expectStale(1), "AGENT_KEY")
	w.Loop("sessions", "restart", "--stale")
	expect(w, "the new value", slices.Contains(launches(w, old.Ref(), 2)[1].Env, "AGENT_KEY=a-new-key"), true)
	expect(w, "the fresh one's launches", len(launches(w, fresh.Ref(), 1)), 1)
	expectStale(0)

	// The key becomes a credential, and the file declares nothing else.
	w.Config.GitHub.TokenEnv, w.Config.Env.SessionPassthrough = []string{"GH_TOKEN", "AGENT_KEY"}, nil
	w.WriteConfig()
	expect(w, "the reload", w.Reload(), true)
	expectStale(2)
	w.Loop("sessions", "restart", "--stale")
	for issue, n := range map[*fake.Issue]int{old: 3, fresh: 2} {
		expectNone(w, "the environment", strings.Join(launches(w, issue.Ref(), n)[n-1].Env, "\n"), "AGENT_KEY")
		issue.Comment(user, tagged("after"))
		expect(w, "what the agent heard", heard(w, issue.Ref(), "after"), []string{"after"})
	}
	expectStale(0)
}

func TestATokenThatTheEnvFileEmptiesDoesNotComeBackThroughGh(t *testing.T) {
	w := newWorld(t)
	w.Unsetenv("GH_TOKEN")
	w.Env = append(w.Env, "GH_TOKEN=dummy-token-of-the-shell")
	w.Install("gh", "echo ${GH_TOKEN:-"+harness.Token+"}") // like the real one, it prefers the variable to its sign-in
	w.Config.Env.File = w.Write("env", "GH_TOKEN=\n")
	w.WriteConfig()
	issue := w.Repo.OpenIssue(user, "Fix the login", "")
	w.Loop("comment", "--item", "1", "Hello")
	expect(w, "the comments", len(issue.Comments()), 1)
}
