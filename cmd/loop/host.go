package main

import "loop/tmux/remote"

type hostCmd struct {
	Args []string `arg:"" optional:"" passthrough:"all" help:"For loop's own use."`
}

// Run reads no configuration: the daemon sends what a host needs.
func (c *hostCmd) Run(a *app) error { return remote.Main(a.ctx, c.Args, a.stdin, a.stdout, a.stderr) }
