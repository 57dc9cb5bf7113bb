package workspace_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"loop/spec/host"
	"loop/tmux/workspace"
)

const token = "dummy-token-for-git"

func (w *world) backend() http.Handler {
	git, err := exec.LookPath("git")
	w.must(err)
	return &cgi.Handler{Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append([]string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + filepath.Join(w.home, "hub")}, w.opts.Env...)}
}

// server serves the world's repositories over HTTP to requests that admit lets in.
func (w *world) server(admit func(http.ResponseWriter, *http.Request) bool) string {
	backend := w.backend()
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if admit(rw, r) {
			backend.ServeHTTP(rw, r)
		}
	}))
	w.Cleanup(server.Close)
	return server.URL
}

func private(rw http.ResponseWriter, r *http.Request) bool {
	if _, password, _ := r.BasicAuth(); password == token {
		return true
	}
	rw.Header().Set("WWW-Authenticate", `Basic realm="git"`)
	rw.WriteHeader(http.StatusUnauthorized)
	return false
}

// elsewhere is another host, which asks for a password and must not get the token.
func (w *world) elsewhere() (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	return w.server(func(rw http.ResponseWriter, r *http.Request) bool {
		requests.Add(1)
		if private(rw, r) {
			w.Error("another host was given the token")
		}
		return false
	}), requests
}

func (w *world) connect(github, cloneFrom string) {
	w.with(func(o *workspace.Options) {
		o.Config.GitHub.BaseURL, o.Config.Workspace.CloneURL = github+"/", cloneFrom+"/{repo}.git"
		o.Token = func(string) (string, error) { return token, nil }
	})
}

// countingServer makes the repositories private ones on GitHub's host, and returns the count of bytes that it sends.
func (w *world) countingServer() *atomic.Int64 {
	sent, backend := new(atomic.Int64), w.backend()
	github := w.server(func(rw http.ResponseWriter, r *http.Request) bool {
		if private(rw, r) {
			answer := httptest.NewRecorder()
			backend.ServeHTTP(answer, r)
			sent.Add(int64(answer.Body.Len()))
			maps.Copy(rw.Header(), answer.Header())
			rw.WriteHeader(answer.Code)
			_, _ = answer.Body.WriteTo(rw)
		}
		return false
	})
	w.connect(github, github)
	return sent
}

func TestTokenReachesGitHubAndNothingElse(t *testing.T) {
	w := newWorld(t)
	other, requests := w.elsewhere()
	var seen atomic.Int32
	github := w.server(func(rw http.ResponseWriter, r *http.Request) bool {
		// Git is running now, and has the token. Its processes are those with this home.
		processes, _ := filepath.Glob("/proc/[0-9]*")
		for _, process := range processes {
			environ, _ := os.ReadFile(process + "/environ")
			if !strings.Contains(string(environ), "HOME="+w.home) {
				continue
			}
			seen.Add(1)
			argv, _ := os.ReadFile(process + "/cmdline")
			if strings.Contains(string(environ)+string(argv), token) {
				t.Errorf("the token is in the environment or arguments of %q", argv)
			}
		}
		return private(rw, r)
	})
	w.opts.Env = append(w.opts.Env, "GH_TOKEN="+token)
	w.connect(github, github)
	w.git(w.home, "config", "--global", "credential.helper", "store")
	dir := w.prepare(issue, "").Dir

	ran := filepath.Join(w.home, "ran")
	script := "#!/bin/sh\necho \"$0\" >>'" + ran + "'\n"
	program := "'" + w.write(w.home, "program", script) + "'"
	for _, hook := range []string{"reference-transaction", "post-checkout", "post-index-change"} {
		w.write(w.mirror, "hooks/"+hook, script)
		w.write(dir, ".git/hooks/"+hook, script)
	}
	for key, value := range map[string]string{
		"core.fsmonitor": program, "core.sshCommand": program, "credential.helper": "!" + program,
		"http.proxy": other, "url." + other + ".insteadOf": github, "remote.origin.url": other + "/octo/app.git",
	} {
		w.git(dir, "config", key, value)
		w.git(w.mirror, "config", key, value)
	}
	fresh := w.publish("trunk")
	w.equal("head, brought up to date", w.prepare(issue, "").Head, fresh)
	w.must(w.Save(t.Context(), issue))
	w.equal("head", w.prepare("octo/app#8", "").Head, fresh)
	w.must(w.Remove(t.Context(), "octo/app#8", false))

	w.equal("requests to the other host", requests.Load(), int32(0))
	w.equal("a program from the clone's settings ran", exists(ran), false)
	w.equal("git's processes were seen", seen.Load() > 0, exists("/proc/self/environ"))
	w.must(filepath.WalkDir(w.home, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), token) {
			t.Errorf("the token is in %s", path)
		}
		return err
	}))
}

