package config

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAppSettings(t *testing.T) {
	for file, want := range map[string]string{"app.pem": "/etc/loop/app.pem", "~/keys/a.pem": "/nowhere/me/keys/a.pem", "/k.pem": "/k.pem"} {
		if app := parse(t, "github: {app: {id: '12345', privateKeyFile: "+file+"}}").GitHub.App; *app != (App{12345, want}) {
			t.Errorf("%s: %+v", file, app)
		}
	}
	body := "MII" + strings.Repeat("secret", 20)
	for app, want := range map[string]string{
		"{privateKeyFile: a.pem}":                "github.app.id: is missing",
		"{id: Iv23liAbc, privateKeyFile: a.pem}": "github.app.id: must be a whole number",
		"{id: 1}":                                "github.app.privateKeyFile: is missing",
		"{id: 1, privateKey: x}":                 "did you mean github.app.privateKeyFile?",
		"{id: 1, privateKeyFile: " + body + "}":  "not the key",
		"{id: 1, privateKeyFile: '-----BEGIN RSA PRIVATE KEY----- " + body + "'}": "not the key",
	} {
		if _, err := Parse([]byte("github:\n  app: "+app), "c.yaml"); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%s: %v", app, err)
		}
	}
}

func TestAnEnterpriseServerPrefersItsOwnToken(t *testing.T) {
	for github, want := range map[string]string{
		"{}":                                       "GH_TOKEN GITHUB_TOKEN",
		"{baseURL: 'https://API.github.com'}":      "GH_TOKEN GITHUB_TOKEN",
		"{baseURL: 'https://api.octo.ghe.com/'}":   "GH_TOKEN GITHUB_TOKEN",
		"{baseURL: 'https://git.example/api/v3/'}": "GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GH_TOKEN GITHUB_TOKEN",
		"{baseURL: 'https://git.example/api/v3/', tokenEnv: GH_TOKEN}": "GH_TOKEN",
		"{baseURL: 'https://git.example/api/v3/', tokenEnv: []}":       "",
	} {
		if got := strings.Join(parse(t, "github: "+github).GitHub.TokenEnv, " "); got != want {
			t.Errorf("%s: %s", github, got)
		}
	}
}

func TestWhoCanAnswer(t *testing.T) {
	if users := Default().Policy("helper[bot]").AuthorizedUsers; users != nil {
		t.Errorf("an App is authorized by default: %v", users)
	}
	for users, want := range map[string]bool{"": true, "[Octocat]": true, "[octocat, 'rabbit[bot]']": true, "[octocat, hubot]": false, "[hubot]": false, "[]": false} {
		if got := parse(t, "authorizedUsers: "+users).OnlySelfCanAnswer("octocat"); got != want {
			t.Errorf("%s: %v", users, got)
		}
	}
}

func TestKeyAsPeopleSaveIt(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	encode := func(label string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
	}
	pkcs8 := func(key any) string {
		der, _ := x509.MarshalPKCS8PrivateKey(key)
		return encode("PRIVATE KEY", der)
	}
	pkcs1, public := encode("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)), encode("RSA PUBLIC KEY", x509.MarshalPKCS1PublicKey(&key.PublicKey))
	app := App{PrivateKeyFile: filepath.Join(t.TempDir(), "app.pem")}
	read := func(text string) (Key, error) {
		if err := os.WriteFile(app.PrivateKeyFile, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return app.ReadKey()
	}
	for name, text := range map[string]string{
		"PKCS#1": pkcs1, "PKCS#8": pkcs8(key), "CRLF with a mark": "\ufeff" + strings.ReplaceAll(pkcs1, "\n", "\r\n"),
		"indented": strings.ReplaceAll("\n"+pkcs1, "\n", "\n  "), "on one line": strings.ReplaceAll(pkcs1, "\n", " "),
		"escaped": fmt.Sprintf("%q", pkcs1), "after its public key": public + pkcs1,
	} {
		if got, err := read(text); err != nil || !key.Equal(got.RSA) || got.Exposed {
			t.Errorf("%s: %v, exposed %v", name, err, got.Exposed)
		}
	}
	for text, want := range map[string]string{
		"": "holds no private key", "ghp_secret": "holds no private key", public: "holds no private key", "\x00\x01": "holds no private key",
		pkcs1[:400]: "cut short", encode("OPENSSH PRIVATE KEY", []byte("secret")): "another kind of key",
		pkcs8(ed25519.NewKeyFromSeed(make([]byte, 32))):               "another kind of key",
		encode("ENCRYPTED PRIVATE KEY", []byte("secret")):             "passphrase",
		strings.Replace(pkcs1, "\n", "\nProc-Type: 4,ENCRYPTED\n", 1): "passphrase",
	} {
		if _, err := read(text); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if err := os.Chmod(app.PrivateKeyFile, 0o644); err != nil {
		t.Fatal(err)
	}
	if got, err := read(pkcs1); err != nil || !got.Exposed {
		t.Errorf("%v, exposed %v", err, got.Exposed)
	}
	for path, want := range map[string]string{t.TempDir(): "is not a key's file", app.PrivateKeyFile + "x": "does not exist"} {
		if _, err := (&App{PrivateKeyFile: path}).ReadKey(); !strings.Contains(fmt.Sprint(err), path+" "+want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAddAppKeepsWhatIsThere(t *testing.T) {
	for _, text := range []string{
		"", "# mine", "repos: a/b # mine", "---\nrepos: a/b\n...\n", "  repos: a/b\n", "repos: a/b\r\ngithub:\r\n  reactions: off\r\n",
		"github: # mine\n\n    # four\n    reactions: off\nlabel: x\n", "github:\n\treactions: off\n", "github:\nlabel: x\n", "github: ~\n",
		"github: {}\n", "github: {reactions: off}\n", "github:\n  app:\n  reactions: off\n", `{"label": "x"}`, `{"github": {"reactions": false}}`,
		"authorizedUsers: # none yet\n", "# authorizedUsers: [octocat]\n# github:\n#   app: {}\n", "authorizedUsers:\n  - @hubot\n", "authorizedUsers: []\n",
		"prompt:\n  template: |\n    github:\n    authorizedUsers:\n",
	} {
		edited, err := AddApp([]byte(text), "/etc/loop/c.yaml", App{7, "app.pem"}, []string{"007"})
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		before, after := parse(t, text), parse(t, string(edited))
		users := before.AuthorizedUsers
		if users == nil {
			users = []string{"007"}
		}
		if *after.GitHub.App != (App{7, "/etc/loop/app.pem"}) || !slices.Equal(after.AuthorizedUsers, users) || after.GitHub.Reactions != before.GitHub.Reactions ||
			strings.Count(string(edited), "#") != strings.Count(text, "#") || strings.Contains(text, "\r") != strings.Contains(string(edited), "\r") {
			t.Errorf("%q became %q", text, edited)
		}
	}
}
