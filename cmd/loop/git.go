package main

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"loop/tmux/agent"
)

// gitCmd lets Codex fetch and push from outside its sandbox. Its rule allows
// `loop git` with any arguments, so they are checked here.
type gitCmd struct {
	Args []string `arg:"" passthrough:"all" help:"A fetch, a pull, a rebase, or a push of the item's own branch."`
}

func (c *gitCmd) Run(*app) error {
	guard, ok := agent.GitGuardOf(os.Getenv)
	if !ok {
		return usageError{errors.New("`loop git` works only in a session with agent.allowGit on: run git itself")}
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if err := guard.CheckRemote(dir, c.Args); err != nil {
		return usageError{err}
	}
	git, err := exec.LookPath("git")
	if err != nil {
		return err
	}
	return syscall.Exec(git, append([]string{"git"}, c.Args...), os.Environ())
}
