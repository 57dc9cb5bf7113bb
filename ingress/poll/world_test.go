package poll_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"loop/dispatch/engine"
	"loop/dispatch/engine/enginetest"
	"loop/ingress"
	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/ingress/poll"
	"loop/spec"
	"loop/spec/config"
)

const (
	owner    = "octocat"
	stranger = "stranger"
)

// world is a fake GitHub, a real ledger and a poller on one virtual clock. It
// is the poller's ledger too, to record what is committed and to fail commits.
type world struct {
	*engine.Engine
	t       *testing.T
	cfg     *config.Config
	hub     *fake.Server
	repo    *fake.Repo
	client  *github.Client
	kept    *poll.Poller
	elapsed atomic.Int64

	mu       sync.Mutex
	entries  []spec.Entry
	onCommit func() error
}

// bothWays runs a test with each undocumented behaviour of GitHub one way, and then the other.
func bothWays(t *testing.T, test func(*testing.T, *world)) {
	for name, quirks := range map[string]fake.Quirks{"plain": {}, "contrary": fake.Contrary()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, quirks).watch())
		})
	}
}

// newWorld has octo/app, which is not watched yet.
func newWorld(t *testing.T, quirks fake.Quirks) *world {
	w := &world{t: t, cfg: config.Default()}
	w.cfg.Repos = []string{"octo/app"}
	w.hub = fake.New(fake.Options{Now: w.now, Quirks: quirks, Quota: 5000})
	w.repo = w.hub.AddRepo("Octo/App")
	var err error
	w.client, err = github.New(github.Options{
		BaseURL: w.hub.URL(), Token: "dummy", Transport: w.hub.Transport(), Now: w.now,
		Sleep: func(ctx context.Context, d time.Duration) error {
			w.pass(d)
			return ctx.Err()
		},
	})
	w.must(err)
	return w
}

// watch opens the ledger, which is when the watch begins.
func (w *world) watch() *world {
	w.Engine = enginetest.Open(w.t, w.t.TempDir(), w.cfg.Policy(owner), engine.Options{Now: w.now})
	return w
}

func (w *world) now() time.Time {
	return time.Date(2030, 1, 1, 0, 0, 0, 400e6, time.UTC).Add(time.Duration(w.elapsed.Load()))
}

func (w *world) pass(d time.Duration) { w.elapsed.Add(int64(d)) }

