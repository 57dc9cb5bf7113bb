package daemon

import (
	"fmt"
	"os"

	"loop/ingress/control"
	"loop/ingress/poll"
	"loop/ingress/webhook"
	localhost "loop/tmux/host"
	"loop/tmux/workspace"
)

// services is all that is built from one configuration, and built anew on a reload.
type services struct {
	*settings
	executable string
	workspaces *workspace.Manager
	host       *localhost.Local
	poller     *poll.Poller
	control    *control.Server
	webhook    *webhook.Server // nil if there is none
}

// build makes the services of a configuration. They take over what those before them remember, if there were any.
func (d *daemon) build(s *settings) (*services, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program, for the agents' PATH: %w", err)
	}
	newWorkspaces, newHost := workspace.New, localhost.New
	if before := d.current.Load(); before != nil {
		newWorkspaces, newHost = before.workspaces.With, before.host.With
	}
	workspaces := newWorkspaces(workspace.Options{
		Config: s.config, Env: s.boundary.ForGit(), Log: d.Log,
		Remote: func(repo string) string { return d.engine.Global().Remote(repo) },
		Token:  d.tokenFor,
	})
	local, err := newHost(localhost.Options{Config: s.config, Boundary: s.boundary, Workspaces: workspaces, Executable: executable, Log: d.Log})
	if err != nil {
		return nil, err
	}
	poller := poll.New(poll.Options{Ledger: d.engine, Client: d.github, Config: s.config, Log: d.Log})
	built := &services{
		settings:   s,
		executable: executable,
		workspaces: workspaces,
		host:       local,
		poller:     poller,
		control: control.New(control.Options{
			Ledger: d.engine, GitHub: d.github, Outbox: d.outbox, Config: s.config, Version: d.Version, Started: d.started,
			Redact: s.boundary.Redact, Nudge: d.workers.Nudge, Stale: d.stale, PutImage: d.hosts.PutImage,
			Health: d.engine.Health, Page: d.pageAddress, FindDeletions: poller.FindDeletions, ReadLog: d.readLog, Log: d.Log,
		}),
	}
	if s.secret != "" {
		built.webhook, err = webhook.New(d.engine, s.secret, d.Log)
	}
	return built, err
}
