package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"loop/dispatch"
	"loop/dispatch/deliver"
	"loop/dispatch/engine"
	"loop/dispatch/outbox"
	"loop/dispatch/prompt"
	"loop/ingress"
	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/ingress/poll"
	"loop/spec"
	"loop/spec/host"
	"loop/tmux/environ"
	localhost "loop/tmux/host"
)

// maxDelay is how late a delayed webhook can be.
const maxDelay = 30 * time.Second

// daemon is all that a crash takes: the real parts, wired as `loop run` does.
type daemon struct {
	*ledger
	workers *deliver.Workers
	outbox  *outbox.Outbox
	poller  *poll.Poller
	host    *surveyed
}

// killed is the panic that stops the daemon where it stands.
type killed struct{}

func (w *world) boot() {
	w.logf("the daemon starts")
	l := &ledger{w: w}
	l.engine = l.newEngine()
	l.Ledger = l.engine
	must(l.engine.SetPolicy(w.ctx, w.cfg.Policy(operator)))
	client, err := github.New(github.Options{
		BaseURL: w.hub.URL(), Token: "dummy", WriteInterval: w.cfg.GitHub.WriteInterval.Duration, Transport: network{w}, Now: w.clock,
		Sleep: func(_ context.Context, d time.Duration) error {
			w.pass(d)
			return nil
		},
	})
	must(err)
	boundary, err := environ.New(w.cfg, []string{"HOME=" + w.cfg.StateDir, "PATH=" + w.cfg.StateDir}, nil)
	must(err)
	local, err := localhost.New(localhost.Options{
		Config: w.cfg, Boundary: boundary, Workspaces: workspaces{w}, Executable: "loop", Terminal: w.tmux, Now: w.clock,
	})
	must(err)
	blockers := func(ctx context.Context, issue spec.Ref) ([]spec.Ref, error) {
		open, err := client.OpenBlockers(ctx, issue)
		if err != nil {
			w.people.tickets[issue.Number()-1].unread = true
		}
		return open, err
	}
	if w.broken.hidesBlockers {
		blockers = nil
	}
	workers, agents := new(deliver.Workers), &surveyed{Host: machine{local, w}}
	must(workers.Configure(deliver.Options{
		Ledger: l, Host: agents, Config: w.cfg, Redact: boundary.Redact, Now: w.clock,
		Blockers: blockers,
		Pull:     func(context.Context, spec.Ref) (spec.Ticket, error) { return spec.Ticket{}, nil },
	}))
	var hub outbox.GitHub = client
	if w.broken.neverLooksFirst {
		hub = blind{client}
	} else if s := w.broken.skipsEdit; s != "" {
		hub = stale{client, prompt.ConditionText(spec.Condition{Situation: s})}
	}
	w.daemon = &daemon{
		ledger: l, workers: workers, host: agents,
		outbox: outbox.New(outbox.Options{Ledger: l, GitHub: hub, WebURL: w.cfg.WebURL, Now: w.clock}),
		poller: poll.New(poll.Options{Ledger: l, Client: client, Config: w.cfg, Now: w.clock}),
	}
	w.survey()
}

