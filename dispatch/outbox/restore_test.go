package outbox_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"loop/dispatch/engine/enginetest"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
)

// loseLedger goes on with an empty ledger and a new outbox, as after the restore of an old backup.
func (w *world) loseLedger() {
	cfg := config.Default()
	cfg.Repos = []string{"octo/app"}
	w.Ledger = enginetest.New(w.t, cfg.Policy(owner))
	w.restart()
}

func (w *world) reads() (n int) {
	for _, request := range w.hub.TakeRequests() {
		if request.Method == http.MethodGet {
			n++
		}
	}
	return n
}

// label starts the issue, and returns the webhook for another ledger to have too.
func (w *world) label() (labelled fake.Webhook) {
	w.hub.OnWebhook(func(hook fake.Webhook) {
		if hook.Event == "issues" {
			labelled = hook
		}
		w.receive(hook)
	})
	w.issue.Label(owner, "loop")
	return labelled
}

func (w *world) commentsWith(text string) int {
	return len(slices.DeleteFunc(w.issue.Comments(), func(c *fake.Comment) bool { return !strings.Contains(c.Body(), text) }))
}

func TestARestoredLedgerPostsNoSecondStatusCommentOrLastWord(t *testing.T) {
	w := newWorld(t)
	w.ahead = -time.Minute
	w.loseLedger()
	w.ahead = 0
	labelled, said := w.label(), time.Now()
	work := func() {
		t.Helper()
		it, err := w.Item(t.Context(), w.issue.Ref())
		if err != nil {
			t.Fatal(err)
		}
		report := func(kind spec.Kind, r spec.SessionReport) spec.Event {
			r.Launch = it.Session.Launch
			return spec.Event{Source: spec.SourceLoop, Kind: kind, Item: it.Ref, Data: spec.Data{Session: &r}}
		}
		_, err = w.Submit(t.Context(),
			report(spec.SessionStarted, spec.SessionReport{Process: spec.Process{Confirms: true}}),
			report(spec.AgentSignalled, spec.SessionReport{Signal: "stopped", At: said, Message: "A or B?"}))
		if err != nil {
			t.Fatal(err)
		}
		w.drain()
		if status, words := w.commentsWith(spec.StatusMarker), w.commentsWith("A or B?"); status != 1 || words != 1 || len(w.Posts()) != 0 {
			t.Fatalf("%d status comments and %d last words, with %d posts left", status, words, len(w.Posts()))
		}
	}
	work()
	if n := w.reads(); n != 0 {
		t.Errorf("posts that no other ledger can have made cost %d reads", n)
	}

	w.loseLedger()
	w.receive(labelled)
	work()
}
