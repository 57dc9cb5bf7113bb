package resident

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"loop/tmux/remote/wire"
)

// furnishHome gives a home of the item's own the agent's sign-in, and answers the questions of an agent's first run.
func furnishHome(getenv func(string) string, signIn []wire.File) (err error) {
	for _, file := range append(signIn, firstRun(getenv)...) {
		path := filepath.Join(getenv("HOME"), file.Name)
		if info, missing := os.Stat(path); missing == nil && !file.Changed.After(info.ModTime()) {
			continue
		}
		dir := filepath.Dir(path)
		err = errors.Join(err, os.MkdirAll(dir, 0o700), renameio.WriteFile(path, file.Data, 0o600, renameio.WithTempDir(dir)))
	}
	return err
}

func firstRun(getenv func(string) string) []wire.File {
	file := func(name, format, value string) wire.File {
		quoted, _ := json.Marshal(value) // a string always marshals
		return wire.File{Name: name, Data: fmt.Appendf(nil, format, quoted)}
	}
	key := getenv("ANTHROPIC_API_KEY")
	const remembered = 20 // Claude Code knows a key by its end
	files := []wire.File{
		file(".claude.json", `{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":[%s]}}`, key[max(0, len(key)-remembered):]),
		// It has effect only if agent.command chooses that mode.
		{Name: ".claude/settings.json", Data: []byte(`{"skipDangerousModePermissionPrompt":true}`)},
	}
	if key := getenv("OPENAI_API_KEY"); key != "" {
		files = append(files, file(".codex/auth.json", `{"OPENAI_API_KEY":%s}`, key))
	}
	const gemini, method = ".gemini/settings.json", `{"security":{"auth":{"selectedType":%s}}}`
	if getenv("GEMINI_API_KEY") != "" {
		return append(files, file(gemini, method, "gemini-api-key"))
	}
	return append(files, file(gemini, method, "oauth-personal"))
}
