package github_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/spec"
)

func (r *rig) read(t *testing.T, address, field string) gjson.Result {
	t.Helper()
	page, err := r.Get(t.Context(), "repos/octo/app/"+address, "")
	must(t, err)
	return gjson.GetBytes(page.Body, field)
}

func TestOnlyAJobThatRanOutOfTimeHasATimeout(t *testing.T) {
	r := newRig(t, fake.Options{}, 0)
	var id int64
	for note, isTimeout := range map[string]bool{
		fake.TimedOut: true,
		"The job running on runner GitHub Actions 2 has exceeded the maximum execution time of 360 minutes.": true,
		"The job has exceeded the maximum execution time while awaiting a runner for 24h0m0s":                true,
		`The job was canceled because "ubuntu" failed.`:                                                      false,
		`The strategy configuration was canceled because "test.ubuntu" failed`:                               false,
		"Canceling since a higher priority waiting request for 'ci-8' exists":                                false,
		"The run was canceled by @octocat.":                                                                  false,
		"query_test.go: the query exceeded the maximum execution time":                                       false,
	} {
		notes := append(slices.Repeat([]string{"The operation was canceled."}, 100), note)
		run := r.repo.RunWorkflow("abc", "CI", fake.Job{Name: "test", Conclusion: "cancelled", Annotations: notes})
		id = r.read(t, fmt.Sprintf("actions/runs/%d/jobs", run.ID), "jobs.0.id").Int()
		if got, err := r.JobTimeout(t.Context(), "octo/app", id); err != nil || (got == note) != isTimeout || (got == "") == isTimeout {
			t.Errorf("%s: got %q, %v", note, got, err)
		}
	}
	r.repo.RefuseChecks()
	if _, err := r.JobTimeout(t.Context(), "octo/app", id); github.Status(err) != http.StatusForbidden {
		t.Errorf("without the Checks API: %v", err)
	}
}

func TestOpenBlockersMayBeInAnyRepository(t *testing.T) {
	r := newRig(t, fake.Options{}, 0)
	for range 100 {
		closed := r.repo.OpenIssue("octocat", "Done", "")
		closed.Close("octocat")
		r.issue.BlockBy("octocat", closed)
	}
	near, far, undone := r.repo.OpenIssue("octocat", "Near", ""), r.hub.AddRepo("Octo/Lib").OpenIssue("octocat", "Far", ""), r.repo.OpenIssue("octocat", "No", "")
	for _, blocker := range []*fake.Issue{near, undone, far} {
		r.issue.BlockBy("octocat", blocker)
	}
	r.issue.Unblock("octocat", undone)
	if got, err := r.OpenBlockers(t.Context(), r.issue.Ref()); err != nil || !slices.Equal(got, []spec.Ref{near.Ref(), "octo/lib#1"}) {
		t.Errorf("got %v, %v", got, err)
	}
	if got := r.read(t, "issues/1", "issue_dependencies_summary.[blocked_by,total_blocked_by]").Raw; got != "[2,102]" {
		t.Errorf("the summary counts %s", got)
	}
	for status, isError := range map[int]bool{404: false, 410: false, 500: true} {
		r.hub.Fail(fake.Fault{Status: status})
		if got, err := r.OpenBlockers(t.Context(), r.issue.Ref()); got != nil || (err != nil) != isError {
			t.Errorf("after a %d: %v, %v", status, got, err)
		}
	}
}

func TestADequeueReasonIsSpelledAsInTheWebhookAndIsNoWrite(t *testing.T) {
	r := newRig(t, fake.Options{}, time.Second)
	pull := r.repo.OpenPull("octocat", fake.Pull{})
	for _, reason := range []string{"", "CI_FAILURE", "CI_TIMEOUT", "MERGE_CONFLICT", "MANUAL", "MERGE"} {
		if reason != "" {
			pull.Enqueue("octocat")
			pull.Dequeue(reason)
		}
		if got, err := r.DequeueReason(t.Context(), pull.Ref()); got != reason || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, reason)
		}
	}
	_, err := r.Comment(t.Context(), pull.Ref(), "hello")
	if err != nil || len(r.slept) > 0 {
		t.Errorf("%v, after waiting %v", err, r.slept)
	}
}

func TestAnIssueThatIsGoneSaysWhereItWent(t *testing.T) {
	r := newRig(t, fake.Options{}, 0)
	lib, deleted := r.hub.AddRepo("octo/lib"), r.repo.OpenIssue("octocat", "Spam", "")
	for _, issue := range []*fake.Issue{r.issue, deleted} {
		issue.Label("octocat", "loop")
		issue.Comment("octocat", "hello")
	}
	deleted.Delete("octocat")
	r.issue.Transfer("octocat", lib)
	for _, list := range []string{"issues?state=all", "issues/comments", "issues/events"} {
		if rows := r.read(t, list, "#").Int(); rows != 0 {
			t.Errorf("%s has %d rows", list, rows)
		}
	}
	_, err := r.Ticket(t.Context(), deleted.Ref())
	wantError(t, err, "410", "This issue was deleted")
	if got := r.read(t, "issues/1", "repository_url").Str; got != r.hub.URL()+"repos/octo/lib" || r.read(t, "issues/1/comments?per_page=1", "0.body").Str != "hello" {
		t.Errorf("it is in %s, or has lost its comment", got)
	}
	lib.SetHidden(true)
	_, err = r.Ticket(t.Context(), r.issue.Ref())
	wantError(t, err, "404")
}
