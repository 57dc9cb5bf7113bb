package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"loop/dispatch/engine"
	"loop/ingress/github/fake"
	"loop/store"
)

// setupHealthy is a machine on which every check passes.
func setupHealthy(t *testing.T) (setupHome, *fake.Server) {
	h := newSetupHome(t, "git", "tmux")
	hub, err := fake.Start(fake.Options{Token: "dummy-token"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	hub.AddRepo("octo/app").OpenIssue("octocat", "Title", "").Label("octocat", "for loop?")
	h.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	h.exec("git", "init", "--initial-branch=main", "octo/app")
	h.exec("git", "-C", "octo/app", "commit", "--allow-empty", "-m", "First")
	h.write("bin/claude", "")
	h.write("loop.env", "GH_TOKEN=dummy-token\nTHE_LOOP_GH_WEBHOOK_SECRET=dummy-secret\n")
	h.write(setupConfigFile, "stateDir: ~/state\nauthorizedUsers: [hubot]\nrepos: octo/app\nlabel: for loop?\nwebhook:\nenv: {file: ~/loop.env}\n"+
		"workspace: {cloneURL: '~/{repo}'}\ngithub: {baseURL: '"+hub.URL()+"'}\n")
	return h, hub
}

func TestDoctorPassesAndChangesNothing(t *testing.T) {
	h, hub := setupHealthy(t)
	out := h.loop(0, "doctor")
	h.has(out, "ok    token      belongs to octocat", "work starts from main", "none yet")
	if strings.Count("\n"+out, "\nok ") != strings.Count(out, "\n") {
		t.Errorf("not all is ok:\n%s", out)
	}
	if _, err := os.Stat("state"); err == nil || slices.ContainsFunc(hub.Requests(), func(r fake.Request) bool { return r.Method != http.MethodGet }) {
		t.Error("it made the state directory, or wrote to GitHub")
	}
	ledger, err := store.Open(t.Context(), h.config().StateDir)
	if err != nil {
		t.Fatal(err)
	}
	defer ledger.Close()
	h.has(h.loop(0, "doctor"), "state/ledger.db")
	h.has(h.loop(1, "doctor", "--repo", "https://github.com/octo/other"), "fail  repo       octo/other does not exist", "fix: correct its name")
}

func TestDoctorChecksTheRepositoriesGivenToRun(t *testing.T) {
	h, hub := setupHealthy(t)
	h.write(setupConfigFile, strings.Replace(h.read(setupConfigFile), "repos: octo/app", "", 1))
	ledger, err := store.Open(t.Context(), h.config().StateDir)
	if err != nil {
		t.Fatal(err)
	}
	defer ledger.Close()
	policy := h.config().Policy("octocat")
	policy.Repos = []string{"octo/app"}
	if writer, err := engine.New(t.Context(), ledger, engine.Options{}); err != nil || writer.SetPolicy(t.Context(), policy) != nil {
		t.Fatal("the policy was not recorded", err)
	}
	h.has(h.loop(0, "doctor"), "`loop run --repo octo/app`", "ok    repo       octo/app")
	hub.Repo("octo/app").SetHidden(true)
	h.has(h.loop(1, "doctor"), "fail  repo       octo/app")
}

func TestDoctorChecksEachRepositorysOwnSettings(t *testing.T) {
	h, hub := setupHealthy(t)
	hub.AddRepo("octo/api")
	shared := strings.Replace(h.read(setupConfigFile), "repos: octo/app", "repos: octo/app octo/api", 1)
	h.write(setupConfigFile, shared+"notify: {command: ring --loud}\n"+
		"overrides: {octo/api: {label: own, authorizedUsers: [], agent: {profile: codex}, workspace: {cloneURL: ~/octo/app, base: next}}}\n")
	out := h.loop(1, "doctor")
	h.has(out, "bin/claude, profile claude", `fail  agent      octo/api: exec: "codex"`, "warn  users      octo/api: authorizedUsers is empty",
		`octo/api has no label "own"`, `octo/api has no branch "next"`, "octo/app can be fetched", `fail  notify     exec: "ring"`)
	if strings.Count(out, "agents commit as") != 1 {
		t.Errorf("what is the same for both is not said once:\n%s", out)
	}
}

func TestDoctorWarnsThatAgentsCannotPush(t *testing.T) {
	h, _ := setupHealthy(t)
	h.exec("git", "-C", "octo/app", "update-server-info")
	files := httptest.NewServer(http.FileServer(http.Dir(h.dir)))
	defer files.Close()
	h.write(setupConfigFile, strings.Replace(h.read(setupConfigFile), "~/{repo}", files.URL+"/{repo}/.git", 1))
	h.has(h.loop(0, "doctor"), "warn  clone", "gh auth setup-git")
	h.exec("git", "config", "--global", "credential."+files.URL+".helper", "store")
	h.has(h.loop(0, "doctor"), "ok    clone")
}

func TestDoctorLooksForTheIdentityThatAnAgentWouldHave(t *testing.T) {
	h, _ := setupHealthy(t)
	h.write(".gitconfig", "[user]\nuseConfigOnly = true\n")
	h.exec("git", "init")
	h.exec("git", "config", "user.name", "Only Here")
	h.exec("git", "config", "user.email", "here@example.com")
	h.write("loop.env", h.read("loop.env")+"GIT_AUTHOR_NAME=A\nGIT_AUTHOR_EMAIL=a@example.com\nGIT_COMMITTER_NAME=A\nGIT_COMMITTER_EMAIL=a@example.com\n")
	h.has(h.loop(1, "doctor"), "fail  identity")
	passed := "env: {sessionPassthrough: [GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_COMMITTER_NAME, GIT_COMMITTER_EMAIL], "
	h.write(setupConfigFile, strings.Replace(h.read(setupConfigFile), "env: {", passed, 1))
	h.has(h.loop(0, "doctor"), "agents commit as A <a@example.com>\n")
}

func TestDoctorFindsBypassedPermissionsOnlyAsRoot(t *testing.T) {
	h, _ := setupHealthy(t)
	t.Setenv("IS_SANDBOX", "")
	h.write(setupConfigFile, h.read(setupConfigFile)+"agent: {command: [claude, --permission-mode, bypassPermissions]}\n")
	if os.Getuid() == 0 {
		h.has(h.loop(1, "doctor"), "fail  agent", "run loop as another user")
		t.Setenv("IS_SANDBOX", "1")
	}
	h.loop(0, "doctor")
}

func TestDoctorNamesEachFaultAndItsFix(t *testing.T) {
	edit := func(old, replacement string) func(setupHome, *fake.Server) {
		return func(h setupHome, _ *fake.Server) {
			h.write(setupConfigFile, strings.Replace(h.read(setupConfigFile), old, replacement, 1))
		}
	}
	write := func(name, text string) func(setupHome, *fake.Server) {
		return func(h setupHome, _ *fake.Server) {
			_ = os.Remove(name) // it may be a link to a real program
			h.write(name, text)
		}
	}
	const secret = "\nTHE_LOOP_GH_WEBHOOK_SECRET=dummy-secret"
	for _, c := range []struct {
		check, says string
		spoil       func(setupHome, *fake.Server)
	}{
		{"fail config", "did you mean repos", edit("repos", "repo")},
		{"fail tmux", "install tmux 3.2", edit("webhook:", "tmux: {binary: absent}")},
		{"fail tmux", "3.1c is too old", write("bin/tmux", "#!/bin/sh\necho tmux 3.1c")},
		{"fail agent", "set agent.profile", edit("webhook:", "agent: {profile: codex}")},
		{"fail identity", "git config --global user.name", write(".gitconfig", "[user]\nuseConfigOnly = true\n")},
		{"warn identity", "includeIf", write(".gitconfig", "[includeIf \"gitdir:~/work/\"]\npath = work\n")},
		{"fail workspace", "correct workspace.dir", edit("cloneURL", "mode: dir, dir")},
		{"fail ledger", "set stateDir", write("state", "")},
		{"fail ledger", "ledger.db", write("state/ledger.db", strings.Repeat("not a database", 100))},
		{"fail env file", "absent.env", edit("loop.env", "absent.env")},
		{"warn env file", "chmod 600", func(setupHome, *fake.Server) { _ = os.Chmod("loop.env", 0o644) }},
		{"fail webhook", "SECRET is not set", write("loop.env", "GH_TOKEN=dummy-token")},
		{"fail events", "set poll.interval", edit("webhook:", "poll: {interval: 0}")},
		{"warn users", "list your login", edit("[hubot]", "[]")},
		{"warn users", "loop init --app", edit("[hubot]", "")},
		{"fail access", "lacks the scope repo", func(_ setupHome, hub *fake.Server) { hub.SetScopes("public_repo, gist") }},
		{"fail repos", "loop init", edit("octo/app", "")},
		{"fail token", "GH_TOKEN or GITHUB_TOKEN", write("loop.env", secret)},
		{"fail token", "wrong, expired or revoked", write("loop.env", "GH_TOKEN=dummy-wrong"+secret)},
		{"fail token", "check the network", func(_ setupHome, hub *fake.Server) { hub.SetDown(true) }},
		{"fail repo", "cannot see it", func(_ setupHome, hub *fake.Server) { hub.Repo("octo/app").SetHidden(true) }},
		{"warn repo", "issues turned off", func(_ setupHome, hub *fake.Server) { hub.Repo("octo/app").SetIssuesOff(true) }},
		{"warn label", "gh label create 'to do'", edit("for loop?", "to do")},
		{"fail clone", "correct workspace.cloneURL", edit("~/{repo}", "~/absent/{repo}")},
		{"fail clone", "push a first commit", func(h setupHome, _ *fake.Server) { h.exec("git", "-C", "octo/app", "update-ref", "-d", "HEAD") }},
	} {
		t.Run(c.check, func(t *testing.T) {
			h, hub := setupHealthy(t)
			c.spoil(h, hub)
			out := h.loop(strings.Count(c.check, "fail"), "doctor", "--json")
			var report struct{ Checks []checkResult }
			if err := json.Unmarshal([]byte(out), &report); err != nil {
				t.Fatalf("%v in %s", err, out)
			}
			found := slices.DeleteFunc(report.Checks, func(r checkResult) bool { return r.Status == checkOK })
			if len(found) != 1 || string(found[0].Status)+" "+found[0].Name != c.check || strings.Contains(out, "dummy") {
				t.Fatalf("want only %s, and no secret, in %s", c.check, out)
			}
			h.has(found[0].Detail+found[0].Fix, c.says)
		})
	}
}
