package outbox_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"loop/dispatch/engine/enginetest"
	"loop/dispatch/outbox"
	"loop/dispatch/prompt"
	"loop/ingress"
	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
)

const (
	owner     = "octocat"
	ambiguous = "/loop stop\n/loop pause\n<script>" // earns a notice
)

// world is an outbox between a real ledger and the fake GitHub, whose webhooks reach that ledger.
type world struct {
	spec.Ledger
	t      *testing.T
	hub    *fake.Server
	client *github.Client
	box    *outbox.Outbox
	issue  *fake.Issue
	ahead  time.Duration // of the outbox's clock
	full   atomic.Bool   // the ledger takes no report

	mu      sync.Mutex
	reports []spec.Event
	echoes  []spec.IgnoreReason // the decisions on loop's own comments
}

func newWorld(t *testing.T) *world {
	t.Helper()
	cfg := config.Default()
	cfg.Repos = []string{"octo/app", "octo/other"}
	cfg.Ticket.Status = false // the scenarios have it on
	w := &world{Ledger: enginetest.New(t, cfg.Policy(owner)), t: t}
	var err error
	if w.hub, err = fake.Start(fake.Options{Login: owner, Quirks: fake.Quirks{WebhookFirst: true}}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.hub.Close)
	w.hub.OnWebhook(w.receive)
	if w.client, err = github.New(github.Options{BaseURL: w.hub.URL(), Token: "dummy"}); err != nil {
		t.Fatal(err)
	}
	w.issue = w.hub.AddRepo("octo/app").OpenIssue(owner, "Title", "")
	w.restart()
	w.drain()
	return w
}

func (w *world) receive(hook fake.Webhook) {
	e, err := ingress.Translate(spec.SourceWebhook, hook.Event, hook.Body)
	var entries []spec.Entry
	if err == nil {
		entries, err = w.Ledger.Submit(context.Background(), e)
	}
	if err != nil {
		w.t.Error(err)
	} else if c := e.Data.Comment; c != nil && strings.HasPrefix(c.Body, spec.Marker) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.echoes = append(w.echoes, spec.IgnoreReason(entries[0].Decisions[0].Reason))
	}
}

func (w *world) Submit(ctx context.Context, events ...spec.Event) ([]spec.Entry, error) {
	w.mu.Lock()
	w.reports = append(w.reports, events...)
	w.mu.Unlock()
	if w.full.Load() {
		return nil, errors.New("disk full")
	}
	return w.Ledger.Submit(ctx, events...)
}

func (w *world) reported() []spec.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.reports)
}

func (w *world) restart() {
	w.box = outbox.New(outbox.Options{
		Ledger: w, GitHub: w.client, WebURL: func() string { return "https://git.example" },
		Now: func() time.Time { return time.Now().Add(w.ahead) },
	})
}

func (w *world) drain() {
	w.t.Helper()
	if err := w.box.Drain(w.t.Context()); err != nil {
		w.t.Fatal(err)
	}
}

// drainLater drains when every backoff is over.
func (w *world) drainLater() {
	w.t.Helper()
	w.ahead += 24 * time.Hour
	w.drain()
}

// run runs the outbox until stop is called.
func (w *world) run() (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	done := make(chan error)
	go func() { done <- w.box.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			w.t.Error(err)
		}
	})
	w.t.Cleanup(stop)
	return stop
}

func (w *world) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func notices(issue *fake.Issue) []*fake.Comment {
	return slices.DeleteFunc(issue.Comments(), func(c *fake.Comment) bool { return !strings.HasPrefix(c.Body(), spec.Marker) })
}

// settled checks that the issue has exactly one notice, and that the ledger knows it.
func (w *world) settled() {
	w.t.Helper()
	got, reports := notices(w.issue), w.reported()
	if len(got) != 1 || len(w.Posts()) != 0 {
		w.t.Fatalf("%d notices, with %d posts left", len(got), len(w.Posts()))
	}
	if last := reports[len(reports)-1]; last.Kind != spec.PostDone || last.URL != got[0].URL() {
		w.t.Errorf("reported %s at %q, want %s", last.Kind, last.URL, got[0].URL())
	}
}

func TestAFreshNoticeTakesOneRequestAndDoesNotComeBack(t *testing.T) {
	w := newWorld(t)
	comment := w.issue.Comment(owner, ambiguous)
	w.drain()
	w.settled()
	if requests := w.hub.Requests(); len(requests) != 1 {
		t.Errorf("requests: %v", requests)
	}
	if body := notices(w.issue)[0].Body(); !strings.Contains(body, comment.Object().URL("https://git.example")) || strings.Contains(body, "script") {
		t.Error(body)
	}
	if !slices.Equal(w.echoes, []spec.IgnoreReason{spec.SelfAuthored}) {
		t.Errorf("its webhook was decided as %v", w.echoes)
	}
}

