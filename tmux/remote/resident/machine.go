package resident

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"loop/spec"
	"loop/spec/api"
	"loop/spec/host"
	"loop/tmux"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
	"loop/tmux/remote/wire"
	"loop/tmux/workspace"
)

// Machine is the Host that a Server serves, under one configuration.
type Machine struct {
	host.Host
	Item spec.Ref

	local      *localhost.Local
	workspaces *workspace.Manager
	terminal   *tmux.Servers
}

func (s *Server) configure(ctx context.Context, settings wire.Settings) (none wire.None, _ error) {
	build, before := s.Build, s.machine.Load()
	if build == nil {
		build = s.buildLocal
	}
	next, err := build(settings, before)
	if err != nil {
		return none, err
	}
	if before == nil && next.local != nil {
		next.local.Recover(ctx)
	}
	s.machine.Store(next)
	return none, s.openSession(api.SessionSocketPath(s.StateDir, settings.Item))
}

func (s *Server) buildLocal(settings wire.Settings, before *Machine) (*Machine, error) {
	cfg := settings.Config
	cfg.StateDir = s.StateDir
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	helpers := filepath.Join(s.StateDir, "helpers")
	script := fmt.Sprintf("#!/bin/sh\nexec %s host git %s \"$2\"\n", spec.ShellQuote(self), spec.ShellQuote(api.SessionSocketPath(s.StateDir, settings.Item)))
	if err := errors.Join(os.MkdirAll(helpers, 0o700), renameio.WriteFile(filepath.Join(helpers, wire.GitHelper), []byte(script), 0o700, renameio.WithTempDir(helpers))); err != nil {
		return nil, err
	}
	env := os.Environ()
	for name, value := range settings.Env {
		env = append(env, name+"="+value)
	}
	env = append(env, "PATH="+helpers+":"+cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"))
	boundary, err := environ.New(cfg, env, s.Log)
	if err != nil {
		return nil, err
	}
	m := &Machine{Item: settings.Item, terminal: localhost.Servers(cfg, boundary)}
	if _, err := m.terminal.Find(); err != nil {
		return nil, fmt.Errorf("the far end has no tmux: %w", err)
	}
	if settings.OwnHome {
		if err := furnishHome(boundary.Getenv, settings.SignIn); err != nil {
			return nil, fmt.Errorf("put the agent's sign-in in its home: %w", err)
		}
	}
	newWorkspaces, newHost := workspace.New, localhost.New
	if before != nil {
		newWorkspaces, newHost = before.workspaces.With, before.local.With
	}
	m.workspaces = newWorkspaces(workspace.Options{Config: cfg, Env: boundary.ForGit(), Log: s.Log})
	m.local, err = newHost(localhost.Options{Config: cfg, Boundary: boundary, Workspaces: m.workspaces, Executable: self, Log: s.Log})
	m.Host = m.local
	return m, err
}
