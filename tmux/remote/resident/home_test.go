package resident

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"loop/tmux/remote/wire"
)

func TestANewKeyReachesAHomeThatExists(t *testing.T) {
	home := t.TempDir()
	furnish := func(key string, signIn ...wire.File) {
		env := map[string]string{"HOME": home, "ANTHROPIC_API_KEY": key, "OPENAI_API_KEY": key}
		if err := furnishHome(func(name string) string { return env[name] }, signIn); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(name, want string) {
		t.Helper()
		if got, _ := os.ReadFile(filepath.Join(home, name)); !strings.Contains(string(got), want) {
			t.Errorf("%s lacks %s: %s", name, want, got)
		}
	}
	furnish("old", wire.File{Name: ".claude.json", Data: []byte(`{"primaryApiKey":"old","projects":{}}`)})
	furnish("new", wire.File{Name: ".claude.json", Data: []byte(`{"primaryApiKey":"new"}`)})
	furnish("new")
	expect(".claude.json", `"approved":["new","old"]`)
	expect(".claude.json", `"primaryApiKey":"new","projects":{}`)
	expect(".codex/auth.json", `{"OPENAI_API_KEY":"new"}`)

	furnish("new", wire.File{Name: ".codex/auth.json", Data: []byte(`{"tokens":1}`), Changed: time.Now().Add(time.Hour)})
	expect(".codex/auth.json", `{"tokens":1}`)
}
