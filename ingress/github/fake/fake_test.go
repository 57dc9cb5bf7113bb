package fake_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	gh "github.com/google/go-github/v66/github"
	"github.com/tidwall/gjson"

	"loop/ingress/github"
	"loop/ingress/github/fake"
)

func start(t *testing.T, o fake.Options) (*fake.Server, *fake.Repo, *github.Client) {
	t.Helper()
	hub, err := fake.Start(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	client, err := github.New(github.Options{BaseURL: hub.URL(), Token: "dummy"})
	if err != nil {
		t.Fatal(err)
	}
	return hub, hub.AddRepo("octo/app"), client
}

// go-github is the independent judge of the signatures and the payloads' types.
func TestWebhooksAreSignedAndWellFormed(t *testing.T) {
	hub, repo, client := start(t, fake.Options{Quirks: fake.Quirks{WebhookFirst: true}})
	received := make(chan string, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := gh.ValidatePayload(req, []byte("secret"))
		if err == nil {
			_, err = gh.ParseWebHook(gh.WebHookType(req), body)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		received <- gh.WebHookType(req)
	}))
	defer receiver.Close()

	hub.SendWebhooks(receiver.URL, "secret")
	repo.OpenIssue("octocat", "Crash", "")
	pr := repo.OpenPull("octocat", fake.Pull{})
	pr.Draft("octocat", fake.Inline{Path: "a.go", Line: 1, Body: "here"}).Submit(fake.Approved, "")
	repo.RunWorkflow(pr.Pull().Head, "CI", fake.Job{Name: "test", Conclusion: "failure"})
	repo.SetStatus(pr.Pull().Head, "deploy", "error", "")
	if _, err := client.Comment(t.Context(), pr.Ref(), "hello"); err != nil {
		t.Fatal(err)
	}
	hub.SendWebhooks(receiver.URL, "wrong")
	pr.Merge("octocat")

	var got []string
	for len(received) > 0 {
		got = append(got, <-received)
	}
	want := "issues pull_request pull_request_review pull_request_review_comment check_run check_suite workflow_run status issue_comment"
	if failed := hub.FailedWebhooks(); strings.Join(got, " ") != want || len(failed) != 1 {
		t.Errorf("received %v; %d failed", got, len(failed))
	}
}

func TestListsHaveGitHubsDefaults(t *testing.T) {
	hub, repo, _ := start(t, fake.Options{})
	client := gh.NewClient(nil).WithAuthToken("dummy")
	client.BaseURL, _ = url.Parse(hub.URL())
	hub.SetNow(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	for range 32 {
		hub.Advance(time.Second)
		repo.OpenPull("octocat", fake.Pull{})
	}
	repo.Issue(32).Close("octocat")
	for _, tc := range []struct {
		options gh.PullRequestListOptions
		want    string
	}{
		{gh.PullRequestListOptions{}, "30 from #31, next page 2"},
		{gh.PullRequestListOptions{State: "all", Sort: "updated"}, "30 from #1, next page 2"},
		{gh.PullRequestListOptions{State: "all", ListOptions: gh.ListOptions{Page: 2}}, "2 from #2, next page 0"},
		{gh.PullRequestListOptions{Head: "octo:topic-7"}, "1 from #7, next page 0"},
	} {
		pulls, resp, err := client.PullRequests.List(t.Context(), "octo", "app", &tc.options)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%d from #%d, next page %d", len(pulls), pulls[0].GetNumber(), resp.NextPage); got != tc.want {
			t.Errorf("%+v: %s, want %s", tc.options, got, tc.want)
		}
	}
}

func TestALabelMayHaveASlashInItsName(t *testing.T) {
	_, repo, client := start(t, fake.Options{})
	repo.OpenIssue("octocat", "Crash", "").Label("octocat", "agent/loop")
	for name, want := range map[string]int{"agent%2Floop": 0, "agent%2Fother": http.StatusNotFound} {
		if _, err := client.Get(t.Context(), "repos/octo/app/labels/"+name, ""); github.Status(err) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestWhatBefallsATicketIsSentAsGitHubSendsIt(t *testing.T) {
	hub, repo, _ := start(t, fake.Options{})
	issue, blocker, pr := repo.OpenIssue("octocat", "Crash", ""), repo.OpenIssue("octocat", "First", ""), repo.OpenPull("octocat", fake.Pull{})
	var got []string
	hub.OnWebhook(func(hook fake.Webhook) {
		if _, err := gh.ParseWebHook(hook.Event, hook.Body); err != nil && hook.Event != "issue_dependencies" { // go-github does not know that one
			t.Errorf("%s: %v", hook.Event, err)
		}
		line := hook.Event
		for _, field := range gjson.GetManyBytes(hook.Body, "action", "reason", "ref", "workflow_run.event", "*_run.conclusion",
			"check_run.app.slug", "blocking_issue.number", "changes.new_repository.full_name") {
			if field.Exists() {
				line += " " + field.String()
			}
		}
		got = append(got, line)
	})
	repo.ReportCheck(pr.Pull().Head, "dco", "DCO", "action_required", "Sign off.")
	repo.AwaitApproval(pr.Pull().Head, "CI")
	repo.PushBase("octocat")
	pr.SetMergeable("dirty")
	pr.Enqueue("octocat", fake.Job{Name: "test", Conclusion: "failure"})
	pr.Dequeue("CI_FAILURE")
	issue.BlockBy("octocat", blocker)
	blocker.Delete("octocat")
	issue.Transfer("octocat", hub.AddRepo("octo/lib"))
	want := []string{
		"check_run completed action_required dco", "check_suite completed",
		"check_suite completed", "workflow_run completed pull_request action_required",
		"push refs/heads/main", "pull_request enqueued",
		"check_run completed failure github-actions", "check_suite completed", "workflow_run completed merge_group failure",
		"pull_request dequeued CI_FAILURE", "issue_dependencies blocked_by_added 2", "issue_dependencies blocking_added 2",
		"issues deleted", "issues transferred octo/lib", "issues opened",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
