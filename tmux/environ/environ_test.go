package environ

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"loop/spec/api"
	"loop/spec/config"
)

func TestDotenvAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]variables{
		"":                                          {},
		"# only\n\n  # comments":                    {},
		"A=1\nB=2":                                  {"A": "1", "B": "2"},
		"\ufeffA=1\r\nB='2'\r\n":                    {"A": "1", "B": "2"},
		"\xff\xfeA\x00=\x001\x00\r\x00\n\x00":       {"A": "1"},
		"A=1\rB=2\r":                                {"A": "1", "B": "2"},
		"export A=1\n\texport  B = \"2\" \n":        {"A": "1", "B": "2"},
		"A=1\nexport A\nexported=2":                 {"A": "1", "exported": "2"},
		"A: 1\nA: 2":                                {"A": "2"},
		"A=\nB=''\nC= # none":                       {"A": "", "B": "", "C": ""},
		"A=x#y # one # two\nB=\"x # y\"; # note":    {"A": "x#y", "B": "x # y"},
		"A=a=b==\nB=two words\nC=it's":              {"A": "a=b==", "B": "two words", "C": "it's"},
		"T=t\nA=pa$$W0RD\nB=\"${T}$T\"\nC='\\$T'":   {"T": "t", "A": "pa$$W0RD", "B": "${T}$T", "C": `\$T`},
		`A="say \"hi\"\n\$5\\"` + "\nB='C:\\dir\\'": {"A": "say \"hi\"\n$5\\", "B": `C:\dir\`},
		"A=\"one\r\nB=two\"\nC=3":                   {"A": "one\nB=two", "C": "3"},
	} {
		got, err := parseDotenv([]byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
}

func TestDotenvErrorsNameTheLineAndNoValue(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\n\nhunter2\n":         "line 3 is not NAME=value",
		"A B=hunter2":              "line 1 is not NAME=value",
		"A=1\nB=\"hunter2\nC=3":    "line 2 opens a quote",
		"A=\"hunter2\nB=\"other\"": "line 1 opens a quote",
		"A='hun'ter2":              "line 1 opens a quote",
		"A=“hunter2”":              "line 1 has curly quotes",
		"A\x00=\x001\x00":          "UTF-16 without a byte order mark",
		"A=hunter2\x00":            "not text",
	} {
		if _, err := parseDotenv([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hun") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func configWith(t *testing.T, file string, passthrough ...string) *config.Config {
	cfg := config.Default()
	cfg.Path, cfg.GitHub.TokenEnv = "/etc/loop.yaml", []string{"MY_PAT"}
	cfg.Env = config.Env{File: filepath.Join(t.TempDir(), "env"), SessionPassthrough: passthrough}
	rewrite(t, cfg, file)
	return cfg
}

func rewrite(t *testing.T, cfg *config.Config, file string) {
	t.Helper()
	if err := os.WriteFile(cfg.Env.File, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestBoundary(t *testing.T) {
	cfg := configWith(t, "MY_PAT=file-token\nDB=file-secret\nKEY=file-key\nBLANK=\nCOPY=file-token\nTHE_LOOP_WORK_ITEM=x",
		"KEY", "BLANK", "UNSET", "GH_TOKEN", "COPY")
	var log bytes.Buffer
	b := must(New(cfg, []string{
		"PATH=/bin", "GH_TOKEN=process-token", "BREW_TOKEN=process-token", "DB=process-db", "KEY=process-key", "BLANK=b", "TMUX=/s,1,0",
	}, slog.New(slog.NewTextHandler(&log, nil))))

	if got := b.Getenv("MY_PAT") + " " + b.Getenv("GH_TOKEN") + " " + b.Getenv("DB"); got != "file-token process-token file-secret" {
		t.Errorf("the daemon sees %s", got)
	}
	if diff := cmp.Diff([]string{"BLANK=b", "KEY=process-key", "PATH=/bin"}, b.Scrubbed()); diff != "" {
		t.Error(diff)
	}
	if got := log.String(); !strings.Contains(got, "name=GH_TOKEN") || !strings.Contains(got, "name=COPY") ||
		strings.Contains(got, "KEY") || strings.Contains(got, "-token") {
		t.Errorf("the warnings are:\n%s", got)
	}

	rewrite(t, cfg, "MY_PAT=file-token\nDB=file-secret\nKEY=rotated-key\nADDED=1")
	pane := must(b.Pane("octo/app#7"))
	want := variables{"PATH": "/bin", "KEY": "rotated-key", "BLANK": "b", Instance: "default", WorkItem: "octo/app#7", Config: "/etc/loop.yaml", StateDir: cfg.StateDir,
		Socket: api.SessionSocketPath(cfg.StateDir, "octo/app#7")}
	if diff := cmp.Diff(want, pane.Env); diff != "" {
		t.Error(diff)
	}
	const absent = "ADDED BREW_TOKEN DB GH_ENTERPRISE_TOKEN GH_TOKEN GITHUB_ENTERPRISE_TOKEN GITHUB_TOKEN MY_PAT THE_LOOP_GH_WEBHOOK_SECRET TMUX TMUX_PANE"
	if diff := cmp.Diff(strings.Fields(absent), pane.Absent); diff != "" {
		t.Error(diff)
	}

	got := b.Redact("file-token, process-token, file-secret, file-key, rotated-key, ghp_" + strings.Repeat("a", 36) + ", /bin 1")
	if want := strings.Repeat("[redacted], ", 6) + "/bin 1"; got != want {
		t.Errorf("Redact gives %q", got)
	}
}

func TestAnEmptyValueWinsOverTheShells(t *testing.T) {
	cfg := configWith(t, "KEY=\nMY_PAT=''\n", "KEY")
	shell := []string{"KEY=from-shell", "MY_PAT=from-shell-too"}
	b := must(New(cfg, shell, nil))
	if got := b.Getenv("KEY") + b.Getenv("MY_PAT"); got != "" {
		t.Errorf("the daemon sees %q", got)
	}
	pane := must(b.Pane("octo/app#7"))
	if value, isSet := pane.Env["KEY"]; value != "" || !isSet {
		t.Errorf("the pane gets %q; set: %v", value, isSet)
	}
	if got := must(b.Drift("octo/app#7", pane.Seal)); len(got) > 0 {
		t.Errorf("a new pane is stale for %v", got)
	}
	rewrite(t, cfg, "")
	for _, process := range [][]string{shell, nil} {
		if diff := cmp.Diff([]string{"KEY"}, must(must(New(cfg, process, nil)).Drift("octo/app#7", pane.Seal))); diff != "" {
			t.Errorf("with the line removed, and the shell's %v:\n%s", process, diff)
		}
	}
}

func TestMissingEnvFileIsNamed(t *testing.T) {
	cfg := configWith(t, "")
	cfg.Env.File += ".gone"
	if _, err := New(cfg, nil, nil); err == nil || !strings.Contains(err.Error(), cfg.Env.File) {
		t.Errorf("got %v", err)
	}
}

func TestDrift(t *testing.T) {
	const file = "MY_PAT=token\nKEY=one\n"
	process := []string{"ORDINARY=1", "SHELL_KEY=one"}
	passthrough := []string{"KEY", "SHELL_KEY"}
	seal := must(must(New(configWith(t, file, passthrough...), process, nil)).Pane("octo/app#7")).Seal

	for name, c := range map[string]struct {
		file                       string
		passthrough, process, want []string
	}{
		"nothing changed":            {file, passthrough, process, nil},
		"token rotated":              {"MY_PAT=new\nKEY=one", passthrough, process, nil},
		"judged by the file alone":   {file, passthrough, nil, nil},
		"passthrough unset":          {file, passthrough, []string{"ORDINARY=2"}, []string{"SHELL_KEY"}},
		"inherited, now passed":      {file, []string{"KEY", "ORDINARY"}, process, nil},
		"passthrough rotated":        {"KEY=two", passthrough, []string{"SHELL_KEY=two"}, []string{"KEY", "SHELL_KEY"}},
		"shell's value emptied":      {file + "SHELL_KEY=", passthrough, process, []string{"SHELL_KEY"}},
		"passthrough added":          {file + "NEW=1", []string{"KEY", "NEW"}, process, []string{"NEW"}},
		"passthrough unlisted":       {file, nil, process, []string{"KEY"}},
		"passthrough deleted":        {"MY_PAT=token", nil, process, []string{"KEY"}},
		"inherited, now in the file": {file + "ORDINARY=1", passthrough, process, []string{"ORDINARY"}},
	} {
		got := must(must(New(configWith(t, c.file, c.passthrough...), c.process, nil)).Drift("octo/app#7", seal))
		if diff := cmp.Diff(c.want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
