package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"loop/spec/config"
	"loop/tmux"
	"loop/tmux/tmuxtest"
)

// pane is a real tmux pane that shows what it is told to.
type pane struct {
	tmuxtest.Server
	t      *testing.T
	frames int
}

func newPane(t *testing.T) *pane {
	p := &pane{Server: tmuxtest.New(t, t.TempDir()), t: t}
	p.Do("new-session", "-d", "-x", "100", "-y", "30", "sleep 600")
	return p
}

func (p *pane) show(s Screen, cursor bool) {
	p.t.Helper()
	p.frames++
	frame, visible := fmt.Sprintf("frame %d.", p.frames), map[bool]string{true: "h", false: "l"}[cursor]
	drawing := fmt.Appendf(nil, "\x1b]2;%s\a\x1b[?25%s\x1b[H\x1b[J%s\x1b[30H%s\x1b[%d;%dH", s.Title, visible, s.Text, frame, s.CursorY+1, s.CursorX+1)
	if err := os.WriteFile(p.Do("display-message", "-p", "#{pane_tty}"), drawing, 0); err != nil {
		p.t.Fatal(err)
	}
	tmuxtest.Wait(p.t, frame, func() bool {
		return strings.Contains(p.Do("capture-pane", "-p"), frame) && p.holds(equal("#{cursor_y}", s.CursorY))
	})
}

func (p *pane) holds(format string) bool {
	return p.Do("if-shell", "-F", format, "display-message -p yes") == "yes"
}

func TestTheGuardSeesWhatChangedSinceTheLook(t *testing.T) {
	t.Parallel()
	p := newPane(t)
	for _, c := range []struct {
		profile, name  string
		looked, later  Screen
		hidden, stands bool
	}{
		{profile: "claude", name: "nothing", looked: screen("", claudeIdle), later: screen("", claudeIdle), stands: true},
		{profile: "claude", name: "a turn began", looked: screen("", claudeIdle), later: screen("◐ Claude Code", claudeIdle), stands: true},
		{profile: "claude", name: "old words like a dialog", looked: screen("", lookalike+claudeIdle), later: screen("", lookalike+claudeIdle), stands: true},
		{profile: "claude", name: "a key", looked: screen("", claudeIdle), later: screen("", "\n────\n❯~h‸\n────")},
		{profile: "claude", name: "a dialog", looked: screen("", claudeIdle), later: screen("", claudeAsks)},
		{profile: "claude", name: "a dialog at the very cursor", looked: screen("", claudeIdle), later: screen("", "\n\n  ‸❯ Yes")},
		{profile: "codex", name: "nothing", looked: screen("codex", codexIdle), later: screen("codex", codexIdle), stands: true},
		{profile: "codex", name: "a turn began", looked: screen("codex", codexIdle), later: screen("⠸ codex", codexIdle)},
		{profile: "codex", name: "a dialog's title", looked: screen("codex", codexIdle), later: screen("[ ! ] Action Required | codex", codexIdle)},
		{profile: "codex", name: "the cursor hidden", looked: screen("codex", codexIdle), later: screen("codex", codexIdle), hidden: true},
		{profile: "gemini", name: "nothing", looked: screen("", geminiIdle), later: screen("◇  Ready (app)", geminiIdle), hidden: true, stands: true},
		{profile: "gemini", name: "a dialog's title", looked: screen("", geminiIdle), later: screen("✋  Action Required (app)", geminiIdle)},
		{profile: "gemini", name: "the usage limit", looked: screen("", geminiIdle), later: screen("", geminiQuota)},
		{profile: "generic", name: "output", later: screen("", "hello‸"), stands: true},
		{profile: "generic", name: "the user's pattern", later: screen("", "Sure, #1? {y}‸")},
	} {
		guard, ok := profile(t, c.profile, func(c *config.Agent) { c.BlockedPattern = `Sure, #\d\? \{y\}` }).PasteGuard(c.looked)
		p.show(c.later, !c.hidden)
		if got := p.holds(guard); !ok || got != c.stands {
			t.Errorf("%s, %s: offered %t, holds %t: %s", c.profile, c.name, ok, got, guard)
		}
	}
}

// A pattern that tmux read differently would let a paste into a dialog, or refuse every paste.
func TestTmuxMatchesTheLinesThatGoDoes(t *testing.T) {
	t.Parallel()
	lines := []string{"yes", "proceeding", "Proceed? (y/N)", "a, b: {c} #[d] ##e #{f}", "100% ❯ 12", `]^-\`, "x;", "'q' \"r\" $HOME ~"}
	p := newPane(t)
	p.show(Screen{Text: strings.Join(lines, "\n")}, true)
	for _, expr := range []string{
		`(?i)PROCEED\? \(Y/n\)`, `\b[pP]roceed\b`, `ee\B`, `^yes$`, `^es`, `no|ing$`, `(?:x|);$`, `\d{2,3}%`, `\d{4,}`, `e{2}d\w+?g`,
		`a, b: \{c\}`, `#\[d\]`, `##e`, `#\{f\}`, `[#,}] #`, `%\s[❯›]\s\d+`, `[\]^\\-]{4}`, `^[\^]`, `^[^a-zP]`, `^\S+\s\W\s`, `\[[[:alpha:]]\]`,
		`yes\nproceeding`, `^.{3}$`, `'q' "r" \$HOME ~`, `#\(false\)`,
	} {
		pattern := mustCompile(expr)
		if want := slices.IndexFunc(lines, pattern.matches) + 1; !p.holds(tmux.AllOf(equal(pattern.onScreen(), want), "1")) {
			t.Errorf("%s as %q: tmux does not find line %d first", expr, pattern.posix, want)
		}
	}
}