func TestExactlyOneNoticeWhateverTheAnswer(t *testing.T) {
	for name, fault := range map[string]fake.Fault{
		"refused":            {Status: 502},
		"stored but refused": {Status: 502, Stored: true},
		"dropped":            {},
		"stored but dropped": {Stored: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.issue.Comment(owner, ambiguous)
			fault.Method = http.MethodPost
			w.hub.Fail(fault)
			w.drain()
			if r := w.reported(); len(r) != 1 || r[0].Kind != spec.PostFailed || r[0].Data.Post.Permanent {
				t.Fatalf("reports: %+v", r)
			}
			w.ahead = time.Until(w.Posts()[0].Backoff.From) + time.Millisecond
			if sent, err := w.box.Step(t.Context()); sent || err != nil {
				t.Fatalf("during the backoff: %v, %v", sent, err)
			}
			w.drainLater()
			w.settled()
		})
	}
}

func TestNothingIsPostedWhileTheLookUpFails(t *testing.T) {
	w := newWorld(t)
	w.issue.Comment(owner, ambiguous)
	w.restart()
	w.hub.Fail(fake.Fault{Method: http.MethodGet, Path: "/comments", Status: 500, Times: -1})
	w.drain()
	w.drainLater()
	if n := len(notices(w.issue)); n != 0 || w.Posts()[0].Failures != 2 {
		t.Fatalf("%d notices after %d failures", n, w.Posts()[0].Failures)
	}
	w.hub.Heal()
	w.drainLater()
	w.settled()
}

func TestAStrangerCannotPassOffTheNotice(t *testing.T) {
	w := newWorld(t)
	w.issue.Comment(owner, ambiguous)
	w.issue.Comment("mallory", prompt.NoticeID(*w.Posts()[0]))
	w.restart()
	w.drain()
	w.settled()
}

func TestAFailedCommitDoesNotRepeatTheNotice(t *testing.T) {
	for name, crash := range map[string]bool{"same process": false, "after a crash": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.issue.Comment(owner, ambiguous)
			w.full.Store(true)
			for range 3 {
				if sent, err := w.box.Step(t.Context()); !sent || err == nil {
					t.Fatalf("on a full disk: %v, %v", sent, err)
				}
			}
			if requests := w.hub.Requests(); len(requests) != 1 {
				t.Errorf("requests: %v", requests)
			}
			if w.full.Store(false); crash {
				w.restart()
				w.hub.Advance(1000 * time.Hour)
			}
			w.drain()
			w.settled()
		})
	}
}

func TestAPermanentRefusalIsAbandonedAndStopsNoOtherPost(t *testing.T) {
	w := newWorld(t)
	hidden := w.hub.AddRepo("octo/other")
	hidden.OpenIssue(owner, "Title", "").Comment(owner, ambiguous)
	hidden.SetHidden(true)
	w.issue.Comment(owner, ambiguous)
	w.drain()
	w.settled()
	if first := w.reported()[0]; first.Kind != spec.PostFailed || !first.Data.Post.Permanent || first.Item != "octo/other#1" {
		t.Errorf("%+v", first)
	}
}

func TestNoticesGoFirstAndReactionsLandOnTheirObjects(t *testing.T) {
	w := newWorld(t)
	pull := w.hub.Repo("octo/app").OpenPull(owner, fake.Pull{Title: "Title"})
	pull.Label(owner, "loop")
	comment := pull.Comment(owner, "one")
	inline := pull.Review(owner, fake.Commented, "", fake.Inline{Path: "a.go", Line: 1, Body: "two"}).Comments[0]
	w.issue.Comment(owner, ambiguous)
	if sent, err := w.box.Step(t.Context()); !sent || err != nil || len(notices(w.issue)) != 1 || len(comment.Reactions()) != 0 {
		t.Fatalf("the first step (%v, %v) made %v", sent, err, w.hub.Requests())
	}
	w.drain()
	for _, c := range []*fake.Comment{comment, inline} {
		if got := c.Reactions(); !slices.Equal(got, []string{"eyes"}) {
			t.Errorf("%s has %v", c.URL(), got)
		}
	}
}

