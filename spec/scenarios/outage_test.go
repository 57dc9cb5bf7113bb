package scenarios

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/scenarios/harness"
)

// flakyGit puts a server in front of git, which spoils each request for octo/app with what the result points to, if anything.
func flakyGit(w *harness.World) *atomic.Pointer[http.HandlerFunc] {
	w.Config.Workspace.Mode, w.Config.Workspace.Dir = "worktree", ""
	w.AddRemote("octo/app")
	target, err := url.Parse(w.ServeGit().URL)
	w.Check(err)
	spoil, proxy := new(atomic.Pointer[http.HandlerFunc]), httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if f := spoil.Load(); f != nil && strings.HasPrefix(request.URL.Path, "/octo/app") {
			(*f)(response, request)
		} else {
			proxy.ServeHTTP(response, request)
		}
	}))
	w.T.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	w.Config.Workspace.CloneURL = server.URL + "/{repo}.git"
	return spoil
}

func labelled(w *harness.World, n int) (issues []*fake.Issue) {
	for i := range n {
		issues = append(issues, w.Repo.OpenIssue(user, fmt.Sprint("Task ", i), ""))
		issues[i].Label(user, "loop")
	}
	return issues
}

func TestAnOutageOfGitHoldsItsItemsAndEndsByItself(t *testing.T) {
	for name, outage := range map[string]http.HandlerFunc{
		"no answer": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"503": func(response http.ResponseWriter, _ *http.Request) {
			response.WriteHeader(http.StatusServiceUnavailable)
		},
		"a bad token": func(response http.ResponseWriter, _ *http.Request) { response.WriteHeader(http.StatusUnauthorized) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			spoil := flakyGit(w)
			spoil.Store(&outage)
			w.Config.Retry.Attempts, w.Config.Agent.BlockedAfter.Duration = 1, time.Second
			w.Start()
			issues := labelled(w, 3)
			w.WaitFor(`SELECT 1 FROM decisions WHERE kind = 'notice' AND reason = 'outage' OR kind = 'gaveUp'`)
			expectIn(w, "the status", w.Loop("status"), "Needs a person", "no checkout of octo/app could be made")

			spoil.Store(nil)
			for _, issue := range issues {
				w.WaitPrompt(issue.Ref(), "issues.labeled")
			}
			settle(w)
			expectNoAttemptSpent(w)
			var told []string
			for _, issue := range issues {
				told = append(told, notices(issue)...)
			}
			expect(w, "notices of the outage", strings.Count(strings.Join(told, ""), "out of reach"), 1)
		})
	}
}

func TestItemsThatWaitForAStalledFetchLeaveTheirSlotsToOthers(t *testing.T) {
	w := newWorld(t)
	release := make(chan struct{})
	spoil, stall := flakyGit(w), http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		select {
		case <-release:
			http.Redirect(response, request, request.URL.String(), http.StatusFound)
		case <-request.Context().Done():
		}
	})
	spoil.Store(&stall)
	w.AddRemote("octo/api")
	other := w.GitHub.AddRepo("octo/api").OpenIssue(user, "Elsewhere", "")
	w.Config.Repos, w.Config.Agent.MaxSessions = []string{"octo/app", "octo/api"}, 3
	w.Start()
	issues := labelled(w, 3)
	other.Label(user, "loop")
	w.WaitPrompt(other.Ref(), "issues.labeled")

	other.Unlabel(user, "loop")
	spoil.Store(nil)
	close(release)
	for _, issue := range issues {
		w.WaitPrompt(issue.Ref(), "issues.labeled")
	}
	expectNoAttemptSpent(w)
}

func TestAPullRequestThatCannotBeReadIsNotTakenForAForks(t *testing.T) {
	w := newWorld(t)
	flakyGit(w)
	w.Config.Retry.Attempts = 1
	w.Start()
	pull := w.Repo.OpenPull(user, fake.Pull{Title: "Ours", Branch: "topic", Head: w.PushAsPerson("octo/app", "topic")})
	for launch := 1; launch <= 2; launch++ { // the second time, its folder has been deleted
		w.GitHub.Fail(fake.Fault{Method: http.MethodGet, Path: "/pulls/1", Status: http.StatusBadGateway, Times: -1})
		w.GitHub.Advance(5 * time.Second)
		pull.Label(user, "loop")
		w.WaitFor(`SELECT 1 WHERE (SELECT count(*) FROM events WHERE kind IN ('session.failed', 'session.started')) >= 2 * ? - 1
			AND (SELECT kind FROM events WHERE kind IN ('session.failed', 'session.started') ORDER BY seq DESC) = 'session.failed'`, launch)
		w.GitHub.Heal()
		launches(w, pull.Ref(), launch)
		settle(w)
		it := w.Item(pull.Ref())
		expect(w, "where it pushes", it.Checkout, spec.Checkout{Branch: "topic", Base: "main"})
		w.GitHub.Advance(5 * time.Second)
		pull.Unlabel(user, "loop")
		w.Wait("the agent's end", func() bool { return !w.Item(pull.Ref()).Session.HoldsSlot() })
		w.Check(os.RemoveAll(it.Session.Dir))
	}
	expectNoAttemptSpent(w)
}

func TestAnExpiredTokenNeedsAPersonAndKeepsNoSettingFromAReload(t *testing.T) {
	w := newWorld(t)
	w.Config.AuthorizedUsers = []string{user, "hubot"}
	w.Start()
	issue := w.Started("Fix the login")
	w.GitHub.SetToken("dummy-token-that-loop-does-not-have")
	expectIn(w, "the status", w.Loop("status", "--json"), `"kind":"token"`, "expired")

	w.Config.AuthorizedUsers = []string{user}
	w.WriteConfig()
	expect(w, "the reload is taken", w.Reload(), true)
	issue.Comment("hubot", tagged("removed"))
	issue.Comment(user, tagged("still listed"))
	expect(w, "heard", heard(w, issue.Ref(), "still listed"), []string{"still listed"})

	w.GitHub.SetToken(harness.Token)
	expectIn(w, "the status", w.Loop("status", "--json"), `"attention":[]`)
}

func TestRetryAllSendsAgainWhatEveryItemGaveUp(t *testing.T) {
	w := newWorld(t)
	issues := []*fake.Issue{startWithABrokenAgent(w), w.Repo.OpenIssue(user, "Another", "")}
	for _, issue := range issues {
		issue.Label(user, "loop")
	}
	w.WaitFor(`SELECT 1 WHERE (SELECT count(*) FROM gave_up) = 2`)
	w.Write("mended", "")
	expect(w, "what it says", w.Loop("retry", "--all"), "octo/app#1: retrying\nocto/app#2: retrying\n")
	for _, issue := range issues {
		w.WaitPrompt(issue.Ref(), "issues.labeled")
	}
	expect(w, "with nothing to retry", w.Loop("retry", "--all", "--json"), "[]\n")
	expectRefusal(w, "retry", 2, "--all")
	expectRefusal(w, "retry 1 --all", 2, "--all")
}
