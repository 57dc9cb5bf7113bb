package control

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
)

var firstPull = api.PullRequest{Target: api.Target{Item: "1"}}

func (w *world) status() api.PullStatus {
	return must(api.StatusRoute.Call(w.ctx, w.Client, api.StatusRequest{PullRequest: firstPull}))
}

func (w *world) logs() api.PullLogs {
	return must(api.LogsRoute.Call(w.ctx, w.Client, api.LogsRequest{PullRequest: firstPull, Lines: 2}))
}

// wantChecks compares the first pull request's checks, and then its logs.
func (w *world) wantChecks(want ...string) {
	w.t.Helper()
	var got []string
	for _, check := range w.status().Checks {
		got = append(got, check.Name+": "+check.State)
	}
	for _, job := range w.logs().Jobs {
		got = append(got, fmt.Sprintf("log of %s: %s", job.Name, strings.Join(strings.Fields(job.Title+" "+job.Summary+" "+job.Tail), " ")))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Error(diff)
	}
}

func TestOnlyAJobsNewestResultCounts(t *testing.T) {
	w := newWorld(t)
	w.hub.SetNow(w.hub.Now())
	head := w.repo.OpenPull(maintainer, fake.Pull{}).Pull().Head
	run := func(workflow, job, conclusion string) *fake.Run {
		return w.repo.RunWorkflow(head, workflow, fake.Job{Name: job, Conclusion: conclusion, Log: workflow})
	}
	run("CI", "fixed", "failure")
	run("CI", "broken", "success")
	run("CI", "running again", "failure")
	run("CI", "running again", "")
	slow, rerun := run("CI", "started first", ""), run("CI", "rerun", "failure")
	run("CI", "rerun", "failure")
	endsLast := run("CI", "ended last", "")
	run("CI", "ended last", "success")
	run("CI", "higher id", "failure")
	run("CI", "higher id", "success")
	run("CI", "test", "failure")
	w.hub.Advance(time.Minute)
	run("CI", "fixed", "success")
	run("CI", "broken", "failure")
	run("CI", "started first", "success")
	run("Docs", "test", "success")
	rerun.Rerun(fake.Job{Name: "rerun", Conclusion: "success"})
	w.hub.Advance(time.Minute)
	slow.Finish("failure")
	endsLast.Finish("failure")
	for range 2 {
		w.wantChecks("broken: failure", "ended last: failure", "fixed: success", "higher id: success", "rerun: success",
			"running again: in_progress", "started first: success", "test: success", "test: failure",
			"log of broken: CI", "log of ended last: CI", "log of test: CI")
		w.repo.RefuseChecks()
	}
}

func TestWithoutAccessToActionsAJobIsKnownByItsNameAndApp(t *testing.T) {
	w := newWorld(t)
	head := w.repo.OpenPull(maintainer, fake.Pull{}).Pull().Head
	w.repo.ReportCheck(head, "vendor", "test", "failure", "It broke.")
	w.repo.RunWorkflow(head, "CI", fake.Job{Name: "test", Conclusion: "failure"})
	w.repo.RunWorkflow(head, "Docs", fake.Job{Name: "test", Conclusion: "success"})
	w.hub.Fail(fake.Fault{Path: "/actions/", Status: 403, Times: -1})
	w.wantChecks("test: success", "test: failure", "log of test: test It broke.")

	w.repo.RefuseChecks()
	_, err := api.StatusRoute.Call(w.ctx, w.Client, api.StatusRequest{PullRequest: firstPull})
	if err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("with access to neither: %v", err)
	}
}

func TestATimeoutIsAFailureAndOtherCancellationsAreNot(t *testing.T) {
	w := newWorld(t)
	head := w.repo.OpenPull(maintainer, fake.Pull{}).Pull().Head
	log := "hangs\n##[error]The operation was canceled.\nPrint service container logs: db\n" + strings.Repeat("##[error]db\n", 200_000)
	w.repo.RunWorkflow(head, "CI",
		fake.Job{Name: "fail-fast", Conclusion: "cancelled", Annotations: []string{`The job was canceled because "slow" failed.`}},
		fake.Job{Name: "slow", Conclusion: "cancelled", Annotations: []string{fake.TimedOut}, Log: log},
		fake.Job{Name: "unstarted", Conclusion: "cancelled"})
	w.wantChecks("fail-fast: cancelled", "slow: timed_out", "unstarted: cancelled", "log of slow: "+fake.TimedOut+" hangs ##[error]The operation was canceled.")
	if logs := w.logs(); logs.Unexplained != 0 {
		t.Errorf("got %+v", logs)
	}
	w.repo.RefuseChecks()
	if logs := w.logs(); logs.Unexplained != 3 || len(logs.Jobs) != 0 {
		t.Errorf("without the Checks API: %+v", logs)
	}
}

