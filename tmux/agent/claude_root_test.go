package agent

import (
	"path/filepath"
	"strings"
	"testing"

	"loop/spec/config"
)

func TestEachWayToBypassPermissionsRefusesRoot(t *testing.T) {
	m := newMachine(t)
	refuses := func(command string) bool {
		return RefusesRoot(config.Agent{Profile: "claude", Command: strings.Fields(command)}, m.Getenv)
	}
	const settings = `{"permissions":{"defaultMode":"bypassPermissions"}}`
	for command, want := range map[string]bool{
		"claude":                               false,
		"claude --permission-mode acceptEdits": false,
		"env IS_SANDBOX=1 claude --dangerously-skip-permissions": false,
		"claude --permission-mode bypassPermissions":             true,
		"claude --permission-mode=bypassPermissions":             true,
		"claude --dangerously-skip-permissions":                  true,
		"claude --settings " + settings:                          true,
	} {
		if refuses(command) != want {
			t.Errorf("%s: want %t", command, want)
		}
	}
	m.check(writeFile(filepath.Join(m.home, ".claude/settings.json"), []byte(settings)))
	if !refuses("claude") || refuses("claude --permission-mode acceptEdits") {
		t.Error("the user's settings do not count, or count for more than a flag")
	}
}
