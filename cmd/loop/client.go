package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"loop/spec/api"
	"loop/spec/config"
	"loop/tmux/environ"
)

// daemonClient finds the daemon. A session is told where its own is, since the
// configuration file may be half edited, or no longer the one in effect.
func (a *app) daemonClient() (*api.Client, error) {
	stateDir := os.Getenv(environ.StateDir)
	if stateDir == "" || a.configFlag != "" || !inSession() {
		cfg, err := a.config()
		if err != nil {
			return nil, err
		}
		stateDir = cfg.StateDir
	}
	return clientOf(stateDir), nil
}

// clientOf calls a state directory's daemon: on the session's own socket, if this process is in a session that has one there.
func clientOf(stateDir string) *api.Client {
	if socket := os.Getenv(environ.Socket); filepath.Dir(socket) == api.SessionSocketDir(stateDir) {
		return api.NewClientAt(socket)
	}
	return api.NewClient(stateDir)
}

// controlTarget names an item as typed, and the agent that calls, if one does.
func controlTarget(item string) api.Target {
	return api.Target{Item: item, Agent: os.Getenv(environ.WorkItem)}
}

// inSession reports that this process runs under an agent that loop spawned.
func inSession() bool { return os.Getenv(environ.WorkItem) != "" || os.Getenv(environ.Instance) != "" }

// controlFailure gives an error from the control API its next step and exit status.
func controlFailure(err error) error {
	who := ""
	if inSession() {
		who = "ask the operator to "
	}
	var failure *api.Error
	switch {
	case errors.Is(err, api.ErrNoDaemon):
		return fmt.Errorf("%w: %sstart it with `loop run`, then try again", api.ErrNoDaemon, who)
	case errors.Is(err, api.ErrTooOld):
		return fmt.Errorf("%w: %sstop it and start it again with `loop run`, which keeps the sessions, then try again", api.ErrTooOld, who)
	case errors.As(err, &failure) && (failure.Code == api.BadRequest || failure.Code == api.TooLarge || failure.Code == api.UnknownRepo):
		return usageError{err}
	}
	return err
}

// daemonDown reports whether it is certain that no daemon runs. The ledger then shows how things were left.
func (a *app) daemonDown(cfg *config.Config) bool {
	_, err := api.NewClient(cfg.StateDir).Health(a.ctx)
	return errors.Is(err, api.ErrNoDaemon)
}
