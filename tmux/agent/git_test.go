package agent

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// newClone is a machine whose workspace is on the branch loop/7, with a folder src and another repository in vendor.
func newClone(t *testing.T) *machine {
	m := newMachine(t)
	m.Checkout.Branch, m.Checkout.Base = "loop/7", "main"
	m.git("init", "--initial-branch=loop/7")
	m.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "Begin")
	m.git("init", "--initial-branch=loop/7", "vendor")
	m.check(os.WriteFile(m.Dir+"/.git/info/exclude", []byte("vendor"), 0o600))
	m.check(os.Mkdir(m.Dir+"/src", 0o700))
	return m
}

func (m *machine) git(args ...string) string {
	m.t.Helper()
	git := exec.Command("git", args...)
	git.Dir, git.Env = m.Dir, []string{"HOME=" + m.home, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := git.Output()
	m.check(err)
	return string(out)
}

// guard is the one that a launch gives its pane.
func (m *machine) guard() GitGuard {
	env := map[string]string{"HOME": m.home}
	for _, entry := range m.command("claude").Env {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	g, ok := GitGuardOf(func(name string) string { return env[name] })
	if !ok {
		m.t.Fatal("the pane has no guard")
	}
	return g
}

func answer(g GitGuard, hook, script string) gjson.Result {
	input := `{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":` + quote(script) + `}}`
	return gjson.Get(g.answer(hook, gjson.Parse(input)), "hookSpecificOutput")
}

func TestTheHookRefusesAPushThatOnlyReadsLikeTheItemsOwn(t *testing.T) {
	m := newClone(t)
	g := m.guard()
	expect := func(refusal string, scripts ...string) {
		t.Helper()
		for _, script := range scripts {
			reason := answer(g, HookGuard, script).Get("permissionDecisionReason").Str
			if !strings.Contains(reason, refusal) || (reason == "") != (refusal == "") {
				t.Errorf("%s: got %q, want %q", script, reason, refusal)
			}
		}
	}
	const offBranch = "write git push origin HEAD:loop/7"
	expect("", "git push", "cd src && git push -u origin HEAD 2>&1 | tail -1", "cd "+m.Dir+"; git push", "git push && git checkout main",
		"git commit -m 'git checkout main && git push'", "git branch --show-current && git push", "git checkout main && git push origin main", "git push '", "git", `"$@"`)
	expect("", "git checkout -- a.js && git push", "git checkout --theirs a.js && git commit -am x && git push", "git checkout . && git push",
		"git checkout main -- a.js; git push", "git checkout loop/7 && git push", "git switch loop/7 && git push", "git branch -D old && git push",
		"git branch -a -vv; git push", "cd /; git -C "+m.Dir+" push", "git -C vendor push origin loop/7", "git grep -n -o Open", "diff <(git show a) b")
	fromHome, err := filepath.Rel(m.home, m.Dir)
	m.check(err)
	expect("", "cd ~/"+fromHome+" && git push", `cd "$HOME/`+fromHome+`" && git push`)
	expect(offBranch, "git checkout main -- && git push", "git branch --move main && git push", "git -C "+m.Dir+" switch main && git push",
		"git --no-pager checkout main && git -C "+m.Dir+" push")
	expect("-O", "git grep -Ovi x", "git grep -nOvi x", "git --no-pager grep --open=vi x")
	expect(offBranch, "git checkout main && git push", "git switch -c x; git push origin HEAD", "git branch -M main\ngit push -u origin HEAD",
		"git stash branch main && git push", `git 'checkout' main && (git "push" 2>&1)`)
	expect("git -C DIR", "cd vendor && git push", "cd vendor; git push origin loop/7", "cd $OTHER && git push", "cd && git push")
	expect("--output", "git log --output=.git/config", "git diff --out'put' x", "git --no-pager log --output=x", "git -C "+m.Dir+" log --output=x")

	m.git("checkout", "-b", "main")
	expect(offBranch, "git push", "git push origin", "git push --force-with-lease origin HEAD")
	expect("", "git push origin loop/7", "git push origin HEAD:loop/7", "git push origin main")

	gemini := `{"hook_event_name":"BeforeTool","tool_name":"run_shell_command","tool_input":{"command":"git push origin loop/7","dir_path":"vendor"}}`
	if got := g.answer(HookGuard, gjson.Parse(gemini)); gjson.Get(got, "decision").Str != "deny" {
		t.Errorf("Gemini is told %q", got)
	}
}

func TestCodexsOwnPushesAreRelayedAndNothingElse(t *testing.T) {
	m := newClone(t)
	g := m.guard()
	for script, want := range map[string]string{
		"git push": "loop git push",
		"git fetch; git commit -m 'é; git push' && git push -u origin 'loop/7'": "loop git fetch; git commit -m 'é; git push' && loop git push -u origin 'loop/7'",
		"git fetch && git rebase origin/main":                                   "loop git fetch && loop git rebase origin/main",
		"git rebase origin/main":                                                "",
		"git push origin loop/7 main":                                           "",
		"git push origin loop/7 $MORE":                                          "",
		"cat <<EOF\ngit push\nEOF":                                              "",
	} {
		if got := answer(g, HookRelay, script).Get("updatedInput.command").Str; got != want {
			t.Errorf("%q becomes %q", script, got)
		}
	}

	if err := g.CheckRemote(m.Dir+"/src", []string{"push", "-u", "origin", "HEAD"}); err != nil {
		t.Error(err)
	}
	for _, args := range [][]string{nil, {"push", "origin", "main"}, {"push", "origin loop/7"}, {"-c", "a=b", "push"}, {"fetch", "--upload-pack=x"}, {"status"}, {"rebase", "origin/main", "-x", "y"}} {
		if g.CheckRemote(m.Dir, args) == nil {
			t.Errorf("loop git %q would run", args)
		}
	}
	m.git("checkout", "-b", "main")
	if g.CheckRemote(m.Dir, []string{"push"}) == nil || g.CheckRemote(m.Dir+"/vendor", []string{"fetch"}) == nil {
		t.Error("loop git would push another branch, or fetch in another repository")
	}
}

func TestTheHookAdvisesAPushThatNeedsNoPermission(t *testing.T) {
	m := newClone(t)
	reason := answer(m.guard(), HookGuard, "git switch -c x && git push").Get("permissionDecisionReason").Str
	_, advised, _ := strings.Cut(reason, " write ")
	if !m.allowedBy("claude")(advised) || !m.allowedBy("gemini")(advised) {
		t.Errorf("following this opens a dialog: %s", reason)
	}
}

func TestAnAgentThatNeverAsksIsRefusedNothing(t *testing.T) {
	m := newClone(t)
	for command, want := range map[string]bool{
		"claude --permission-mode acceptEdits":             true,
		"claude --allow-dangerously-skip-permissions":      true,
		"codex --sandbox workspace-write -a never":         true,
		"gemini --approval-mode auto_edit":                 true,
		"claude --permission-mode bypassPermissions":       false,
		"claude --dangerously-skip-permissions":            false,
		"codex --dangerously-bypass-approvals-and-sandbox": false,
		"codex -s danger-full-access":                      false,
		"gemini --approval-mode=yolo":                      false,
		"gemini -y":                                        false,
	} {
		c := m.command(strings.Fields(command)...)
		if isGuarded := strings.Contains(strings.Join(c.Env, " "), guardEnv); isGuarded != want {
			t.Errorf("%s has a guard: %t", command, isGuarded)
		}
		if !want && strings.Contains(strings.Join(c.Argv, " "), "git push") {
			t.Errorf("%s has rules for git, and no guard", command)
		}
	}
}
