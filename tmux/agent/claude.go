package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"loop/spec/config"
	"loop/spec/host"
)

// claude is Claude Code. A paste and its CR that meet a dialog are queued as a
// prompt; only a CR alone would answer it.
var claude = Profile{
	Name:     "claude",
	Confirms: true,
	MidTurn:  true,

	ownsID:    true,
	start:     startClaude,
	allow:     allowClaude,
	neverAsks: claudeNeverAsks,
	trust:     func(l Launch, _ *Command) error { return setClaudeTrust(l, true) },
	distrust:  func(l Launch, _ *Command) error { return setClaudeTrust(l, false) },
	read:      readClaude,

	busyTitle: mustCompile(`^[◐◑◒◓⠀-⣿] `),
	box: &box{
		marker:      mustCompile(`^[❯!]\x{a0}`),
		prompt:      mustCompile(`^❯`),
		indent:      2,
		placeholder: mustCompile(`^❯.(Try "|Press up to edit|Once fixed, send)`),
		folded:      mustCompile(`^\[Pastedtext#\d+(\+\d+lines?)?\]$`),
		option:      mustCompile(`^ +❯ `),
		working:     mustCompile(`esc to interrupt`),
	},
}

var claudeHooks = []hook{
	{"SessionStart", host.SignalStarted},
	{"UserPromptSubmit", host.SignalPrompt},
	{"Stop", host.SignalStopped},
	{"StopFailure", host.SignalStopped},
	{"PermissionRequest", host.SignalDialog},
	{"PreToolUse", HookGuard},
}

func startClaude(l Launch, c *Command) error {
	plugin := filepath.Join(itemDir(l.StateDir, l.Item), pluginName)
	c.add("--plugin-dir", plugin)
	c.addConversation()
	// Without colours, a suggested prompt cannot be told from a draft.
	c.Env = append(c.Env, "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=false")
	return writePlugin(l, plugin, ".claude-plugin/plugin.json", claudeHooks)
}

// allowClaude adds no rule that asks or denies, which would hold in every permission mode.
func allowClaude(l Launch, r rules, c *Command) error {
	prefixes, whole := r.commands(l)
	c.add("--allowedTools")
	for _, prefix := range prefixes {
		c.add("Bash(" + prefix + " *)")
	}
	for _, command := range whole {
		c.add("Bash(" + command + ")")
	}
	return nil
}

// readClaude leaves out the queue's own entries: what is only queued dies with the process.
func readClaude(line gjson.Result) entry {
	switch line.Get("type").Str {
	case "user":
		return entry{prompts: texts(line.Get("message.content"))}
	case "attachment":
		if line.Get("attachment.type").Str == "queued_command" { // taken in the middle of a turn
			return entry{prompts: texts(line.Get("attachment.prompt"))}
		}
	case "assistant":
		return entry{refused: slices.Contains([]string{"rate_limit", "authentication_failed", "billing_error"}, line.Get("error").Str)}
	}
	return entry{}
}

// RefusesRoot reports whether the agent would exit if root ran it in this
// environment. Claude Code does when it may bypass permissions outside a sandbox.
func RefusesRoot(cfg config.Agent, getenv func(name string) string) bool {
	inSandbox := getenv("IS_SANDBOX") == "1" || slices.Contains(cfg.Command, "IS_SANDBOX=1") || getenv("CLAUDE_CODE_BUBBLEWRAP") != ""
	if cfg.Profile != claude.Name || inSandbox {
		return false
	}
	c := Command{Argv: cfg.Command}
	return c.has("--allow-dangerously-skip-permissions") || claudeNeverAsks(c, getenv)
}

// claudeNeverAsks reports whether a flag or the user's settings choose bypassPermissions.
func claudeNeverAsks(c Command, getenv func(name string) string) bool {
	if c.has("--dangerously-skip-permissions") {
		return true
	}
	const setting = "permissions.defaultMode"
	given := c.value("--settings") // JSON, or a file
	home := cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(getenv("HOME"), ".claude"))
	mode := cmp.Or(c.value("--permission-mode"), gjson.Get(given, setting).Str)
	for _, file := range []string{given, filepath.Join(home, "settings.json")} {
		settings, _ := os.ReadFile(file) // a missing file sets nothing
		mode = cmp.Or(mode, gjson.GetBytes(settings, setting).Str)
	}
	return mode == "bypassPermissions"
}
