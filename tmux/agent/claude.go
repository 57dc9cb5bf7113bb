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
	log:       claudeLog,

	subagentDir:   func(conversation string) string { return filepath.Join(conversation, "subagents") },
	readOnly:      claudeReadOnly,
	leaveReadOnly: claudeLeaveReadOnly,
	placeholder:   claudePlaceholder,

	busyTitle: mustCompile(`^[◐◑◒◓⠀-⣿] `),
	box: &box{
		marker:      mustCompile(`^[❯!]\x{a0}`),
		prompt:      mustCompile(`^❯`),
		indent:      2,
		placeholder: mustCompile(`^❯.(Try "|Press up to edit|Once fixed, send|Send a message to try)`),
		folded:      mustCompile(`^\[Pastedtext#\d+(\+\d+lines?)?\]$`),
		option:      mustCompile(`^ +❯ `),
		working:     mustCompile(`esc to interrupt|^[·✢✳✶✻✽*] [^ ]+…`),
	},
}

var claudeHooks = []hook{
	{"SessionStart", host.SignalStarted},
	{"UserPromptSubmit", host.SignalPrompt},
	{"Stop", host.SignalStopped},
	{"StopFailure", host.SignalStopped},
	{"PermissionRequest", HookRequest},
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
	return c.has("--dangerously-skip-permissions") || claudeMode(c, getenv) == "bypassPermissions"
}

// claudeMode returns the permission mode that a flag or the user's settings choose, or "".
func claudeMode(c Command, getenv func(name string) string, projectSettings ...string) string {
	const setting = "permissions.defaultMode"
	given := c.value("--settings") // JSON, or a file
	home := cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(getenv("HOME"), ".claude"))
	mode := cmp.Or(c.value("--permission-mode"), gjson.Get(given, setting).Str)
	for _, file := range slices.Concat([]string{given}, projectSettings, []string{filepath.Join(home, "settings.json")}) {
		settings, _ := os.ReadFile(file) // a missing file sets nothing
		mode = cmp.Or(mode, gjson.GetBytes(settings, setting).Str)
	}
	return mode
}

func claudeReadOnly(c *Command) {
	c.remove("claude", []string{"--dangerously-skip-permissions", "--allow-dangerously-skip-permissions"}, []string{"--permission-mode"})
	c.add("--permission-mode", "plan")
}

// claudeLeaveReadOnly names a mode, since a conversation otherwise resumes in plan mode.
// A checkout's settings may choose to edit freely, and no more than that.
func claudeLeaveReadOnly(l Launch, c *Command) {
	if c.has("--permission-mode", "--dangerously-skip-permissions") {
		return
	}
	mode := claudeMode(*c, l.Getenv)
	if !l.Fork && claudeMode(*c, l.Getenv, l.Dir+"/.claude/settings.local.json", l.Dir+"/.claude/settings.json") == "acceptEdits" {
		mode = "acceptEdits"
	}
	c.add("--permission-mode", cmp.Or(mode, "default"))
}
