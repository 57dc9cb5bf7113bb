package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"loop/dispatch"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
	"loop/store"
)

const (
	repoName = "octo/app"
	// The default seeds make short runs, so that they fit in `make test` under the race detector.
	minActs, shortActs, longActs = 3, 10, 20
	// lastSteps lets the last of the work meet faults too.
	lastSteps    = 60
	maxExchanges = 14
	// drainRounds is several times what the longest sound run needs.
	drainRounds = 400
	// idleWait passes after a round in which nothing could move.
	idleWait = 5 * time.Second
	// shortStall is agent.stalledAfter in the runs that are to reach it.
	shortStall = 40 * time.Second
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 400e6, time.UTC)

// world is one run. One goroutine drives all of it, and every choice comes from rand.
type world struct {
	ctx  context.Context
	rand *rand.Rand
	now  time.Time
	cfg  *config.Config

	hooks, polls bool // the ingresses
	lively       bool // the agents make requests, post, fail, use tokens and have last words
	odds         map[fault]float64
	broken       breakage

	hub      *fake.Server
	people   *people
	webhooks []*webhook // on their way
	tmux     *terminal
	store    *store.Store
	daemon   *daemon // nil while it is down
	nested   bool    // in an interlude

	checkouts map[spec.Ref]bool
	outage    outage
	lullSince time.Time
	backup    *backup // nil until one is taken
	restored  bool

	seq          int64 // of the last event known to be committed
	news         int64 // of the last that was more than the upkeep of a status comment
	acknowledged []spec.Event
	heard        []hearing

	programs    map[string]*program    // by their launch's nonce
	tokens      map[string]spec.Tokens // by conversation
	turns       []*turn
	requests    map[string]*request // by the Host's id
	relays      map[string]*request // by the id of a post that is to show one
	sentPosts   map[string]bool     // the ids of those that the outbox has reported as sent
	openedBy    map[int64]*request  // by the seq of their report
	toldDeleted map[int64]bool      // the comments that GitHub has told loop are gone

	editions [][]spec.Step        // of the workflow, if the run has one; the last is configured
	modes    map[string]spec.Mode // by a launch's nonce

	tracing bool
	result
}

// result is what a run leaves.
type result struct {
	trace      []string
	counts     map[string]int
	violations []violation
	ledger     []byte // only for a fixture
}

// simulate runs one seed in a directory of its own under root.
func simulate(ctx context.Context, seed uint64, tracing bool, broken breakage) (r result) {
	w := &world{ctx: ctx, rand: rand.New(rand.NewPCG(seed, 0)), now: epoch, tracing: tracing, broken: broken}
	w.counts, w.checkouts = map[string]int{}, map[spec.Ref]bool{}
	w.openedBy = map[int64]*request{}
	w.programs, w.tokens, w.sentPosts, w.toldDeleted = map[string]*program{}, map[string]spec.Tokens{}, map[string]bool{}, map[int64]bool{}
	w.requests, w.relays, w.modes = map[string]*request{}, map[string]*request{}, map[string]spec.Mode{}
	defer func() {
		if cause := recover(); cause != nil {
			w.violate(sound, "%s", describePanic(cause))
		}
		r = w.result
	}()
	dir, err := os.MkdirTemp(scratch, "")
	must(err)
	defer os.RemoveAll(dir)
	must(os.WriteFile(store.Path(dir), emptyLedger, 0o600))
	w.store, err = store.Open(ctx, dir)
	must(err)
	defer func() { must(w.store.Close()) }()

	w.choose(dir)
	w.boot()
	w.mayBeginOutage(earlyOutage)
	acts := shortActs
	if seed > defaultSeeds {
		acts = longActs
	}
	pace := pick(w, 10, 30, 30) // at the first, work piles up
	for range minActs + w.rand.IntN(acts-minActs) {
		w.people.act()
		for range w.rand.IntN(pace) {
			w.step()
		}
		if w.lively && slices.ContainsFunc(w.people.tickets, (*ticket).running) {
			if !w.hooks {
				w.poll()
			}
			w.converse()
		}
	}
	for range lastSteps {
		w.step()
	}
	if w.lively || w.chance(0.2) {
		w.lull()
	}
	w.drain()
	w.check()
	return
}

