package main

type steerCommands struct {
	Sessions sessionsCmd `cmd:"" help:"List, attach to and steer the agents' sessions."`
}
