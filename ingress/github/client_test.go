package github_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/spec"
)

const dummyToken = "dummy-token-for-tests"

// rig is a client and a fake GitHub on one virtual clock.
type rig struct {
	*github.Client
	hub   *fake.Server
	repo  *fake.Repo
	issue *fake.Issue
	now   time.Time
	slept []time.Duration
}

func newRig(t *testing.T, o fake.Options, interval time.Duration) *rig {
	t.Helper()
	r := &rig{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	now := func() time.Time { return r.now }
	o.Now = now
	r.hub = fake.New(o)
	r.repo = r.hub.AddRepo("octo/app")
	r.issue = r.repo.OpenIssue("octocat", "Crash", "It crashes.")
	var err error
	r.Client, err = github.New(github.Options{
		BaseURL: r.hub.URL(), Token: dummyToken, WriteInterval: interval, Transport: r.hub.Transport(), Now: now,
		Sleep: func(_ context.Context, d time.Duration) error {
			r.now, r.slept = r.now.Add(d), append(r.slept, d)
			return nil
		},
	})
	must(t, err)
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
	if text := err.Error(); strings.Contains(text, "\n") || strings.Contains(text, dummyToken) {
		t.Errorf("error %q is not one line free of the token", text)
	}
}

func clientOf(t *testing.T, baseURL string) *github.Client {
	t.Helper()
	client, err := github.New(github.Options{BaseURL: baseURL, Token: dummyToken})
	must(t, err)
	return client
}

func TestRefusalsNameTheFix(t *testing.T) {
	r := newRig(t, fake.Options{}, 0)
	_, err := r.Repo(t.Context(), "octo/ap")
	wantError(t, err, "no repository octo/ap", "check the name")
	_, err = r.Repo(t.Context(), "../user")
	wantError(t, err, "write owner/name")
	r.repo.RefuseChecks()
	_, err = r.Get(t.Context(), "repos/octo/app/commits/abc/check-runs", "")
	wantError(t, err, "give the token the permission checks=read")

	_, err = newRig(t, fake.Options{Token: "another"}, 0).Login(t.Context())
	wantError(t, err, "refused the token", "gh auth login")
	_, err = github.New(github.Options{BaseURL: "api.github.com", Token: dummyToken})
	wantError(t, err, "github.baseURL")
	_, err = github.New(github.Options{BaseURL: r.hub.URL(), Token: dummyToken + "\nx"})
	wantError(t, err, "set it again")
}

func TestErrorsAreClassified(t *testing.T) {
	for _, tc := range []struct {
		fault              fake.Fault
		permanent, offline bool
	}{
		{fault: fake.Fault{}, offline: true},
		{fault: fake.Fault{Status: 502}, offline: true},
		{fault: fake.Fault{Status: 429, Times: -1}, offline: true},
		{fault: fake.Fault{Status: 401}},
		{fault: fake.Fault{Status: 422, Message: "was submitted too quickly"}},
		{fault: fake.Fault{Status: 403, Message: "Issue is locked"}, permanent: true},
		{fault: fake.Fault{Status: 404}, permanent: true},
		{fault: fake.Fault{Status: 410}, permanent: true},
		{fault: fake.Fault{Status: 422}, permanent: true},
	} {
		r := newRig(t, fake.Options{}, 0)
		r.hub.Fail(tc.fault)
		_, err := r.Comment(t.Context(), r.issue.Ref(), "hello")
		wantError(t, err, "octo/app#1")
		if github.Permanent(err) != tc.permanent || github.Offline(err) != tc.offline {
			t.Errorf("%v: permanent %v, offline %v", err, github.Permanent(err), github.Offline(err))
		}
	}
}

func TestTicket(t *testing.T) {
	r := newRig(t, fake.Options{}, 0)
	pr := r.repo.OpenPull("stranger", fake.Pull{Title: "Fix", Branch: "fix", Head: "abc123", Fork: true})
	issue, err := r.Ticket(t.Context(), r.issue.Ref())
	if err != nil || issue.IsPull || issue.Body != "It crashes." || issue.Author != "octocat" {
		t.Errorf("issue: %+v, %v", issue, err)
	}
	r.repo.SetIssuesOff(true)
	pull, err := r.Ticket(t.Context(), pr.Ref())
	if err != nil || !pull.IsPull || !pull.Fork || pull.Head != "abc123" || pull.Branch != "fix" {
		t.Errorf("pull request: %+v, %v", pull, err)
	}
	_, err = r.Ticket(t.Context(), r.issue.Ref())
	wantError(t, err, "octo/app#1", "Issues are disabled")
}

func TestFindCommentFindsOnlyItsOwn(t *testing.T) {
	for login, want := range map[string]string{"octocat": "octocat", "loop[bot]": ""} {
		r := newRig(t, fake.Options{Login: login}, 0)
		if got, err := r.Login(t.Context()); got != want || err != nil {
			t.Errorf("login of %s: %q, %v", login, got, err)
		}
		for range 120 {
			r.issue.Comment("stranger", "forged notice-7")
		}
		if _, found, err := r.FindComment(t.Context(), r.issue.Ref(), "notice-7"); found || err != nil {
			t.Errorf("%s took a stranger's comment for its own: %v", login, err)
		}
		r.hub.Fail(fake.Fault{Method: http.MethodPost, Stored: true})
		if _, err := r.Comment(t.Context(), r.issue.Ref(), "real notice-7"); !github.Offline(err) {
			t.Fatalf("unanswered post: %v", err)
		}
		c, found, err := r.FindComment(t.Context(), r.issue.Ref(), "notice-7")
		if !found || err != nil || c.URL != r.issue.Comments()[120].URL() || len(r.issue.Comments()) != 121 {
			t.Errorf("%s: %+v, %v, %v", login, c, found, err)
		}
	}
}

func TestReactionsLandOnTheirObject(t *testing.T) {
	r := newRig(t, fake.Options{Quirks: fake.Quirks{SharedIDs: true}}, 0)
	pr := r.repo.OpenPull("octocat", fake.Pull{})
	comment := pr.Comment("octocat", "hello")
	review := pr.Review("octocat", fake.Commented, "", fake.Inline{Path: "a.go", Line: 1, Body: "here"})
	inline := review.Comments[0]
	if inline.ID != comment.ID {
		t.Fatal("the ids should collide")
	}
	must(t, r.React(t.Context(), comment.Object(), "eyes"))
	must(t, r.React(t.Context(), comment.Object(), "eyes"))
	must(t, r.React(t.Context(), inline.Object(), "rocket"))
	must(t, r.React(t.Context(), spec.Object{Kind: spec.ObjectTicket, On: pr.Ref()}, "confused"))
	if got := fmt.Sprint(comment.Reactions(), inline.Reactions(), pr.Reactions()); got != "[eyes] [rocket] [confused]" {
		t.Error(got)
	}
	if err := r.React(t.Context(), spec.Object{Kind: spec.ObjectReview, On: pr.Ref(), ID: review.ID}, "eyes"); !github.Permanent(err) {
		t.Errorf("a reaction on a review: %v", err)
	}
}

func TestLimitsAreWaitedOut(t *testing.T) {
	for name, tc := range map[string]struct {
		fault fake.Fault
		want  []time.Duration
	}{
		"429 with a time":    {fake.Fault{Status: 429, RetryAfter: 7}, []time.Duration{7 * time.Second}},
		"403 with a time":    {fake.Fault{Status: 403, RetryAfter: 7}, []time.Duration{7 * time.Second}},
		"403 by its message": {fake.Fault{Status: 403, Message: fake.SecondaryLimit, Times: 2}, []time.Duration{time.Minute, 2 * time.Minute}},
		"bare 429":           {fake.Fault{Status: 429}, []time.Duration{time.Minute}},
	} {
		r := newRig(t, fake.Options{Quota: 5000}, 0)
		r.hub.Fail(tc.fault)
		_, err := r.Comment(t.Context(), r.issue.Ref(), "hello")
		if posted := r.issue.Comments(); err != nil || !slices.Equal(r.slept, tc.want) || len(posted) != 1 || posted[0].Body() != "hello" {
			t.Errorf("%s: %v after waiting %v, with %d comments", name, err, r.slept, len(posted))
		}
	}
}

func TestALimitThatLastsIsNotHammered(t *testing.T) {
	r := newRig(t, fake.Options{}, 0)
	r.hub.Fail(fake.Fault{Status: 429, Times: -1})
	_, err := r.Repo(t.Context(), "octo/app")
	wantError(t, err, "secondary rate limit holds until 2030-01-01T00:07:00Z")
	if n := len(r.hub.Requests()); n != 3 {
		t.Errorf("%d requests", n)
	}
}

func TestHourlyLimit(t *testing.T) {
	for _, left := range []int{0, 1} {
		r := newRig(t, fake.Options{Quota: 5000}, 0)
		r.hub.Advance(-3 * time.Hour) // the wait must not depend on the clocks agreeing
		r.hub.SetQuota(left, 20*time.Minute)
		brief, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := r.Repo(brief, "octo/app"); (err == nil) != (left == 1) {
			t.Fatalf("with %d left: %v", left, err)
		}
		_, err := r.Repo(brief, "octo/app")
		wantError(t, err, "hourly rate limit holds until 2030-01-01T00:20:01Z")
		if q := r.Quota(); len(r.hub.Requests()) != 1 || len(r.slept) != 0 || q.Limit != 5000 || q.Remaining != 0 {
			t.Errorf("%d requests, waits %v, quota %+v", len(r.hub.Requests()), r.slept, q)
		}
		// By the real clock the reset is years away, so go-github would refuse this by itself.
		_, err = r.Repo(t.Context(), "octo/app")
		if err != nil || !slices.Equal(r.slept, []time.Duration{20*time.Minute + time.Second}) || r.Quota().Remaining != 4999 {
			t.Errorf("%v after waiting %v, quota %+v", err, r.slept, r.Quota())
		}
	}
}

func TestReactionsYieldToPosts(t *testing.T) {
	r := newRig(t, fake.Options{}, time.Second)
	post := func() time.Duration {
		start := r.now
		_, err := r.Comment(t.Context(), r.issue.Ref(), "hello")
		must(t, err)
		return r.now.Sub(start)
	}
	if first, second := post(), post(); first != 0 || second != time.Second {
		t.Errorf("two posts waited %v and %v", first, second)
	}
	ticket := spec.Object{Kind: spec.ObjectTicket, On: r.issue.Ref()}
	must(t, r.React(t.Context(), ticket, "eyes"))
	if waited := post(); waited != 0 {
		t.Errorf("a post waited %v for a reaction", waited)
	}
}

func TestALimitOnWritesHoldsNoRead(t *testing.T) {
	r := newRig(t, fake.Options{Quota: 5000}, 0)
	r.hub.Fail(fake.Fault{Method: http.MethodPost, Status: 403, Message: fake.SecondaryLimit, RetryAfter: 600})
	_, err := r.Comment(spec.WithoutWaiting(t.Context()), r.issue.Ref(), "hello")
	wantError(t, err, "limit on writes holds until 2030-01-01T00:10:00Z")
	_, err = r.Repo(t.Context(), "octo/app")
	if err != nil || len(r.slept) > 0 || r.WriteWait(true) != 10*time.Minute || len(r.Limits()) != 1 {
		t.Errorf("%v after waiting %v, with the limits %v", err, r.slept, r.Limits())
	}
}

func TestARedirectKeepsAPostAPost(t *testing.T) {
	hub := fake.New(fake.Options{})
	repo := hub.AddRepo("octo/app")
	issue := repo.OpenIssue("octocat", "Crash", "")
	repo.Rename("octocat", "octo/new")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.HasPrefix(req.URL.Path, "/repos/octo/app/") {
			http.Redirect(w, req, strings.Replace(req.URL.Path, "/app/", "/new/", 1), http.StatusMovedPermanently)
			return
		}
		hub.ServeHTTP(w, req)
	}))
	defer server.Close()
	direct, err := github.New(github.Options{BaseURL: hub.URL(), Token: dummyToken, Transport: hub.Transport()})
	must(t, err)
	for i, client := range []*github.Client{clientOf(t, server.URL), direct} { // a 301, then a 307
		_, err := client.Comment(t.Context(), "octo/app#1", "hello")
		if posted := issue.Comments(); err != nil || len(posted) != i+1 {
			t.Errorf("%v, with %d comments", err, len(posted))
		}
	}
}

