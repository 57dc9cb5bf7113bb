package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"loop/spec"
)

const twoRepos = "repos: [octo/app, octo/api]\n"

func TestOverridesMergeKeyByKey(t *testing.T) {
	const claude = "agent: {command: [claude, --x], readyPattern: a, blockedPattern: b, allow: [make]}\n"
	const agentKeys = "[agent.profile,agent.command,agent.readyPattern,agent.blockedPattern,agent.allow]"
	for _, c := range [][4]string{ // the top level, the override, the keys, their values
		{"authorizedUsers: [a, b]\nlabel: x\n", "{authorizedUsers: [@C]}", "[authorizedUsers,label]", `[["C"],"x"]`},
		{"authorizedUsers: [a]\n", "{authorizedUsers: []}", "authorizedUsers", `[]`},
		{"authorizedUsers: [a]\n", "{authorizedUsers: , agent: }", "authorizedUsers", `["a"]`},
		{"workspace: {setup: a, teardown: b}\n", "{workspace: {setup: ''}}", "[workspace.setup,workspace.teardown]", `["","b"]`},
		{"workflow: plan\n", "{workflow: ''}", "workflow", `""`},
		{"budget: {tokens: 2M, activeTime: 1h, dailyTokens: 9M}\n", "{budget: {tokens: 500k, activeTime: off}}", "budget",
			`{"tokens":500000,"activeTime":"0s","dailyTokens":9000000}`},
		{"", "{agent: {allowGit: no, maxSessions: 2}}", "[agent.allowGit,agent.maxSessions,agent.maxQueue]", `[false,2,1000]`},
		{claude, "{agent: {profile: Codex}}", agentKeys, `["codex",["codex"],"","",["make"]]`},
		{claude, "{agent: {profile: Claude}}", agentKeys, `["claude",["claude","--x"],"a","b",["make"]]`},
		{claude, "{agent: {command: []}}", agentKeys, `["claude",["claude"],"a","b",["make"]]`},
		{claude, "{agent: {profile: generic, command: ./run -q, readyPattern: a}}", agentKeys, `["generic",["/etc/loop/run","-q"],"a","",["make"]]`},
		{"", "{workspace: {mode: dir, dir: api, cloneURL: 'git@work:x/y'}}", "[workspace.dir,workspace.cloneURL]", `["/etc/loop/api","git@work:x/y"]`},
		{"", "{prompt: {interaction: cli}}", "ticket.relay", `false`},
		{"", "{prompt: {interaction: cli}, ticket: {relay: on}}", "ticket.relay", `true`},
		{"ticket: {relay: on}\n", "{prompt: {interaction: cli}}", "ticket.relay", `true`},
		{"prompt: {interaction: cli}\n", "{prompt: {interaction: work-item}}", "ticket.relay", `true`},
		{"prompt: {interaction: cli}\n", "{label: x}", "ticket.relay", `false`},
	} {
		cfg := parse(t, twoRepos+c[0]+"overrides:\n  https://github.com/Octo/API.git: "+c[1])
		if got := setting(t, cfg.For("octo/api"), c[2]); got != c[3] {
			t.Errorf("%s over %q: %s = %s, want %s", c[1], c[0], c[2], got, c[3])
		}
		if got, want := setting(t, cfg.For("octo/app"), c[2]), setting(t, parse(t, twoRepos+c[0]), c[2]); got != want {
			t.Errorf("%s changed another repository's %s to %s", c[1], c[2], got)
		}
		if again := parse(t, setting(t, cfg, "@this")); !cmp.Equal(cfg, again) {
			t.Errorf("%s, printed and read again: %s", c[1], cmp.Diff(cfg, again))
		}
	}
}

func TestForFindsARenamedRepository(t *testing.T) {
	cfg := parse(t, twoRepos+"overrides: {octo/api: {label: x}}")
	global := spec.Global{Policy: cfg.Policy("me"), Repos: []spec.Repo{{Name: "octo/old", Aliases: []string{"octo/api"}}}}
	cfg.Configured = global.Configured
	if got, inLedger := cfg.For("octo/old").Label, global.PolicyOf("octo/old").Label; got != "x" || inLedger != "x" {
		t.Errorf("the label is %q, and %q in the policy", got, inLedger)
	}
}

