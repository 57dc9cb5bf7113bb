package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"loop/spec/host"
)

const (
	// localLimit is enough to check out a very large repository on a slow disk.
	localLimit = 10 * time.Minute
	// fetchLimit is enough for a first clone of some gigabytes.
	fetchLimit = 45 * time.Minute
	// listLimit is for a question that a server answers in seconds.
	listLimit = time.Minute
	// termGrace lets git remove its lock files before it is killed.
	termGrace = 2 * time.Second
	// maxComplaint keeps the end of git's error output, where the cause is.
	maxComplaint = 600
)

// git is a way to run git: where, with what, and for how long.
type git struct {
	flags  []string
	env    []string
	limit  time.Duration
	stdin  string
	online bool   // it talks to a server
	token  string // offered on file descriptor 3
}

// redirecting matches the variables that would point git at another repository, or make it log secrets.
var redirecting = regexp.MustCompile(`^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NAMESPACE|CONFIG|TRACE\w*|CURL_VERBOSE)$`)

func (m *Manager) git(flags ...string) git {
	secret := m.opts.Config.CredentialNames()
	env := slices.DeleteFunc(slices.Clone(m.opts.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return redirecting.MatchString(name) || slices.Contains(secret, name)
	})
	return git{
		flags: append(flags, "-c", "core.hooksPath="+os.DevNull, "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"),
		env: append(env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never", "GIT_OPTIONAL_LOCKS=0",
			// Whatever the operator prefers for new repositories, GitHub's are SHA-1, and loop reads and writes refs as files.
			"GIT_DEFAULT_HASH=sha1", "GIT_DEFAULT_REF_FORMAT=files"),
		limit: localLimit,
	}
}

// local is git under settings that agents can write, so it gets no reason to run
// a program that they name: it checks no signature and fetches no missing object.
// Reading or writing a checkout's files takes withFiles.
func (m *Manager) local(flags ...string) git {
	g := m.git(append(flags, "-c", "log.showSignature=false")...)
	g.env = append(g.env, "GIT_ALLOW_PROTOCOL=")
	return g
}

func (m *Manager) inMirror(s site) git { return m.local("--git-dir=" + s.mirror) }

// inCheckout names the git directory, or a damaged checkout would be taken for part of a repository above it.
func (m *Manager) inCheckout(dir string) git {
	return m.local("-C", dir, "--git-dir="+filepath.Join(dir, ".git"))
}

func (g git) withStdin(stdin string) git {
	g.stdin = stdin
	return g
}

// run returns git's output without the last line end.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	tooLong := fmt.Errorf("no result after %s", g.limit)
	if g.online {
		tooLong = fmt.Errorf("%w (%w)", tooLong, host.ErrOffline)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, g.limit, tooLong)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", slices.Concat(g.flags, args)...)
	cmd.Dir, cmd.Env = "/", g.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(g.stdin), &stdout, &stderr
	// A session of its own has no terminal to prompt on, and can be ended as a whole.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = termGrace
	if g.token != "" {
		offer, withdraw, err := offerToken(g.token)
		if err != nil {
			return "", fmt.Errorf("hand git the token: %w", err)
		}
		defer withdraw()
		cmd.ExtraFiles = []*os.File{offer}
	}

	err := cmd.Run()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // ssh may leave a shared connection behind
		return strings.TrimSuffix(stdout.String(), "\n"), nil
	case ctx.Err() != nil:
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // usually there is nothing left
		}
		return "", fmt.Errorf("git %s: %w", args[0], context.Cause(ctx))
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("git is not on PATH: install it, or set workspace.mode to dir")
	}
	return "", g.failure(args[0], stderr.String(), err)
}

// offline matches git's and ssh's own words, and not a server's, which start with "remote:". They say that the server
// is out of reach, is failing, or has refused the credential. A repository that it does not have is no outage.
var offline = regexp.MustCompile(`(?im)^(fatal|error|ssh|kex_exchange_identification): .*(` + strings.Join([]string{
	`could not resolve (host|proxy)`, `network is unreachable`, `no route to host`, `(failed to|couldn't|unable to) connect`,
	`connection (refused|reset|closed)`, `timed out`, `operation too slow`, `empty reply`, `(recv|send) failure`, `\b(ssl|tls|gnutls)`,
	`rpc failed`, `early eof`, `remote end hung up`, `(returned error:|response|http code) (5\d\d|401|407|408|429)`,
	`authentication failed`, `could not read (username|password)`,
}, "|") + `)|^\S+: Permission denied \(publickey`)

// quotedText matches the addresses and paths in git's complaints, which can hold any word.
var quotedText = regexp.MustCompile(`'[^' ]*/[^' ]*'`)

func (g git) failure(command, stderr string, err error) error {
	if g.online && offline.MatchString(quotedText.ReplaceAllString(stderr, "")) {
		err = host.ErrOffline
	}
	if g.token != "" {
		stderr = strings.ReplaceAll(stderr, g.token, "[token]")
	}
	stderr = strings.Join(strings.Fields(stderr), " ")
	return fmt.Errorf("git %s: %s (%w)", command, strings.ToValidUTF8(stderr[max(0, len(stderr)-maxComplaint):], ""), err)
}

func (g git) do(ctx context.Context, args ...string) error {
	_, err := g.run(ctx, args...)
	return err
}

type setting struct{ key, value string }

func (g git) configure(ctx context.Context, settings ...setting) error {
	for _, s := range settings {
		if err := g.do(ctx, "config", "--local", "--replace-all", s.key, s.value); err != nil {
			return err
		}
	}
	return nil
}
