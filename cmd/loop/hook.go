package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"loop/spec/api"
	"loop/tmux/agent"
	"loop/tmux/environ"
)

type hookCommands struct {
	Hook hookCmd `cmd:"" help:"Report one of an agent's own signals. loop wires this into each agent."`
	Git  gitCmd  `cmd:"" hidden:"" help:"Run a git command that agent.allowGit covers. loop wires this into Codex."`
}

// hookCmd takes any arguments, because an agent reads a hook's exit status 2 as "block this prompt".
type hookCmd struct {
	Signal []string `arg:"" optional:"" passthrough:"all" help:"started, prompt, stopped or dialog."`
}

// hookNudgeTimeout bounds how long a hung daemon can hold up the agent. A missed nudge only delays the signal.
const hookNudgeTimeout = 200 * time.Millisecond

func (hookCmd) Help() string {
	return `Reads the hook's JSON on stdin, appends it to the session's spool and wakes the daemon.
It prints nothing and exits 0, whether or not the daemon runs. Outside a session it does nothing.
The names guard and relay are no signals: they check a git command that the agent is about to run, and may print an answer.

Example:

	echo '{"session_id": "…"}' | loop hook stopped`
}

// Run reads no configuration, so that a broken one cannot fail the agent.
func (c *hookCmd) Run(a *app) error {
	spool := os.Getenv(agent.SpoolEnv)
	if spool == "" || len(c.Signal) != 1 {
		return nil
	}
	if name := c.Signal[0]; name == agent.HookGuard || name == agent.HookRelay {
		if guard, ok := agent.GitGuardOf(os.Getenv); ok {
			fmt.Fprint(a.stdout, guard.Answer(name, a.stdin))
		}
		return nil
	}
	if stateDir, err := agent.Record(spool, c.Signal[0], a.stdin); err == nil {
		ctx, cancel := context.WithTimeout(a.ctx, hookNudgeTimeout)
		defer cancel()
		_, _ = api.NudgeRoute.Call(ctx, clientOf(stateDir), api.Target{Item: os.Getenv(environ.WorkItem)})
	}
	return nil
}
