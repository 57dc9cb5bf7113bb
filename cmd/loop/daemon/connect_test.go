package daemon_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec/config"
	"loop/spec/scenarios/harness"
)

var binary string

func TestMain(m *testing.M) { os.Exit(harness.Main(m, &binary)) }

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// serveGitBesideTheAPI puts both on one host, as on GitHub. Git takes only the installation's tokens.
func serveGitBesideTheAPI(w *harness.World, in *fake.Installation) (fetches *atomic.Int32) {
	fetches = new(atomic.Int32)
	api, _ := url.Parse(w.GitHub.URL()) // running servers'
	git, _ := url.Parse(w.ServeGit().URL)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case !strings.Contains(r.URL.Path, ".git/"):
			httputil.NewSingleHostReverseProxy(api).ServeHTTP(rw, r)
		case slices.Contains(in.Tokens(), password):
			fetches.Add(1)
			httputil.NewSingleHostReverseProxy(git).ServeHTTP(rw, r)
		default:
			rw.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			rw.WriteHeader(http.StatusUnauthorized)
		}
	}))
	w.T.Cleanup(server.Close)
	w.Config.GitHub.BaseURL, w.Config.Workspace.CloneURL = server.URL, server.URL+"/{repo}.git"
	return fetches
}

func TestTheDaemonWorksAsAnApp(t *testing.T) {
	t.Parallel()
	w := harness.New(t, binary, fake.Options{})
	app := w.GitHub.AddApp("helper")
	installation := app.Install(w.Repo)
	w.GitHub.AddRepo("acme/api")
	w.AddRemote("octo/app")
	fetches := serveGitBesideTheAPI(w, installation)
	w.Config.GitHub.App = &config.App{ID: int(app.ID), PrivateKeyFile: w.Write("app.pem", app.PEM())}
	w.Config.Repos, w.Config.Workspace.Mode, w.Config.Workspace.Dir = []string{"acme/api", "octo/app"}, "worktree", ""
	w.Config.Webhook, w.Config.Poll.Interval.Duration = nil, 100*time.Millisecond
	w.Env = append(w.Env, "A_COPY_OF_THE_KEY="+app.PEM())
	w.Start("--verbose")
	issue := w.Started("Fix the login")
	w.Wait("status to say how to install the App", func() bool { return strings.Contains(w.Try("status").Stdout, "not installed on acme/api") })

	if !w.Reload() || len(installation.Tokens()) != 1 || fetches.Load() == 0 {
		t.Errorf("%d tokens after a reload, %d fetches", len(installation.Tokens()), fetches.Load())
	}
	secrets := append(installation.Tokens(), strings.Split(app.PEM(), "\n")[2])
	installation.RevokeTokens()
	w.Loop("comment", "--item", string(issue.Ref()), "Hello")
	w.WaitFor(`SELECT 1 FROM events WHERE kind = 'issue_comment.created' AND actor = 'helper[bot]'`)
	has(t, w.DaemonLog(), "users=octocat", "as=helper[bot]")
	exposed := w.DaemonLog() + strings.Join(w.Log(issue.Ref())[0].Env, "\n") + w.Loop("ledger", "show", string(issue.Ref()))
	for _, text := range append(secrets, "only person who may answer") {
		if strings.Contains(exposed, text) {
			t.Errorf("the log, the ledger or the pane has %s", text)
		}
	}

	if status := w.Try("status").Stdout; strings.Contains(status, "refused") {
		t.Errorf("status doubts the key:\n%s", status)
	}
	w.GitHub.Fail(fake.Fault{Path: "/app", Status: http.StatusUnauthorized, Times: -1})
	w.Wait("status to doubt the key", func() bool { return strings.Contains(w.Try("status").Stdout, "GitHub refused the key of App") })
}

func TestTheLogSaysWhenNobodyWouldBeNotified(t *testing.T) {
	t.Parallel()
	w := harness.New(t, binary, fake.Options{})
	w.Start()
	has(t, w.DaemonLog(), "loop posts as octocat, the only person who may answer", "loop init --app")
}
