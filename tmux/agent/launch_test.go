package agent

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
	"loop/spec/config"
)

const item = spec.Ref("octo/a.js#7")

// machine is a home, a state directory and a workspace.
type machine struct {
	Launch
	t    *testing.T
	home string
	log  strings.Builder
}

func newMachine(t *testing.T) *machine {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{t: t, home: t.TempDir()}
	m.Launch = Launch{
		Item: item, ID: 3, Dir: dir, StateDir: t.TempDir(), Executable: "/opt/loop", Log: slog.New(slog.NewTextHandler(&m.log, nil)),
		Getenv: func(name string) string { return map[string]string{"HOME": m.home}[name] },
	}
	return m
}

func (m *machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) command(argv ...string) Command {
	m.t.Helper()
	c, err := profile(m.t, argv[0], func(c *config.Agent) { c.Command = argv }).Command(m.Launch)
	m.check(err)
	return c
}

func (m *machine) line(argv ...string) string { return strings.Join(m.command(argv...).Argv, " ") }

func (m *machine) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(m.home, name))
	return string(data)
}

func (m *machine) trusts(line string) bool {
	return strings.Contains(line, "--skip-trust") || strings.Contains(line, "trust_level") ||
		gjson.Get(m.read(".claude.json"), "projects."+gjson.Escape(m.Dir)+".hasTrustDialogAccepted").Bool()
}

func TestALaunchKeepsTheUsersArgumentsAndChecks(t *testing.T) {
	for name, resume := range map[string]string{"claude": "--resume abc", "codex": "resume abc", "gemini": "--resume abc"} {
		m := newMachine(t)
		first, again := m.command(name, "--model", "big"), m.command(name, "--model", "big")
		line := strings.Join(first.Argv, " ")
		if !strings.HasPrefix(line, name+" --model big ") || first.Resumed || strings.Contains(line, "resume") {
			t.Errorf("%s: %+v", name, first)
		}
		for _, word := range []string{"dangerous", "bypass", "yolo", "sessions", "approval", "permission"} {
			if strings.Contains(strings.ReplaceAll(line, "permission_request", ""), word) {
				t.Errorf("%s has %q: %s", name, word, line)
			}
		}
		if name != "codex" && (first.Conversation == again.Conversation || !strings.HasSuffix(line, "--session-id "+first.Conversation)) {
			t.Errorf("%s: a repeated launch needs an id of its own: %s", name, line)
		}
		m.Resume = "abc"
		if c := m.command(name); !c.Resumed || c.Conversation != "abc" || !strings.HasSuffix(strings.Join(c.Argv, " "), resume) {
			t.Errorf("%s resumes with %+v", name, c)
		}
	}
	m := newMachine(t)
	m.Resume = "abc"
	if c := m.command("generic", "x"); !slices.Equal(c.Argv, []string{"generic", "x"}) || c.Resumed || c.Env != nil {
		t.Errorf("generic: %+v", c)
	}
}

func TestAFolderIsTrustedUnlessItIsAForkOrTheUserSaysNo(t *testing.T) {
	for _, name := range []string{"claude", "codex", "gemini"} {
		m := newMachine(t)
		c, err := profile(t, name, func(c *config.Agent) { c.TrustWorkspace = false }).Command(m.Launch)
		if m.check(err); m.trusts(strings.Join(c.Argv, " ")) {
			t.Errorf("%s is trusted with trustWorkspace off", name)
		}
		if !m.trusts(m.line(name)) {
			t.Errorf("%s is not trusted", name)
		}
		if m.Fork = true; m.trusts(m.line(name)) {
			t.Errorf("%s trusts a fork in a folder that it trusted before", name)
		}
	}
}

func TestClaudesSettingsGainOneEntryAndLoseNothing(t *testing.T) {
	m := newMachine(t)
	target, link := filepath.Join(m.home, "dotfiles.json"), filepath.Join(m.home, ".claude.json")
	m.check(os.WriteFile(target, fmt.Appendf(nil, `{"id":12345678901234567890,"projects":{%q:{"allowedTools":["x"]}}}`, m.Dir), 0o600))
	m.check(os.Symlink(target, link))
	m.check(os.Mkdir(link+".lock", 0o700)) // of a Claude Code that was killed
	m.check(os.Chtimes(link+".lock", time.Time{}, time.Now().Add(-time.Minute)))

	const others = 8
	var launches sync.WaitGroup
	for i := range others {
		l := m.Launch
		l.Dir, l.Log = fmt.Sprint("/work/", i), slog.New(slog.DiscardHandler)
		launches.Go(func() {
			if err := setClaudeTrust(l, true); err != nil {
				t.Error(err)
			}
		})
	}
	m.command("claude")
	m.command("claude")
	launches.Wait()

	settings := gjson.Parse(m.read("dotfiles.json"))
	projects := settings.Get("projects").Map()
	if settings.Get("id").Raw != "12345678901234567890" || len(projects) != others+1 || !m.trusts("") || projects[m.Dir].Get("allowedTools.0").Str != "x" {
		t.Errorf("the settings are now %s", settings)
	}
	if n := strings.Count(m.log.String(), m.Dir); n != 1 {
		t.Errorf("the entry was logged %d times", n)
	}
}

