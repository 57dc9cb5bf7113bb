// Package harness runs the real loop binary, with real SQLite and tmux, against
// the fake GitHub and the stand-in agent. Tests, benchmarks and the demo share it.
package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/jmoiron/sqlx"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/standin"
	"loop/store"
	"loop/tmux"
)

// The dummy credentials, and the one authorized person.
const (
	Token  = "ghp_dummyTokenOfTheHarness0123456789"
	Secret = "dummy-webhook-secret-of-the-harness"
	User   = "octocat"
)

// patience is how long a condition may take on a busy machine before it counts as never.
const patience = 90 * time.Second

// T is the part of testing.TB that a World needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

// World is one machine and one GitHub. Change Config, Agent and Env before Start.
type World struct {
	T      T
	Binary string
	Home   string // holds everything, and is removed at the end
	Env    []string
	Config *config.Config // webhooks on, polling off, the generic profile, workspace.mode dir
	Agent  standin.Agent  // what runs unless Config.Agent.Command is set
	GitHub *fake.Server
	Repo   *fake.Repo // octo/app

	daemon  *process
	webhook string
	db      *sqlx.DB
}

// New makes a world with nothing running but GitHub. When it ends, replay must agree with its ledger.
// The calling program must call standin.Main first, since it is run again as the agent.
func New(t T, binary string, github fake.Options) *World {
	t.Helper()
	home, err := os.MkdirTemp("", "loop")
	w := &World{T: t, Binary: binary, Home: home, Config: config.Default()}
	w.Check(err)
	t.Cleanup(w.cleanUp)
	github.Token = cmp.Or(github.Token, Token)
	w.GitHub, err = fake.Start(github)
	w.Check(err)
	w.Repo = w.GitHub.AddRepo("octo/app")
	w.Agent.Dir = w.mkdir("agents")

	c := w.Config
	c.Path = filepath.Join(w.mkdir(".config/loop"), "config.yaml")
	c.StateDir, c.Repos, c.AuthorizedUsers = w.Path(".local/state/loop"), []string{"octo/app"}, []string{User}
	c.GitHub.BaseURL, c.GitHub.WriteInterval.Duration = w.GitHub.URL(), 0
	c.Webhook = &config.Webhook{Listen: "127.0.0.1:0", SecretEnv: "THE_LOOP_GH_WEBHOOK_SECRET"}
	c.Poll.Interval.Duration, c.Retry.Backoff.Duration = 0, 50*time.Millisecond
	c.Agent.Profile = "generic"
	c.Workspace.Mode, c.Workspace.Dir, c.Workspace.CloneURL = "dir", w.mkdir("work"), w.Path("remotes/{repo}.git")
	c.Tmux.Binary, err = exec.LookPath(cmp.Or(os.Getenv("LOOP_TEST_TMUX"), "tmux"))
	w.Check(err)

	// A gh that comes first on PATH, so that the machine's own is never run.
	bin := w.mkdir("bin")
	w.Check(os.Symlink("/usr/bin/false", filepath.Join(bin, "gh")))
	w.Env = []string{
		"HOME=" + home, "TMPDIR=" + w.mkdir("tmp"), "PATH=" + bin + ":" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GH_TOKEN=" + Token, c.Webhook.SecretEnv + "=" + Secret,
		"GORACE=atexit_sleep_ms=0", // the race detector otherwise adds a second to every command
	}
	return w
}

func (w *World) Check(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatalf("%v", err)
	}
}

// Path is a name inside the world's home.
func (w *World) Path(name string) string { return filepath.Join(w.Home, name) }

func (w *World) mkdir(name string) string {
	w.Check(os.MkdirAll(w.Path(name), 0o700))
	return w.Path(name)
}

// WriteConfig saves Config where loop looks by default.
func (w *World) WriteConfig() {
	w.T.Helper()
	c := *w.Config
	if c.Agent.Command == nil {
		c.Agent.Command = w.Agent.Command()
	}
	text, err := yaml.Marshal(&c)
	w.Check(err)
	w.Check(os.WriteFile(c.Path, newerDefaults.ReplaceAll(text, nil), 0o600))
}

// newerDefaults matches the keys that the released loop would refuse, while they have their defaults, so that any test can run against it.
var newerDefaults = regexp.MustCompile(`(?m)^(` + strings.Join([]string{
	` +(allowGit: true|allow: \[\]|stalledAfter: 20m|host: local|quick: 5s)`,
	` +(branch: .?loop/\{number\}.?|base: ""|setup: ""|teardown: ""|setupTimeout: 15m)`,
	`ticket:\n +status: true\n +relay: true\n +maxPosts: 60`,
	`notify:\n +command: \[\]`,
	`budget:\n +tokens: 0\n +activeTime: 0s\n +dailyTokens: 0`,
	`workflow: ""`,
}, "|") + `)\n`)

// Command is loop with these arguments, in the world's environment.
func (w *World) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(w.Binary, args...)
	cmd.Env, cmd.Dir = w.Env, w.Home
	return cmd
}

type Result struct {
	Stdout, Stderr string
	Status         int
}

