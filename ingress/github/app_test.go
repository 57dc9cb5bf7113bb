package github_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/spec"
)

// appRig is an App that is installed on octo/app and, under another owner, on acme/api.
type appRig struct {
	*rig
	app        *fake.App
	api        *fake.Repo
	octo, acme *fake.Installation
	told       []string // the tokens that the client reported
}

func newAppRig(t *testing.T) *appRig {
	r := &appRig{rig: newRig(t, fake.Options{Token: dummyToken, Quota: 5000}, 0)}
	r.app, r.api = r.hub.AddApp("helper"), r.hub.AddRepo("acme/api")
	r.octo, r.acme = r.app.Install(r.repo), r.app.Install(r.api)
	r.Client = r.connect(t, func(*github.Options) {})
	return r
}

func (r *appRig) connect(t *testing.T, change func(*github.Options)) *github.Client {
	t.Helper()
	o := github.Options{
		BaseURL: r.hub.URL(), Transport: r.hub.Transport(), Now: func() time.Time { return r.now },
		App: &github.App{ID: r.app.ID, Key: r.app.Key, OnToken: func(token ...string) { r.told = append(r.told, token...) }},
	}
	change(&o)
	client, err := github.New(o)
	must(t, err)
	return client
}

func (r *appRig) read(t *testing.T, repo string) error {
	_, err := r.Get(spec.WithoutWaiting(t.Context()), "repos/"+repo+"/issues", "")
	return err
}

func (r *appRig) refusals(status int) int {
	return len(slices.DeleteFunc(r.hub.Requests(), func(req fake.Request) bool { return req.Status != status }))
}

func TestAnAppPostsWithEachInstallationsToken(t *testing.T) {
	r := newAppRig(t)
	for _, issue := range []*fake.Issue{r.issue, r.api.OpenIssue("octocat", "Slow", ""), r.issue} {
		posted, err := r.Comment(t.Context(), issue.Ref(), "Hello")
		must(t, err)
		_, found, err := r.FindComment(t.Context(), issue.Ref(), "Hello")
		if posted.Author != "helper[bot]" || !found {
			t.Errorf("posted as %s, found %v, %v", posted.Author, found, err)
		}
	}
	_, err := r.Get(t.Context(), fmt.Sprintf("repositories/%d/issues", r.api.ID), "")
	must(t, err)
	forGit, err := r.TokenFor(t.Context(), "Acme/API")
	must(t, err)
	if !slices.Equal(r.told, append(r.octo.Tokens(), r.acme.Tokens()...)) || len(r.told) != 2 || forGit != r.told[1] {
		t.Errorf("tokens %v, for git %s", r.told, forGit)
	}
	r.api.Rename("octocat", "acme/service")
	r.Client = r.connect(t, func(*github.Options) {})
	must(t, r.read(t, "acme/api"))
}

func TestAnAppsGraphQLFindsItsInstallation(t *testing.T) {
	r := newAppRig(t)
	pull := r.api.OpenPull("octocat", fake.Pull{Title: "Fix", Branch: "fix", Draft: true})
	_, err := r.DequeueReason(t.Context(), pull.Ref())
	must(t, err)
	// Another repository is read between the pull request and its mutation.
	r.hub.Before(func(req fake.Request) {
		if strings.HasSuffix(req.Path, "/pulls/1") {
			must(t, r.read(t, "octo/app"))
		}
	})
	must(t, r.MarkReady(t.Context(), pull.Ref()))
	if pull.Pull().Draft {
		t.Error("it is still a draft")
	}
}

func TestATokenIsRenewedBeforeItEnds(t *testing.T) {
	r := newAppRig(t)
	for range 3 * 60 {
		must(t, r.read(t, "octo/app"))
		r.now = r.now.Add(time.Minute)
	}
	if len(r.told) != 4 || r.refusals(http.StatusUnauthorized) != 0 {
		t.Errorf("%d tokens in three hours, and %d refusals", len(r.told), r.refusals(http.StatusUnauthorized))
	}
}

func TestTheOldTokenServesWhileRenewingFails(t *testing.T) {
	r := newAppRig(t)
	must(t, r.read(t, "octo/app"))
	r.hub.Fail(fake.Fault{Path: "access_tokens", Status: 500, Times: -1})
	r.now = r.now.Add(55 * time.Minute)
	must(t, errors.Join(r.read(t, "octo/app"), r.read(t, "octo/app")))
	if r.refusals(500) != 1 {
		t.Errorf("%d tries to renew", r.refusals(500))
	}
	r.now = r.now.Add(5 * time.Minute)
	if err := r.read(t, "octo/app"); !github.Offline(err) || github.Permanent(err) {
		t.Errorf("not an outage: %v", err)
	}
	r.hub.Heal()
	must(t, r.read(t, "octo/app"))
}

func TestARefusedTokenIsReplacedOnce(t *testing.T) {
	r := newAppRig(t)
	must(t, r.read(t, "octo/app"))
	r.octo.RevokeTokens()
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if _, err := r.Comment(t.Context(), r.issue.Ref(), "Hello"); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if len(r.told) != 2 || len(r.issue.Comments()) != 8 {
		t.Errorf("%d tokens, %d comments", len(r.told), len(r.issue.Comments()))
	}
	r.hub.Fail(fake.Fault{Path: "/issues", Status: 401, Times: -1})
	if err := r.read(t, "octo/app"); github.Status(err) != 401 || len(r.told) != 3 {
		t.Errorf("%v, with %d tokens", err, len(r.told))
	}
}

