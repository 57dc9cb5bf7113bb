package agent

var codex = Profile{
	Name:        "codex",
	Confirms:    true,
	start:       startCodex,
	trust:       func(Launch, *Command) error { return nil },
	box:         &box{hint: mustCompile(`Ask Codex`)},
	dialogTitle: mustCompile(`Action Required`),
}

func startCodex(_ Launch, c *Command) error {
	if c.Resumed {
		c.Argv = append(c.Argv, "resume", c.Conversation)
	}
	return nil
}
