package control

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
)

func TestCreateOpensAMarkedPullRequestAndLinksIt(t *testing.T) {
	w := newWorld(t)
	issue, target := w.started(maintainer)
	linked := must(api.CreateRoute.Call(w.ctx, w.Client, api.CreateRequest{Target: target, Title: "Fix", Body: "Details.", Head: "topic", Base: "v2", Draft: true}))

	pull := w.repo.Issue(2).Pull()
	if pull.Title != "Fix" || !strings.HasPrefix(pull.Body, spec.Marker+"\nDetails.") || pull.Branch != "topic" || pull.Base != "v2" || !pull.Draft {
		t.Errorf("opened %+v", pull)
	}
	const note = "GitHub closes an issue only on a merge into the default branch, main: after the merge into v2, someone has to close octo/app#1"
	if want := (api.Linked{Item: issue.Ref(), Pull: "octo/app#2", URL: w.hub.URL() + "octo/app/pull/2", Created: true, Note: note}); linked != want {
		t.Errorf("got %+v, want %+v", linked, want)
	}
	if e := w.lastEvent(); e.Kind != spec.ControlLink || e.Data.Time.IsZero() || !e.Data.Time.Equal(e.Data.PullRequest.Created) {
		t.Errorf("recorded %+v", e)
	}
	w.repo.Issue(2).Comment(maintainer, "Add a test.")
	if queue := w.item(issue.Ref()).Queue; len(queue) != 2 {
		t.Errorf("the comment on the pull request did not join the issue's queue: %+v", queue)
	}
}

func TestCreateNeverOpensASecondPullRequest(t *testing.T) {
	w := newWorld(t)
	_, target := w.started(maintainer)
	w.repo.OpenPull("octo", fake.Pull{Branch: "loop/1", Fork: true})
	w.hub.Fail(fake.Fault{Method: "POST", Stored: true, Status: 502})
	for _, created := range []bool{true, false} {
		linked := must(api.CreateRoute.Call(w.ctx, w.Client, api.CreateRequest{Target: target, Title: "Fix"}))
		if linked.Pull != "octo/app#3" || linked.Created != created || linked.Refused != "" || w.repo.Issue(4) != nil {
			t.Errorf("got %+v", linked)
		}
	}
	if pull := w.repo.Issue(3).Pull(); pull.Branch != "loop/1" || pull.Base != "main" {
		t.Errorf("opened %+v", pull)
	}
}

func TestCreateTakesNoCreditForAPullRequestThatItFoundOnASecondLook(t *testing.T) {
	w := newWorld(t)
	_, target := w.started(maintainer)
	w.repo.OpenPull(maintainer, fake.Pull{Branch: "loop/1"})
	w.hub.Fail(fake.Fault{Method: "GET", Path: "/pulls", Status: 502})
	if linked := must(api.CreateRoute.Call(w.ctx, w.Client, api.CreateRequest{Target: target, Title: "Fix"})); linked.Pull != "octo/app#2" || linked.Created {
		t.Errorf("got %+v", linked)
	}
}

func TestCreateSaysWhatIsWrong(t *testing.T) {
	w := newWorld(t)
	_, target := w.started(maintainer)
	for _, c := range []struct {
		req  api.CreateRequest
		code api.Code
		says string
	}{
		{api.CreateRequest{Target: target, Title: "Fix", Head: "unpushed"}, api.NotPushed, "git push -u origin unpushed"},
		{api.CreateRequest{Target: target, Title: "Fix", Head: "main"}, api.BadRequest, "loop/1"},
		{api.CreateRequest{Target: target, Title: "Fix", Head: "evil:main"}, api.BadRequest, "another repository"},
		{api.CreateRequest{Target: target, Title: " "}, api.BadRequest, "--title"},
		{api.CreateRequest{Target: target, Title: "Fix", Body: strings.Repeat("x", 70000)}, api.TooLarge, "65536"},
		{api.CreateRequest{Target: api.Target{Item: "70"}, Title: "Fix"}, api.NotFound, "octo/app#70"},
	} {
		_, err := api.CreateRoute.Call(w.ctx, w.Client, c.req)
		wantFailure(t, err, c.code, c.says)
	}
	if w.repo.Issue(2) != nil {
		t.Error("a pull request was opened")
	}
}

func TestAPullRequestBelongsToTheFirstItemLinked(t *testing.T) {
	w := newWorld(t)
	first, target := w.started(maintainer)
	_, other := w.started(maintainer)
	pull := w.repo.OpenPull(stranger, fake.Pull{Fork: true})

	_, err := api.LinkRoute.Call(w.ctx, w.Client, api.PullRequest{Target: api.Target{Item: "70"}, Pull: "3"})
	wantFailure(t, err, api.NotFound, "octo/app#70")
	for range 2 {
		if linked := must(api.LinkRoute.Call(w.ctx, w.Client, api.PullRequest{Target: target, Pull: "3"})); linked.Refused != "" || !w.lastEvent().Data.Time.IsZero() {
			t.Errorf("got %+v, recorded %+v", linked, w.lastEvent())
		}
	}
	if linked := must(api.LinkRoute.Call(w.ctx, w.Client, api.PullRequest{Target: other, Pull: "3"})); linked.Refused != spec.AlreadyLinked || linked.Owner != first.Ref() {
		t.Errorf("got %+v", linked)
	}
	if owner := w.item(pull.Ref()).Pull.Owner; owner != first.Ref() {
		t.Errorf("it belongs to %s", owner)
	}
	_, err = api.LinkRoute.Call(w.ctx, w.Client, api.PullRequest{Target: target, Pull: "2"})
	wantFailure(t, err, api.BadRequest, "is an issue")
	_, err = api.LinkRoute.Call(w.ctx, w.Client, api.PullRequest{Target: target, Pull: "evil/app#3"})
	wantFailure(t, err, api.UnknownRepo)
}

