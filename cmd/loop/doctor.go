package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"loop/cmd/loop/view"
	"loop/spec"
	"loop/spec/config"
	"loop/store"
	"loop/tmux/environ"
)

// checkLimit is long for one program's version or one repository, and short for a person waiting.
const checkLimit = 30 * time.Second

type doctorCmd struct {
	Repo []string `help:"Check this repository in place of the configured ones." placeholder:"REPO"`
	JSON bool     `help:"Print JSON."`
}

func (doctorCmd) Help() string {
	return "It changes nothing. Exit status 1 means that a check failed; a warning is no failure.\n\n" +
		"Examples:\n\n\tloop doctor\n\tloop doctor --repo octo/app\n\tloop doctor --json | jq '.checks[] | select(.status != \"ok\")'"
}

type checkStatus string

const (
	checkOK   checkStatus = "ok"
	checkWarn checkStatus = "warn"
	checkFail checkStatus = "fail"
)

// checkResult is one line of the report. Fix is empty where Detail already holds it.
type checkResult struct {
	Name   string      `json:"name"`
	Status checkStatus `json:"status"`
	Detail string      `json:"detail"`
	Fix    string      `json:"fix,omitempty"`
}

type doctor struct {
	*app
	cfg      *config.Config
	boundary *environ.Boundary
	checks   []checkResult
}

// inEachScope runs a check on the shared settings and on each repository's own. Of the latter, it reports only what differs.
func (d *doctor) inEachScope(check func(scope config.Scope)) {
	var shared []checkResult
	for _, scope := range d.cfg.Scopes() {
		before := len(d.checks)
		check(scope)
		results := slices.Clone(d.checks[before:])
		if scope.Repo == "" {
			shared = results
			continue
		}
		d.checks = d.checks[:before]
		for _, result := range results {
			if !slices.Contains(shared, result) {
				d.note(result.Status, result.Name, scope.Repo+": "+result.Detail, result.Fix)
			}
		}
	}
}

func (d *doctor) note(status checkStatus, name, detail, fix string) {
	d.checks = append(d.checks, checkResult{name, status, detail, fix})
}

func (d *doctor) pass(name, detail string)      { d.note(checkOK, name, detail, "") }
func (d *doctor) fail(name, detail, fix string) { d.note(checkFail, name, detail, fix) }

// failIf reports an error of loop's own, each line of which says its fix.
func (d *doctor) failIf(name string, err error) bool {
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			d.fail(name, line, "")
		}
	}
	return err != nil
}

func (c *doctorCmd) Run(a *app) error {
	d := &doctor{app: a}
	cfg, err := a.config()
	if !d.failIf("config", err) {
		d.cfg = cfg
		if err := overrideRepos(d.cfg, c.Repo); err != nil {
			return err
		}
		d.checkAll()
	}
	healthy := !slices.ContainsFunc(d.checks, func(c checkResult) bool { return c.Status == checkFail })
	result := struct {
		OK     bool          `json:"ok"`
		Checks []checkResult `json:"checks"`
	}{healthy, d.checks}
	err = a.print(c.JSON, result, "%s", d.report())
	if err == nil && !healthy {
		return errReported
	}
	return err
}

func (d *doctor) checkAll() {
	if !d.failIf("config", checkSettings(d.cfg)) {
		d.pass("config", cmp.Or(d.cfg.Path, noConfigFile))
	}
	d.checkPrograms()
	d.checkLedger()
	var err error
	d.boundary, err = environ.New(d.cfg, os.Environ(), slog.New(slog.NewTextHandler(d.stderr, nil)))
	if d.failIf("env file", err) {
		return // the rest needs the secrets
	}
	if file := d.cfg.Env.File; file != "" {
		if info, err := os.Stat(file); err == nil && info.Mode()&0o077 != 0 {
			d.note(checkWarn, "env file", file+" is open to other users", "chmod 600 "+shellWord(file))
		} else {
			d.pass("env file", file)
		}
	}
	d.checkServer()
	d.inEachScope(d.checkSession)
	d.inEachScope(d.checkHost)
	d.checkStrays()
	d.checkIngress()
	d.checkGitHub()
}