func TestAnAppWorksOnAMachineWhoseClockIsOff(t *testing.T) {
	for _, off := range []time.Duration{-3 * time.Hour, 3 * time.Hour} {
		r := newAppRig(t)
		r.hub.Advance(off)
		must(t, errors.Join(r.read(t, "octo/app"), r.read(t, "octo/app")))
		if len(r.told) != 1 {
			t.Errorf("off by %s: %d tokens", off, len(r.told))
		}
	}
}

func TestEachInstallationHasItsOwnQuotaThroughAReload(t *testing.T) {
	r := newAppRig(t)
	r.octo.SetQuota(1, 20*time.Minute)
	must(t, errors.Join(r.read(t, "octo/app"), r.read(t, "acme/api")))
	r.SwitchTo(r.connect(t, func(o *github.Options) { o.Previous = r.Client }))
	wantError(t, r.read(t, "octo/app"), "hourly rate limit for octo")
	must(t, r.read(t, "acme/api"))
	if r.QuotaOf("acme/api").Remaining != 4998 || r.Quota() != r.QuotaOf("octo/app") || len(r.Limits()) != 1 || r.WriteWait(false) != 0 {
		t.Errorf("quota %v, limits %v, a write waits %s", r.QuotaOf("acme/api"), r.Limits(), r.WriteWait(false))
	}
	if len(r.told) != 2 || r.refusals(http.StatusForbidden) != 0 {
		t.Errorf("the reload forgot: %d tokens, %d refusals", len(r.told), r.refusals(http.StatusForbidden))
	}
}

func TestARepositoryWithoutTheAppSaysHowToInstallIt(t *testing.T) {
	r := newAppRig(t)
	web := r.hub.AddRepo("octo/web")
	wantAdvice := func() {
		t.Helper()
		_, err := r.Repo(t.Context(), "octo/web")
		wantError(t, err, "the App helper is not installed on octo/web", r.hub.URL()+"apps/helper/installations/new")
		if !github.Permanent(err) || github.Status(err) == http.StatusNotFound {
			t.Errorf("status %d", github.Status(err))
		}
		must(t, r.read(t, "acme/api"))
	}
	wantAdvice()
	r.octo.SetRepos(r.repo, web)
	must(t, r.read(t, "octo/web"))
	r.octo.SetRepos(r.repo)
	r.now = r.now.Add(time.Minute)
	wantAdvice()

	r.octo.SetRepos(web)
	must(t, r.read(t, "octo/web"))
	r.octo.Remove()
	again := r.app.Install(web)
	must(t, r.read(t, "octo/web"))
	again.Remove()
	wantAdvice()
}

func TestANewPermissionNeedsNoRestart(t *testing.T) {
	r := newAppRig(t)
	r.octo.SetPermission("issues", "")
	wantError(t, r.read(t, "octo/app"), "issues=read")
	r.octo.SetPermission("issues", "write")
	r.now = r.now.Add(time.Minute)
	must(t, r.read(t, "octo/app"))
}

func TestAWrongKeyOrIDSaysWhatToCheck(t *testing.T) {
	r := newAppRig(t)
	must(t, r.CheckToken(t.Context()))
	for _, spoil := range []func(*github.Options){
		func(o *github.Options) { o.App.ID = 7 },
		func(o *github.Options) { o.App.Key = r.hub.AddApp("other").Key },
	} {
		client := r.connect(t, spoil)
		_, loginErr := client.Login(t.Context())
		_, readErr := client.Repo(t.Context(), "octo/app")
		for _, err := range []error{loginErr, readErr, client.CheckToken(t.Context())} {
			wantError(t, err, "refused the key of App", "github.app.id", "github.app.privateKeyFile")
			if github.Status(err) != http.StatusUnauthorized {
				t.Errorf("status %d", github.Status(err))
			}
		}
	}
}

// redirecting answers one path with a redirect to the fake's other host.
type redirecting struct {
	http.RoundTripper
	path string
}

func (r redirecting) RoundTrip(req *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(req.URL.Path, r.path) || req.URL.Host == "logs.invalid" {
		return r.RoundTripper.RoundTrip(req)
	}
	header := http.Header{"Location": {"http://logs.invalid" + req.URL.Path}}
	return &http.Response{StatusCode: http.StatusTemporaryRedirect, Header: header, Body: io.NopCloser(strings.NewReader(""))}, nil
}

func TestAnotherHostGetsNeitherAJWTNorAToken(t *testing.T) {
	for _, path := range []string{"/installation", "/access_tokens", "/issues"} {
		r := newAppRig(t)
		client := r.connect(t, func(o *github.Options) { o.Transport = redirecting{o.Transport, path} })
		if _, err := client.Get(context.Background(), "repos/octo/app/issues", ""); err == nil {
			t.Errorf("%s: no error", path)
		}
		for _, req := range r.hub.Requests() {
			if req.Host == "logs.invalid" && req.Token != "" {
				t.Errorf("%s was sent elsewhere with a credential", req.Path)
			}
		}
	}
}