func TestATimeoutIsFoundInALargeCancelledMatrixWithFewRequests(t *testing.T) {
	w := newWorld(t)
	head := w.repo.OpenPull(maintainer, fake.Pull{}).Pull().Head
	jobs := []fake.Job{{Name: "slow", Annotations: []string{fake.TimedOut}}}
	for i := range 60 {
		jobs = append(jobs, fake.Job{Name: fmt.Sprint("job ", i), Conclusion: "cancelled", Annotations: []string{"The operation was canceled."}})
	}
	run := w.repo.RunWorkflow(head, "CI", jobs...)
	w.hub.Advance(10 * time.Minute)
	run.Finish("cancelled")
	if logs, asked := w.logs(), len(w.hub.TakeRequests()); len(logs.Jobs) != 1 || logs.Unexplained != 31 || asked > 40 {
		t.Errorf("%d requests for %+v", asked, logs)
	}
}

func TestACheckThatWantsActionFailsAndAWaitForApprovalDoesNot(t *testing.T) {
	w := newWorld(t)
	head := w.repo.OpenPull(maintainer, fake.Pull{}).Pull().Head
	w.repo.AwaitApproval(head, "CI")
	waiting := w.repo.AwaitApproval(head, "CI")
	w.repo.ReportCheck(head, "dco", "DCO", "action_required", "Sign off.\x1b")
	w.repo.SetStatus(head, "vendor", "failure", "No licence.")
	w.wantChecks("CI: awaiting_approval", "DCO: action_required", "vendor: failure", `log of DCO: DCO Sign off.\x1b`, "log of vendor: No licence.")

	w.repo.ReportCheck(head, "dco", "DCO", "action_required", strings.Repeat("é", 65_000))
	if summary := w.logs().Jobs[0].Summary; len(summary) > maxSummary+len(ellipsis) || !strings.HasSuffix(summary, "é"+ellipsis) {
		t.Errorf("a summary of %d bytes", len(summary))
	}
	w.repo.SetStatus(head, "vendor", "success", "")
	w.repo.RefuseChecks()
	w.wantChecks("CI: awaiting_approval", "vendor: success")
	waiting.Rerun(fake.Job{Name: "test"})
	w.wantChecks("test: in_progress", "vendor: success")
}

func TestStatusSaysWhetherAnOpenPullRequestConflicts(t *testing.T) {
	w := newWorld(t)
	pull := w.repo.OpenPull(maintainer, fake.Pull{})
	for state, want := range map[string]api.Mergeability{"clean": api.MergeNoConflict, "blocked": api.MergeNoConflict, "dirty": api.MergeConflict, "unknown": api.MergeUnknown} {
		pull.SetMergeable(state)
		if got := w.status().Mergeability; got != want {
			t.Errorf("%s: got %q", state, got)
		}
	}
	pull.Merge(maintainer)
	if got := w.status().Mergeability; got != "" {
		t.Errorf("once merged: %q", got)
	}
}

func TestLogsHaveTheMergeQueuesFailureUntilTheNextPush(t *testing.T) {
	w := newWorld(t)
	pull := w.repo.OpenPull(maintainer, fake.Pull{})
	head := pull.Pull().Head
	w.repo.RunWorkflow(head, "CI", fake.Job{Name: "test", Conclusion: "success"})
	queued := pull.Enqueue(maintainer, fake.Job{Name: "lint", Conclusion: "success"}, fake.Job{Name: "test", Conclusion: "failure", Log: "FAIL"})
	pull.Dequeue("CI_FAILURE")
	w.set(pull, func(item *spec.Item) { item.Pull.Head, item.Pull.QueueCommit = head, queued.Commit() })
	for range 2 {
		w.wantChecks("test: success", "log of test: FAIL")
		w.repo.RefuseChecks()
	}
	if job := w.logs().Jobs[0]; job.QueueCommit != queued.Commit() {
		t.Errorf("got %+v", job)
	}
	pull.Push(maintainer, "")
	w.wantChecks()
}
