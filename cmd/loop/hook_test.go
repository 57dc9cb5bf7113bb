package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loop/tmux/agent"
)

func TestHookIsSilentAndSucceedsWhateverIsWrong(t *testing.T) {
	home := t.TempDir()
	spool, config := filepath.Join(home, "hooks", "item", "1.jsonl"), filepath.Join(home, "config.yaml")
	if err := os.MkdirAll(filepath.Dir(spool), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{spool, config} {
		if err := os.WriteFile(file, []byte("{"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("THE_LOOP_CLI_CONFIG", config)
	for _, c := range []struct{ spool, args, stdin string }{
		{spool, "hook prompt", `{"prompt":"with the daemon down"}`},
		{spool, "hook stopped", "not JSON"},
		{spool, "hook", ""},
		{spool, "hook nonsense", ""},
		{spool, "hook --what prompt else", ""},
		{"", "hook prompt", ""},
		{spool + ".gone", "hook prompt", ""},
	} {
		t.Setenv(agent.SpoolEnv, c.spool)
		var output bytes.Buffer
		if status := run(strings.Fields(c.args), strings.NewReader(c.stdin), &output, &output); status != 0 || output.Len() > 0 {
			t.Errorf("%+v: exit status %d: %s", c, status, &output)
		}
	}
	if text, _ := os.ReadFile(spool); strings.Count(string(text), `"signal"`) != 2 || !strings.Contains(string(text), "with the daemon down") {
		t.Errorf("the spool has %s", text)
	}
}
