package agent

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"loop/spec"
	"loop/spec/config"
)

// allowedBy reads back what a launch gave Claude Code or Gemini, and judges one simple command as they do.
func (m *machine) allowedBy(name string, change ...func(*config.Agent)) func(command string) bool {
	c, err := profile(m.t, name, change...).Command(m.Launch)
	m.check(err)
	if name == "claude" {
		return func(command string) bool {
			return slices.ContainsFunc(c.Argv, func(rule string) bool {
				prefix, isPrefix := strings.CutSuffix(rule, "*)")
				return rule == "Bash("+command+")" || isPrefix && strings.HasPrefix("Bash("+command+" ", prefix)
			})
		}
	}
	var policy struct {
		Rule []struct {
			CommandPrefix []string
			CommandRegex  string
		}
	}
	text, err := os.ReadFile(c.value("--policy"))
	m.check(err)
	m.check(toml.Unmarshal(text, &policy))
	var patterns []string
	for _, rule := range policy.Rule {
		for _, prefix := range rule.CommandPrefix {
			patterns = append(patterns, regexp.QuoteMeta(prefix)+`[\s"]`)
		}
		if rule.CommandRegex != "" {
			patterns = append(patterns, rule.CommandRegex)
		}
	}
	pattern := regexp.MustCompile(`^"(?:` + strings.Join(patterns, "|") + `)`)
	return func(command string) bool { return pattern.MatchString(quote(command)) }
}

func TestWhatNeedsNoPermission(t *testing.T) {
	npmTest := func(c *config.Agent) { c.Allow = []string{"npm test"} }
	for _, c := range []struct {
		name, branch   string
		fork, gitIsOff bool
		allowed, asked []string
	}{
		{name: "an issue", branch: "loop/7.x", allowed: []string{
			"loop pr create --file x", "npm test", "npm test -- x", "git commit -m 'x'", "git stash", "git rebase origin/main", "git fetch origin main",
			"git push", "git push -u origin HEAD", "git push origin loop/7.x", "git push origin HEAD:loop/7.x --force-with-lease",
			"git --no-pager diff HEAD", "git grep -n x", "git -C CHECKOUT status", "git -C CHECKOUT push -u origin HEAD", "git -c core.editor=true rebase --continue",
		}, asked: []string{
			"npm testify", "npm publish", "loop sessions stop 7", "git push origin main", "git push origin HEAD:main", "git push origin loop/7.x:main",
			"git push origin loop/7.x main", "git push origin loop/7.x2", "git push origin loop/7ax", `git push origin loop/7.x" main"`, "git push origin :loop/7.x",
			"git push --all", "git push --mirror", "git push --tags", "git push origin --delete loop/7.x", "git push other HEAD", "git push --receive-pack=x",
			"git -c a=b push", "git -C x push", "git config remote.origin.url x", "git remote set-url origin x", "git symbolic-ref HEAD refs/heads/main",
			"git rebase origin/main -x y", "git fetch origin --upload-pack=x", "git bisect run x", "git submodule foreach x",
			"git -C CHECKOUT push origin main", "git -C CHECKOUT/x status", "git -C CHECKOUT config a b", "git --no-pager push origin main", "git difftool -x y",
		}},
		{name: "a directory", allowed: []string{"git commit", "git fetch"}, asked: []string{"git push", "git push origin", "git push origin HEAD", "git push origin HEAD:", "git -C CHECKOUT push"}},
		{name: "a fork", branch: "fix", fork: true, allowed: []string{"git commit", "git push", "git fetch upstream", "git rebase upstream/main"}, asked: []string{"npm test", "git push upstream HEAD"}},
		{name: "allowGit off", branch: "fix", gitIsOff: true, allowed: []string{"npm test", "loop ask x"}, asked: []string{"git commit", "git push", "git fetch"}},
	} {
		for _, name := range []string{"claude", "gemini"} {
			m := newMachine(t)
			m.Checkout, m.Fork = spec.Checkout{Branch: c.branch, Base: "main", OriginIsFork: c.fork}, c.fork
			allows := m.allowedBy(name, npmTest, func(a *config.Agent) { a.AllowGit = !c.gitIsOff })
			for _, command := range slices.Concat(c.allowed, c.asked) {
				if want := slices.Contains(c.allowed, command); allows(strings.Replace(command, "CHECKOUT", m.Dir, 1)) != want {
					t.Errorf("%s, %s: %s is allowed: %t", name, c.name, command, !want)
				}
			}
		}
	}
}