func TestPolicyHasEachRepositoryThatDiffersAndSurvivesJSON(t *testing.T) {
	cfg := parse(t, `repos: [a/own, a/same, a/unwatched]
reviewers: [r]
hosts: {fenced: {kind: sandbox}}
overrides:
  a/own: {reviewers: [], authorizedUsers: [], workflow: plan, agent: {host: fenced, maxSessions: 2}, workspace: {setup: make}}
  a/same: {label: loop, agent: {allow: [make]}}
  a/unwatched: {label: x}`)
	cfg.Repos = cfg.Repos[:2] // as `loop run --repo` does
	policy := cfg.Policy("me")
	want := policy
	want.Overrides, want.Workflows, want.Reviewers, want.AuthorizedUsers = nil, nil, nil, []string{}
	want.Workflow, want.Host, want.Sandboxed, want.MaxSessions, want.Setup = "plan", "fenced", true, 2, true
	if diff := cmp.Diff(map[string]spec.Policy{"a/own": want}, policy.Overrides); diff != "" {
		t.Error(diff)
	}
	for _, policy := range []spec.Policy{policy, parse(t, "reviewers: []\noverrides: {}\nworkflows: {}").Policy("")} {
		var again spec.Policy
		data, _ := json.Marshal(policy)
		if err := json.Unmarshal(data, &again); err != nil || !reflect.DeepEqual(policy, again) {
			t.Errorf("%v, %s", err, cmp.Diff(policy, again))
		}
	}
}

func TestProblemsInOverrides(t *testing.T) {
	const api = "overrides:\n  octo/api:\n    "
	const fixed = ": cannot be overridden, as it holds for every repository: set it at the top level"
	for text, want := range map[string]string{
		api + "poll: {interval: 5}":                       "4: overrides.octo/api.poll" + fixed,
		api + "repos: [a/b]":                              "4: overrides.octo/api.repos" + fixed,
		api + "workflows: {}":                             "4: overrides.octo/api.workflows" + fixed,
		api + "overrides: {}":                             "4: overrides.octo/api.overrides" + fixed,
		api + "budget: {dailyTokens: 5}":                  "4: overrides.octo/api.budget.dailyTokens" + fixed,
		api + "env: {file: x}":                            "4: overrides.octo/api.env.file" + fixed,
		api + "agent: {label: x}":                         "4: unknown key overrides.octo/api.agent.label",
		api + "lable: x":                                  "4: unknown key overrides.octo/api.lable: did you mean overrides.octo/api.label?",
		api + "setup: make":                               "4: unknown key overrides.octo/api.setup: did you mean setup, indented under `workspace:`?",
		api + "label: ''":                                 "4: overrides.octo/api.label: is empty",
		api + "reviewers:\n    - a\n    - org/team":       "6: overrides.octo/api.reviewers, entry 2: not a GitHub login",
		api + "agent: {profile: generic}":                 "4: overrides.octo/api.agent.profile: the generic profile needs agent.command",
		api + "agent: {maxSessions: 0}":                   "4: overrides.octo/api.agent.maxSessions: must be at least 1",
		api + "agent: {maxSessions: 9}":                   "4: overrides.octo/api.agent.maxSessions: is this repository's share",
		api + "agent: {allowGh: maybe}":                   "4: overrides.octo/api.agent.allowGh: must be true or false",
		api + "agent: {host: moon}":                       "4: overrides.octo/api.agent.host: must be one of: local, sandbox",
		api + "workflow: nope":                            "4: overrides.octo/api.workflow: must be none, or one of: plan, spec",
		api + "workspace: {mode: dir}":                    "4: overrides.octo/api.workspace.mode: mode dir needs workspace.dir",
		api + "label: x\nretry: {attempts: 0}":            "5: retry.attempts: must be at least 1",
		api + "label: x\nagent: {profile: cursor}":        "5: agent.profile: must be one of",
		api + "label: x\n  Octo/API: {label: y}":          "5: overrides.octo/api is already set above",
		"overrides:\n  octo/web: {label: x}":              "3: overrides.octo/web: is not in repos: add it there",
		"overrides:\n  agent: {}":                         "3: overrides: not a repository: write owner/name",
		"overrides:\n  octo/*: {label: x}":                "3: overrides: not a repository: write owner/name",
		"overrides:\n  octo/api: plan":                    "3: overrides.octo/api: is a section",
		"overrides: [octo/api]":                           "2: overrides: is a section",
		"overrides:\n  agent: {profile: codex}":           "3: overrides: not a repository: write owner/name",
		"overrides:\n  https://u:hunter2@h.x/a/b: {x: 1}": "3: overrides: not a repository",
		"overrides:\n  https://git.example/octo/api: {}":  "3: overrides: is not on github.com",
	} {
		_, err := Parse([]byte(twoRepos+text), "c.yaml")
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "c.yaml:"+want) || strings.Contains(got, "\n") {
			t.Errorf("%q:\n got %s\nwant c.yaml:%s", text, got, want)
		}
	}
}