// choose sets the run's configuration and which faults it has.
func (w *world) choose(dir string) {
	seconds := func(n time.Duration) config.Duration { return config.Duration{Duration: n * time.Second} }
	c := config.Default()
	c.StateDir, c.Repos, c.AuthorizedUsers = dir, []string{repoName}, maintainers
	c.GitHub.Reactions, c.Ticket.Status = w.chance(0.25), !w.broken.hidesStatus
	c.Agent.Profile = pick(w, "generic", "generic", "generic", "claude", "codex")
	if w.lively = w.broken.lively || w.broken.guided || w.chance(0.3); w.lively {
		c.Agent.Profile, c.Agent.StalledAfter = pick(w, "claude", "claude", "codex"), pick(w, c.Agent.StalledAfter, config.Duration{Duration: shortStall})
		c.Budget = pick(w, config.Budget{}, config.Budget{}, config.Budget{}, config.Budget{Tokens: 4000}, config.Budget{Tokens: 4000}, config.Budget{ActiveTime: seconds(60)})
	}
	c.Agent.Command, c.Agent.TrustWorkspace = []string{"agent"}, false
	if c.Agent.Profile == "generic" {
		c.Agent.BlockedPattern = `^Allow\?`
	}
	c.Agent.MaxSessions, c.Agent.MaxQueue = pick(w, 1, 2, 2, 3), pick(w, 3, 1000, 1000, 1000)
	c.Agent.BlockedAfter, c.Agent.ConfirmAfter, c.Agent.ParkAfter = seconds(40), seconds(30), seconds(10)
	c.Workspace.CloseGrace = seconds(pick[time.Duration](w, 0, 15))
	c.Retry = config.Retry{Attempts: pick(w, 1, 2, 3), Backoff: seconds(2)}
	c.Reviewers, c.CI.MaxFailingHeads = []string{reviewer}, pick(w, 1, 1, 2, 5)
	w.cfg = c
	if w.lively && (w.broken.guided || w.chance(0.4)) {
		w.editWorkflow()
	}

	w.hooks = w.chance(0.75)
	w.polls = !w.hooks || w.chance(0.6)
	var quirks fake.Quirks
	if w.chance(0.3) {
		quirks = fake.Contrary()
	}
	quirks.Lag = pick(w, 0, 0, 5*time.Second)
	w.hub = fake.New(fake.Options{Now: w.clock, Quirks: quirks})
	w.tmux = &terminal{w: w}
	w.people = newPeople(w)
	w.hub.OnWebhook(w.sendWebhook)
	w.chooseFaults()
	w.logf("%s agent, %d slots, %d attempts, queue of %d, webhooks %t, polling %t",
		c.Agent.Profile, c.Agent.MaxSessions, c.Retry.Attempts, c.Agent.MaxQueue, w.hooks, w.polls)
}

// step lets one party move, other than the people.
func (w *world) step() {
	w.pass(time.Duration(w.rand.IntN(1000)) * time.Millisecond)
	w.mayBeginOutage(1)
	w.mayRestore()
	if w.daemon == nil && w.chance(0.4) {
		w.boot()
	}
	w.survey()
	switch n := w.rand.IntN(100); {
	case n < 16:
		w.nextWebhook()
	case n < 40:
		w.tmux.stir()
	case n < 78:
		w.work()
	case n < 80:
		w.inquire()
	case n < 87:
		w.post()
	case n < 93:
		w.tick()
	case n < 94:
		w.pass(20 * time.Second)
	case n < 96 || !w.hooks:
		w.poll()
	}
}

// converse moves turns and requests along while there are any, and has people answer them. Steps alone would seldom get that far.
func (w *world) converse() {
	for range w.rand.IntN(maxExchanges) {
		w.pass(time.Duration(w.rand.IntN(1500)) * time.Millisecond)
		if w.daemon == nil {
			w.boot()
		}
		w.survey()
		w.tmux.stir()
		for range 3 {
			pick(w, w.nextWebhook, w.nextWebhook, w.tick)()
			w.work()
			w.post()
		}
		if w.chance(0.6) && w.people.attend() && !w.hooks {
			w.poll()
		}
		if len(w.editions) > 0 && w.chance(0.03) {
			w.reloadWorkflow()
		}
		if w.chance(0.04) {
			w.lull()
		}
	}
}

