package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"loop/spec"
	"loop/spec/host"
)

// hook ties one of an agent's events to a signal, or to HookRequest, HookGuard or HookRelay.
type hook struct{ event, signal string }

// RunHook is `loop hook NAME` in one of loop's panes. It calls nudge when there is news. It has
// no error, which would fail the agent: a signal is then missed, or the agent shows its own dialog.
func RunHook(ctx context.Context, name string, stdin io.Reader, stdout io.Writer, nudge func()) {
	switch spool := os.Getenv(SpoolEnv); name {
	case HookGuard, HookRelay:
		fmt.Fprint(stdout, answerToolHook(name, stdin, os.Getenv))
	case HookRequest:
		_ = awaitVerdict(ctx, spool, stdin, stdout, nudge)
	default:
		if _, err := Record(spool, name, stdin); err == nil {
			nudge()
		}
	}
}

// command is the shell command that reports the signal. Outside loop's panes it does nothing.
func (h hook) command(l Launch) string {
	run := spec.ShellQuote(l.Executable) + " hook " + h.signal
	switch {
	case h.signal == HookRequest && !l.Relay:
		return hook{h.event, host.SignalDialog}.command(l)
	case h.signal == HookRequest: // an agent that gives up on it may end only its own child
		run = "exec " + run
	}
	return `test -z "$` + SpoolEnv + `" || ` + run
}

// timeout is in seconds, or 0 for the agent's own.
func (h hook) timeout() int {
	if h.signal == HookRequest {
		return int(requestTimeout.Seconds())
	}
	return 0
}

// writePlugin writes a folder that holds only hooks, in the form that Claude
// Code's plugins and Gemini's extensions share. An agent runs them beside the
// user's own, whose settings loop need not touch.
func writePlugin(l Launch, dir, manifest string, hooks []hook) error {
	type handler struct {
		Type    string `json:"type"`
		Name    string `json:"name"`
		Command string `json:"command"`
		Timeout int    `json:"timeout,omitempty"`
	}
	type group struct {
		Hooks []handler `json:"hooks"`
	}
	events := map[string][]group{}
	for _, h := range hooks {
		events[h.event] = []group{{Hooks: []handler{{"command", "loop hook " + h.signal, h.command(l), h.timeout()}}}}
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
