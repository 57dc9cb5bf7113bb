package environ

import (
	"strings"
	"testing"

	"loop/spec/config"
)

// dummy is n characters of a made-up key. The tests join each token from parts, so that no scanner takes this file for a leak.
func dummy(n int) string { return strings.Repeat("Dummy0", n)[:n] }

func TestCommonTokensAreMaskedWhereverTheyStand(t *testing.T) {
	for _, token := range []string{
		"ghp_" + dummy(36), "github_pat_" + dummy(22) + "_" + dummy(59), "eyJ" + dummy(20) + ".eyJ" + dummy(30) + "." + dummy(40),
		"sk-ant-api03-" + dummy(40) + "-_" + dummy(40), "sk-proj-" + dummy(90), "sk-" + dummy(48),
		"AKIA" + strings.ToUpper(dummy(16)), "ASIA" + strings.ToUpper(dummy(16)),
		"AIza" + dummy(35), "ya29." + dummy(60), "GOCSPX-" + dummy(28), "xoxb-" + "1234567890-" + dummy(24), "xapp-" + "1-" + dummy(40),
		"npm_" + dummy(36), "pypi-AgE" + dummy(60), "dckr_pat_" + dummy(27), "hf_" + dummy(34), "glpat-" + dummy(20),
		"sk_live_" + dummy(24), "rk_test_" + dummy(24), "whsec_" + dummy(32), "SG." + dummy(22) + "." + dummy(43),
	} {
		for _, around := range []string{"#", "KEY=# make", `{"a":"b\n#"}`, "`#`.", "\x1b[1;32m#\x1b[0m", "?k=a%20#&b", "é#, #\n"} {
			text, want := strings.ReplaceAll(around, "#", token), strings.ReplaceAll(around, "#", "[redacted]")
			if got := new(Secrets).Redact(text); got != want {
				t.Errorf("%q became %q", text, got)
			}
		}
	}
}

func TestSecretsAreMaskedByWhatSurroundsThem(t *testing.T) {
	const begin, end = "-----BEGIN RSA PRIVATE" + " KEY-----", "-----END RSA PRIVATE" + " KEY-----"
	body := dummy(64) + "\n" + dummy(64) + "\nDu==\n"
	for _, c := range [][2]string{ // a text, and the secret that stands for # in it
		{"psql postgres://app:#@db:5432/app", "p@ss:w0rd"},
		{"redis://:#@cache", "hunter2"},
		{"curl -H 'Authorization: Bearer #' x", dummy(20) + "=="},
		{`{"authorization": "basic #"}`, "ZHVtbXk6ZHVtbXlkdW1teQ=="},
		{"AWS_SECRET_ACCESS_KEY=# aws s3 ls", dummy(20) + "/+" + dummy(18)},
		{`"SecretAccessKey": "#"`, dummy(40)},
		{"https://hooks.slack.com/services/#", "T000/B000/" + dummy(24)},
		{"the key:\n#\nand more", begin + "\n" + body + end},
		{"#", begin + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n" + body + end},
		{`{"key": "#"}`, strings.ReplaceAll(begin+"\n"+body+end, "\n", `\n`)},
		{"-#", strings.ReplaceAll(begin+"\n"+body+end, "\n", "\n-")},
		{"#\n(cut short)", begin + "\n" + dummy(64) + "\n" + dummy(30)},
		{"#\ndone", body + end},
	} {
		text, want := strings.ReplaceAll(c[0], "#", c[1]), strings.ReplaceAll(c[0], "#", "[redacted]")
		if got := new(Secrets).Redact(text); got != want || new(Secrets).Redact(got) != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestOrdinaryCommandsAreNotMasked(t *testing.T) {
	for _, text := range []string{
		"git cherry-pick 309fc97a1b2c3d4e5f60718293a4b5c6d7e8f901 && git push origin loop/12",
		"git clone ssh://git@github.com:22/octo/app.git; git fetch git@github.com:octo/app.git",
		"git switch -c task-admin-dashboard-for-the-2027-release; cd sk-admin-dashboard-components-library",
		"cat src/highs_and_lows_of_the_market.py disk-0123456789abcdef0123456789abcdef",
		"npm_config_registry=http://localhost:4873/@scope npm i @types/node@22.1.0",
		"curl 'http://localhost:8080?mail=a@b.c' http://[::1]:80/a@b",
		"skopeo inspect docker://alpine:3@sha256:" + strings.Repeat("0a", 32),
		`curl -H "Authorization: Bearer $API_TOKEN" -H 'Authorization: Bearer YOUR_ACCESS_TOKEN_HERE'`,
		"git clone https://x-access-token:${GH_TOKEN}@github.com/a/b; psql postgres://app:$PGPASSWORD@db postgres://app:<password>@db",
		"Add bearer authentication-middleware to internal/bearer internal/auth/middleware.go",
		"grep -rl -e '-----BEGIN PRIVATE" + " KEY-----' -e '-----END PRIVATE" + " KEY-----' .",
		"-----BEGIN CERTIFICATE-----\n" + dummy(64) + "\n-----END CERTIFICATE-----",
		`"integrity": "sha512-` + dummy(86) + `==", "id": "123e4567-e89b-12d3-a456-426614174000"`,
		"pytest -k test_mask_live_connections tests/test_hf_hub_download.py; xoxo-hugs-and-kisses",
	} {
		if got := new(Secrets).Redact(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestSecretsThatOverlapLeaveNothing(t *testing.T) {
	var s Secrets
	s.AddSecrets("first-shared", "shared-second", "ant-api03", "-----BEGIN CERTIFICATE-----")
	const rest = ", -----BEGIN CERTIFICATE-----"
	if got := s.Redact("first-shared-second, sk-ant-api03-" + dummy(40) + rest); got != "[redacted], [redacted]"+rest {
		t.Errorf("got %q", got)
	}
}

func TestEverySecretOfTheProcessIsMaskedAfterAReload(t *testing.T) {
	cfg := config.Default()
	cfg.Webhook = &config.Webhook{SecretEnv: "HOOK"}
	var own config.Override
	own.Env.SessionPassthrough = &[]string{"OWN"}
	cfg.Overrides = map[string]config.Override{"octo/api": own}
	before, err := New(cfg, []string{"HOOK=hook-value", "OWN=own-value", "MODEL_API_KEY=model-value", "DB_PASSWORD=db-value", "EDITOR=emacsclient", "AWS_WEB_TOKEN=/run/token"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	after, err := before.With(config.Default(), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	const plain = "emacsclient /run/token"
	if got := after.Redact("hook-value own-value model-value db-value " + plain); got != strings.Repeat("[redacted] ", 4)+plain {
		t.Errorf("got %q", got)
	}
}

// BenchmarkRedact has the texts that would be slow if a shape were looked for again from each of its starts.
func BenchmarkRedact(b *testing.B) {
	for _, unit := range []string{"go test ./... ok\n", "eyJ", "sk-", "://a:", "A", "bearer ", "ghs_1_", "-----BEGIN PRIVATE" + " KEY-----\n", dummy(64) + "\n"} {
		text := strings.Repeat(unit, 1<<20/len(unit)) + "-----END "
		b.Run(unit[:min(5, len(unit))], func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				new(Secrets).Redact(text)
			}
		})
	}
}