// interlude is the moment before or after one of the daemon's calls. The world
// goes on, as do the daemon's other goroutines, and the daemon may be killed.
func (w *world) interlude(kill fault) {
	if !w.nested && w.happens(interleaved) {
		w.nested = true
		pick(w, w.people.act, w.nextWebhook, w.nextWebhook, w.tick, w.tmux.stir, w.tmux.stir, w.tmux.stir)()
		w.nested = false
	}
	if w.happens(kill) {
		panic(killed{})
	}
}

// drain ends the faults and runs until all work is done and an hour brings nothing new.
func (w *world) drain() {
	w.logf("the faults end")
	w.odds = nil
	w.people.builds.finishAll()
	w.pass(maxDelay)
	w.recover()
	w.outlast()
	w.poll()
	w.inquire()

	quietAt := int64(-1)
	for range drainRounds {
		switch {
		case w.round((*program).move):
		case w.unfinished() != "":
			if w.unblock(); w.writesAreSpent() {
				w.pass(time.Minute)
			}
			w.pass(idleWait)
			w.checkRecovery()
		case quietAt == w.news:
			w.checkQuiet()
			return
		default:
			quietAt = w.news
			w.pass(time.Hour)
			w.poll()
			w.inquire()
		}
	}
	w.violate(quiesces, "still busy after %d rounds: %s", drainRounds, w.unfinished())
}

// round lets every party move, and reports whether anything came of it.
func (w *world) round(move func(*program) bool) bool {
	before, moved := w.seq, false
	w.pass(100 * time.Millisecond)
	w.tick()
	w.survey()
	for _, it := range w.daemon.engine.OpenItems() {
		w.serve(it.Ref)
	}
	w.post()
	for len(w.webhooks) > 0 {
		w.nextWebhook()
	}
	for _, p := range w.tmux.panes {
		for move(p.agent) {
			moved = true
		}
	}
	return moved || w.seq != before
}

// unblock does what only a person can: it resumes paused items, closes blocking
// issues, and makes room by quitting an agent that loop may not park.
func (w *world) unblock() {
	waiting := len(w.daemon.engine.Global().SlotQueue) > 0
	for _, it := range w.daemon.engine.OpenItems() {
		if it.Status == spec.Paused && len(it.Queue) > 0 {
			w.people.tickets[it.Ref.Number()-1].notePause(w, true)
			w.control(spec.ControlResume, it.Ref)
		}
		if it.Blockers.Waiting {
			w.people.closeBlocker(w.people.tickets[it.Ref.Number()-1])
		}
		if it.Blockers.Waiting || len(it.Cancelled) > 0 {
			w.inquire()
		}
		if p := w.tmux.live(it.Ref); waiting && p != nil && !it.Session.Confirms && len(it.Queue) == 0 {
			p.agent.exit()
		}
	}
}

// unfinished names some work that the daemon still has, if it has any.
func (w *world) unfinished() string {
	for _, it := range w.daemon.engine.OpenItems() {
		task := dispatch.Next(it)
		if len(it.Queue)+len(it.Cancelled) > 0 || it.Status == spec.Closing || dispatch.CheckDue(it) != nil || task != dispatch.Rest && (task != dispatch.Watch || it.Session.Phase != spec.PhaseIdle) {
			return fmt.Sprintf("%s is %s with %d deliveries, hold %q, and its agent is %s", it.Ref, it.Status, len(it.Queue), it.Hold, it.Session.Phase)
		}
	}
	if posts := w.daemon.engine.Posts(); len(posts) > 0 {
		return "post " + posts[0].ID + " is not sent"
	}
	if i := slices.IndexFunc(w.tmux.panes, w.abandoned); i >= 0 {
		return "the agent in pane " + w.tmux.panes[i].ID + " belongs to no session"
	}
	return ""
}

func (w *world) abandoned(p *pane) bool {
	it, err := w.daemon.engine.Item(w.ctx, p.Item)
	must(err)
	return p.agent.state != dead && it.Session.Pane != p.ID
}

func (w *world) clock() time.Time      { return w.now }
func (w *world) pass(d time.Duration)  { w.now = w.now.Add(d) }
func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

func pick[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }

func (w *world) logf(format string, args ...any) {
	if w.tracing {
		w.trace = append(w.trace, fmt.Sprintf("%8.3f ", w.now.Sub(epoch).Seconds())+fmt.Sprintf(format, args...))
	}
}

// must is for what no seed makes fail.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
