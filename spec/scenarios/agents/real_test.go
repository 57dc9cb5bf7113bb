//go:build agents

package agents

import (
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"loop/spec/scenarios/agents/model"
)

const (
	scripted = false
	dummyKey = "dummy-key"
)

// install gives the program a home that is signed in to the stand-in, with a
// hook of the user's own, and in which touch needs permission. No folder is trusted.
func (r *rig) install(modelURL string) {
	interfaces, err := net.Interfaces()
	r.Check(err)
	bin := os.Getenv("LOOP_TEST_AGENTS")
	if bin == "" || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		r.T.Fatalf("the real agents run only without a network: use `make test-agents`")
	}
	command := []string{filepath.Join(bin, r.name)}
	touch := "touch " + r.Path("own-hook-ran")
	ownHook := fmt.Sprintf(`[{"hooks":[{"type":"command","command":%q}]}]`, touch)
	switch r.name {
	case "claude":
		r.histories = ".claude/projects"
		r.Env = append(r.Env, "ANTHROPIC_API_KEY="+dummyKey, "ANTHROPIC_BASE_URL="+modelURL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1")
		r.write(".claude.json", `{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":["`+dummyKey+`"]}}`)
		command = append(command, "--permission-mode", "manual", "--settings", `{"hooks":{"Stop":`+ownHook+`}}`)
	case "codex":
		r.histories = ".codex/sessions"
		r.Env = append(r.Env, "STAND_IN_KEY="+dummyKey)
		r.write(".codex/rules/own.rules", `prefix_rule(pattern=["touch"], decision="prompt")`)
		reviewed := sha256.Sum256(fmt.Appendf(nil, `{"event_name":"stop","hooks":[{"async":false,"command":%q,"timeout":600,"type":"command"}]}`, touch))
		r.write(".codex/config.toml", fmt.Sprintf(`model_provider = "stand-in"
check_for_update_on_startup = false
hooks.Stop = [{hooks = [{type = "command", command = %q}]}]
hooks.state."%s:stop:0:0".trusted_hash = "sha256:%x"
analytics.enabled = false
model_providers.stand-in = {name = "stand-in", base_url = "%s/v1", env_key = "STAND_IN_KEY", wire_api = "responses", request_max_retries = 0, stream_max_retries = 0}
`, touch, r.Path(".codex/config.toml"), reviewed, modelURL))
		command = append(command, "--model", "stand-in")
	case "gemini":
		r.histories = ".gemini/tmp"
		r.Env = append(r.Env, "GEMINI_API_KEY="+dummyKey, "GOOGLE_GEMINI_BASE_URL="+modelURL)
		r.write(".gemini/settings.json", `{"security":{"auth":{"selectedType":"gemini-api-key"}},"privacy":{"usageStatisticsEnabled":false},
"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false},"hooks":{"AfterAgent":`+ownHook+`}}`)
		command = append(command, "--model", "gemini-2.5-flash")
	}
	r.Config.Agent.Command = command
}

func TestTheUsersOwnHookStillRuns(t *testing.T) {
	each(t, all, func(r *rig) {
		r.begin()
		r.Wait("the user's hook", func() bool { return r.exists("own-hook-ran") })
	})
}

func TestAnInterruptedTurnIsOver(t *testing.T) {
	each(t, all, func(r *rig) {
		r.begin()
		r.stall()
		r.press("Escape")       // no hook fires
		if r.name == "claude" { // it puts the unanswered prompt back in its box
			r.await("typing")
			r.press("C-c")
		}
		r.await("idle")
		r.deliver("after the interruption")
	})
}

func TestANarrowWindowStillTakesComments(t *testing.T) {
	each(t, all, func(r *rig) {
		r.begin()
		r.Tmux("resize-window", "-t", r.pane(), "-x", "30", "-y", "14")
		r.deliver("short")
		r.deliver(strings.Repeat("long ", 500))
	})
}

// Each round has a dialog open at another moment around the comment's paste.
func TestNoRaceWithAnOpeningDialogApprovesIt(t *testing.T) {
	each(t, all, func(r *rig) {
		r.begin()
		for round := range 20 {
			open := make(chan struct{})
			cue := fmt.Sprintf("round %d.", round)
			r.model.On(cue, model.Reply{Run: "touch " + r.Path("approved"), After: open})
			r.deliver(cue)
			time.AfterFunc(time.Duration(round)*8*time.Millisecond, func() { close(open) })
			time.Sleep(120 * time.Millisecond)
			racer := r.say("racing " + cue)
			r.await("blocked")
			r.press("Escape")
			r.arrived(racer)
			r.await("idle")
		}
		if r.exists("approved") {
			r.T.Errorf("a dialog was approved")
		}
	})
}