func TestTheTokenGoesToOneHost(t *testing.T) {
	hub, err := fake.Start(fake.Options{Token: dummyToken})
	must(t, err)
	defer hub.Close()
	run := hub.AddRepo("octo/app").RunWorkflow("abc", "CI", fake.Job{Name: "test", Conclusion: "failure", Log: "FAIL"})
	enterprise := clientOf(t, hub.URL()+"api/v3")
	jobs, err := enterprise.Get(t.Context(), fmt.Sprintf("repos/octo/app/actions/runs/%d/jobs", run.ID), "")
	must(t, err)
	var log strings.Builder
	err = enterprise.JobLog(t.Context(), "octo/app", gjson.GetBytes(jobs.Body, "jobs.0.id").Int(), &log)
	asked := hub.TakeRequests()
	if download := asked[2]; err != nil || log.String() != "FAIL" || download.Host == asked[0].Host || download.Token != "" {
		t.Errorf("log %q, %v, by %+v", log.String(), err, asked)
	}

	// From here on the fake stands for somebody else's host.
	home := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case req.Method == http.MethodPost:
			http.Redirect(w, req, hub.URL()+req.URL.Path[1:], http.StatusTemporaryRedirect)
		case req.URL.Path == "/user":
			fmt.Fprint(w, `{"login":"octocat"}`)
		default:
			w.Header().Set("Link", "<"+hub.URL()+`user>; rel="next"`)
			fmt.Fprint(w, "[]")
		}
	}))
	defer home.Close()
	client := clientOf(t, home.URL)
	_, err = client.Comment(t.Context(), "octo/app#1", "hello")
	wantError(t, err, "refused to follow a write")
	first, err := client.Get(t.Context(), "repos/octo/app/issues", "")
	must(t, err)
	_, err = client.Get(t.Context(), first.Next, "")
	wantError(t, err, "next page", "check github.baseURL")
	if asked := hub.Requests(); len(asked) != 0 {
		t.Errorf("the other host was sent %+v", asked)
	}
}

