package control

import (
	"fmt"
	"os"
	"os/user"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
)

func TestEachCommandIsAnEventThatNamesItsCaller(t *testing.T) {
	w := newWorld(t)
	w.repo.OpenIssue(stranger, "Crash", "It crashes.")
	actor := fmt.Sprintf("%s (pid %d)", must(user.Current()).Username, os.Getpid())
	for _, step := range []struct {
		route   api.SteerRoute
		kind    spec.Kind
		refused spec.IgnoreReason
		status  spec.Status
	}{
		{api.PauseRoute, spec.ControlPause, spec.NotStarted, ""},
		{api.StartRoute, spec.ControlStart, "", spec.Running},
		{api.StartRoute, spec.ControlStart, spec.AlreadyRunning, spec.Running},
		{api.PauseRoute, spec.ControlPause, "", spec.Paused},
		{api.ResumeRoute, spec.ControlResume, "", spec.Running},
		{api.RetryRoute, spec.ControlRetry, spec.NothingToRetry, spec.Running},
		{api.RestartRoute, spec.ControlRestart, "", spec.Running},
		{api.CleanupRoute, spec.ControlCleanup, spec.StillRunning, spec.Running},
		{api.StopRoute, spec.ControlStop, "", spec.Stopped},
	} {
		outcome, e := must(step.route.Call(w.ctx, w.Client, api.Target{Item: "1"})), w.lastEvent()
		if outcome.Refused() != step.refused || outcome.Seq != e.Seq || w.item("octo/app#1").Status != step.status {
			t.Fatalf("%s: %+v, status %q", step.kind, outcome, w.item("octo/app#1").Status)
		}
		if e.Kind != step.kind || e.Source != spec.SourceControl || e.Item != "octo/app#1" || e.Data.Repo != "octo/app" || e.Actor != actor {
			t.Errorf("%s: recorded %+v", step.kind, e)
		}
	}
	must(api.StopRoute.Call(w.ctx, w.Client, api.Target{Item: "https://github.com/Octo/App/issues/1", Agent: "octo/app#9"}))
	if got, want := w.lastEvent().Actor, fmt.Sprintf("agent:octo/app#9 (pid %d)", os.Getpid()); got != want {
		t.Errorf("actor %q, want %q", got, want)
	}
}

func TestStartRecordsTheTicketAsItStands(t *testing.T) {
	w := newWorld(t)
	w.repo.OpenIssue(stranger, "Crash", "It crashes.")
	pull := w.repo.OpenPull(stranger, fake.Pull{Title: "Fix", Fork: true})

	must(api.StartRoute.Call(w.ctx, w.Client, api.Target{Item: "1"}))
	if issue := w.lastEvent().Data.Issue; issue == nil || issue.Body != "It crashes." {
		t.Errorf("issue %+v", issue)
	}
	must(api.StartRoute.Call(w.ctx, w.Client, api.Target{Item: "2"}))
	if got := w.lastEvent().Data.PullRequest; got == nil || got.Head != pull.Pull().Head {
		t.Errorf("pull request %+v", got)
	}
	pull.Push(stranger, "")
	w.hub.HoldWebhooks()
	pull.Push(stranger, "")
	if outcome := must(api.StartRoute.Call(w.ctx, w.Client, api.Target{Item: "2"})); outcome.Refused() != spec.AlreadyRunning {
		t.Errorf("a second start, which also brings a new head: %+v", outcome)
	}

	_, err := api.StartRoute.Call(w.ctx, w.Client, api.Target{Item: "3"})
	wantFailure(t, err, api.NotFound, "octo/app#3")
	if w.item("octo/app#3").Status != "" {
		t.Error("an issue that does not exist was started")
	}
}

func TestARenamedRepositoryKeepsItsItems(t *testing.T) {
	w := newWorld(t)
	issue, _ := w.started(maintainer)
	w.repo.Rename(maintainer, "octo/shop")
	watched := spec.Event{Source: spec.SourcePoll, Kind: spec.RepoWatched, Data: spec.Data{Repo: "octo/app", RepoID: w.repo.ID, Watch: &spec.Watch{Name: "octo/shop"}}}
	must(w.ledger.Submit(w.ctx, watched))

	posted := must(api.CommentRoute.Call(w.ctx, w.Client, api.TextRequest{Target: api.Target{Item: "octo/shop#1"}, Text: "Done."}))
	if posted.Item != "octo/app#1" || len(issue.Comments()) != 1 {
		t.Errorf("posted %+v", posted)
	}
	if log := w.hub.Requests(); len(log) != 1 || log[0].Path != "/repos/octo/shop/issues/1/comments" {
		t.Errorf("requests %+v", log)
	}
}

func TestACommandThatCannotBeRecordedFails(t *testing.T) {
	w := newWorld(t)
	_, target := w.started(maintainer)
	w.ledger.full.Store(true)
	_, err := api.StopRoute.Call(w.ctx, w.Client, target)
	wantFailure(t, err, api.LedgerFailed, "nothing was done", "disk full")
}

func TestANudgeReachesTheWorkerAndRecordsNothing(t *testing.T) {
	w := newWorld(t)
	if err := errorOf(api.NudgeRoute.Call(w.ctx, w.Client, api.Target{Item: "octo/app#7"})); err != nil {
		t.Fatal(err)
	}
	if item := <-w.nudged; item != "octo/app#7" || w.ledger.last.Load() != nil {
		t.Errorf("nudged %s, recorded %v", item, w.ledger.last.Load())
	}
}

func TestAClockThatIsAheadMakesNoLaterCommandStale(t *testing.T) {
	w := newWorld(t)
	w.hub.Advance(-5 * time.Hour)
	issue := w.repo.OpenIssue(stranger, "Crash", "It crashes.")
	must(api.StartRoute.Call(w.ctx, w.Client, api.Target{Item: "1"}))
	must(api.PauseRoute.Call(w.ctx, w.Client, api.Target{Item: "1"}))
	issue.Comment(maintainer, "/loop resume")
	if status := w.item(issue.Ref()).Status; status != spec.Running {
		t.Errorf("after /loop resume it is %s", status)
	}
}
