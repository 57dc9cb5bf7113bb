package scenarios

import (
	"fmt"
	"net/url"
	"os"
	"slices"
	"testing"

	"loop/spec/scenarios/harness"
	"loop/store"
)

func TestASecondDaemonNamesTheFirstAndHarmsNothing(t *testing.T) {
	w := newWorld(t)
	w.Start()
	issue := w.Started("Fix the login")
	for _, args := range []string{"run", "run --once"} {
		expectRefusal(w, args, 1, fmt.Sprintf("pid %d", w.PID()), w.Config.StateDir)
	}
	w.Loop("sessions", "pause", "1") // the control socket is still the first one's
	issue.Comment(user, "/loop resume\n"+tagged("still here"))
	w.WaitPrompt(issue.Ref(), tagged("still here"))
}

func TestNoStartWithoutAWebhookSecret(t *testing.T) {
	w := newWorld(t)
	w.WriteConfig()
	name := w.Config.Webhook.SecretEnv
	w.Unsetenv(name)
	expectRefusal(w, "run", 2, "no secret", name)
	w.Env = append(w.Env, name+"= ")
	expectRefusal(w, "run", 2, "no secret", name)
	expect(w, "the state directory", files(w, w.Config.StateDir), nil)
}

func TestANewerOrDamagedLedgerIsRefusedAndLeftUntouched(t *testing.T) {
	w := newWorld(t)
	w.WriteConfig()
	w.Loop("run", "--once")
	path := store.Path(w.Config.StateDir)
	sound := files(w, w.Config.StateDir)[path]
	put := func(content string) { w.Check(os.WriteFile(path, []byte(content), 0o600)) }
	defer put(sound)

	refused := func(why string) {
		t.Helper()
		before := files(w, w.Config.StateDir)[path]
		for _, args := range []string{"run", "replay", "sessions list"} {
			expectRefusal(w, args, 1, path, why)
		}
		if files(w, w.Config.StateDir)[path] != before {
			t.Errorf("a ledger that is %s was changed", why)
		}
	}
	w.Run("sqlite3", path, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)`)
	refused("from a newer loop")
	put(sound[:len(sound)/2])
	refused("damaged")
}

// leaveOnlyTheBaseURL gives a world the least configuration, and no token or webhook secret.
func leaveOnlyTheBaseURL(w *harness.World) {
	w.Unsetenv("GH_TOKEN")
	w.Unsetenv(w.Config.Webhook.SecretEnv)
	w.Env = append(w.Env, "THE_LOOP_CLI_CONFIG="+w.Write("least.yaml", "github: {baseURL: '"+w.GitHub.URL()+"'}"))
}

func TestARepositoryAndGhsTokenAreEnough(t *testing.T) {
	w := newWorld(t)
	leaveOnlyTheBaseURL(w)
	base, err := url.Parse(w.GitHub.URL())
	w.Check(err)
	w.Install("gh", fmt.Sprintf(`[ "$*" = 'auth token --hostname %s' ] && echo %s`, base.Host, harness.Token))
	w.Install("claude", `echo "$THE_LOOP_WORK_ITEM on $(git branch --show-current)" >>"$HOME/launched"; exec cat`)
	w.Check(os.Symlink(w.Config.Tmux.Binary, w.Path("bin/tmux")))
	w.Run("git", "config", "--global", "url."+w.AddRemote("octo/app")+".insteadOf", w.Config.WebURL()+"/octo/app.git")
	w.Repo.OpenIssue("outsider", "Labelled by a stranger", "").Label("outsider", "loop")
	w.Repo.OpenIssue("outsider", "Labelled by the token's owner", "").Label(user, "loop")

	w.Start("--repo", "Octo/App")
	w.Wait("the default agent", func() bool {
		launched, _ := os.ReadFile(w.Path("launched")) // missing until then
		return string(launched) == "octo/app#2 on loop/2\n"
	})
	expect(w, "the items", w.Query(`SELECT item FROM sessions`), []string{"octo/app#2"})
	expectIn(w, "the log", w.DaemonLog(), "users="+user)
	expectIn(w, "a bare number's history", w.Loop("ledger", "show", "2"), "octo/app#2")
	expect(w, "the listener", w.WebhookURL(), "")
}

func TestEachWayToGetTheFirstRunWrongHasOneLine(t *testing.T) {
	w := newWorld(t)
	leaveOnlyTheBaseURL(w)
	bare := slices.Clip(w.Env)
	expectRefusal(w, "run", 2, "loop run --repo owner/name")
	expectRefusal(w, "run --repo app", 2, "--repo", "owner/name")
	w.Env = append(bare, "PATH="+w.Path("bin"))
	expectRefusal(w, "run --repo octo/app", 2, "install tmux", "tmux.binary")

	w.Env = bare
	w.Check(os.Symlink(w.Config.Tmux.Binary, w.Path("bin/tmux")))
	expectRefusal(w, "run --repo octo/app", 2, "no GitHub token", "GH_TOKEN", "gh auth login")

	w.Env = append(bare, "GH_TOKEN=ghp_revoked")
	expectRefusal(w, "run --repo octo/app", 1, "refused the token")

	w.Env = append(bare, "GITHUB_TOKEN="+harness.Token)
	expectRefusal(w, "run --repo octo/typo", 1, "octo/typo", "access")
	w.Repo.SetHidden(true)
	expectRefusal(w, "run --repo octo/app", 1, "octo/app", "access")
	expect(w, "events of runs that never began", w.Query(`SELECT kind FROM events`), nil)
}
