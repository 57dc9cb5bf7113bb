package hosts_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"loop/ingress/github/fake"
	"loop/spec/config"
	"loop/spec/scenarios/agents/mimic"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/hosts"
	"loop/spec/scenarios/standin"
)

var binary string

func TestMain(m *testing.M) {
	mimic.Main()
	os.Exit(harness.Main(m, &binary))
}

// rig is a world whose agents run on the host "far".
type rig struct {
	*harness.World
	t      *testing.T
	far    hosts.Far
	remote string // the bare repository that GitHub has
	turns  int
}

func newRig(t *testing.T, kind hosts.Kind) *rig {
	r := &rig{t: t, far: kind(t, binary)}
	r.World = harness.New(t, binary, fake.Options{})
	t.Cleanup(func() {
		if r.Running() {
			r.Stop()
		}
		hosts.EndSandboxes(t, r.Config.StateDir)
	})
	r.remote = r.AddRemote("octo/app")
	r.serveGitBesideTheAPI()
	r.Env = append(r.Env, r.far.Env...)
	r.Agent = standin.Agent{Dir: r.far.Shared, Script: fmt.Sprintf(`f=$(grep -o 'turn-[0-9]*' | tail -n 1); [ -z "$f" ] || sh '%s'/$f`, r.far.Shared)}
	c := r.Config
	c.Instance, c.Hosts, c.Agent.Host = r.far.Instance, map[string]config.Host{"far": r.far.Host}, "far"
	c.Workspace.Mode, c.Workspace.Dir, c.Workspace.CloseGrace.Duration = "worktree", "", 0
	return r
}

// serveGitBesideTheAPI makes the repository private: git gets at it only with the daemon's token.
func (r *rig) serveGitBesideTheAPI() {
	git, err := exec.LookPath("git")
	r.Check(err)
	api, err := url.Parse(r.GitHub.URL())
	r.Check(err)
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + r.Path("remotes"), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + harness.User, "GIT_CONFIG_NOSYSTEM=1"},
	}
	rest := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: api.Scheme, Host: api.Host})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, token, _ := request.BasicAuth(); !strings.Contains(request.URL.Path, ".git/") {
			rest.ServeHTTP(w, request)
		} else if token == harness.Token {
			backend.ServeHTTP(w, request)
		} else {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	r.t.Cleanup(front.Close)
	r.Config.GitHub.BaseURL, r.Config.Workspace.CloneURL = front.URL+api.Path, front.URL+"/{repo}.git"
}

// serve starts a server that agents can reach. In the lab that is not on loopback, of which a sandbox or a pod has its own.
func serve(t *testing.T, handler http.Handler) *httptest.Server {
	address := "127.0.0.1:0"
	if os.Getenv("LOOP_TEST_LAB") != "" {
		address = "10.77.0.1:0"
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return server
}

// does has an item's agent run a shell script, and returns what that printed.
func (r *rig) does(issue *fake.Issue, script string) (output string) {
	r.t.Helper()
	r.turns++
	name := fmt.Sprint("turn-", r.turns)
	r.Check(os.WriteFile(filepath.Join(r.far.Shared, name), []byte(script+"\necho; echo end of "+name+".\n"), 0o644))
	issue.Comment(harness.User, name)
	r.Wait(name, func() (ended bool) {
		for _, ran := range r.Log(issue.Ref()).Of(standin.Ran) {
			if output, _, ended = strings.Cut(ran.Text, "end of "+name+"."); ended {
				break
			}
		}
		return ended
	})
	return strings.TrimSpace(output)
}

func (r *rig) expectIn(text string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func (r *rig) onGitHub(args ...string) string {
	r.t.Helper()
	return r.Run("git", append([]string{"-C", r.remote}, args...)...)
}

func (r *rig) hasComment(issue *fake.Issue, text string) bool {
	for _, comment := range issue.Comments() {
		if strings.Contains(comment.Body(), text) {
			return true
		}
	}
	return false
}
