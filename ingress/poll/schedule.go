package poll

import (
	"context"
	"slices"
	"sync"
	"time"

	"loop/ingress/github"
	"loop/spec"
)

const (
	// maxBackoff is the longest wait, in poll intervals, after GitHub has refused to show a repository.
	maxBackoff = 8
	// idlePerInterval is how many repositories with no work are polled in one interval. More are polled
	// less often. By default that makes 400 requests a minute, of the 900 that GitHub allows.
	idlePerInterval = 40
	// backlogPause lets the agents of one part of the backlog start before the next part is read.
	backlogPause = 2 * time.Second
)

// Run polls each repository at its own pace until ctx ends. Failures are recorded and tried again.
func (p *Poller) Run(ctx context.Context) error {
	var all sync.WaitGroup
	for i, repo := range p.Config.Repos {
		if p.Config.Poll.Interval.Duration == 0 {
			break
		}
		w, cycled := &watcher{Poller: p, repo: repo, waitOutLimits: true}, make(spec.Wakeup, 1)
		all.Go(func() { w.keepCycling(ctx, time.Duration(i)*p.Config.Poll.Interval.Duration/idlePerInterval, cycled) })
		all.Go(func() { w.keepReadingDetails(ctx, cycled) })
	}
	p.keepInquiring(ctx)
	all.Wait()
	return nil
}

// keepCycling runs a cycle at intervals, and whenever a quick look finds news. An idle repository waits for its first.
func (w *watcher) keepCycling(ctx context.Context, firstWait time.Duration, cycled spec.Wakeup) {
	interval, refusals := w.Config.Poll.Interval.Duration, 0
	if w.hasWork() {
		firstWait = 0
	}
	regular := time.NewTimer(firstWait)
	defer regular.Stop()
	for {
		early := false
		select {
		case <-ctx.Done():
			return
		case <-regular.C:
		case <-w.nextLook():
			early = w.look(ctx)
			if !early {
				continue
			}
		}
		more, err := w.cycle(ctx, early)
		if err == nil {
			w.cycledOnTime.CompareAndSwap(false, !early)
			cycled.Send()
		}
		if github.Status(err)/100 == 4 {
			refusals++
		} else {
			refusals = 0
		}
		wait := spec.Backoff(interval, maxBackoff*interval, 1+refusals) // the first refusal already doubles it
		switch {
		case more:
			regular.Reset(backlogPause)
		case early:
		case w.hasWork():
			regular.Reset(wait)
		default:
			regular.Reset(max(wait, time.Duration(len(w.Config.Repos))*interval/idlePerInterval))
		}
	}
}

// cycle runs one cycle, and reports whether more of the backlog can be read now.
func (w *watcher) cycle(ctx context.Context, early bool) (more bool, err error) {
	w.last = nil
	c, err := w.begin(ctx)
	if err == nil {
		c.early = early
		more, err = runCycle(ctx, c)
		if early {
			w.allowance.spend(w.Now(), c.spent)
		}
	}
	w.looked = nil
	if err != nil {
		w.recordFailure(ctx, err)
		return false, err
	}
	w.last = c.cursor
	return more, nil
}

func (w *watcher) keepReadingDetails(ctx context.Context, cycled spec.Wakeup) {
	for more, onTime := false, false; ; {
		select {
		case <-ctx.Done():
			return
		case <-cycled:
		}
		onTime = w.cycledOnTime.Swap(false) || onTime && more
		c, err := w.begin(ctx)
		more = false
		if err == nil {
			if more, err = readDetails(ctx, c); !onTime { // the quick look pays for what only it has caused
				w.allowance.spend(w.Now(), c.spent)
			}
		}
		if err != nil {
			w.recordFailure(ctx, err)
		} else if more {
			cycled.Send()
		}
	}
}

// hasWork reports whether an open item, or one of its pull requests, is in the repository.
func (w *watcher) hasWork() bool {
	known := w.Ledger.Global().FindRepo(w.repo)
	return known != nil && slices.ContainsFunc(w.Ledger.OpenItems(), func(it *spec.Item) bool {
		return it.Ref.Repo() == known.Name || slices.ContainsFunc(it.Pulls, func(pull spec.Ref) bool { return pull.Repo() == known.Name })
	})
}
