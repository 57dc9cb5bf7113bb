package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"loop/spec/config"
)

// setupHome is an empty home and current directory, with only the named programs on PATH.
type setupHome struct {
	*testing.T
	dir string
}

func newSetupHome(t *testing.T, programs ...string) setupHome {
	h := setupHome{t, filepath.Join(t.TempDir(), "a & b% $c")}
	h.write("bin/.keep", "")
	for _, program := range programs {
		path, err := exec.LookPath(program)
		if err != nil {
			t.Skipf("%s is not installed", program)
		}
		if err := os.Symlink(path, filepath.Join(h.dir, "bin", program)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range append(config.Default().CredentialNames(), config.PathEnv, "XDG_CONFIG_HOME", "XDG_STATE_HOME") {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", h.dir)
	t.Setenv("PATH", filepath.Join(h.dir, "bin"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Chdir(h.dir)
	return h
}

const setupConfigFile = ".config/loop/config.yaml"

func (h setupHome) write(name, text string) {
	h.Helper()
	path := filepath.Join(h.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		h.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		h.Fatal(err)
	}
}

func (h setupHome) read(name string) string {
	h.Helper()
	data, err := os.ReadFile(filepath.Join(h.dir, name))
	if err != nil {
		h.Fatal(err)
	}
	return string(data)
}

// loop runs a command line that must exit with status, and returns all that it printed.
func (h setupHome) loop(status int, args ...string) string {
	h.Helper()
	var out bytes.Buffer
	if got := run(args, strings.NewReader(""), &out, &out); got != status {
		h.Fatalf("loop %v: exit %d, want %d\n%s", args, got, status, &out)
	}
	return out.String()
}

func (h setupHome) exec(program string, args ...string) string {
	h.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		h.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func (h setupHome) config() *config.Config {
	h.Helper()
	cfg, err := config.Load("")
	if err != nil {
		h.Fatal(err)
	}
	return cfg
}

func (h setupHome) has(text string, wants ...string) {
	h.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			h.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestConfigValidateGivesEachProblemItsLine(t *testing.T) {
	h := newSetupHome(t)
	h.has(h.loop(0, "config", "validate"), "no configuration file): valid")
	h.write(setupConfigFile, "repos: a/b\nlable: x\n")
	h.has(h.loop(2, "config", "validate"), "config.yaml:2: unknown key lable: did you mean label?")
	h.has(h.loop(2, "config", "validate", "--json"), `{"valid":false,"problems":["`)
	h.write(setupConfigFile, "env: {file: missing.env}\nprompt:\n  template: $payload\n")
	h.has(h.loop(2, "config", "validate"), "config.yaml:3: prompt.template: ", "missing.env")
}

func TestConfigShowLoadsAgain(t *testing.T) {
	h := newSetupHome(t)
	for _, text := range []string{"", "~", "null", "007", "a: b # c", "@x", "'", `^\s*[>$] "`, " lead", "a\ttab", "*", "é ❯", "- x", "a\n\n  b\n", "\n a\n\n", "a\n\tb", "\x1b[1m"} {
		quoted, err := json.Marshal(text)
		if err != nil {
			t.Fatal(err)
		}
		h.write(setupConfigFile, strings.ReplaceAll(
			"repos: a/b\nauthorizedUsers: []\nwebhook:\ngithub: {tokenEnv: []}\nagent: {command: [x, TEXT]}\nprompt: {template: TEXT}", "TEXT", string(quoted)))
		want := h.config()
		if want.Prompt.Template != text {
			t.Errorf("%q was read as %q", text, want.Prompt.Template)
		}
		for _, args := range [][]string{{"config", "show"}, {"config", "show", "--json"}} {
			got, err := config.Parse([]byte(h.loop(0, args...)), want.Path)
			if err != nil {
				t.Errorf("%q, %v: %v", text, args, err)
			} else if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%q, %v:\n%s", text, args, diff)
			}
		}
	}
}

func TestConfigKnowsEachRepositorysOwnSettings(t *testing.T) {
	h := newSetupHome(t)
	const file = `repos: [a/b, a/c]
workflows: {careful: [{name: plan, prompt: "Plan.\n Then wait.", approve: true}]}
hosts: {desk: {kind: command, command: [ssh, -T, build1]}}
overrides:
  A/C:
    reviewers: []
    agent: {profile: codex, allowGit: false}
    budget: {tokens: 2M, activeTime: 0s}
    workspace: {cloneURL: /srv/c, setup: ""}
    prompt:
      interaction: cli
`
	h.write(setupConfigFile, file)
	want := h.config()
	own := want.For("a/c")
	own.Repos = []string{"a/c"}
	for args, want := range map[string]*config.Config{"config show": want, "config show --json": want, "config show --repo https://github.com/A/c": own} {
		got, err := config.Parse([]byte(h.loop(0, strings.Fields(args)...)), want.Path)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", args, err, diff)
		}
	}
	h.has(h.loop(0, "config", "show", "--repo", "a/b"), "profile: claude")
	h.has(h.loop(2, "config", "show", "--repo", "a/d"), "a/d is not in repos: name one of a/b, a/c")
	h.write(setupConfigFile, file+"      template: $typo\n")
	h.has(h.loop(2, "config", "validate"), "config.yaml:12: overrides.a/c.prompt.template: ")
}

func TestVersionAndSchemaNeedNoConfiguration(t *testing.T) {
	h := newSetupHome(t)
	h.write(setupConfigFile, "[")
	h.has(h.loop(0, "version"), "loop devel (go")
	h.has(h.loop(0, "version", "--json"), `{"version":"devel",`)
	h.has(h.loop(0, "config", "schema"), `"maxSessions"`)
}