func TestAStrangersBranchNameEntersNoRule(t *testing.T) {
	m := newMachine(t)
	for _, branch := range []string{
		"x),Bash(zz", "zz|.+", `zz"]`, "zz'", "zz;id", "$(zz)", "{zz,main}", "zz&", "#zz", "zz*", "zz main", "zz:main", "+zz", "--zz", "heads/zz", "tags/zz", "zz\u00a0main",
	} {
		m.Checkout = spec.Checkout{Branch: branch, Base: branch}
		prefixes, whole := rules{git: true}.commands(m.Launch)
		for _, command := range slices.Concat(prefixes, whole) {
			if strings.Contains(command, "zz") {
				t.Fatalf("%q is in the rule %s", branch, command)
			}
		}
		if !slices.Contains(whole, "git push -u origin HEAD") {
			t.Errorf("%q cannot be pushed", branch)
		}
	}
}

func TestCodexMayWriteItsGitFoldersAndHasNoRuleForGitPush(t *testing.T) {
	m := newClone(t)
	clone := m.Dir
	c, err := profile(t, "codex", func(c *config.Agent) { c.Allow = []string{"npm test"} }).Command(m.Launch)
	m.check(err)
	rules, err := os.ReadFile(clone + "/.codex/rules/loop.rules")
	m.check(err)
	if text := string(rules); !strings.Contains(text, `["npm", "test"]`) || !strings.Contains(text, `["loop", "git"]`) || strings.Contains(text, "push") {
		t.Errorf("the rules:\n%s", text)
	}
	if line := strings.Join(c.Argv, " "); !strings.Contains(line, "writable_roots=["+quote(clone+"/.git")+"]") || c.has("--add-dir") {
		t.Errorf("in a clone, with a sandbox that may be read-only: %s", line)
	}
	m.check(writeFile(m.home+"/.codex/config.toml", []byte(`sandbox_workspace_write.writable_roots = ["/mine"]`)))
	if line := m.line("codex"); strings.Contains(line, "writable_roots") || !strings.Contains(m.log.String(), "--sandbox workspace-write") {
		t.Errorf("the user's folders are replaced, or nobody is told: %s", line)
	}

	worktree := filepath.Join(t.TempDir(), "7")
	m.git("worktree", "add", worktree)
	m.Dir = worktree
	if line := m.line("codex", "--sandbox", "workspace-write"); !strings.Contains(line, "--add-dir "+clone+"/.git/worktrees/7 --add-dir "+clone+"/.git ") {
		t.Errorf("in a worktree: %s", line)
	}
	c, err = profile(t, "codex", func(c *config.Agent) {
		c.AllowGit, c.Command = false, []string{"codex", "-s", "workspace-write"}
	}).Command(m.Launch)
	if m.check(err); c.has("--add-dir") || len(c.Env) != 1 {
		t.Errorf("with allowGit off: %+v", c)
	}
}

func TestGeminiIsShownTheNotesWithoutAChangeToTheRepository(t *testing.T) {
	m := newClone(t)
	path := filepath.Join(m.Dir, ".geminiignore")
	m.command("gemini")
	if text, _ := os.ReadFile(path); !strings.Contains(string(text), "!/.loop/") || m.git("status", "--porcelain") != "" {
		t.Errorf(".geminiignore has %q, and git says %q", text, m.git("status", "--porcelain"))
	}
	m.check(os.WriteFile(path, []byte("mine"), 0o600))
	m.command("gemini")
	if text, _ := os.ReadFile(path); string(text) != "mine" {
		t.Errorf("the repository's own file now has %q", text)
	}
}