func TestPostsGoToTheRepositorysCurrentName(t *testing.T) {
	w := newWorld(t)
	w.issue.Comment(owner, ambiguous)
	repo := w.hub.Repo("octo/app")
	repo.Rename(owner, "octo/renamed")
	if _, err := w.Ledger.Submit(t.Context(), spec.Event{Source: spec.SourcePoll, Kind: spec.RepoWatched, Data: spec.Data{
		Repo: "octo/app", RepoID: repo.ID, Watch: &spec.Watch{Name: "octo/renamed"},
	}}); err != nil {
		t.Fatal(err)
	}
	w.drain()
	w.settled()
	if requests := w.hub.Requests(); len(requests) != 1 || !strings.Contains(requests[0].Path, "/octo/renamed/") {
		t.Errorf("requests: %v", requests)
	}
}

func TestAHangingRepositoryHoldsUpNoOtherAndStoppingIsNoFailure(t *testing.T) {
	w := newWorld(t)
	other := w.hub.AddRepo("octo/other").OpenIssue(owner, "Title", "")
	w.hub.Fail(fake.Fault{Method: http.MethodPost, Path: "/octo/app/", Hang: true, Stored: true})
	stop := w.run()
	w.issue.Comment(owner, ambiguous)
	w.await("the request that hangs", func() bool { return len(notices(w.issue)) == 1 })
	other.Comment(owner, ambiguous)
	w.await("the other repository's notice", func() bool { return len(notices(other)) == 1 && len(w.Posts()) == 1 })
	stop()
	if reports := w.reported(); len(reports) != 1 || reports[0].Item != other.Ref() {
		t.Fatalf("reports: %+v", reports)
	}
	w.restart()
	w.drain()
	w.settled()
}

func TestRunOutlastsAFullDiskAndWakesAfterABackoff(t *testing.T) {
	w := newWorld(t)
	w.issue.Comment(owner, ambiguous)
	w.hub.Fail(fake.Fault{Method: http.MethodPost, Status: 502})
	w.drain()
	w.ahead = time.Until(w.Posts()[0].Backoff.Until) - 100*time.Millisecond
	w.full.Store(true)
	stop := w.run()
	w.await("a refused report", func() bool { return len(w.reported()) > 1 })
	w.full.Store(false)
	w.await("the report", func() bool { return len(w.Posts()) == 0 })
	stop()
	w.settled()
}

func TestAReactionUnderWayHoldsUpNoNotice(t *testing.T) {
	w := newWorld(t)
	w.hub.Fail(fake.Fault{Path: "/reactions", Hang: true, Stored: true})
	w.run()
	comment := w.issue.Comment(owner, "/loop start")
	w.await("the reaction that hangs", func() bool { return len(comment.Reactions()) == 1 })
	w.issue.Comment(owner, ambiguous)
	w.await("the notice", func() bool { return len(w.reported()) > 0 })
	if first := w.reported()[0]; first.Kind != spec.PostDone || first.URL != notices(w.issue)[0].URL() {
		t.Errorf("the first outcome is %+v", first)
	}
}

// request queues a verb's write with nobody waiting for it, as a daemon that was killed leaves one.
func (w *world) request(kind spec.Kind, text string) {
	w.t.Helper()
	write := &spec.Write{Kind: kind, ID: string(kind), Key: text, To: spec.Object{Kind: spec.ObjectTicket, On: w.issue.Ref()}, Text: text}
	e := spec.Event{Source: spec.SourceControl, Kind: spec.PostRequested, Item: w.issue.Ref(), Data: spec.Data{Write: write}}
	if _, err := w.Ledger.Submit(w.t.Context(), e); err != nil {
		w.t.Fatal(err)
	}
}

func TestAQuestionGoesFirstThenTheAgentsPostsThenNotices(t *testing.T) {
	w := newWorld(t)
	w.issue.Comment(owner, ambiguous)
	w.request(spec.ControlComment, "a comment")
	w.request(spec.ControlAsk, "a question")
	w.run()
	w.await("the posts", func() bool { return len(w.Posts()) == 0 })
	for i, want := range []string{"a question", "a comment", "the-loop:notice"} {
		if got := notices(w.issue)[i].Body(); !strings.Contains(got, want) {
			t.Errorf("post %d is %q, want %s", i, got, want)
		}
	}
}

func TestAVerbsWriteIsDroppedOnceItsCallerHasStoppedWaiting(t *testing.T) {
	w := newWorld(t)
	w.request(spec.ControlComment, "a comment")
	w.restart()
	for range 3 {
		w.ahead += time.Hour
		if _, err := w.box.Step(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if len(w.issue.Comments()) != 0 || len(w.Posts()) != 0 {
		t.Errorf("%d comments, with %d posts left", len(w.issue.Comments()), len(w.Posts()))
	}
}