// A key that is added to one of these sections must be added to Override too.
func TestOverrideHasTheKeysThatTheSchemaAllows(t *testing.T) {
	var keys []string
	var walk func(schema gjson.Result, section string)
	walk = func(schema gjson.Result, section string) {
		for name, inner := range schema.Get("properties").ForEach {
			if ref, ok := strings.CutPrefix(inner.Get("$ref").Str, "#/"); ok {
				if inner = gjson.Get(Schema, strings.ReplaceAll(ref, "/", ".")); !inner.Exists() {
					t.Errorf("the schema has no %s", ref)
				}
			}
			keys = append(keys, innerKey(section, name.Str))
			walk(inner, innerKey(section, name.Str))
		}
	}
	for definition, of := range map[string]reflect.Type{
		"override": reflect.TypeFor[Override](), "step": reflect.TypeFor[spec.Step](), "host": reflect.TypeFor[Host](),
	} {
		keys = nil
		walk(gjson.Get(Schema, "definitions."+definition), "")
		if diff := cmp.Diff(keysOf(of, ""), slices.Sorted(slices.Values(keys))); diff != "" {
			t.Errorf("-%s +schema:\n%s", of, diff)
		}
	}
}

func TestEveryOverrideReachesItsSetting(t *testing.T) {
	const own = `{"authorizedUsers":["a"],"reviewers":["b"],"label":"c","ticket":{"status":false,"relay":false,"maxPosts":1},` +
		`"budget":{"tokens":2,"activeTime":"3s"},"ci":{"maxFailingHeads":4},"agent":{"profile":"codex","command":["d"],"readyPattern":"e",` +
		`"blockedPattern":"f","maxSessions":5,"maxQueue":6,"trustWorkspace":false,"allowGh":true,"allowGit":false,"allow":["g"],"blockedAfter":"7s",` +
		`"confirmAfter":"8s","parkAfter":"9s","stalledAfter":"10s","host":"sandbox"},"workspace":{"mode":"dir","dir":"/h","cloneURL":"/i",` +
		`"branch":"j{number}","base":"k","closeGrace":"11s","setup":"l","teardown":"m","setupTimeout":"12s"},"retry":{"attempts":13,"backoff":"14s"},` +
		`"prompt":{"template":"n","spawnTemplate":"o","interaction":"cli","maxText":15,"reviewWait":"16s"},"env":{"sessionPassthrough":["P"]},"workflow":"spec"}`
	cfg := parse(t, "overrides: {a/b: "+own+"}").For("a/b")
	for _, key := range keysOf(reflect.TypeFor[Override](), "") {
		if want := gjson.Get(own, key); !want.IsObject() && setting(t, cfg, key) != want.Raw {
			t.Errorf("%s = %s, want %s", key, setting(t, cfg, key), want.Raw)
		}
	}
}
