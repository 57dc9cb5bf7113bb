package agent

import "time"

var gemini = Profile{
	Name:     "gemini",
	Gap:      150 * time.Millisecond,
	Confirms: true,
	ownsID:   true,
	start:    startGemini,
	trust: func(_ Launch, c *Command) error {
		c.Argv = append(c.Argv, "--skip-trust")
		return nil
	},
	box:         &box{hint: mustCompile(`Type your message`)},
	dialogTitle: mustCompile(`Action Required`),
}

func startGemini(_ Launch, c *Command) error {
	flag := "--session-id"
	if c.Resumed {
		flag = "--resume"
	}
	c.Argv = append(c.Argv, flag, c.Conversation)
	return nil
}
