// Package poll reads GitHub's REST API into the same events as its webhooks.
//
// A cycle is one reading of a repository's lists. It notes GitHub's time (the cutoff), and commits what happened
// up to that time, in order, with the new cursor. If a list cannot be read, it commits nothing but a stop.
// Each cycle also reads a little of what the last one read, and the ledger drops the events that it already has.
//
// The details are what no list shows, such as a pull request's reviews and CI. They are read beside the
// cycles, so that no comment waits for them. A quick look, between cycles, starts the next one early.
//
// A sweep is an occasional cycle that reads further back, after which all details are read again.
// A pull request is tracked while it is open and belongs to an item that has work.
package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
	"loop/spec"
	"loop/spec/config"
)

// reposAtOnce is how many repositories Once polls at the same time.
const reposAtOnce = 4

type Options struct {
	Ledger spec.Ledger
	Client *github.Client
	Config *config.Config
	Now    func() time.Time // nil means the real clock
	Log    *slog.Logger
}

// Poller polls the configured repositories. All the state that it needs is in the ledger.
type Poller struct {
	Options
	inquiries
	allowance allowance
}

// New builds a poller. The ledger must have the policy before it is used.
func New(o Options) *Poller {
	if o.Now == nil {
		o.Now = time.Now
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return &Poller{Options: o, inquiries: inquiries{etags: map[question]string{}}}
}

// watcher polls one repository. It can do without all that it remembers after a restart.
type watcher struct {
	*Poller
	repo string // as configured
	// waitOutLimits has a request wait for a long rate limit to end, so that a catch-up that needs more than an hour's quota can finish.
	waitOutLimits bool
	commits       sync.Mutex  // the cycles and the details each write their part of one cursor
	cycledOnTime  atomic.Bool // a cycle that was not early has ended since the details were last begun

	// The rest belongs to the goroutine that runs the cycles.
	last     *cursor                // as the last cycle committed it; nil if that failed
	looked   map[string]github.Page // what the quick look has read since, by address
	labelled map[int]gjson.Result   // the issues in the backlog
}

// Once polls every repository once. Its error has a line for each that failed.
func (p *Poller) Once(ctx context.Context) error {
	failures, turns := make([]error, len(p.Config.Repos)), make(chan struct{}, reposAtOnce)
	var all sync.WaitGroup
	for i, repo := range p.Config.Repos {
		turns <- struct{}{}
		all.Go(func() { failures[i] = p.Step(ctx, repo); <-turns })
	}
	all.Wait()
	if len(p.Config.Repos) > 0 { // each run is a new process, so the cursor says whose turn it is
		last, _ := p.Ledger.Poll(ctx, p.Config.Repos[0])
		p.turn = decodeCursor(last.Cursor).Turns
	}
	if err := p.Inquire(ctx); err != nil {
		p.Log.Warn("an inquiry failed, and is left to the next run", "why", err)
	}
	return errors.Join(failures...)
}

// Step polls one configured repository once, with its backlog and its details, on the caller's goroutine.
func (p *Poller) Step(ctx context.Context, repo string) error {
	w := &watcher{Poller: p, repo: repo}
	var failures []error
	for _, read := range []func(context.Context, *cycle) (more bool, err error){runCycle, readDetails} {
		for more := true; more; {
			c, err := w.begin(ctx)
			if err == nil {
				more, err = read(ctx, c)
			}
			if err != nil {
				w.recordFailure(ctx, err)
				return fmt.Errorf("poll %s: %w", repo, err)
			}
			for number, err := range c.failures {
				failures = append(failures, fmt.Errorf("poll %s#%d: %w", repo, number, err))
			}
			for number, why := range c.cursor.Details.Troubles {
				if c.forDetails && !more && c.failures[number] == nil && c.isBackingOff(number) {
					failures = append(failures, fmt.Errorf("poll %s#%d: %s", repo, number, why))
				}
			}
		}
	}
	return errors.Join(failures...)
}

// recordFailure leaves the cursor where it was. A failure is logged once, however long it lasts.
func (w *watcher) recordFailure(ctx context.Context, failure error) {
	if ctx.Err() != nil {
		return
	}
	w.commits.Lock()
	defer w.commits.Unlock()
	poll, err := w.Ledger.Poll(ctx, w.repo)
	if poll.Error != failure.Error() {
		w.Log.Warn("polling failed", "repo", w.repo, "why", failure)
	}
	if err == nil {
		poll.Repo, poll.Error, poll.Quota = w.repo, failure.Error(), w.Client.QuotaOf(w.Ledger.Global().Remote(w.repo))
		_, err = w.Ledger.SubmitPoll(ctx, poll)
	}
	if err != nil && ctx.Err() == nil {
		w.Log.Warn("could not record that polling failed", "repo", w.repo, "why", err)
	}
}
