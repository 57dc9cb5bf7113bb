package outbox_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"loop/dispatch/engine/enginetest"
	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
)

// onVirtualClock runs a test in a world with one agent slot, the default pace and a running outbox.
func onVirtualClock(t *testing.T, withStatus bool, test func(w *world, repo *fake.Repo)) {
	synctest.Test(t, func(t *testing.T) {
		cfg := config.Default()
		cfg.Repos, cfg.Agent.MaxSessions, cfg.Agent.BlockedAfter.Duration = []string{"octo/app"}, 1, 100*time.Hour
		cfg.Ticket.Status = withStatus
		w := &world{Ledger: enginetest.New(t, cfg.Policy(owner)), t: t, hub: fake.New(fake.Options{Login: owner})}
		var err error
		if w.client, err = github.New(github.Options{BaseURL: w.hub.URL(), Token: "dummy", Transport: w.hub.Transport(), WriteInterval: time.Second}); err != nil {
			t.Fatal(err)
		}
		w.hub.OnWebhook(w.receive)
		repo := w.hub.AddRepo("octo/app")
		w.issue = repo.OpenIssue(owner, "Running", "")
		w.issue.Label(owner, "loop")
		w.restart()
		test(w, repo)
	})
}

func labelled(repo *fake.Repo, n int) (issues []*fake.Issue) {
	for i := range n {
		issues = append(issues, repo.OpenIssue(owner, "Waiting", ""))
		issues[i].Label(owner, "loop")
	}
	return issues
}

// writes counts the requests since the last count that were meant to write.
func (w *world) writes() (n int) {
	for _, request := range w.hub.TakeRequests() {
		if request.Method == http.MethodPost {
			n++
		}
	}
	return n
}

func TestALongLineLeavesRoomForWhatAPersonNeeds(t *testing.T) {
	onVirtualClock(t, false, func(w *world, repo *fake.Repo) {
		waiting := labelled(repo, 290)
		comment := w.issue.Comment(owner, "One more thing.")
		stop := w.run()
		time.Sleep(30 * time.Minute)
		stop()
		w.restart() // the budget is in the ledger
		w.run()
		time.Sleep(time.Minute)
		if n := w.writes(); n != 280 || len(comment.Reactions()) > 0 {
			w.t.Fatalf("%d writes, and the reactions %v", n, comment.Reactions())
		}

		ctx, cancel := context.WithTimeout(w.t.Context(), 5*time.Second)
		defer cancel()
		ask := spec.Write{Kind: spec.ControlAsk, Key: "k", To: spec.Object{Kind: spec.ObjectTicket, On: w.issue.Ref()}, Text: "A or B?"}
		if result := w.box.Write(ctx, w.issue.Ref(), spec.AgentActor+"x", ask); result.Err != nil || result.URL == "" {
			w.t.Errorf("the question came to %+v", result)
		}
		w.issue.Comment(owner, "/loop help")
		waiting[289].Unlabel(owner, "loop")
		time.Sleep(time.Minute)
		if n := w.writes(); n != 2 {
			w.t.Errorf("%d writes for a question and a reply", n)
		}

		time.Sleep(time.Hour)
		if len(w.Posts()) > 0 || len(notices(waiting[288])) != 1 || len(notices(waiting[289])) != 0 || len(comment.Reactions()) != 1 {
			w.t.Errorf("an hour later %d posts are left, and the comment has the reactions %v", len(w.Posts()), comment.Reactions())
		}
	})
}

func TestANoticeThatGoesOutOfDateDuringARateLimitIsDropped(t *testing.T) {
	onVirtualClock(t, false, func(w *world, repo *fake.Repo) {
		w.hub.Fail(fake.Fault{Method: http.MethodPost, Status: http.StatusForbidden, Message: fake.SecondaryLimit, RetryAfter: 20})
		waiting := labelled(repo, 2)
		w.run()
		time.Sleep(10 * time.Second)
		waiting[0].Unlabel(owner, "loop")
		time.Sleep(time.Minute)
		if len(notices(waiting[0])) != 0 || len(notices(waiting[1])) != 1 || len(w.Posts()) > 0 {
			w.t.Errorf("%d and %d notices", len(notices(waiting[0])), len(notices(waiting[1])))
		}
	})
}

func TestAnOutageOfGitHubCostsFewTries(t *testing.T) {
	onVirtualClock(t, false, func(w *world, repo *fake.Repo) {
		waiting := labelled(repo, 100)
		w.hub.SetDown(true)
		w.run()
		time.Sleep(10 * time.Minute)
		if n := len(w.hub.TakeRequests()); n > 30 {
			w.t.Errorf("%d requests in ten minutes", n)
		}
		w.hub.Heal()
		time.Sleep(5 * time.Minute)
		for _, issue := range waiting {
			if got := notices(issue); len(got) != 1 || !strings.Contains(got[0].Body(), "waiting") {
				w.t.Fatalf("%s has %d notices", issue.Ref(), len(got))
			}
		}
	})
}
