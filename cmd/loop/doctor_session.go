package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"

	"loop/spec"
	"loop/spec/config"
	"loop/tmux/agent"
	localhost "loop/tmux/host"
)

// checkServer says nothing unless the agents' tmux server is running and something is wrong with it.
func (d *doctor) checkServer() {
	server := localhost.Servers(d.cfg, d.boundary)
	if _, err := server.Find(); err != nil || len(server.Sockets()) == 0 { // checkPrograms reports a missing tmux
		return
	}
	switch mismatch, err := server.CheckVersion(d.ctx); {
	case err != nil:
		d.fail("tmux", err.Error(), "look at its server's process, which `pgrep -fl tmux.sock` shows")
	case mismatch == nil:
	case mismatch.Server == "":
		d.fail("tmux", mismatch.Cause(), mismatch.Fix())
	default:
		d.note(checkWarn, "tmux", mismatch.Cause()+", so `loop sessions attach` may fail", mismatch.Fix())
	}
}

// checkSession looks for what would stop an agent, in the environment that it would have.
func (d *doctor) checkSession(scope config.Scope) {
	if !scope.RunsHere() {
		return
	}
	pane, err := d.boundary.Pane(spec.NewRef(scope.Repo, 0))
	if d.failIf("env file", err) {
		return
	}
	if os.Getuid() == 0 && scope.Agent.Host == config.HostLocal && agent.RefusesRoot(scope.Agent, func(name string) string { return pane.Env[name] }) {
		d.fail("agent", "Claude Code exits at once when root tells it to bypass permissions",
			"run loop as another user, or use --permission-mode acceptEdits with agent.allow; inside a sandbox, set IS_SANDBOX=1")
	}
	if _, err := exec.LookPath("git"); err == nil { // checkPrograms reports a git that is needed
		d.checkIdentity(scope.Workspace, pane.Env)
	}
}

// identTime ends what `git var` prints of a person.
var identTime = regexp.MustCompile(` \d+ [+-]\d{4}$`)

func (d *doctor) checkIdentity(workspace config.Workspace, env map[string]string) {
	const fix = "run `git config --global user.name 'Your Name'` and `git config --global user.email you@example.com`"
	dir := workspace.Dir
	if info, err := os.Stat(dir); workspace.Mode == "worktree" || err != nil || !info.IsDir() {
		dir = "/" // a checkout of loop's has none of the settings of the one that doctor is run in
	}
	var pairs []string
	for name, value := range env {
		pairs = append(pairs, name+"="+value)
	}
	ask := func(args ...string) string {
		out, _ := d.output(dir, pairs, "git", args...) // it prints nothing if it has no answer
		return identTime.ReplaceAllString(out, "")
	}
	author := ask("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
	guessed := ask("var", "GIT_AUTHOR_IDENT")
	switch {
	case guessed != "" && ask("var", "GIT_COMMITTER_IDENT") != "" && (author != "" || env["EMAIL"] != ""):
		d.pass("identity", "agents commit as "+guessed)
	case strings.Contains(ask("config", "--global", "--name-only", "--list"), "includeif."):
		d.note(checkWarn, "identity", "git has no name and email unless one of your includeIf sections covers loop's checkouts", fix)
	case guessed != "" && author == "":
		d.note(checkWarn, "identity", "git has no name and email set, so agents would commit as "+guessed, fix)
	default:
		d.fail("identity", "git has no name and email in an agent's environment, so it cannot commit", fix)
	}
}
