package scenarios

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"loop/spec/scenarios/harness"
)

// testProxy is the only way to the two hosts below, whose names resolve nowhere.
type testProxy struct {
	address  string
	api, git atomic.Int64
}

const apiHost, gitHost = "api.invalid", "git.invalid"

func startProxy(w *harness.World, git *harness.GitServer) *testProxy {
	p := &testProxy{}
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		count, to := &p.api, w.GitHub.URL()
		if r.In.Host == gitHost {
			count, to = &p.git, git.URL
		}
		count.Add(1)
		target, _ := url.Parse(to) // a running server's
		r.Out.URL.Host = target.Host
	}})
	w.T.Cleanup(server.Close)
	p.address = server.URL
	return p
}

func TestTheEnvFileSuppliesAProxy(t *testing.T) {
	w := newWorld(t)
	w.Config.Workspace.Mode, w.Config.Workspace.Dir = "worktree", ""
	w.AddRemote("octo/app")
	git := w.ServeGit()
	shells, first, second := startProxy(w, git), startProxy(w, git), startProxy(w, git)
	api, err := url.Parse(w.GitHub.URL())
	w.Check(err)
	api.Host = apiHost
	w.Config.GitHub.BaseURL, w.Config.Workspace.CloneURL = api.String(), "http://"+gitHost+"/{repo}.git"
	w.Env = append(w.Env, "http_proxy="+shells.address)
	w.Config.Env.File = w.Write("env", "HTTP_PROXY="+first.address)
	expectUse := func(p *testProxy) {
		t.Helper()
		issue := w.Started("Fix it")
		settle(w)
		if p.api.Load() == 0 || p.git.Load() == 0 {
			t.Errorf("the proxy had %d requests for the API and %d for git", p.api.Load(), p.git.Load())
		}
		if env := strings.Join(launches(w, issue.Ref(), 1)[0].Env, "\n"); strings.Contains(env+"\n", p.address+"\n") {
			t.Error("the agent has the proxy, which is no passthrough")
		}
	}
	w.Start()
	expectUse(first)
	w.Write("env", "HTTP_PROXY="+second.address)
	expect(w, "the reload is taken", w.Reload(), true)
	expectUse(second)
	expectIn(w, "doctor's report", w.Try("doctor").Stdout, "belongs to", "no credential helper")
	expect(w, "requests to the shell's proxy", shells.api.Load()+shells.git.Load(), 0)
}
