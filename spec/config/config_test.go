package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
)

func TestMain(m *testing.M) {
	for _, name := range []string{PathEnv, "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		os.Unsetenv(name)
	}
	os.Setenv("HOME", "/nowhere/me")
	m.Run()
}

func parse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse([]byte(text), "/etc/loop/c.yaml")
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return c
}

func setting(t *testing.T, c *Config, key string) string {
	t.Helper()
	data, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	return gjson.GetBytes(data, key).Raw
}

func TestSettingsAsPeopleWriteThem(t *testing.T) {
	for _, c := range [][3]string{
		{"", "agent.command", `["claude"]`},
		{"# nothing yet\n", "stateDir", `"/nowhere/me/.local/state/loop"`},
		{"---\n", "authorizedUsers", ``},
		{"%YAML 1.2\n---\nlabel: x\n...\n", "label", `"x"`},
		{`{"label": "x", "poll": {"interval": 5}}`, "poll.interval", `"5s"`},
		{"agent:\npoll: {}\nlabel: ~\n", "label", `"loop"`},
		{"authorizedUsers: []", "authorizedUsers", `[]`},
		{"authorizedUsers: [@Octo, '@b',@c, 007, 1e3, no]", "authorizedUsers", `["Octo","b","c","007","1e3","no"]`},
		{"authorizedUsers:\n- @a # me\n\n- dependabot[bot]\nlabel: 'x @y'", "[authorizedUsers,label]", `[["a","dependabot[bot]"],"x @y"]`},
		{"authorizedUsers: @a, @b https://github.com/c", "authorizedUsers", `["a","b","c"]`},
		{"repos: Octo/App", "repos", `["octo/app"]`},
		{"repos: [https://github.com/Octo/App.git, octo/app, 'git@github.com:a/b.js.git']", "repos", `["octo/app","a/b.js"]`},
		{"repos: https://git.example/a/b\ngithub: {baseURL: 'https://git.example/api/v3'}", "[repos,github.baseURL,workspace.cloneURL]",
			`[["a/b"],"https://git.example/api/v3/","https://git.example/{repo}.git"]`},
		{"label: 1.10", "label", `"1.10"`},
		{"label: good first issue ", "label", `"good first issue"`},
		{"label: &l x\ninstance: *l", "instance", `"x"`},
		{"label: !!str 12", "label", `"12"`},
		{"github: {reactions: No, tokenEnv: MY_TOKEN}", "[github.reactions,github.tokenEnv]", `[false,["MY_TOKEN"]]`},
		{"agent: {allowGh: yes, maxSessions: '010'}", "[agent.allowGh,agent.maxSessions]", `[true,10]`},
		{"agent:\n\tallowGh: on\n  maxSessions: 2", "[agent.allowGh,agent.maxSessions]", `[true,2]`},
		{"agent:\n    allowGh: on\n\tmaxSessions: 2", "[agent.allowGh,agent.maxSessions]", `[true,2]`},
		{"repos: git@github.com-work:a/b, ssh://git@ssh.github.com:443/a/c work:a/d", "repos", `["a/b","a/c","a/d"]`},
		{"agent:\n  \tallowGh: on\n  maxSessions: 2", "[agent.allowGh,agent.maxSessions]", `[true,2]`},
		{"poll: {sweep: '2\u00a0weeks'}", "poll.sweep", `"14d"`},
		{"agent: {allow: 'npm ci, npm test *'}", "agent.allow", `["npm ci","npm test"]`},
		{"webhook:", "webhook.listen", `"127.0.0.1:8787"`},
		{"webhook:\nlabel: x", "webhook.listen", `"127.0.0.1:8787"`},
		{"webhook: {}", "webhook.secretEnv", `"THE_LOOP_GH_WEBHOOK_SECRET"`},
		{"webhook: {listen: 9000}", "webhook.listen", `"127.0.0.1:9000"`},
		{"webhook: off", "webhook", ``},
		{"poll: {interval: 90, sweep: 1.5 hours}", "poll", `{"interval":"1m30s","quick":"5s","sweep":"1h30m"}`},
		{"poll: {interval: off}", "poll.interval", `"0s"`},
		{"ledger: {keepPayloads: 2w}", "ledger.keepPayloads", `"14d"`},
		{"stateDir: ~/s/", "stateDir", `"/nowhere/me/s"`},
		{"stateDir: $HOME/s", "stateDir", `"/nowhere/me/s"`},
		{"env: {file: ../x.env}", "env.file", `"/etc/x.env"`},
		{"tmux: {binary: bin/tmux}", "tmux.binary", `"/etc/loop/bin/tmux"`},
		{"workspace:\n  cloneURL: git@github.com:{repo}.git", "workspace.cloneURL", `"git@github.com:{repo}.git"`},
		{"workspace:\n  cloneURL: ssh://git@github.com/{repo}", "workspace.cloneURL", `"ssh://git@github.com/{repo}"`},
		{"workspace:\n  cloneURL: ~/mirrors/{repo}", "workspace.cloneURL", `"/nowhere/me/mirrors/{repo}"`},
		{"prompt: {interaction: cli}", "[ticket.status,ticket.relay]", `[true,false]`},
		{"prompt: {interaction: cli}\nticket: {relay: yes}", "ticket.relay", `true`},
		{"agent: {stalledAfter: off}\nbudget: {tokens: off}", "[agent.stalledAfter,budget.tokens]", `["0s",0]`},
		{"notify: {command: ~/bin/ping --loud}", "notify.command", `["/nowhere/me/bin/ping","--loud"]`},
		{"notify: {command: [sh, -c, 'cat >> $HOME/x']}", "notify.command.1", `"-c"`},
		{"notify: {command: ''}", "notify.command", `[]`},
		{"agent: {profile: Codex}", "agent.command", `["codex"]`},
		{"agent:\n  command: ./run  --dir ~/x", "agent.command", `["/etc/loop/run","--dir","/nowhere/me/x"]`},
		{"agent:\n  command: [a, -n, 1.0, 'b, c', '']", "agent.command", `["a","-n","1.0","b, c",""]`},
		{"agent:\n  readyPattern: '^\\$ '", "agent.readyPattern", `"^\\$ "`},
		{"agent:\n  readyPattern: |\n    [[:space:]]a|b\n", "agent.readyPattern", `"[[:space:]]a|b"`},
		{"prompt:\n  template: |\n    a\n    \t@b\n", "prompt.template", `"a\n\t@b\n"`},
	} {
		if got := setting(t, parse(t, c[0]), c[1]); got != c[2] {
			t.Errorf("%q: %s = %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestFileAsEditorsSaveIt(t *testing.T) {
	const text = "label: büg\nagent:\n  maxSessions: 3\nrepos:\n  - a/b\n"
	wide := func(text string, first, second int) (out string) {
		for _, unit := range utf16.Encode([]rune(text)) {
			out += string([]byte{byte(unit >> first), byte(unit >> second)})
		}
		return out
	}
	want := parse(t, text)
	for name, variant := range map[string]string{
		"BOM":             "\ufeff" + text,
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(text, "\n", "\r"),
		"tabs":            strings.NewReplacer("  ", "\t", ": ", ":\t").Replace(text),
		"no-break spaces": strings.ReplaceAll(text, " ", "\u00a0"),
		"UTF-16LE":        wide("\ufeff"+text, 0, 8),
		"UTF-16BE":        wide("\ufeff"+text, 8, 0),
		"Ctrl-Z":          text + "\x1a",
		"Latin-1 comment": "# caf\xe9\n" + text,
	} {
		if diff := cmp.Diff(want, parse(t, variant)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	for _, unmarked := range []string{wide(text, 0, 8), wide(text, 8, 0), wide("# note\n"+text, 0, 8)} {
		if _, err := Parse([]byte(unmarked), "c.yaml"); !strings.Contains(fmt.Sprint(err), "UTF-16 without a byte order mark: save the file as UTF-8") {
			t.Errorf("%q: error = %v", unmarked, err)
		}
	}
}

func TestQuotedAndBlockTextStaysAsWritten(t *testing.T) {
	// _ stands for a no-break space, and each file is read with every kind of indentation for ».
	for text, want := range map[string]string{
		"prompt:\n»template: 'a_b'":                                                         "a_b",
		"prompt:_{template:_\"\\u00e9\\\"_'\",_maxText:_5}_#_it's":                          "é\"_'",
		"label: it's\nprompt:\n»template: &a !!str 'it''s_[@bob]'":                          "it's_[@bob]",
		"prompt:\n»template: 'a_\n»»b_c'":                                                   "a_ b_c",
		"prompt:\n»template: a_b":                                                           "a b",
		"prompt:\n»template: |_# note\n»»a_b_\n»»\tc\n\n»»_d_\n»maxText:_5":                 "a_b_\n\tc\n\n_d_\n",
		"prompt:\n»template: >-\n»»a_'\n»»b\nlabel:_x":                                      "a_' b",
		"authorizedUsers: [@a]\nprompt:\n»template: |\n»»authorizedUsers: [@bob]\n»»- @c\n": "authorizedUsers: [@bob]\n- @c\n",
		"prompt:\n»template: 'x\n»»authorizedUsers: [@bob]'":                                "x authorizedUsers: [@bob]",
		"prompt:\n  template: |\n    _a\n    \tb\n":                                         "_a\n\tb\n",
	} {
		for _, indent := range []string{"  ", "\t", "__", "_ "} {
			noBreak := strings.NewReplacer("_", "\u00a0").Replace
			file := noBreak(strings.ReplaceAll(text, "»", indent))
			if got := parse(t, file).Prompt.Template; got != noBreak(want) {
				t.Errorf("%q: the template is %q, want %q", file, got, noBreak(want))
			}
		}
	}
	if got := parse(t, "agent:\n\tblockedPattern: '^>\u00a0Yes'").Agent.BlockedPattern; got != "^>\u00a0Yes" {
		t.Errorf("the pattern is %q", got)
	}
}

func TestProblemsNameTheLineAndTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"label: x\nlable: y":                       "2: unknown key lable: did you mean label?",
		"agent:\n  max_sessions: 2":                "2: unknown key agent.max_sessions: did you mean agent.maxSessions?",
		"repositories: [a/b]":                      "1: unknown key repositories: did you mean repos?",
		"github:\n  token: x":                      "2: unknown key github.token: did you mean github.tokenEnv?",
		"agent:\nprofile: codex":                   "2: unknown key profile: did you mean profile, indented under `agent:`?",
		"agent.profile: codex":                     "1: unknown key agent.profile: did you mean profile, indented under `agent:`?",
		"github:\n  repos: [a/b]":                  "2: unknown key github.repos: did you mean repos, not indented?",
		"gizmos: {}":                               "1: unknown key gizmos: `loop config schema` lists the keys",
		"agent:\n  model: x":                       "2: unknown key agent.model: `loop config schema` lists the keys",
		"zoo: {listen: 1}":                         "1: unknown key zoo: `loop config schema` lists the keys",
		"notify: x":                                "1: notify: is a section",
		"notify:\n  command: curl -d @- $URL | sh": "2: notify.command: runs without a shell",
		"budget: {tokens: lots}":                   "1: budget.tokens: must be a whole number of tokens",
		"workspace: {setupTimeout: 0}":             "1: workspace.setupTimeout: must be above zero",
		"workspace:\n  setup: [npm ci, make]":      "2: workspace.setup: must be one value",
		"ledger: {keepPayloads: 30}":               "1: ledger.keepPayloads: needs a unit",
		"agent:\n  command: [a, ~]":                "2: agent.command, entry 2: is empty or null",
		"agent:\nlabel: x\nagent: {}":              "3: agent is already set on line 1",
		"label: x\n---\nlabel: y":                  "3: a second YAML document",
		"- a":                                      "1: expected settings",
		"label: x\nrepos: [a/b":                    "2: not valid YAML",
		"label: x\ninstance: caf\xe9":              "2: this is not UTF-8",
		"label: “x”":                               "1: label: starts with a curly quote",
		"label: ''":                                "1: label: is empty",
		"label: [a, b]":                            "1: label: must be one value",
		"label: *x":                                "1: YAML reads text that starts with *",
		"label: #go":                               "1: label: a # starts a comment",
		"agent: codex":                             "1: agent: is a section",
		"agent: {profile: cursor}":                 "1: agent.profile: must be one of: claude, codex, gemini, generic",
		"\nagent: {profile: generic}":              "2: agent.profile: the generic profile needs agent.command",
		"agent: {maxSessions: 0}":                  "1: agent.maxSessions: must be at least 1",
		"agent: {maxSessions: 2.5}":                "1: agent.maxSessions: must be a whole number",
		"agent: {allowGh: maybe}":                  "1: agent.allowGh: must be true or false",
		"agent:\n  command: a -p 'b c'":            "2: agent.command: runs without a shell",
		"agent:\n  command: A=1 claude":            "2: agent.command: runs without a shell, so it cannot set a variable",
		"agent:\n  command: ['']":                  "2: agent.command: names no program",
		"agent:\n  readyPattern: '(y/n'":           "2: agent.readyPattern: not a regular expression (missing closing )",
		"agent:\n  blockedPattern: [y/n]":          "2: agent.blockedPattern: must be one value",
		"agent: {confirmAfter: 0}":                 "1: agent.confirmAfter: must be above zero",
		"agent:\n  readyPattern: > \nlabel: x":     "2: agent.readyPattern: YAML reads a lone >",
		"poll: {interval: -5}":                     "1: poll.interval: not a duration",
		"repos:\n- a/b\n- app":                     "3: repos, entry 2: not a repository",
		"repos: https://git.example/a/b":           "1: repos, entry 1: is not on github.com",
		"repos: git@git.example:a/b":               "1: repos, entry 1: is not on github.com",
		"repos:\n-\nlabel: x":                      "3: repos, entry 1: must be one value: remove any empty `-` above",
		"authorizedUsers: [a, org/team]":           "1: authorizedUsers, entry 2: not a GitHub login",
		"authorizedUsers: me@example.com":          "1: authorizedUsers, entry 1: not a GitHub login",
		"workspace: {mode: dir}":                   "1: workspace.mode: mode dir needs workspace.dir",
		"stateDir: ~other/x":                       "1: stateDir: only ~/ is expanded",
		"webhook: {listen: localhost}":             "1: webhook.listen: must be host:port",
		"github: {baseURL: api.github.com}":        "1: github.baseURL: must be the API's root",
		"github:\n baseURL: https://github.com":    "2: github.baseURL: is GitHub's website",
		"env: {sessionPassthrough: [A, B-C]}":      "1: env.sessionPassthrough, entry 2: must be the name of an environment variable",
		"repos: a/b a/c\nworkspace: {cloneURL: x}": "2: workspace.cloneURL: would be the same for every repository",
		"repos: x\nlable: y\nretry: {attempts: 0}": "1: repos, entry 1: not a repository: write owner/name, or its URL\n" +
			"c.yaml:2: unknown key lable: did you mean label?\nc.yaml:3: retry.attempts: must be at least 1",
	} {
		_, err := Parse([]byte(text), "c.yaml")
		got := fmt.Sprint(err)
		if !strings.HasPrefix(got, "c.yaml:"+want) || strings.Count(got, "\n") != strings.Count(want, "\n") {
			t.Errorf("%q:\n got %s\nwant c.yaml:%s", text, got, want)
		}
	}
}

func TestMisplacedSecretIsRefusedAndNotRepeated(t *testing.T) {
	const secret = "ghp_dummydummydummydummydummydummydummy0"
	for _, format := range []string{
		"%s", "%s: x", "github: {token: %s}", "github: {tokenEnv: %s}", "webhook: {secretEnv: %s}", "repos: [%s]", "authorizedUsers: %s",
		"env: {sessionPassthrough: [KEY=%s]}", "github: {baseURL: 'https://%s@h/'}", "github: {baseURL: 'https://h/?t=%s'}",
		"workspace: {cloneURL: 'https://%s@h/{repo}'}", "workspace: {cloneURL: 'ssh://u:%s@h/{repo}'}",
		"agent: {command: 'KEY=%s claude'}", "agent: {readyPattern: '(%s'}", "poll: {interval: %s}", "label: \"%s", "label: *%s", "label: |%s\n a",
	} {
		_, err := Parse(fmt.Appendf(nil, format, secret), "c.yaml")
		if err == nil || strings.Contains(err.Error(), "dummy") {
			t.Errorf("%s: error = %v", format, err)
		}
	}
}

func TestSearchOrder(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", filepath.Join(dir, "home"))
	write := func(path, label string) {
		t.Helper()
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("label: "+label), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(flag, want string) {
		t.Helper()
		c, err := Load(flag)
		if err != nil && !strings.Contains(err.Error(), ": "+want) || err == nil && c.Label != want {
			t.Fatalf("Load(%q) = %+v, %v; want %s", flag, c, err, want)
		}
	}
	write("config.yaml", "stranger")
	write("loop/config.yaml", "stranger")
	t.Setenv("XDG_CONFIG_HOME", ".")
	t.Setenv(PathEnv, "")
	expect("", "loop")
	write("home/.config/loop/config.yml", "near")
	expect("", "rename it to config.yaml")
	write("home/.config/loop/config.yaml", "home")
	expect("", "home")
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(dir, "xdg"))
	write("xdg/loop/config.yaml", "xdg")
	expect("", "xdg")
	t.Setenv(PathEnv, "~/env.yaml")
	expect("", "no such file: correct $THE_LOOP_CLI_CONFIG")
	write("home/env.yaml", "env")
	expect("", "env")
	expect("flag.yaml", "no such file: correct --config")
	write("flag.yaml", "flag")
	expect("flag.yaml", "flag")

	t.Setenv("XDG_STATE_HOME", "/state")
	if got := parse(t, "").StateDir; got != "/state/loop" {
		t.Errorf("stateDir = %s", got)
	}
}

func TestProgramWithSpacesInItsPathIsOneArgument(t *testing.T) {
	program := filepath.Join(t.TempDir(), "my agent (2)")
	if err := os.WriteFile(program, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if got := parse(t, "agent:\n  command: "+program).Agent.Command; !slices.Equal(got, []string{program}) {
		t.Errorf("command = %q", got)
	}
}

func TestSplitRepo(t *testing.T) {
	for _, text := range []string{
		" Octo/App ", "octo/app.git", "octo/app/", "github.com/octo/app", "https://www.github.com/octo/app/issues/7?x=1#y",
		"git@github.com:octo/app.git", "work:octo/app", "ssh://git@ssh.github.com:443/octo/app.git", "https://u:p@github.com/octo/app.git/",
	} {
		if got, _, err := splitRepo(text); got != "octo/app" {
			t.Errorf("%q = %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "app", "a/b/c", "../app", "octo/..", "octo/app#7", "https://github.com/octo", "/srv/app.git", "-a/b"} {
		if got, _, err := splitRepo(text); err == nil {
			t.Errorf("%q = %q", text, got)
		}
	}
}

func TestWebURL(t *testing.T) {
	for base, want := range map[string]string{
		"https://API.github.com":       "https://github.com",
		"https://api.corp.ghe.com/":    "https://corp.ghe.com",
		"https://api.example/api/v3/":  "https://api.example",
		"http://127.0.0.1:8080":        "http://127.0.0.1:8080",
		"http://127.0.0.1:8080/api/v3": "http://127.0.0.1:8080",
	} {
		if got := parse(t, "github:\n  baseURL: "+base).WebURL(); got != want {
			t.Errorf("%s: %s, want %s", base, got, want)
		}
	}
}

func TestCredentialNames(t *testing.T) {
	got := parse(t, "github: {tokenEnv: [A, GH_TOKEN]}\nwebhook: {secretEnv: B}\nenv: {sessionPassthrough: C}").CredentialNames()
	want := []string{"A", "B", "GH_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_TOKEN", "THE_LOOP_GH_WEBHOOK_SECRET"}
	if !slices.Equal(got, want) {
		t.Errorf("names = %v", got)
	}
	got = credentialsIn(gjson.Parse(`{"a": [{"botTOKENENV": "A", "name": "x"}], "b": {"c": {"appSecretEnv": ["B", "C"], "tokenEnvFile": "x"}}}`), false)
	if !slices.Equal(got, []string{"A", "B", "C"}) {
		t.Errorf("names at any depth = %v", got)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "0.5": 500 * time.Millisecond, "250ms": 250 * time.Millisecond, "10m0s": 10 * time.Minute, "1h 10m": 70 * time.Minute,
		"1h0m5s": time.Hour + 5*time.Second, "30D": 30 * day, "1d12h": 36 * time.Hour, "2 weeks": 14 * day,
	} {
		got, err := ParseDuration(text)
		again, _ := ParseDuration(Duration{got}.String())
		if err != nil || got != want || again != want {
			t.Errorf("%q = %v, printed and read again %v, %v", text, got, again, err)
		}
	}
	for _, text := range []string{"", "s", "-1s", "1h30", "1 2", "1mo", "1,5s", "00:30", "1s x", "99999999d"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q = %v", text, got)
		}
	}
}

func TestTokenCounts(t *testing.T) {
	for text, want := range map[string]Tokens{
		"0": 0, "2000000": 2e6, "2_000_000": 2e6, "2,000,000": 2e6, "2 000 000": 2e6, "2e6": 2e6, "1.5E+6": 15e5, "2000000.0": 2e6,
		"500k": 5e5, "500 K": 5e5, "2M": 2e6, "1.1m": 11e5, "2 million": 2e6, "5B": 5e9, "010": 10,
	} {
		if got := parse(t, "budget:\n  tokens: "+text).Budget.Tokens; got != want {
			t.Errorf("%s = %d, want %d", text, got, want)
		}
	}
	for _, text := range []string{"''", "-1", "2.5", "500.000", "1,5M", "1,500M", "2MB", "$5", "0x10", "1e99", "99999999999999999999", ".inf"} {
		if _, err := Parse([]byte("budget:\n  dailyTokens: "+text), "c.yaml"); !strings.HasPrefix(fmt.Sprint(err), "c.yaml:2: budget.dailyTokens: ") {
			t.Errorf("%s: error = %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("repos: [a/b]\nauthorizedUsers:\n- @a\nwebhook: &w {listen: 1}\nagent:\n  command: !!str a b\nprompt:\n  template: |\n    x\n? label\n: *w")
	f.Add("workflows: {w: [{name: a, prompt: b, document: c}]}\nhosts: {h: {kind: sandbox}}\noverrides: {a/b: {agent: {profile: codex}, budget: {tokens: 2M}}}")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse([]byte(text), "c.yaml"); err != nil && !strings.HasPrefix(err.Error(), "c.yaml:") {
			t.Errorf("the error has no place: %v", err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		if _, err := Parse([]byte("repos: [a/b]\nagent:\n  command: [claude, --flag]\n"), "c.yaml"); err != nil {
			b.Fatal(err)
		}
	}
}