// output runs a program that only prints something. With a nil env it has this process's environment.
func (d *doctor) output(dir string, env []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(d.ctx, checkLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, env, time.Second
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

var versionNumber = regexp.MustCompile(`(\d+)\.(\d+)`)

// checkVersion passes a build with no number, such as "tmux master".
func (d *doctor) checkVersion(name, program, flag string, major, minor int) {
	fix := fmt.Sprintf("install %s %d.%d or later: `sudo apt install %[1]s` or `brew install %[1]s`", name, major, minor)
	out, err := d.output("/", nil, program, flag)
	if err != nil {
		d.fail(name, err.Error(), fix)
		return
	}
	if number := versionNumber.FindStringSubmatch(out); number != nil {
		hasMajor, _ := strconv.Atoi(number[1]) // the pattern has only digits
		hasMinor, _ := strconv.Atoi(number[2])
		if cmp.Or(hasMajor-major, hasMinor-minor) < 0 {
			d.fail(name, out+" is too old", fix)
			return
		}
	}
	d.pass(name, out)
}

func (d *doctor) checkPrograms() {
	d.checkVersion("tmux", d.cfg.Tmux.Binary, "-V", 3, 2)
	if slices.ContainsFunc(d.cfg.Scopes(), func(scope config.Scope) bool { return scope.Workspace.Mode == "worktree" }) {
		d.checkVersion("git", "git", "--version", 2, 23) // for includeIf onbranch
	}
	d.inEachScope(d.checkAgent)
	if command := d.cfg.Notify.Command; len(command) > 0 {
		if path, err := exec.LookPath(command[0]); err != nil {
			d.fail("notify", err.Error(), "install it, or give its full path in notify.command")
		} else {
			d.pass("notify", path)
		}
	}
}

func (d *doctor) checkAgent(scope config.Scope) {
	if !scope.RunsHere() {
		return
	}
	if dir := scope.Workspace.Dir; scope.Workspace.Mode == "dir" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			d.fail("workspace", dir+" is not a directory", "create it, or correct workspace.dir")
		} else {
			d.pass("workspace", dir)
		}
	}
	if path, err := exec.LookPath(scope.Agent.Command[0]); err != nil {
		d.fail("agent", err.Error(), "install it and log in, or set agent.profile and agent.command")
	} else {
		d.pass("agent", path+", profile "+scope.Agent.Profile)
	}
}

func (d *doctor) checkLedger() {
	dir := d.cfg.StateDir
	info, err := os.Stat(dir)
	for err != nil && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		info, err = os.Stat(dir)
	}
	if err != nil || !info.IsDir() || unix.Access(dir, unix.W_OK) != nil {
		d.fail("ledger", dir+" is not a directory that you can write", "set stateDir to one that is")
		return
	}
	reader, err := store.OpenReader(d.ctx, d.cfg.StateDir)
	if errors.Is(err, store.ErrNoLedger) {
		d.pass("ledger", "none yet; `loop run` makes it in "+d.cfg.StateDir)
		return
	} else if d.failIf("ledger", err) {
		return
	}
	defer reader.Close()
	work, err := reader.OpenWork(d.ctx)
	if d.failIf("ledger", cmp.Or(reader.Check(d.ctx), err)) {
		return
	}
	d.pass("ledger", store.Path(d.cfg.StateDir))
	if watched := work.Global.Policy.Repos; len(d.cfg.Repos) == 0 && len(watched) > 0 {
		d.cfg.Repos = watched
		d.pass("repos", "none is configured; checking those of `loop run --repo "+strings.Join(watched, " --repo ")+"`")
	}
}

func (d *doctor) checkIngress() {
	switch hook := d.cfg.Webhook; {
	case hook == nil && d.cfg.Poll.Interval.Duration == 0:
		d.fail("events", "polling is off and there is no webhook, so nothing can arrive", "set poll.interval to 30s, or add a webhook section")
	case hook == nil:
	case d.boundary.Getenv(hook.SecretEnv) == "":
		d.fail("webhook", hook.SecretEnv+" is not set", "set it, in the environment or env.file, to the secret of the webhook on GitHub")
	default:
		d.pass("webhook", "its secret is in "+hook.SecretEnv)
	}
	d.inEachScope(d.checkUsers)
	if len(d.cfg.Repos) == 0 {
		d.fail("repos", "there is no repository to watch", "run `loop init` in a clone, set repos, or add --repo owner/name")
	}
}

func (d *doctor) checkUsers(scope config.Scope) {
	if users := scope.AuthorizedUsers; users != nil && len(users) == 0 {
		d.note(checkWarn, "users", "authorizedUsers is empty, so nobody can start or steer an agent from GitHub", "list your login, or remove the key")
	} else if users != nil && !slices.ContainsFunc(users, func(login string) bool { return !spec.IsBot(login) }) {
		d.note(checkWarn, "users", "authorizedUsers lists only bots, so no person can answer an agent's question", "list your login")
	}
}

func (d *doctor) report() string {
	coloured := view.IsTerminal(d.stdout) && os.Getenv("NO_COLOR") == ""
	colours := map[checkStatus]int{checkOK: 32, checkWarn: 33, checkFail: 31}
	var report strings.Builder
	for _, check := range d.checks {
		status := fmt.Sprintf("%-4s", check.Status)
		if coloured {
			status = fmt.Sprintf("\x1b[%dm%s\x1b[0m", colours[check.Status], status)
		}
		fmt.Fprintf(&report, "%s  %-9s  %s\n", status, check.Name, spec.PrintableLine(check.Detail))
		if check.Fix != "" {
			fmt.Fprintf(&report, "%17sfix: %s\n", "", spec.Printable(check.Fix))
		}
	}
	return report.String()
}