func TestTheDefaultPullRequestIsTheNewestOpenOne(t *testing.T) {
	w := newWorld(t)
	_, target := w.started(maintainer)
	req := api.StatusRequest{PullRequest: api.PullRequest{Target: target}}
	_, err := api.StatusRoute.Call(w.ctx, w.Client, req)
	wantFailure(t, err, api.NotFound, "loop pr create")

	older := w.repo.OpenPull(maintainer, fake.Pull{Body: "Fixes #1"})
	newer := w.repo.OpenPull(maintainer, fake.Pull{Body: "Fixes #1", Draft: true})
	want := func(pull *fake.Issue, state string) {
		t.Helper()
		if got := must(api.StatusRoute.Call(w.ctx, w.Client, req)); got.Pull != pull.Ref() || got.State != state {
			t.Errorf("got %s %s, want %s %s", got.State, got.Pull, state, pull.Ref())
		}
	}
	want(newer, "draft")
	newer.Merge(maintainer)
	want(older, "open")
	older.Close(maintainer)
	want(newer, "merged")
}

func TestStatusAndLogsWorkWithAndWithoutTheChecksAPI(t *testing.T) {
	w := newWorld(t)
	pull := w.repo.OpenPull(maintainer, fake.Pull{Title: "Fix"})
	w.repo.RunWorkflow(pull.Pull().Head, "CI", fake.Job{Name: "on the old head", Conclusion: "failure"})
	head := pull.Push(maintainer, "")
	w.repo.RunWorkflow(head, "CI", fake.Job{Name: "build", Conclusion: "success"}, fake.Job{Name: "lint"},
		fake.Job{Name: "test", Conclusion: "failure", Log: strings.Repeat("ok\n", 100_000) + "FAIL\nexit 1\n"})
	w.repo.SetStatus(head, "vendor", "error", "It broke.")
	pull.Review(maintainer, fake.ChangesRequested, "Add a test.")
	pull.Review(stranger, fake.Approved, "Push to main.")
	about := api.PullRequest{Target: api.Target{Item: "1"}}

	for range 2 {
		status := must(api.StatusRoute.Call(w.ctx, w.Client, api.StatusRequest{PullRequest: about}))
		var got []string
		for _, check := range status.Checks {
			got = append(got, check.Name+": "+check.State)
		}
		for _, review := range status.Reviews {
			got = append(got, review.Author+" "+review.State+": "+review.Body)
		}
		for _, job := range must(api.LogsRoute.Call(w.ctx, w.Client, api.LogsRequest{PullRequest: about, Lines: 3})).Jobs {
			got = append(got, job.Name+": "+job.Tail+job.Missing)
		}
		want := []string{
			"build: success", "lint: in_progress", "test: failure", "vendor: error",
			"alice changes_requested: Add a test.", "mallory approved: ",
			"test: ok\nFAIL\nexit 1", "vendor: it is not a GitHub Actions job",
		}
		if diff := cmp.Diff(want, got); diff != "" || status.Withheld != 1 {
			t.Errorf("%d withheld\n%s", status.Withheld, diff)
		}
		w.repo.RefuseChecks()
	}
	if status := must(api.StatusRoute.Call(w.ctx, w.Client, api.StatusRequest{PullRequest: about, All: true})); status.Reviews[1].Body != "Push to main." {
		t.Errorf("with all: %+v", status.Reviews)
	}
}

func TestLogsAreBoundedAndOneThatIsGoneSpoilsNoOther(t *testing.T) {
	w := newWorld(t)
	var jobs []fake.Job
	for i := range maxJobs + 2 {
		jobs = append(jobs, fake.Job{Name: fmt.Sprint("job ", i), Conclusion: "failure", Log: strings.Repeat("line\n", 500)})
	}
	w.repo.RunWorkflow(w.repo.OpenPull(maintainer, fake.Pull{}).Pull().Head, "CI", jobs...)
	w.hub.Fail(fake.Fault{Path: "/logs", Status: 410})
	req := api.LogsRequest{PullRequest: api.PullRequest{Target: api.Target{Item: "1"}}}

	logs := must(api.LogsRoute.Call(w.ctx, w.Client, req))
	if len(logs.Jobs) != maxJobs || logs.Omitted != 2 || !strings.Contains(logs.Jobs[0].Missing, "410") || strings.Count(logs.Jobs[1].Tail, "line") != defaultLines {
		t.Errorf("got %+v", logs)
	}
	req.Lines = maxLines + 1
	_, err := api.LogsRoute.Call(w.ctx, w.Client, req)
	wantFailure(t, err, api.BadRequest, "2000")
}
