package scenarios

import (
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/config"
	"loop/spec/scenarios/standin"
)

func TestEachRepositoryHasItsOwnAgentUsersWorkspaceAndVariables(t *testing.T) {
	w := newWorld(t)
	api := w.GitHub.AddRepo("octo/api")
	remote := w.AddRemote("elsewhere/api")
	const report = `echo "$NAME|$APP_KEY|$API_KEY|$API_URL|$(command -v gh)|$(git config remote.origin.url)|$PWD"`
	w.Agent.Script = "NAME=shared; " + report
	ownAgent := standin.Agent{Dir: w.Agent.Dir, Script: "NAME=own; " + report}
	w.Env = append(w.Env, "API_URL=from-the-shell")
	w.Config.Env = config.Env{File: w.Write("loop.env", "APP_KEY=app\nAPI_KEY=api\n"), SessionPassthrough: []string{"APP_KEY"}}

	var own config.Override
	own.Agent.Command, own.Agent.AllowGh = new(ownAgent.Command()), new(true)
	own.Workspace.Mode, own.Workspace.CloneURL = new("worktree"), &remote
	own.Env.SessionPassthrough, own.Reviewers = &[]string{"API_KEY", "API_URL"}, &[]string{}
	w.Config.Workspace.Setup, own.Workspace.Setup = `echo app >>"$HOME/scripts"`, new(`echo api >>"$HOME/scripts"`)
	own.AuthorizedUsers = &[]string{"hubot"}
	w.Config.Repos, w.Config.Overrides = []string{"octo/app", "octo/api"}, map[string]config.Override{"octo/api": own}
	w.Start()
	expectIn(w, "the log", w.DaemonLog(), `msg="own settings" repo=octo/api`)

	inApp, inAPI := w.Started("Fix the login"), api.OpenIssue(user, "Fix the route", "")
	inAPI.Label("hubot", "loop")
	state := w.Config.StateDir
	expectIn(w, "the shared agent's report", ran(w, inApp, 1), "shared|app|||"+state+"/bin/gh||", "/work\n")
	expectIn(w, "the own agent's report", ran(w, inAPI, 1), "own||api|from-the-shell|"+w.Path("bin/gh")+"|"+remote+"|", "/worktrees/octo/api/1\n")
	expect(w, "the set-ups", contentOf(w, "scripts"), "app\napi\n")
	for _, c := range []*fake.Comment{inApp.Comment("hubot", "Not mine"), inAPI.Comment(user, "Nor mine")} {
		expect(w, "what came of "+c.URL(), w.Query(`SELECT reason FROM timeline WHERE url = ?`, c.URL()), []string{"unauthorized"})
	}

	w.Stop()
	w.Start()
	expect(w, "the policies after a restart", len(w.Query(policies)), 1)

	w.Write("loop.env", "APP_KEY=app\nAPI_KEY=rotated\n")
	restarted := w.Loop("sessions", "restart", "--stale")
	expect(w, "which are stale: "+restarted, []bool{strings.Contains(restarted, "octo/app#"), strings.Contains(restarted, "octo/api#")}, []bool{false, true})
}

func TestAReloadLeavesAnItemItsWorkspaceAndItsAgentsPatterns(t *testing.T) {
	w := newWorld(t)
	useWorktrees(w)
	w.Agent.Script = `pwd`
	w.Start()
	inCheckout := w.Started("One")
	w.Config.Workspace.Mode, w.Config.Workspace.Dir = "dir", w.Path("work")
	w.WriteConfig()
	w.Reload()
	inShared := w.Started("Two")

	for i, mode := range []string{"dir", "worktree"} {
		w.Config.Workspace.Mode, w.Config.Agent.Command, w.Config.Agent.ReadyPattern = mode, []string{"cat"}, "^another agent> $"
		if mode != "dir" {
			w.Config.Workspace.Dir = ""
		}
		w.WriteConfig()
		w.Reload()
		for issue, dir := range map[*fake.Issue]string{inCheckout: "/worktrees/octo/app/1\n", inShared: "/work\n"} {
			ran(w, issue, i+1)
			w.Loop("sessions", "restart", string(issue.Ref()))
			launches(w, issue.Ref(), i+2)
			issue.Comment(user, "Go on")
			expectIn(w, "the folder in mode "+mode, ran(w, issue, i+2), dir)
		}
	}
}
