package remote

import (
	"context"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"loop/spec/config"
	"loop/tmux/remote/sandbox"
	"loop/tmux/remote/wire"
)

// configure tells a host its item's settings. It reads env.file and the sign-in anew.
func (p *place) configure(ctx context.Context, l *link) error {
	s := p.hosts.settings.Load()
	if err := s.refuseMove(p.name, p.item, *p.assignment.Load(), p.record.Load().address); err != nil {
		return err
	}
	pane, err := s.Boundary.Pane(p.item) // which leaves out every credential of GitHub's
	if err != nil {
		return err
	}
	own, kind := s.Config.For(p.item.Repo()), s.Config.AllHosts()[p.name]
	far := &config.Config{
		Instance: own.Instance, Repos: []string{p.item.Repo()}, Agent: own.Agent, Workspace: own.Workspace, Ticket: own.Ticket,
		Env: config.Env{SessionPassthrough: own.Env.SessionPassthrough}, Tmux: config.Tmux{Binary: "tmux"},
	}
	far.Workspace.CloneURL, far.Agent.Host = wire.CloneURL, config.HostLocal
	told := wire.Settings{Item: p.item, Config: far, Env: maps.Clone(s.gitIdentity()), OwnHome: kind.Sandboxed()}
	told.Env["GIT_LFS_SKIP_SMUDGE"] = "1" // the link carries git alone, so large files stay pointers
	isWanted := func(string) bool { return false }
	if kind.Kind == config.HostSandbox {
		box := s.sandbox(p.name, p.item, *p.assignment.Load())
		if err := box.Allow(); err != nil {
			return err
		}
		far.Tmux.Binary, told.SignIn, isWanted = filepath.Base(own.Tmux.Binary), box.SignInFiles(), box.IsSignIn
	}
	for name, value := range pane.Env {
		isFixed := kind.Sandboxed() && sandbox.IsFixed(name)
		if isWanted(name) || slices.Contains(own.Env.SessionPassthrough, name) && !isFixed {
			told.Env[name] = value
		}
	}
	if _, err := timeLimited(wire.Configure)(ctx, l.client, told); err != nil {
		return err
	}
	l.configured.Store(s)
	return nil
}

// gitIdentity has commits made elsewhere carry the operator's name, as those made here do.
func (o Options) gitIdentity() map[string]string {
	env := map[string]string{}
	for _, part := range []string{"name", "email"} {
		git := exec.Command("git", "config", "user."+part)
		git.Dir, git.Env = "/", o.Boundary.Scrubbed()
		if out, err := git.Output(); err == nil {
			for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
				env[role+strings.ToUpper(part)] = strings.TrimSpace(string(out))
			}
		}
	}
	return env
}