func (w *World) Try(args ...string) Result {
	w.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := w.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	w.Check(cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait() // the status says it
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Loop runs loop, which must succeed, and returns its output.
func (w *World) Loop(args ...string) string {
	w.T.Helper()
	result := w.Try(args...)
	if result.Status != 0 {
		w.T.Fatalf("loop %s: exit status %d\n%s%s", strings.Join(args, " "), result.Status, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// TmuxCommand is tmux on the world's first server.
func (w *World) TmuxCommand(args ...string) *exec.Cmd { return w.tmuxAt("tmux.sock", args...) }

// EachTmux runs a command on each of the world's servers, and returns the output of those that are running.
func (w *World) EachTmux(args ...string) (outputs []string) {
	for _, socket := range (&tmux.Servers{StateDir: w.Config.StateDir}).Sockets() {
		if out, err := w.tmuxAt(socket, args...).Output(); err == nil {
			outputs = append(outputs, strings.TrimSpace(string(out)))
		}
	}
	return outputs
}

// tmuxAt takes a relative name, as the socket's whole path may be too long.
func (w *World) tmuxAt(socket string, args ...string) *exec.Cmd {
	cmd := exec.Command(w.Config.Tmux.Binary, append([]string{"-u", "-S", socket}, args...)...)
	cmd.Env, cmd.Dir = w.Env, w.Config.StateDir
	return cmd
}

// Tmux runs a tmux command, which must succeed, and returns its output.
func (w *World) Tmux(args ...string) string {
	w.T.Helper()
	out, err := w.TmuxCommand(args...).CombinedOutput()
	if err != nil {
		w.T.Fatalf("tmux %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

func (w *World) Wait(what string, holds func() bool) {
	w.T.Helper()
	pause := time.Millisecond
	for deadline := time.Now().Add(patience); !holds(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			w.T.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// Query returns the first column of a query on the ledger, as anyone with sqlite3 could.
func (w *World) Query(query string, args ...any) []string {
	w.T.Helper()
	if w.db == nil {
		w.db = sqlx.MustOpen("sqlite", "file:"+store.Path(w.Config.StateDir)+"?mode=ro&_pragma=busy_timeout(10000)")
		w.db.SetMaxIdleConns(0) // an open reader would change what a crash leaves behind
	}
	var rows []string
	if err := w.db.Select(&rows, query, args...); err != nil {
		w.T.Fatalf("%s: %v", query, err)
	}
	return rows
}

// WaitFor returns once a query on the ledger has a row.
func (w *World) WaitFor(query string, args ...any) {
	w.T.Helper()
	w.Wait(fmt.Sprint(query, " ", args), func() bool { return len(w.Query(query, args...)) > 0 })
}

func (w *World) Item(ref spec.Ref) *spec.Item {
	w.T.Helper()
	reader, err := store.OpenReader(context.Background(), w.Config.StateDir)
	w.Check(err)
	defer reader.Close()
	it, err := reader.Item(context.Background(), ref)
	w.Check(err)
	return it
}

// Log returns what an item's stand-in agents have recorded.
func (w *World) Log(item spec.Ref) standin.Log {
	w.T.Helper()
	log, err := w.Agent.Log(item)
	w.Check(err)
	return log
}

// WaitPrompt returns the first prompt to an item's stand-in agent that contains text.
func (w *World) WaitPrompt(item spec.Ref, text string) (prompt string) {
	w.T.Helper()
	w.Wait(fmt.Sprintf("%q to reach %s", text, item), func() bool {
		for _, prompt = range w.Log(item).Prompts() {
			if strings.Contains(prompt, text) {
				return true
			}
		}
		return false
	})
	return prompt
}

// Started opens and labels an issue, and waits until its first prompt is recorded as sent.
func (w *World) Started(title string) *fake.Issue {
	w.T.Helper()
	issue := w.Repo.OpenIssue(User, title, "")
	issue.Label(User, w.Config.Label)
	w.WaitFor(`SELECT id FROM deliveries WHERE item = ? AND state IN ('pasted', 'confirmed')`, issue.Ref())
	return issue
}

func (w *World) cleanUp() {
	defer os.RemoveAll(w.Home)
	if w.GitHub != nil {
		defer w.GitHub.Close()
	}
	if w.db != nil {
		defer w.db.Close()
	}
	defer w.endTmux()
	if w.daemon != nil {
		w.Stop()
	}
	if _, err := os.Stat(store.Path(w.Config.StateDir)); !errors.Is(err, os.ErrNotExist) {
		w.audit()
	}
	if w.T.Failed() {
		log := w.DaemonLog()
		w.T.Logf("the end of the daemon's log:\n%s", log[max(0, len(log)-8000):])
	}
}

// endTmux ends the servers and waits for their agents, which would otherwise write into a home that is being removed.
func (w *World) endTmux() {
	pids := w.EachTmux("list-panes", "-a", "-F", "#{?pane_dead,,#{pane_pid}}")
	w.EachTmux("kill-server")
	awaitExit(strings.Fields(strings.Join(pids, " ")))
}

// audit checks what must hold at the end of every story.
func (w *World) audit() {
	if result := w.Try("replay"); result.Status != 0 {
		w.T.Errorf("loop replay: exit status %d\n%s%s", result.Status, result.Stdout, result.Stderr)
	}
	if seqs := w.Query(`SELECT event_seq FROM decisions WHERE reason = 'unhandled'`); len(seqs) > 0 {
		w.T.Errorf("the reducer failed on events %v", seqs)
	}
	if log := w.DaemonLog(); strings.Contains(log, Token) || strings.Contains(log, Secret) || strings.Contains(log, "DATA RACE") {
		w.T.Errorf("the daemon's log has a secret or a data race:\n%s", log)
	}
}
