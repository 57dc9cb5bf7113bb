package agent

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"loop/spec/config"
)

func TestReadOnlyReplacesTheUsersModeUntilAResumeWithoutIt(t *testing.T) {
	for _, c := range []struct{ command, readOnly, after string }{
		{"claude --permission-mode acceptEdits --model m", "claude --model m --permission-mode plan --", "claude --permission-mode acceptEdits --model m --allowedTools"},
		{"claude --dangerously-skip-permissions", "claude --permission-mode plan --", "claude --dangerously-skip-permissions --allowedTools"},
		{"claude", "claude --permission-mode plan --", "claude --permission-mode default --"},
		{"codex --yolo --sandbox=workspace-write", "codex --sandbox read-only -c projects", "codex --yolo --sandbox=workspace-write -c"},
		{"codex", "codex --sandbox read-only -c projects", "codex --sandbox workspace-write "},
		{"gemini -y", "gemini --approval-mode plan --policy", "gemini -y --policy"},
	} {
		m, argv := newMachine(t), strings.Fields(c.command)
		m.ReadOnly, m.Resume = true, "abc"
		readOnly := m.line(argv...)
		m.ReadOnly = false
		if after := m.line(argv...); !strings.HasPrefix(readOnly, c.readOnly) || !strings.HasPrefix(after, c.after) {
			t.Errorf("%s: read-only it is %.100s, and then %.100s", c.command, readOnly, after)
		}
	}
	wrapped := Command{Argv: []string{"npx", "-y", "@google/gemini-cli", "-y"}}
	if geminiReadOnly(&wrapped); strings.Join(wrapped.Argv, " ") != "npx -y @google/gemini-cli --approval-mode plan" {
		t.Errorf("%q", wrapped.Argv)
	}
}

func TestNoPushAndReadOnlyNarrowWhatNeedsNoPermission(t *testing.T) {
	m := newClone(t)
	expect := func(want map[string]bool) {
		t.Helper()
		for _, name := range []string{"claude", "gemini"} {
			allowed := m.allowedBy(name, func(c *config.Agent) { c.Allow = []string{"npm ci"} })
			for command, want := range want {
				if allowed(command) != want {
					t.Errorf("%s: %s is allowed: %t", name, command, !want)
				}
			}
		}
		if g := m.guard(); answer(g, HookRelay, "git push").Exists() || g.CheckRemote(m.Dir, []string{"push"}) == nil {
			t.Error("`loop git` takes a push")
		}
	}
	m.NoPush = true
	expect(map[string]bool{"git push": false, "git push origin loop/7": false, "git -C " + m.Dir + " push": false, "git fetch": true, "git commit -m x": true, "npm ci": true})
	m.NoPush, m.ReadOnly = false, true
	expect(map[string]bool{"git push": false, "git pull": false, "git commit -m x": false, "npm ci": false, "git log -3": true, "loop submit x": true})
}

func TestOnlyALoneVerbWithALiteralTextIsRewritten(t *testing.T) {
	spool := t.TempDir() + "/1.jsonl"
	rewritten := func(script, more string) string {
		input := `{"tool_name":"Bash","tool_input":{` + more + `"command":` + quote(script) + `}}`
		return gjson.Get(answerVerb(HookGuard, gjson.Parse(input), spool), "hookSpecificOutput.updatedInput.command").Str
	}
	const text = "# It's `a` \"b\" $(c) \\\n\t- é\n"
	for script, want := range map[string]string{
		"loop submit <<'EOF'\n" + text + "EOF":       "submit|--file|" + text + "|",
		"loop ask --file - <<\"E\"\n" + text + "E\n": "ask|--file|" + text + "|",
		`loop comment 'it'\''s '"\$5" # why`:         "comment|--file|it's $5|",
	} {
		given, err := exec.Command("sh", "-c", `loop() { printf '%s|' "$1" "$2"; cat "$3"; printf '|'; }; `+rewritten(script, "")).Output()
		if err != nil || string(given) != want {
			t.Errorf("%q gives %q, %v", script, given, err)
		}
	}
	for _, script := range []string{
		"loop submit 'x\n'; id", "loop submit 'x\n' && id", "loop submit 'x\n' | sh", "loop submit 'x\n' &", "loop submit 'x\n' > file", "loop submit 'x\n' < file",
		"loop submit \"\n$(id)\"", "loop submit '\n'`id`", "loop submit '\n'$HOME", "loop submit '\n'*", "PATH=. loop submit 'x\n'", "./loop submit 'x\n'", "loop status 'x\n'",
		"loop submit <<EOF\n$(id)\nEOF", "loop submit <<'EOF'\nx\nEOF\nid", "loop submit <<'EOF'\nx\\\nEOF\nid\nEOF", "loop comment --item 8 'x\n'", "loop",
	} {
		if command := rewritten(script, ""); command != "" {
			t.Errorf("%q is rewritten as %q", script, command)
		}
	}
	if rewritten("loop submit 'x\n'", `"dangerouslyDisableSandbox":true,`) != "" {
		t.Error("a verb may leave the sandbox unasked")
	}
}
