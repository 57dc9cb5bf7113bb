package agent

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

var claude = Profile{
	Name:     "claude",
	Confirms: true,
	MidTurn:  true,
	ownsID:   true,
	start:    startClaude,
	trust:    func(Launch, *Command) error { return nil },
	box:      &box{hint: mustCompile(`for shortcuts`)},
	consumed: claudeConsumed,
}

func startClaude(l Launch, c *Command) error {
	hooks := map[string]any{}
	for event, signal := range map[string]string{"SessionStart": SignalStarted, "UserPromptSubmit": SignalPrompt, "Stop": SignalStopped, "PermissionRequest": SignalDialog} {
		hooks[event] = []any{map[string]any{"hooks": []any{map[string]any{"type": "command", "command": hookCommand(l, signal)}}}}
	}
	var allow []string
	for _, verb := range verbs {
		allow = append(allow, "Bash("+verb+" *)")
	}
	settings, err := json.Marshal(map[string]any{"hooks": hooks, "permissions": map[string]any{"allow": allow}})
	flag := "--session-id"
	if c.Resumed {
		flag = "--resume"
	}
	c.Argv = append(c.Argv, "--settings", string(settings), flag, c.Conversation)
	return err
}

func claudeConsumed(line []byte) []string {
	if entry := gjson.ParseBytes(line); entry.Get("type").Str == "user" {
		return []string{entry.Get("message.content").Str}
	}
	return nil
}