func TestAnotherHostGetsNoTokenAndNoPrompt(t *testing.T) {
	w := newWorld(t)
	other, requests := w.elsewhere()
	github := w.server(func(rw http.ResponseWriter, r *http.Request) bool {
		http.Redirect(rw, r, other+r.URL.RequestURI(), http.StatusMovedPermanently)
		return false
	})
	w.opts.Env = append(w.opts.Env, "GIT_ASKPASS="+w.write(w.home, "ask", "#!/bin/sh\necho typed\n"))
	for _, cloneFrom := range []string{other, github} {
		requests.Store(0)
		w.connect(github, cloneFrom)
		_, err := w.Prepare(t.Context(), w.plan(issue, ""))
		w.fails(err, "terminal prompts disabled")
		w.equal("the other host was asked", requests.Load() > 0, true)
	}
}

func TestErrorDoesNotRepeatTheToken(t *testing.T) {
	w := newWorld(t)
	github := w.server(func(rw http.ResponseWriter, r *http.Request) bool {
		if private(rw, r) {
			http.Error(rw, token+" is revoked\nfatal: Could not resolve host", http.StatusForbidden)
		}
		return false
	})
	w.connect(github, github)
	_, err := w.Prepare(t.Context(), w.plan(issue, ""))
	w.fails(err, "[token] is revoked")
	w.equal("offline", errors.Is(err, host.ErrOffline), false)
}

// ssh replaces the ssh program by a shell script.
func (w *world) ssh(script string) {
	w.with(func(o *workspace.Options) {
		o.Config.Workspace.CloneURL = "git@127.0.0.1:{repo}.git"
		o.Env = append(o.Env, "GIT_SSH_VARIANT=simple", "GIT_SSH="+w.write(w.home, "ssh", "#!/bin/sh\n"+script))
	})
}

func TestAnOutageIsToldFromAFaultOfTheRepository(t *testing.T) {
	w := newWorld(t)
	for complaint, want := range map[string]bool{
		"ssh: Could not resolve hostname h: Temporary failure in name resolution": true,
		"ssh: connect to host h port 22: Network is unreachable":                  true,
		"fatal: unable to access u: Could not resolve host: h":                    true,
		"ssh: connect to host h port 22: Connection refused":                      true,
		"git@h: Permission denied (publickey).":                                   true,
		"fatal: unable to access u: The requested URL returned error: 503":        true,
		"fatal: unable to access u: Failed to connect to h port 443":              true,
		"error: RPC failed; curl 56 Recv failure: Connection reset by peer":       true,
		"fatal: Authentication failed for u":                                      true,
		"fatal: unable to access u: The requested URL returned error: 403":        false,
		"ERROR: Repository not found.":                                            false,
	} {
		w.ssh("echo '" + complaint + "' >&2; exit 255")
		_, err := w.Prepare(t.Context(), w.plan(issue, ""))
		w.fails(err, complaint)
		w.equal(complaint, errors.Is(err, host.ErrOffline), want)
	}
}

func TestCancellingEndsGitsWholeProcessGroup(t *testing.T) {
	w := newWorld(t)
	alive := filepath.Join(w.home, "alive")
	w.must(syscall.Mkfifo(alive, 0o600))
	w.ssh(`trap '' TERM; exec sleep 3600 4>"$HOME/alive"`)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := w.Prepare(ctx, w.plan(issue, ""))
		done <- err
	}()
	pipe, err := os.Open(alive) // returns once ssh runs
	w.must(err)
	defer pipe.Close()
	cancel()
	w.equal("cancelled", errors.Is(<-done, context.Canceled), true)
	_, err = io.ReadAll(pipe) // returns once ssh is gone
	w.must(err)
}

func TestSlowFetchBlocksOnlyNewItemsOfItsRepository(t *testing.T) {
	w := newWorld(t)
	w.git(w.home, "clone", "--bare", w.remote, "hub/octo/other.git")
	w.git(w.prepare(issue, "").Dir, "push")
	w.publish("trunk")
	stuck, release := make(chan struct{}), make(chan struct{})
	github := w.server(func(_ http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		if strings.HasPrefix(r.URL.Path, "/octo/app") && strings.Contains(string(body), "want ") {
			close(stuck)
			<-release
		}
		return true
	})
	w.connect(github, github)
	slow := make(chan error)
	go func() {
		_, err := w.Prepare(t.Context(), w.plan("octo/app#8", ""))
		slow <- err
	}()
	<-stuck

	w.prepare("octo/other#1", "")
	w.prepare(issue, "")
	w.must(w.Remove(t.Context(), issue, false))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := w.Prepare(cancelled, w.plan("octo/app#8", ""))
	w.equal("a waiter gave up", errors.Is(err, context.Canceled), true)
	close(release)
	w.must(<-slow)
}
