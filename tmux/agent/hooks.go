package agent

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"loop/spec"
)

// hook ties one of an agent's events to a signal, or to HookGuard or HookRelay.
type hook struct{ event, signal string }

// command is the shell command that reports the signal. Outside loop's panes it does nothing.
func (h hook) command(l Launch) string {
	return `test -z "$` + SpoolEnv + `" || ` + spec.ShellQuote(l.Executable) + " hook " + h.signal
}

// writePlugin writes a folder that holds only hooks, in the form that Claude
// Code's plugins and Gemini's extensions share. An agent runs them beside the
// user's own, whose settings loop need not touch.
func writePlugin(l Launch, dir, manifest string, hooks []hook) error {
	type handler struct {
		Type    string `json:"type"`
		Name    string `json:"name"`
		Command string `json:"command"`
	}
	type group struct {
		Hooks []handler `json:"hooks"`
	}
	events := map[string][]group{}
	for _, h := range hooks {
		events[h.event] = []group{{Hooks: []handler{{"command", "loop hook " + h.signal, h.command(l)}}}}
	}
	data, err := json.MarshalIndent(map[string]map[string][]group{"hooks": events}, "", "  ")
	if err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, "hooks", "hooks.json"), data); err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, manifest), []byte(pluginManifest))
}

const (
	pluginName     = "loop-hooks"
	pluginManifest = `{"name": "` + pluginName + `", "version": "1.0.0", "description": "Tells loop what its agents are doing."}`
)

// quote returns a string as JSON, TOML and Starlark all read it.
func quote(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}

// quoteAll returns a list of strings as JSON, TOML and Starlark all read it.
func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
