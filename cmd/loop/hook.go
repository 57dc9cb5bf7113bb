package main

import (
	"context"
	"os"
	"time"

	"loop/spec/api"
	"loop/tmux/agent"
	"loop/tmux/environ"
)

// hookCmd takes any arguments, because an agent reads a hook's exit status 2 as "block this prompt".
type hookCmd struct {
	Signal []string `arg:"" optional:"" passthrough:"all" help:"started, prompt, stopped or dialog."`
}

// hookNudgeTimeout bounds how long a hung daemon can hold up the agent. A missed nudge only delays the signal.
const hookNudgeTimeout = 200 * time.Millisecond

func (hookCmd) Help() string {
	return `Reads the hook's JSON on stdin, appends it to the session's spool and wakes the daemon.
It prints nothing and exits 0, whether or not the daemon runs. Outside a session it does nothing.
The names guard and relay are no signals: they check a command that the agent is about to run, and may print an answer.
The name request records a dialog, waits for the verdict that a person gives on GitHub, and prints that.

Example:

	echo '{"session_id": "…"}' | loop hook stopped`
}

// Run reads no configuration, so that a broken one cannot fail the agent.
//
//nolint:unparam // kong asks for the error
func (c *hookCmd) Run(a *app) error {
	spool := os.Getenv(agent.SpoolEnv)
	if spool == "" || len(c.Signal) != 1 {
		return nil
	}
	nudge := func() {
		ctx, cancel := context.WithTimeout(a.ctx, hookNudgeTimeout)
		defer cancel()
		_, _ = api.NudgeRoute.Call(ctx, clientOf(agent.StateDirOf(spool)), api.Target{Item: os.Getenv(environ.WorkItem)})
	}
	agent.RunHook(a.ctx, c.Signal[0], a.stdin, a.stdout, nudge)
	return nil
}
