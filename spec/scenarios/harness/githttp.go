package harness

import (
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"sync/atomic"
)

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
