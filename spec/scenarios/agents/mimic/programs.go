package mimic

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
)

// program is what tells one imitated agent from another.
type program struct {
	marker, placeholder, option, folded string
	idle, busy, asking                  string // titles
	// The names of its hooks' events.
	started, prompt, stopped, request string
	format
	// hookHidesDialog says that a dialog opens only once its hook has ended without a verdict.
	hookHidesDialog bool
	// queues says that a paste and its CR are a prompt even at a dialog, and
	// that the prompt hook fires before the prompt is taken.
	queues bool
	// cursor says that its box shows the terminal's cursor.
	cursor bool

	trusts func(args []string, dir string) bool
	hooks  func(args []string, event string) []string
}

var programs = map[string]program{
	"claude": {
		marker: "❯\u00a0", option: " ❯ 1. Yes", folded: "[Pasted text #1 +%d lines]",
		idle: "✳ Claude Code", busy: "◐ Claude Code", asking: "✳ Claude Code",
		started: "SessionStart", prompt: "UserPromptSubmit", stopped: "Stop", request: "PermissionRequest",
		format: claudeFormat{},
		queues: true,
		trusts: func(_ []string, dir string) bool {
			return readJSON(os.Getenv("HOME"), ".claude.json").Get("projects." + gjson.Escape(dir) + ".hasTrustDialogAccepted").Bool()
		},
		hooks: func(args []string, event string) []string { return pluginHooks(argAfter(args, "--plugin-dir"), event) },
	},
	"codex": {
		marker: "› ", placeholder: "\x1b[2mAsk Codex to do anything\x1b[0m", option: "› 1. Yes", folded: "[Pasted Content %d chars]",
		idle: "codex", busy: "⠸ codex", asking: "[ ! ] Action Required | codex",
		started: "SessionStart", prompt: "UserPromptSubmit", stopped: "Stop", request: "PermissionRequest",
		format: codexFormat{}, hookHidesDialog: true,
		cursor: true,
		trusts: codexTrusts,
		hooks: func(args []string, event string) (commands []string) {
			for _, arg := range args {
				var value struct {
					Groups []struct{ Hooks []struct{ Command string } }
				}
				if groups, ok := strings.CutPrefix(arg, "hooks."+event+"="); ok && toml.Unmarshal([]byte("groups="+groups), &value) == nil {
					commands = append(commands, value.Groups[0].Hooks[0].Command)
				}
			}
			return commands
		},
	},
	"gemini": {
		marker: " > ", placeholder: "  Type your message or @path/to/file", option: "│ ● 1. Yes", folded: "[Pasted Text: %d lines]",
		idle: "◇  Ready", busy: "✦  Working…", asking: "✋  Action Required",
		started: "SessionStart", prompt: "BeforeAgent", stopped: "AfterAgent", request: "Notification",
		format: geminiFormat{},
		trusts: func(args []string, _ string) bool { return slices.Contains(args, "--skip-trust") },
		hooks: func(_ []string, event string) []string {
			return pluginHooks(filepath.Join(os.Getenv("HOME"), ".gemini/extensions/loop-hooks"), event)
		},
	},
}

func codexTrusts(args []string, dir string) bool {
	var settings struct {
		Projects map[string]struct {
			TrustLevel string `toml:"trust_level"`
		}
	}
	for _, arg := range args {
		_ = toml.Unmarshal([]byte(arg), &settings) // most arguments are not settings
	}
	return settings.Projects[dir].TrustLevel == "trusted"
}

func pluginHooks(dir, event string) (commands []string) {
	for _, command := range readJSON(dir, "hooks/hooks.json").Get("hooks." + event + ".#.hooks.0.command").Array() {
		commands = append(commands, command.Str)
	}
	return commands
}

func readJSON(dir, name string) gjson.Result {
	data, _ := os.ReadFile(filepath.Join(dir, name)) // a missing file has no members
	return gjson.ParseBytes(data)
}

// argAfter returns the argument that follows one of the words.
func argAfter(args []string, words ...string) string {
	for i, arg := range args[:max(0, len(args)-1)] {
		if slices.Contains(words, arg) {
			return args[i+1]
		}
	}
	return ""
}