// inTurn does things a few seconds apart.
func (w *world) inTurn(acts ...func()) {
	for _, act := range acts {
		w.pass(5 * time.Second)
		act()
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// poller is a new one unless the test keeps one, so the others also show that all the state it needs is in the ledger.
func (w *world) poller() *poll.Poller {
	if w.kept != nil {
		return w.kept
	}
	return poll.New(poll.Options{Ledger: w, Client: w.client, Config: w.cfg, Now: w.now})
}

// poll lets an interval pass and polls.
func (w *world) poll() {
	w.t.Helper()
	w.pass(30 * time.Second)
	w.must(w.poller().Once(w.t.Context()))
}

// settle polls until nothing is recent any more.
func (w *world) settle() {
	w.t.Helper()
	w.poll()
	w.pass(3 * time.Minute)
	w.poll()
}

func (w *world) sweep() {
	w.t.Helper()
	w.pass(w.cfg.Poll.Sweep.Duration)
	w.poll()
}

func (w *world) pollFails(parts ...string) {
	w.t.Helper()
	w.pass(30 * time.Second)
	err := w.poller().Once(w.t.Context())
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			w.t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func (w *world) health(repo string) spec.Poll {
	p, err := w.Poll(w.t.Context(), repo)
	w.must(err)
	return p
}

// started returns an issue that has been labelled and polled, with the record so far forgotten.
func (w *world) started() *fake.Issue {
	w.t.Helper()
	issue := w.repo.OpenIssue(owner, "Crash", "It crashes.")
	issue.Label(owner, "loop")
	w.poll()
	w.wantDelivered("issues.labeled")
	return issue
}

// linked returns a pull request that belongs to a started issue.
func (w *world) linked() *fake.Issue {
	w.t.Helper()
	pr := w.repo.OpenPull(owner, fake.Pull{Title: "Fix", Branch: w.started().Ref().Branch()})
	w.settle()
	w.wantDelivered()
	return pr
}

// webhooks turns the other ingress on.
func (w *world) webhooks() {
	w.hub.OnWebhook(func(hook fake.Webhook) {
		event, err := ingress.Translate(spec.SourceWebhook, hook.Event, hook.Body)
		w.must(err)
		_, err = w.Submit(w.t.Context(), event)
		w.must(err)
	})
}

var errDiskFull = errors.New("disk full")

func (w *world) Submit(ctx context.Context, events ...spec.Event) ([]spec.Entry, error) {
	return w.record(func() ([]spec.Entry, error) { return w.Engine.Submit(ctx, events...) })
}

func (w *world) SubmitPoll(ctx context.Context, p spec.Poll, events ...spec.Event) ([]spec.Entry, error) {
	return w.record(func() ([]spec.Entry, error) { return w.Engine.SubmitPoll(ctx, p, events...) })
}

func (w *world) record(commit func() ([]spec.Entry, error)) ([]spec.Entry, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.onCommit != nil {
		if err := w.onCommit(); err != nil {
			return nil, err
		}
	}
	entries, err := commit()
	for _, e := range entries {
		if e.Event.Data.Malformed != "" {
			w.t.Errorf("%s is malformed: %s", e.Event.Kind, e.Event.Data.Malformed)
		}
		if e.Event.Seq != 0 {
			w.entries = append(w.entries, e)
		}
	}
	return entries, err
}

// take returns what was recorded since the last take.
func (w *world) take() []spec.Entry {
	w.mu.Lock()
	defer w.mu.Unlock()
	entries := w.entries
	w.entries = nil
	return entries
}

// gist is a comment's text, a CI result's name, or else the event's kind.
func gist(e spec.Event) string {
	for _, c := range []*spec.Comment{e.Data.Comment, e.Data.Review} {
		if c != nil && c.Body != "" {
			return c.Body
		}
	}
	for _, c := range []*spec.Check{e.Data.CheckRun, e.Data.WorkflowRun, e.Data.Status} {
		if c != nil {
			return c.Name
		}
	}
	return string(e.Kind)
}

func (w *world) same(what string, got, want []string) {
	w.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// wantDelivered checks, in order, what was queued for an agent since the last take.
func (w *world) wantDelivered(want ...string) {
	w.t.Helper()
	var got []string
	for _, entry := range w.take() {
		for _, d := range entry.Decisions {
			if d.Kind == spec.DecideDeliver {
				events, err := w.Events(w.t.Context(), d.Detail.Deliveries...)
				w.must(err)
				got = append(got, gist(events[0]))
			}
		}
	}
	w.same("delivered", got, want)
}

// wantRecorded checks, in order, every event since the last take, with its first
// decision's reason. It leaves out the start of a workflow run, and the end of a job's older result.
func (w *world) wantRecorded(want ...string) {
	w.t.Helper()
	var got []string
	for _, entry := range w.take() {
		decisions := slices.DeleteFunc(entry.Decisions, func(d spec.Decision) bool {
			return spec.Is(d.Reason, spec.CIReplaced) || d.Kind == spec.DecideCancel && spec.Is(d.Reason, spec.NewerResult)
		})
		if entry.Event.Kind != "workflow_run.requested" {
			got = append(got, fmt.Sprintf("%s: %s", gist(entry.Event), decisions[0].Reason))
		}
	}
	w.same("recorded", got, want)
}

func (w *world) item(issue *fake.Issue) *spec.Item {
	it, err := w.Item(w.t.Context(), w.Global().Canonical(issue.Ref()))
	w.must(err)
	return it
}

func (w *world) wantStatus(issue *fake.Issue, want spec.Status) {
	w.t.Helper()
	if got := w.item(issue).Status; got != want {
		w.t.Errorf("%s is %q, want %q", issue.Ref(), got, want)
	}
}

// once acts ahead of the first request whose address contains every part.
func (w *world) once(act func(), parts ...string) {
	var done bool
	w.hub.Before(func(r fake.Request) {
		if !done && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(r.Path+"?"+r.Query, part) }) {
			done = true
			act()
		}
	})
	w.t.Cleanup(func() {
		if !done {
			w.t.Errorf("no request had %q", parts)
		}
	})
}

// chatter writes n comments, five to a second.
func (w *world) chatter(issue *fake.Issue, n int) (comments []*fake.Comment, bodies []string) {
	for i := range n {
		w.pass(200 * time.Millisecond)
		bodies = append(bodies, fmt.Sprint("comment ", i))
		comments = append(comments, issue.Comment(owner, bodies[i]))
	}
	return comments, bodies
}