// run does something in the daemon, and reports whether that came to a good end.
func (w *world) run(f func(*daemon) error) (ok bool) {
	if w.daemon == nil {
		return false
	}
	if !w.nested { // else the step that this one interrupts dies too
		defer func() {
			switch cause := recover(); cause {
			case nil:
			case killed{}:
				w.daemon, w.nested = nil, false
				if w.counts["crashes"]++; w.happens(powerCut) {
					w.tmux.lose()
				}
			default:
				panic(describePanic(cause))
			}
		}()
	}
	err := f(w.daemon)
	if err != nil {
		w.logf("  error: %s", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return err == nil
}

// work steps one item's worker, and prefers one that has more to do than watch.
func (w *world) work() {
	if w.daemon == nil {
		return
	}
	items := slices.DeleteFunc(w.daemon.engine.OpenItems(), func(it *spec.Item) bool { return dispatch.Next(it) == dispatch.Rest && dispatch.CheckDue(it) == nil })
	due := slices.DeleteFunc(slices.Clone(items), func(it *spec.Item) bool { return dispatch.Next(it) == dispatch.Watch && dispatch.CheckDue(it) == nil })
	if len(due) > 0 && w.chance(0.7) {
		items = due
	}
	if len(items) > 0 {
		item := pick(w, items...).Ref
		for range 1 + w.rand.IntN(3) {
			w.serve(item)
		}
	}
}

func (w *world) serve(item spec.Ref) bool {
	return w.run(func(d *daemon) error { return d.workers.Step(w.ctx, item) })
}

func (w *world) post() {
	w.run(func(d *daemon) error {
		_, err := d.outbox.Step(w.ctx)
		return err
	})
}

func (w *world) poll() {
	if w.polls {
		w.run(func(d *daemon) error { return d.poller.Step(w.ctx, repoName) })
	}
}

// inquire runs whether or not polling is on.
func (w *world) inquire() {
	w.run(func(d *daemon) error { return d.poller.Inquire(w.ctx) })
}

func (w *world) tick() {
	w.run(func(d *daemon) error {
		_, err := d.engine.Tick(w.ctx)
		return err
	})
}

// submit reports whether the event was acknowledged.
func (w *world) submit(e spec.Event) bool {
	ok := w.run(func(d *daemon) error {
		_, err := d.Submit(w.ctx, e)
		return err
	})
	if ok {
		w.acknowledged = append(w.acknowledged, e)
	}
	return ok
}

func (w *world) control(kind spec.Kind, item spec.Ref) {
	w.submit(spec.Event{Source: spec.SourceControl, Kind: kind, Item: item, Actor: "operator"})
}

type webhook struct {
	fake.Webhook
	due time.Time
}

func (w *world) sendWebhook(h fake.Webhook) {
	w.people.builds.learnID(h)
	w.people.notePost(h)
	if !w.hooks || w.polls && w.happens(webhookDropped) {
		return
	}
	copies := 1
	if w.happens(webhookDoubled) {
		copies++
	}
	for range copies {
		due := w.now
		if w.happens(webhookDelayed) {
			due = due.Add(time.Duration(w.rand.Int64N(int64(maxDelay))))
		}
		w.webhooks = append(w.webhooks, &webhook{h, due})
	}
}

// nextWebhook lets one arrive. One that gets no 202 is left to the poller, or else redelivered.
func (w *world) nextWebhook() {
	due := slices.DeleteFunc(slices.Clone(w.webhooks), func(h *webhook) bool { return h.due.After(w.now) })
	if len(due) == 0 {
		return
	}
	h := due[0]
	if len(due) > 1 && w.happens(webhookReordered) {
		h = pick(w, due[1:]...)
	}
	event, err := ingress.Translate(spec.SourceWebhook, h.Event, h.Body)
	must(err)
	taken := w.submit(event)
	if taken && event.Kind == "issue_comment.deleted" {
		w.toldDeleted[event.Data.Comment.ID] = true
	}
	if taken || w.polls {
		w.webhooks = slices.DeleteFunc(w.webhooks, func(other *webhook) bool { return other == h })
	}
}

// ledger is the real engine, with faults around its commits.
type ledger struct {
	spec.Ledger
	engine  *engine.Engine
	w       *world
	failing bool
}

func (l *ledger) newEngine() *engine.Engine {
	e, err := engine.New(l.w.ctx, l.w.store, engine.Options{Now: l.w.clock, Decide: l.decide})
	must(err)
	return e
}

func (l *ledger) decide(s dispatch.Source, e *spec.Event) []spec.Decision {
	decide := dispatch.Decide
	if l.w.broken.decide != nil {
		decide = l.w.broken.decide
	}
	decisions := decide(s, e)
	if l.failing {
		// Apply refuses this after the rows are written, so the engine's own rollback runs.
		return append(decisions, spec.RecordPost("", spec.PostRetried, spec.Detail{}))
	}
	if l.w.seq = e.Seq; !isUpkeep(e, decisions) {
		l.w.news = e.Seq
	}
	l.w.follow(e, decisions)
	l.w.logEntry(e, decisions)
	return decisions
}

// follow notes the few things that only the ledger can say. The chief one is which request a post is
// to show, as two may have the same text.
func (w *world) follow(e *spec.Event, decisions []spec.Decision) {
	for _, d := range decisions {
		w.followWorkflow(e, &d)
		switch {
		case d.Kind == spec.DecideRequest && spec.Is(d.Reason, spec.RequestMade) && d.Detail.Step == "":
			w.openedBy[e.Seq] = w.requests[e.Data.Session.Request.ID]
		case d.Kind == spec.DecideRelay && d.Detail.Request != 0 && d.Detail.Step == "":
			w.relays[d.Detail.Post] = w.openedBy[cmp.Or(d.Detail.Event, e.Seq)]
		case d.Kind == spec.DecideRetry, d.Kind == spec.DecideGaveUp:
			w.counts[attemptsFailed]++
		case e.Kind == spec.PostDone:
			w.sentPosts[e.Data.Post.ID] = true
		}
	}
}

// isUpkeep reports the refreshing of a status comment, and its echo. While an agent runs, that never ends.
func isUpkeep(e *spec.Event, decisions []spec.Decision) bool {
	switch {
	case len(decisions) != 1:
		return false
	case e.Kind == spec.TimerDue:
		return decisions[0].Kind == spec.DecideStatus
	case e.Kind == spec.PostDone:
		return e.Data.Post.Shown != ""
	}
	return decisions[0].Kind == spec.DecideIgnore && e.Data.Comment != nil && strings.Contains(e.Data.Comment.Body, spec.StatusMarker)
}

func (l *ledger) Submit(ctx context.Context, events ...spec.Event) ([]spec.Entry, error) {
	if l.w.broken.alter != nil {
		for i := range events {
			l.w.broken.alter(&events[i])
		}
	}
	return l.commit(func(e *engine.Engine) ([]spec.Entry, error) { return e.Submit(ctx, events...) })
}

func (l *ledger) SubmitPoll(ctx context.Context, poll spec.Poll, events ...spec.Event) ([]spec.Entry, error) {
	return l.commit(func(e *engine.Engine) ([]spec.Entry, error) { return e.SubmitPoll(ctx, poll, events...) })
}

func (l *ledger) commit(submit func(*engine.Engine) ([]spec.Entry, error)) ([]spec.Entry, error) {
	l.w.interlude(crashAnywhere)
	f := l.w.strikes(1, commitFails, commitLies)
	if f == commitLies { // it reaches the disk, but not this engine's memory
		_, err := submit(l.newEngine())
		must(err)
		return nil, errors.New("disk I/O error")
	}
	l.failing = f == commitFails
	entries, err := submit(l.engine)
	if !l.failing {
		must(err)
	} else if err != nil {
		err = errors.New("the disk is full")
	}
	l.failing = false
	if err == nil {
		l.w.interlude(crashAfterCommit)
	}
	if l.w.broken.hidesFailedCommits && err != nil {
		return nil, nil
	}
	return entries, err
}

func (w *world) logEntry(e *spec.Event, decisions []spec.Decision) {
	if !w.tracing {
		return
	}
	var made []string
	for _, d := range decisions {
		text := fmt.Sprintf("%s:%s", d.Kind, d.Reason)
		if d.Item != e.Item {
			text += strings.TrimPrefix(string(d.Item), repoName)
		}
		if len(d.Detail.Deliveries) > 0 {
			text += fmt.Sprint(d.Detail.Deliveries)
		}
		made = append(made, text)
	}
	about := tagIn(e)
	if c := e.Check(); c != nil {
		about = fmt.Sprintf("%s %d of suite %d on %.7s %s at %s", c.Name, c.ID, c.Suite, c.Head, c.Conclusion, e.Data.Time.Sub(epoch).Round(time.Second))
	}
	w.logf("  event %d %s %s %s %s => %s", e.Seq, e.Source, e.Kind, strings.TrimPrefix(string(e.Item), repoName), about, strings.Join(made, " "))
}

// network is the way to the fake GitHub.
type network struct{ w *world }

func (n network) RoundTrip(req *http.Request) (*http.Response, error) {
	w := n.w
	w.interlude(crashAnywhere)
	scale, crash := exposure(req.Method != http.MethodGet)
	if req.Method != http.MethodGet {
		w.logf("GitHub: %s %s", req.Method, req.URL.Path)
	}
	if w.outage.of(w.now) == githubOutage {
		w.hub.Fail(fake.Fault{Status: w.outage.status})
		return w.hub.Transport().RoundTrip(req)
	}
	switch f := w.strikes(scale, githubFails, githubFailsDone, githubSilent, githubSilentDone, githubRateLimited); f {
	case githubFails, githubFailsDone:
		w.hub.Fail(fake.Fault{Status: http.StatusBadGateway, Stored: f == githubFailsDone})
	case githubSilent, githubSilentDone:
		w.hub.Fail(fake.Fault{Stored: f == githubSilentDone})
	case githubRateLimited:
		w.hub.Fail(fake.Fault{Status: http.StatusForbidden, Message: fake.SecondaryLimit, RetryAfter: 5})
	}
	resp, err := w.hub.Transport().RoundTrip(req)
	if id, noID := strconv.ParseInt(path.Base(req.URL.Path), 10, 64); noID == nil && err == nil && resp.StatusCode == http.StatusNotFound && strings.Contains(req.URL.Path, "/issues/") {
		w.toldDeleted[id] = true
	}
	w.interlude(crash)
	return resp, err
}

// workspaces runs every agent in the state directory, without git.
type workspaces struct{ w *world }

func (s workspaces) Prepare(_ context.Context, plan spec.CheckoutPlan) (host.Workspace, error) {
	s.w.interlude(crashAnywhere)
	if err := s.w.reachGit(plan.Item); err != nil {
		return host.Workspace{}, err
	}
	switch s.w.strikes(1, cloneFails, offline) {
	case cloneFails:
		return host.Workspace{}, errors.New("git clone failed")
	case offline:
		return host.Workspace{}, host.ErrOffline
	}
	s.w.checkouts[plan.Item] = true
	return host.Workspace{Dir: s.w.cfg.StateDir, Checkout: spec.Checkout{Branch: plan.Branch}}, nil
}

func (workspaces) Save(context.Context, spec.Ref) error { return nil }

func (workspaces) Pushes(context.Context, map[spec.Ref]string) ([]host.Push, error) {
	return nil, nil
}

func (s workspaces) Remove(_ context.Context, item spec.Ref, _ bool) error {
	delete(s.w.checkouts, item)
	s.w.interlude(crashAfterEffect)
	return nil
}
