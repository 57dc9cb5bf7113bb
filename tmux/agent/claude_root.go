package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"loop/spec/config"
)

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
