// Package poll reads GitHub's REST API into the same events as its webhooks.
//
// A cycle is one reading of one repository. It notes GitHub's time (the cutoff),
// reads every list, and commits what happened up to that time, in order, with the
// new cursor. If a read fails, it commits nothing. Each cycle also reads a little of
// what the last one read, and the ledger drops the events that it already has.
//
// A sweep is an occasional cycle that reads further back and asks again for everything.
// A pull request is tracked while it is open and belongs to an item that has work.
package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
	"loop/spec"
	"loop/spec/config"
)

// maxBackoff is the longest wait, in poll intervals, after GitHub has refused to show a repository.
const maxBackoff = 8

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
}

// New builds a poller. The ledger must have the policy before it is used.
func New(o Options) *Poller {
	if o.Now == nil {
		o.Now = time.Now
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return &Poller{o, inquiries{etags: map[question]string{}}}
}

// Run polls each repository at its own pace until ctx ends. Failures are recorded and tried again.
func (p *Poller) Run(ctx context.Context) error {
	var all sync.WaitGroup
	if p.Config.Poll.Interval.Duration > 0 {
		for _, repo := range p.Config.Repos {
			all.Go(func() { p.watch(ctx, repo) })
		}
	}
	p.keepInquiring(ctx)
	all.Wait()
	return nil
}

func (p *Poller) watch(ctx context.Context, repo string) {
	interval, refusals := p.Config.Poll.Interval.Duration, 0
	for {
		err := p.step(ctx, repo, true)
		if github.Status(err)/100 == 4 {
			refusals++
		} else {
			refusals = 0
		}
		if spec.Sleep(ctx, spec.Backoff(interval, maxBackoff*interval, 1+refusals)) != nil { // the first refusal already doubles it
			return
		}
	}
}

// Once polls every repository once, all at the same time. Its error has a line for each that failed.
func (p *Poller) Once(ctx context.Context) error {
	failures := make([]error, len(p.Config.Repos))
	var all sync.WaitGroup
	for i, repo := range p.Config.Repos {
		all.Go(func() { failures[i] = p.Step(ctx, repo) })
	}
	all.Wait()
	if len(p.Config.Repos) > 0 { // each run is a new process, so the count of cycles says whose turn it is
		last, _ := p.Ledger.Poll(ctx, p.Config.Repos[0])
		p.turn = decodeCursor(last.Cursor).Cycles
	}
	if err := p.Inquire(ctx); err != nil {
		p.Log.Warn("an inquiry failed, and is left to the next run", "why", err)
	}
	return errors.Join(failures...)
}

// Step polls one configured repository once, on the caller's goroutine.
func (p *Poller) Step(ctx context.Context, repo string) error { return p.step(ctx, repo, false) }

// step is Step. With waitOutLimits, a request waits for a long rate limit to end and the
// cycle then goes on, so that a catch-up that needs more than an hour's quota can finish.
func (p *Poller) step(ctx context.Context, repo string, waitOutLimits bool) error {
	newlyTracked, err := p.runCycle(ctx, repo, waitOutLimits)
	if err == nil && newlyTracked {
		_, err = p.runCycle(ctx, repo, waitOutLimits)
	}
	if err == nil {
		return nil
	}
	if ctx.Err() == nil {
		p.recordFailure(ctx, repo, err)
	}
	return fmt.Errorf("poll %s: %w", repo, err)
}

// runCycle runs one cycle, and reports whether a pull request is now tracked that has not been read in full.
func (p *Poller) runCycle(ctx context.Context, repo string, waitOutLimits bool) (newlyTracked bool, err error) {
	last, err := p.Ledger.Poll(ctx, repo)
	if err != nil {
		return false, err
	}
	c := &cycle{
		Poller: p, repo: repo, waitOutLimits: waitOutLimits, cursor: decodeCursor(last.Cursor), policy: &p.Ledger.Global().Policy,
		pullObjects: map[int]gjson.Result{}, mayBecomeTracked: map[int]bool{}, releasing: map[int]bool{},
	}
	if err := c.read(ctx); err != nil {
		return false, err
	}
	next := spec.Poll{Repo: repo, Cursor: string(marshal(c.cursor)), At: p.Now().UTC(), Error: c.unreadSources(), Quota: p.Client.Quota()}
	if err := c.commit(ctx, next); err != nil {
		return false, fmt.Errorf("record its events: %w", err)
	}
	switch next.Error {
	case last.Error:
	case "":
		p.Log.Info("polling works again", "repo", repo)
	default:
		p.Log.Warn("polling is incomplete", "repo", repo, "why", next.Error)
	}
	tracked, err := c.tracked(ctx)
	return slices.ContainsFunc(tracked, func(number int) bool { return !c.pull(number).ReadInFull }), err
}

// recordFailure leaves the cursor where it was. A failure is logged once, however long it lasts.
func (p *Poller) recordFailure(ctx context.Context, repo string, failure error) {
	poll, err := p.Ledger.Poll(ctx, repo)
	if poll.Error != failure.Error() {
		p.Log.Warn("polling failed", "repo", repo, "why", failure)
	}
	if err == nil {
		poll.Repo, poll.Error, poll.Quota = repo, failure.Error(), p.Client.Quota()
		_, err = p.Ledger.SubmitPoll(ctx, poll)
	}
	if err != nil && ctx.Err() == nil {
		p.Log.Warn("could not record that polling failed", "repo", repo, "why", err)
	}
}
