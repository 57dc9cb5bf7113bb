// Package poll reads GitHub's REST API into the same events as its webhooks.
//
// A cycle is all or nothing. It notes GitHub's time, reads every source, and
// commits what happened up to that time, in order, with the new cursor. Sources
// are read with overlap, and the ledger drops what it already has.
package poll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"loop/ingress/github"
	"loop/spec"
	"loop/spec/config"
)

// maxBackoff is how many intervals at most a repository that GitHub refuses is left alone.
const maxBackoff = 8

// Options configure a Poller.
type Options struct {
	Ledger spec.Ledger
	Client *github.Client
	Config *config.Config
	Now    func() time.Time // nil means the real clock
	Log    *slog.Logger
}

// Poller polls the configured repositories. All its state is in the ledger.
type Poller struct{ Options }

// New builds a poller. The ledger must have the policy before it is used.
func New(o Options) *Poller {
	if o.Now == nil {
		o.Now = time.Now
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return &Poller{o}
}

// Run polls each repository at its own pace until ctx ends. Failures are recorded and tried again.
func (p *Poller) Run(ctx context.Context) error {
	var all sync.WaitGroup
	if p.Config.Poll.Interval.Duration > 0 {
		for _, repo := range p.Config.Repos {
			all.Go(func() { p.watch(ctx, repo) })
		}
	}
	<-ctx.Done()
	all.Wait()
	return nil
}

func (p *Poller) watch(ctx context.Context, repo string) {
	intervals := 1
	for {
		if err := p.step(ctx, repo, true); err == nil || github.Status(err)/100 != 4 {
			intervals = 1
		} else {
			intervals = min(2*intervals, maxBackoff)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Duration(intervals) * p.Config.Poll.Interval.Duration):
		}
	}
}

// Once polls every repository once, side by side. Its error has a line for each that failed.
func (p *Poller) Once(ctx context.Context) error {
	failures := make([]error, len(p.Config.Repos))
	var all sync.WaitGroup
	for i, repo := range p.Config.Repos {
		all.Go(func() { failures[i] = p.Step(ctx, repo) })
	}
	all.Wait()
	return errors.Join(failures...)
}

// Step polls one configured repository once, on the caller's goroutine.
func (p *Poller) Step(ctx context.Context, repo string) error { return p.step(ctx, repo, false) }

// step is Step. A patient one sits out a long rate limit where it stands, so
// that a catch-up that needs more than an hour's quota still ends.
func (p *Poller) step(ctx context.Context, repo string, patient bool) error {
	joined, err := p.runCycle(ctx, repo, patient)
	if err == nil && joined {
		_, err = p.runCycle(ctx, repo, patient)
	}
	if err == nil {
		return nil
	}
	if ctx.Err() == nil {
		p.recordFailure(ctx, repo, err)
	}
	return fmt.Errorf("poll %s: %w", repo, err)
}

// runCycle reports whether what it committed brought in a pull request that it has not read in full.
func (p *Poller) runCycle(ctx context.Context, repo string, patient bool) (joined bool, err error) {
	last, err := p.Ledger.Poll(ctx, repo)
	if err != nil {
		return false, err
	}
	c := newCycle(p, repo, last.Cursor, patient)
	if err := c.read(ctx); err != nil {
		return false, err
	}
	next := spec.Poll{Repo: repo, Cursor: c.cursor.encode(), At: p.Now().UTC(), Error: c.shortfall(), Quota: p.Client.Quota()}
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
	for _, number := range tracked {
		joined = joined || !c.pull(number).Followed
	}
	return joined, err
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
