package main

type sessionsCmd struct {
	List    sessionsListCmd    `cmd:"" help:"List the sessions and what each is doing."`
	Attach  sessionsAttachCmd  `cmd:"" help:"Show an agent's terminal."`
	Start   sessionsStartCmd   `cmd:"" help:"Start an agent on an issue or pull request."`
	Stop    sessionsStopCmd    `cmd:"" help:"End an item's agent."`
	Pause   sessionsPauseCmd   `cmd:"" help:"Hold an item's events."`
	Resume  sessionsResumeCmd  `cmd:"" help:"Deliver what was held."`
	Restart sessionsRestartCmd `cmd:"" help:"Launch an agent again, with the current environment."`
	Cleanup sessionsCleanupCmd `cmd:"" help:"Remove a stopped item's worktree."`
}
