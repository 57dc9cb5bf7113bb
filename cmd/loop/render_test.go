package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRender(t *testing.T) {
	const payload = `{"action":"created","repository":{"full_name":"Octo/App"},"issue":{"number":7},"comment":{"id":1,"body":"<é>"}}`
	const excerpt = `{"comment":{"body":"<é>"}}`
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	render := func(config string, args ...string) (code int, stdout, stderr string) {
		var out, log strings.Builder
		args = append([]string{"--config", write("config.yaml", config), "render", "--event"}, args...)
		return run(args, strings.NewReader(payload), &out, &log), out.String(), log.String()
	}

	for _, c := range []struct {
		config         string
		args           []string
		code           int
		stdout, stderr string
	}{
		{"{}", []string{"issue_comment", "-"}, 0, "on octo/app#7.\n", ""},
		{"{}", []string{"issue_comment", "--first", write("p.json", payload)}, 0, `your own branch, "loop/7"`, ""},
		{"prompt: {template: 'See $repository'}", []string{"issue_comment", "-"}, 0, "\nSee octo/app\n", ""},
		{"{}", []string{"check_run", "--excerpt", "-"}, 0, "{}\n", "would ignore this event"},
		{"prompt: {template: $nope}", []string{"issue_comment", "-"}, 2, "", "unknown variable $nope"},
		{"{}", []string{"issue_comment.created", "-"}, 2, "", "such as issue_comment"},
		{"{}", []string{"issue_comment", write("bad.json", "{")}, 2, "", "not valid JSON"},
		{"{}", []string{"issue_comment", filepath.Join(dir, "missing.json")}, 2, "", "missing.json"},
	} {
		code, stdout, stderr := render(c.config, c.args...)
		if code != c.code || !strings.Contains(stdout, c.stdout) || !strings.Contains(stderr, c.stderr) || c.stderr == "" && stderr != "" {
			t.Errorf("%v: exit %d\n%s%s", c.args, code, stdout, stderr)
		}
	}

	if _, stdout, _ := render("{}", "issue_comment", "--excerpt", "-"); stdout != excerpt+"\n" {
		t.Errorf("--excerpt: %s", stdout)
	}
	var got rendering
	_, stdout, _ := render("{}", "issue_comment", "--json", "-")
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || string(got.Excerpt) != excerpt ||
		!strings.Contains(got.Prompt, excerpt) || got.Characters.Excerpt != len(excerpt)-1 {
		t.Errorf("--json: %s, %v", stdout, err)
	}
}
