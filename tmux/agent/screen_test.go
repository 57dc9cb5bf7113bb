package agent

import (
	"strings"
	"testing"

	"loop/spec"
	"loop/spec/config"
)

func profile(t *testing.T, name string, change ...func(*config.Agent)) *Profile {
	t.Helper()
	cfg := config.Default().Agent
	cfg.Profile, cfg.Command = name, []string{name}
	for _, f := range change {
		f(&cfg)
	}
	p, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// screen reads a picture, in which ‸ is the cursor, ~ a no-break space, and « » enclose dim text.
func screen(title, picture string) Screen {
	before, _, _ := strings.Cut(strings.NewReplacer("«", "", "»", "").Replace(picture), "‸")
	above := strings.Split(escape.ReplaceAllString(before, ""), "\n")
	return Screen{
		Text:  strings.NewReplacer("‸", "", "~", "\u00a0", "«", "\x1b[0;2m\x1b[39m", "»", "\x1b[0m").Replace(picture) + "\n",
		Title: title, CursorX: len([]rune(above[len(above)-1])), CursorY: len(above) - 1, Raw: true,
	}
}

const (
	claudeIdle  = "● Noted.\n────\n❯~‸\n────\n  ? for shortcuts"
	claudeAsks  = " Do you want to proceed?\n\n ‸❯ 1. Yes\n   2. No"
	codexIdle   = "› hello\n────\n› ‸«Ask Codex to do anything»\n────\n  ? for shortcuts"
	codexTrust  = "  Trust this folder?\n\n› 1. Trust and continue\n  2. Back\n\n  ‸enter continue"
	geminiIdle  = " > hello\n\n > ‸  Type your message or @path/to/file\n\n workspace"
	geminiQuota = "│ Usage limit reached for gemini.\n│ ● 1. Keep trying\n╰────╯\n‸"
	lookalike   = " Do you want to proceed?\n   ❯ 1. Yes\n› 1. Yes\n│ ● 1. Allow once\n(esc to cancel, esc to interrupt)\n"
)

func TestPhase(t *testing.T) {
	const idle, working, blocked, typing, starting = spec.PhaseIdle, spec.PhaseWorking, spec.PhaseBlocked, spec.PhaseTyping, spec.PhaseStarting
	for _, c := range []struct {
		profile, name, title, picture string
		turn                          Turn
		first                         bool // it has not been ready yet
		want                          spec.Phase
	}{
		{profile: "claude", name: "nothing drawn", picture: "‸", first: true, want: starting},
		{profile: "claude", name: "a sign-in page", picture: " Paste code here > ‸", first: true, want: starting},
		{profile: "claude", name: "the trust dialog", picture: " ‸❯ No, exit\n   Yes", first: true, want: blocked},
		{profile: "claude", name: "the box", picture: claudeIdle, first: true, want: idle},
		{profile: "claude", name: "a turn", title: "◐ Claude Code", picture: claudeIdle, want: working},
		{profile: "claude", name: "a turn with no title", picture: claudeIdle + " · esc to interrupt", turn: Turn{Working: true}, want: working},
		{profile: "claude", name: "an interrupted turn", title: "✳ Claude Code", picture: claudeIdle, turn: Turn{Working: true}, want: idle},
		{profile: "claude", name: "an open request", picture: claudeIdle, turn: Turn{Asking: true}, want: blocked},
		{profile: "claude", name: "a permission dialog", picture: claudeAsks, want: blocked},
		{profile: "claude", name: "a pager", picture: "❯ an old prompt\n  ‸its second line", want: blocked},
		{profile: "claude", name: "the box that starts another session", picture: "❯ ‸«describe a task for a new session»\n────", want: blocked},
		{profile: "claude", name: "words like a dialog", picture: lookalike + claudeIdle, want: idle},
		{profile: "claude", name: "a dim placeholder", picture: "❯~‸\x1b[7mR«un the tests»\n────", want: idle},
		{profile: "claude", name: "a placeholder without colour", picture: "❯~‸Press up to edit queued messages\n────", want: idle},
		{profile: "claude", name: "a draft", picture: "❯~half‸\n────", want: typing},
		{profile: "claude", name: "a draft with the cursor at its start", picture: "«tip»\n❯~‸\x1b[38;5;2mhalf\n────", want: typing},
		{profile: "claude", name: "a draft below an empty line", picture: "❯~‸\n  half\n────", want: typing},
		{profile: "claude", name: "a draft above an empty line", picture: "❯~half\n  ‸\n────", want: typing},
		{profile: "claude", name: "shell mode", picture: "!~‸\n────", want: typing},

		{profile: "codex", name: "the box before the session", title: "host", picture: codexIdle, first: true, want: starting},
		{profile: "codex", name: "the box", title: "codex", picture: codexIdle, first: true, want: idle},
		{profile: "codex", name: "the trust dialog", picture: codexTrust, first: true, want: blocked},
		{profile: "codex", name: "a turn", title: "⠸ codex", picture: codexIdle, want: working},
		{profile: "codex", name: "a dialog not yet drawn", title: "[ . ] Action Required | codex", picture: codexIdle, want: blocked},
		{profile: "codex", name: "words like a dialog", picture: lookalike + codexIdle, want: idle},
		{profile: "codex", name: "the placeholder's words, typed", picture: "› ‸Ask Codex to do anything\n────", want: typing},
		{profile: "codex", name: "shell mode", picture: "! ‸\n────", want: typing},

		{profile: "gemini", name: "the box before the trust dialog", picture: geminiIdle, first: true, want: starting},
		{profile: "gemini", name: "the box", picture: geminiIdle, turn: Turn{Started: true}, first: true, want: idle},
		{profile: "gemini", name: "yolo mode", picture: " * ‸  Type your message\n────", want: idle},
		{profile: "gemini", name: "a narrow window", picture: " > ‸  Type your\n   message", want: idle},
		{profile: "gemini", name: "a turn", title: "✦  Working… (app)", picture: geminiIdle, want: working},
		{profile: "gemini", name: "the usage limit", title: "◇  Ready (app)", picture: geminiQuota, want: blocked},
		{profile: "gemini", name: "words like a dialog", picture: lookalike + geminiIdle, want: idle},
		{profile: "gemini", name: "a draft below an empty line", picture: " > ‸\n   half", want: typing},
		{profile: "gemini", name: "shell mode", picture: " ! ‸  Type your shell command", want: typing},

		{profile: "generic", name: "nothing printed", picture: "‸", first: true, want: starting},
		{profile: "generic", name: "something printed", picture: "hello‸", first: true, want: idle},
		{profile: "generic", name: "cleared later", picture: "‸", want: idle},
	} {
		p, s := profile(t, c.profile), screen(c.title, c.picture)
		if got := p.Phase(s, c.turn, !c.first); got != c.want {
			t.Errorf("%s, %s: %s, want %s", c.profile, c.name, got, c.want)
		}
	}
}

func TestTheUsersPatterns(t *testing.T) {
	patterns := func(c *config.Agent) { c.ReadyPattern, c.BlockedPattern = `^ready$`, `(?i)\[y/n\]` }
	for _, c := range []struct {
		profile, picture string
		ready            bool
		want             spec.Phase
	}{
		{"generic", "loading‸", false, spec.PhaseStarting},
		{"generic", "loading\n\x1b[1mready  \x1b[0m‸", false, spec.PhaseIdle},
		{"generic", "it has scrolled away‸", true, spec.PhaseIdle},
		{"generic", "ready\nsure? [Y/n]‸", true, spec.PhaseBlocked},
		{"claude", claudeIdle, false, spec.PhaseStarting},
		{"claude", "ready\n" + claudeAsks, true, spec.PhaseBlocked},
		{"claude", "[y/n]\n" + claudeIdle, true, spec.PhaseBlocked},
	} {
		if got := profile(t, c.profile, patterns).Phase(screen("", c.picture), Turn{}, c.ready); got != c.want {
			t.Errorf("%s, %q: %s, want %s", c.profile, c.picture, got, c.want)
		}
	}
	canonical := screen("", "hello‸")
	canonical.Raw = false
	if got := profile(t, "generic").Phase(canonical, Turn{}, false); got != spec.PhaseStarting {
		t.Errorf("a terminal in canonical mode is %s", got)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, cfg := range map[string]config.Agent{
		"claude, codex, gemini, generic": {Profile: "clod", Command: []string{"x"}},
		"agent.command":                  {Profile: "generic"},
		"agent.readyPattern":             {Profile: "generic", Command: []string{"x"}, ReadyPattern: "("},
		"agent.blockedPattern":           {Profile: "generic", Command: []string{"x"}, BlockedPattern: "("},
	} {
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want an error that names %s", cfg, err, want)
		}
	}
}

func TestACRGoesOnlyToLoopsOwnPaste(t *testing.T) {
	const prompt = "Update from loop.\nEnd of update from loop."
	for _, c := range []struct {
		profile, picture string
		want             bool
	}{
		{"claude", "❯~[Pasted text #2 +12 lines]‸\n────", true},
		{"claude", "❯~[Pasted text #2 +12 lines] and also‸\n────", false},
		{"claude", "❯~rm -rf [Pasted text #2]‸\n────", false},
		{"claude", "!~[Pasted text #2]‸\n────", false},
		{"claude", claudeIdle, false},
		{"claude", "❯ End of update from loop.\n" + claudeAsks, false},
		{"codex", "› Update from loop.\n  End of update fr\n  om loop.‸\n────", true},
		{"codex", "› [Pasted Content 3000 chars]‸", true},
		{"codex", "› End of update from loop. And‸", false},
		{"codex", "› 1. Yes\n  End of update from loop.‸", false},
		{"gemini", " > [Pasted Text: 13\n   lines]‸", true},
		{"gemini", " > End of update from loop.\n" + geminiQuota, false},
	} {
		if _, got := profile(t, c.profile).SubmitGuard(screen("", c.picture), prompt); got != c.want {
			t.Errorf("%s, %q: %t", c.profile, c.picture, got)
		}
	}
}