func TestAWebPageIsNotAnAnswer(t *testing.T) {
	portal := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") }))
	defer portal.Close()
	_, err := clientOf(t, portal.URL).Repo(t.Context(), "octo/app")
	wantError(t, err, "check github.baseURL")
	_, err = clientOf(t, portal.URL).Login(t.Context())
	wantError(t, err, "check github.baseURL")
}

func TestAHangingCallEndsWithItsContext(t *testing.T) {
	hub, err := fake.Start(fake.Options{})
	must(t, err)
	defer hub.Close()
	ctx, cancel := context.WithCancel(t.Context())
	hub.Fail(fake.Fault{Hang: true})
	hub.Before(func(fake.Request) { cancel() })
	if _, err := clientOf(t, hub.URL()).Repo(ctx, "octo/app"); !errors.Is(err, context.Canceled) || github.Offline(err) {
		t.Error(err)
	}
}

func TestTheClockIsGitHubs(t *testing.T) {
	r := newRig(t, fake.Options{}, 0)
	r.hub.Advance(-5 * time.Hour)
	if _, known := r.Clock(); known {
		t.Error("it is known before any answer")
	}
	_, err := r.Login(t.Context())
	must(t, err)
	r.now = r.now.Add(time.Minute)
	if now, known := r.Clock(); !known || !now.Equal(r.hub.Now()) {
		t.Errorf("got %v (%v), want %v", now, known, r.hub.Now())
	}
}

func TestAPostThatIsNeverAnsweredTimesOutAndIsNotSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fake.Options{}, 0)
		r.hub.Fail(fake.Fault{Hang: true, Stored: true})
		_, err := r.Comment(t.Context(), r.issue.Ref(), "Hello")
		if !github.Offline(err) || github.Permanent(err) || len(r.issue.Comments()) != 1 {
			t.Errorf("%d comments, and the error %v", len(r.issue.Comments()), err)
		}
	})
}
