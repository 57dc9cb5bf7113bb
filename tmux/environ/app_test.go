package environ

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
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

func TestAnAppsKeyInAnotherFormReachesNoPane(t *testing.T) {
	hub := fake.New(fake.Options{})
	app := hub.AddApp("helper")
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	pkcs1 := app.PEM()
	pkcs8 := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(app.Key))}))
	copies := []string{
		"PKCS1=" + pkcs1, "PKCS8=" + pkcs8, "ENCODED=" + encode(pkcs1), "ENCODED_CRLF=" + encode(strings.ReplaceAll(pkcs8, "\n", "\r\n")),
		"WRAPPED=" + encode(pkcs1[:57]) + "\n" + encode(pkcs1[57:]) + "\n",
	}
	for name, saved := range map[string]string{"PKCS#1": pkcs1, "PKCS#8": pkcs8, "without line breaks": strings.ReplaceAll(pkcs1, "\n", "")} {
		cfg := config.Default()
		cfg.GitHub.App = &config.App{ID: 1, PrivateKeyFile: filepath.Join(t.TempDir(), "app.pem")}
		if err := os.WriteFile(cfg.GitHub.App.PrivateKeyFile, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		other := "ANOTHER_KEY=" + encode(hub.AddApp("other").PEM())
		b := must(New(cfg, append(copies, other), nil))
		if env := b.Scrubbed(); len(env) != 1 || env[0] != other {
			t.Errorf("%s: a child gets %.20q", name, env)
		}
		for _, form := range []string{pkcs1, pkcs8} {
			if line := strings.Split(form, "\n")[7]; b.Redact(line) != "[redacted]" {
				t.Errorf("%s: a line of the key is not masked", name)
			}
		}
	}
}
