package resident

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/google/renameio/v2"

	"loop/tmux/remote/wire"
)

// furnishHome gives a home of the item's own the agent's sign-in, and answers the questions of an agent's first run.
func furnishHome(getenv func(string) string, signIn []wire.File) (err error) {
	// The operator's own sign-in is left as it is.
	answers := slices.DeleteFunc(firstRun(getenv), func(answer wire.File) bool {
		return slices.ContainsFunc(signIn, func(own wire.File) bool { return own.Name == answer.Name && !own.Changed.IsZero() })
	})
	for _, file := range slices.Concat(signIn, answers) {
		path := filepath.Join(getenv("HOME"), file.Name)
		if file.Changed.IsZero() {
			var before, wanted any
			present, _ := os.ReadFile(path) // one that is missing or damaged is replaced
			_, _ = json.Unmarshal(present, &before), json.Unmarshal(file.Data, &wanted)
			after := merged(before, wanted)
			if reflect.DeepEqual(before, after) {
				continue
			}
			file.Data, _ = json.Marshal(after) // it came from JSON
		} else if info, missing := os.Stat(path); missing == nil && !file.Changed.After(info.ModTime()) {
			continue
		}
		dir := filepath.Dir(path)
		err = errors.Join(err, os.MkdirAll(dir, 0o700), renameio.WriteFile(path, file.Data, 0o600, renameio.WithTempDir(dir)))
	}
	return err
}

// merged returns a JSON value that has all of wanted, and keeps the other keys and list entries of before.
func merged(before, wanted any) any {
	switch wanted := wanted.(type) {
	case map[string]any:
		object, _ := before.(map[string]any)
		after := map[string]any{}
		maps.Copy(after, object)
		for key, value := range wanted {
			after[key] = merged(object[key], value)
		}
		return after
	case []any:
		list, _ := before.([]any)
		return append(slices.DeleteFunc(wanted, func(entry any) bool {
			return slices.ContainsFunc(list, func(other any) bool { return reflect.DeepEqual(entry, other) })
		}), list...)
	}
	return wanted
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
