package harness

import (
	"cmp"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// Write saves a file under the world's home, and returns its path.
func (w *World) Write(name, text string) string {
	w.T.Helper()
	w.Check(os.WriteFile(w.Path(name), []byte(text), 0o600))
	return w.Path(name)
}

// Install puts a shell script first on the world's PATH, and returns its path.
func (w *World) Install(name, script string) string {
	w.T.Helper()
	// A child forked meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	temp, path := w.Write("bin/."+name, "#!/bin/sh\n"+script+"\n"), w.Path("bin/"+name)
	w.Check(os.Chmod(temp, 0o700))
	w.Check(os.Rename(temp, path))
	return path
}

func (w *World) Unsetenv(name string) {
	w.Env = slices.DeleteFunc(w.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// Run runs a program, which must succeed, and returns its output without the last newline.
func (w *World) Run(program string, args ...string) string {
	w.T.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Dir = w.Env, w.Home
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.T.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// AddRemote makes the bare repository that workspace.cloneURL names for repo, with one commit on main.
func (w *World) AddRemote(repo string) string {
	w.T.Helper()
	remote, draft := w.Path("remotes/"+repo+".git"), w.Path("drafts/"+repo)
	w.Run("git", "config", "--global", "user.name", "Test")
	w.Run("git", "config", "--global", "user.email", "test@example.com")
	w.Run("git", "init", "--initial-branch=main", draft)
	w.Run("git", "-C", draft, "commit", "--allow-empty", "-m", "Begin")
	w.Run("git", "clone", "--bare", draft, draft+".git")
	w.mkdir("remotes/" + repo[:strings.Index(repo, "/")])
	w.Check(os.Rename(draft+".git", remote)) // a running daemon sees all of it or none
	return remote
}

// PushAsPerson adds a commit to a branch of a repository that AddRemote made, or to a new one from main, and returns it.
func (w *World) PushAsPerson(repo, branch string) string {
	w.T.Helper()
	git := func(args ...string) string {
		return w.Run("git", append([]string{"-C", w.Path("remotes/" + repo + ".git")}, args...)...)
	}
	parent := cmp.Or(git("for-each-ref", "--format=%(refname)", "refs/heads/"+branch), "main")
	commit := git("commit-tree", "-p", parent, "-m", "A person's", "-m", "On "+branch, parent+"^{tree}")
	git("update-ref", "refs/heads/"+branch, commit)
	return commit
}

// GitServer serves the world's remotes over HTTP on loopback, for anyone to fetch and push.
type GitServer struct {
	// Pushes counts each `git push` that reached it, even one with nothing to send.
	Pushes atomic.Int64
	URL    string
}

// ServeGit starts a GitServer, and points workspace.cloneURL at it.
func (w *World) ServeGit() *GitServer {
	w.T.Helper()
	git, err := exec.LookPath("git")
	w.Check(err)
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + w.Path("remotes"), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + User, "GIT_CONFIG_NOSYSTEM=1"},
	}
	s := &GitServer{}
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.URL.Query().Get("service") == "git-receive-pack" {
			s.Pushes.Add(1)
		}
		backend.ServeHTTP(response, request)
	}))
	w.T.Cleanup(server.Close)
	s.URL, w.Config.Workspace.CloneURL = server.URL, server.URL+"/{repo}.git"
	return s
}
