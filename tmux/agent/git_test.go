package agent

import (
	"os"
	"os/exec"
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
	return gjson.Get(g.Answer(hook, strings.NewReader(input)), "hookSpecificOutput")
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
	const offBranch = "git push origin 'HEAD:loop/7'"
	expect("", "git push", "cd src && git push -u origin HEAD 2>&1 | tail -1", "cd "+m.Dir+"; git push", "git push && git checkout main",
		"git commit -m 'git checkout main && git push'", "git branch --show-current && git push", "git checkout main && git push origin main", "git push '", "git", `"$@"`)
	expect(offBranch, "git checkout main && git push", "git switch -c x; git push origin HEAD", "git branch -M main\ngit push -u origin HEAD",
		"git stash branch main && git push", `git 'checkout' main && (git "push" 2>&1)`)
	expect("git -C DIR", "cd vendor && git push", "cd vendor; git push origin loop/7", "cd $OTHER && git push", "cd && git push")
	expect("--output", "git log --output=.git/config", "git diff --out'put' x")

	m.git("checkout", "-b", "main")
	expect(offBranch, "git push", "git push origin", "git push --force-with-lease origin HEAD")
	expect("", "git push origin loop/7", "git push origin HEAD:loop/7", "git push origin main")

	gemini := `{"hook_event_name":"BeforeTool","tool_name":"run_shell_command","tool_input":{"command":"git push origin loop/7","dir_path":"vendor"}}`
	if got := g.Answer(HookGuard, strings.NewReader(gemini)); gjson.Get(got, "decision").Str != "deny" {
		t.Errorf("Gemini is told %q", got)
	}
}

func TestCodexsOwnPushesAreRelayedAndNothingElse(t *testing.T) {
	m := newClone(t)
	g := m.guard()
	for script, want := range map[string]string{
		"git push": "loop git push",
		"git fetch; git commit -m 'é; git push' && git push -u origin 'loop/7'": "loop git fetch; git commit -m 'é; git push' && loop git push -u origin 'loop/7'",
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
	for _, args := range [][]string{nil, {"push", "origin", "main"}, {"push", "origin loop/7"}, {"-c", "a=b", "push"}, {"fetch", "--upload-pack=x"}, {"status"}} {
		if g.CheckRemote(m.Dir, args) == nil {
			t.Errorf("loop git %q would run", args)
		}
	}
	m.git("checkout", "-b", "main")
	if g.CheckRemote(m.Dir, []string{"push"}) == nil || g.CheckRemote(m.Dir+"/vendor", []string{"fetch"}) == nil {
		t.Error("loop git would push another branch, or fetch in another repository")
	}
}