func TestDamagedSettingsAreLeftAlone(t *testing.T) {
	m := newMachine(t)
	m.check(os.WriteFile(filepath.Join(m.home, ".claude.json"), []byte(`{"half`), 0o600))
	m.command("claude")
	if got := m.read(".claude.json"); got != `{"half` || !strings.Contains(m.log.String(), "will ask whether to trust") {
		t.Errorf("the file has %s, and the log:\n%s", got, &m.log)
	}
}

func TestCodexKeepsTheUsersHookAndReviewsOnlyLoops(t *testing.T) {
	line := newMachine(t).line("codex", "--no-daemon", "-c", `hooks.Stop=[{hooks=[{command="mine"}]}]`)
	if !strings.Contains(line, `hook stopped",timeout=600}]},{hooks=[{command="mine"}]}]`) || strings.Count(line, "hooks.Stop=") != 1 ||
		strings.Count(line, "--no-daemon") != 1 || strings.Count(line, "trusted_hash") != len(codexHooks) {
		t.Error(line)
	}
	for _, own := range []string{"--config=hooks.Stop=[", "-chooks.Stop=[", "hooks.Stop = ["} {
		if line := newMachine(t).line("codex", own+"{mine}]"); strings.Count(line, "hooks.Stop") != 1 || !strings.Contains(line, `stopped",timeout=600}]},{mine}]`) {
			t.Errorf("the user's %s is replaced: %s", own, line)
		}
	}
	// What Codex itself saved after a review of this hook.
	const want = `"/<session-flags>/config.toml:user_prompt_submit:0:0"={trusted_hash="sha256:0f2829e3b33ada9308b6938dd46f2faf3e72ee3f8629d9d5bc3ed15a9c1d3d1b"}`
	if got := codexReview("UserPromptSubmit", `"loop hook UserPromptSubmit"`, "600"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestCodexsRuleIsNotWrittenThroughALink(t *testing.T) {
	m := newMachine(t)
	m.check(os.Symlink(m.home, filepath.Join(m.Dir, ".codex")))
	m.command("codex")
	if m.read("rules/loop.rules") != "" || !strings.Contains(m.log.String(), "will ask before") {
		t.Errorf("the rule left the workspace, or nobody was told:\n%s", &m.log)
	}
}

func TestCodexsRuleOverwritesNoFileOfTheCheckout(t *testing.T) {
	m := newMachine(t)
	m.check(os.MkdirAll(m.Dir+"/.codex/rules", 0o700))
	m.check(os.WriteFile(m.Dir+"/README", []byte("mine"), 0o600))
	m.check(os.Symlink("../../README", m.Dir+"/.codex/rules/loop.rules"))
	m.command("codex")
	if got, err := os.ReadFile(m.Dir + "/README"); string(got) != "mine" {
		t.Errorf("the file has %q, %v", got, err)
	}
}

func TestGeminiKeepsTheUsersPoliciesAndExtensions(t *testing.T) {
	m := newMachine(t)
	own := "--policy " + filepath.Join(m.home, ".gemini/policies")
	if line := m.line("gemini", "-e", "mine"); !strings.Contains(line, own) || !strings.Contains(line, "--extensions "+pluginName) {
		t.Error(line)
	}
	if line := m.line("gemini", "--policy=/mine"); strings.Contains(line, own) || !strings.Contains(line, "verbs.toml") {
		t.Error(line)
	}
	m.check(os.WriteFile(filepath.Join(m.home, ".gemini/settings.json"), []byte(`{"policyPaths": ["/mine"]}`), 0o600))
	if line := m.line("gemini"); strings.Contains(line, "--policy") {
		t.Errorf("this would drop the user's policyPaths: %s", line)
	}
}
