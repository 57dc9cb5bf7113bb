package environ

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/config"
)

func TestAnAppsTokensAreMaskedWhole(t *testing.T) {
	const jwt = "eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiIxMjM0NSJ9.dummy-sig_nature-0"
	for text, want := range map[string]string{
		"use ghs_12345_" + jwt + ". Then":       "use [redacted]. Then",
		"x-access-token:ghs_1_" + jwt + "@host": "x-access-token:[redacted]@host",
		"Bearer " + jwt:                         "Bearer [redacted]",
		"ghs_dummyTokenOfTheOldShape.txt":       "[redacted].txt",
		"ghs_1_notes.md":                        "ghs_1_notes.md",
	} {
		if got := new(Secrets).Redact(text); got != want {
			t.Errorf("%s: %s", text, got)
		}
	}
}

func TestAnAppsKeyIsMaskedAndReachesNoPane(t *testing.T) {
	key := fake.New(fake.Options{}).AddApp("helper").PEM()
	cfg := configWith(t, "PASSED='"+key+"'", "PASSED")
	cfg.GitHub.App = &config.App{ID: 1, PrivateKeyFile: filepath.Join(t.TempDir(), "app.pem")}
	if err := os.WriteFile(cfg.GitHub.App.PrivateKeyFile, []byte(key), 0o600); err != nil {
		t.Fatal(err)
	}
	b := must(New(cfg, []string{"COPY=" + key, "ESCAPED=" + strings.ReplaceAll(key, "\n", `\n`), "OTHER=stays"}, nil))
	env := must(b.Pane("octo/app#1")).Env
	if env["COPY"]+env["ESCAPED"]+env["PASSED"] != "" || env["OTHER"] != "stays" || len(b.Scrubbed()) != 1 {
		t.Errorf("the pane has %v", env)
	}
	cfg.Env.File = ""
	if line := strings.Split(key, "\n")[3]; must(New(cfg, nil, nil)).Redact("at "+line) != "at [redacted]" {
		t.Error("a line of the key is not masked")
	}
}
