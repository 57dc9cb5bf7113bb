package outbox

import (
	"cmp"
	"context"
	"sync"
	"time"

	"loop/dispatch"
	"loop/spec"
)

const (
	// ledgerPause is the wait after a failed commit, as on a full disk.
	ledgerPause = time.Second
	// maxSleep bounds how late a post is after the clock jumps or the machine sleeps.
	maxSleep = time.Minute
	// Each pass reads every post, so changes are gathered for this long for each post that waits.
	gatherPerPost = 20 * time.Microsecond

	// After this many failures in a row, a repository's notices and reactions are tried
	// one at a time, with a pause that doubles. An outage then costs few requests and events.
	failuresBeforePause = 3
	minPause, maxPause  = 500 * time.Millisecond, 30 * time.Second
)

// Run sends posts as they fall due until ctx ends.
func (o *Outbox) Run(ctx context.Context) error { return o.run(ctx, false) }

// RunVerbs is Run for the verbs' writes alone.
func (o *Outbox) RunVerbs(ctx context.Context) error { return o.run(ctx, true) }

// run sends posts. One waits only for another in its own repository that is at least as
// urgent, so a repository that hangs holds up no other, and a notice no question.
func (o *Outbox) run(ctx context.Context, onlyVerbs bool) error {
	changed := make(spec.Wakeup, 1)
	defer o.Ledger.Subscribe(func(c spec.Change) {
		if c.Posts {
			changed.Send()
		}
	})()
	var senders sync.WaitGroup
	defer senders.Wait()

	underWay, finished := map[*spec.Post]bool{}, make(chan *spec.Post)
	var writeWait map[bool]time.Duration // by whether it is for a reaction
	mustWait := func(post *spec.Post) time.Duration {
		for other := range underWay {
			if other.Alert || post.Alert { // notify.command runs one at a time, and beside all else
				if other.Alert && post.Alert {
					return maxSleep
				}
				continue
			}
			bothVerbsOrNeither := (other.Write == nil) == (post.Write == nil)
			outranked := dispatch.Priority(other) <= dispatch.Priority(post) && (bothVerbsOrNeither || other.Write != nil)
			if other.ID == post.ID || other.Item.Repo() == post.Item.Repo() && outranked {
				return maxSleep
			}
		}
		switch {
		case post.Write != nil:
			return 0
		case onlyVerbs:
			return maxSleep
		case post.Alert:
			return 0
		}
		// It waits here and not in the client, where it could go out of date unseen.
		if wait := writeWait[post.Reaction != ""]; wait > 0 {
			return wait
		}
		return o.pauseOf(post)
	}
	for ctx.Err() == nil {
		if err := o.dropOutdated(ctx, underWay); err != nil {
			o.waitForLedger(ctx, err)
		}
		writeWait = map[bool]time.Duration{false: o.GitHub.WriteWait(false), true: o.GitHub.WriteWait(true)}
		post, sleep := o.next(mustWait)
		if post != nil {
			underWay[post] = true
			sending := ctx
			if post.Write == nil {
				sending = spec.WithoutWaiting(ctx)
			}
			senders.Go(func() {
				if err := o.send(sending, post); err != nil {
					o.waitForLedger(ctx, err)
				}
				select {
				case finished <- post:
				case <-ctx.Done():
				}
			})
			continue
		}
		select {
		case post := <-finished:
			delete(underWay, post)
		case <-changed:
			_ = spec.Sleep(ctx, gatherPerPost*time.Duration(len(o.Ledger.Posts()))) // the loop sees if ctx has ended
		case <-time.After(sleep):
		case <-ctx.Done():
		}
	}
	return nil
}

// waitForLedger pauses after an error of the ledger, unless ctx has ended.
func (o *Outbox) waitForLedger(ctx context.Context, err error) {
	if ctx.Err() == nil {
		o.Log.Warn("waiting for the ledger", "error", err)
		_ = spec.Sleep(ctx, ledgerPause)
	}
}

// Step tries the most urgent post that is due, and reports whether there was
// one. An error means that the outcome is not recorded yet: step again later.
func (o *Outbox) Step(ctx context.Context) (bool, error) {
	if err := o.dropOutdated(ctx, nil); err != nil {
		return false, err
	}
	post, _ := o.next(func(*spec.Post) time.Duration { return 0 })
	if post == nil {
		return false, nil
	}
	return true, o.send(ctx, post)
}

// Drain tries once each post but a verb's that is due, and returns. One that GitHub does
// not take is no error: it stays in the ledger for the next run.
func (o *Outbox) Drain(ctx context.Context) error {
	tried := map[string]bool{}
	for {
		if err := o.dropOutdated(ctx, nil); err != nil {
			return err
		}
		post, _ := o.next(func(p *spec.Post) time.Duration {
			if tried[p.ID] || p.Write != nil {
				return maxSleep
			}
			return 0
		})
		if post == nil {
			return nil
		}
		tried[post.ID] = true
		if err := o.send(ctx, post); err != nil {
			return err
		}
	}
}

// dropOutdated reports the posts that are no longer wanted, other than those under way.
func (o *Outbox) dropOutdated(ctx context.Context, underWay map[*spec.Post]bool) error {
	var events []spec.Event
	global, now := o.Ledger.Global(), o.Now()
	for _, post := range o.Ledger.Posts() {
		var it, on *spec.Item
		if post.Reaction == "" && post.Write == nil {
			var err error
			if it, err = o.Ledger.Item(ctx, post.Item); err != nil {
				return err
			}
			if on, err = o.Ledger.Item(ctx, post.About.On); err != nil {
				return err
			}
		}
		if !dispatch.IsOutdated(global, it, on, post, now) || underWay[post] {
			continue
		}
		o.mu.Lock()
		_, unreported := o.unreported[post.ID]
		o.mu.Unlock()
		if !unreported {
			events = append(events, spec.Event{Source: spec.SourceLoop, Kind: spec.PostOutdated, Item: post.Item, Data: spec.Data{Post: &spec.PostReport{ID: post.ID}}})
		}
	}
	if len(events) == 0 {
		return nil
	}
	_, err := o.Ledger.Submit(ctx, events...)
	return err
}

// trouble is a run of failed writes in one repository.
type trouble struct {
	failures int
	pause    spec.Wait
}

func (o *Outbox) noteOutcome(post *spec.Post, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	repo := post.Item.Repo()
	if err == nil || o.GitHub.Permanent(err) {
		delete(o.troubles, repo)
		return
	}
	t := trouble{failures: o.troubles[repo].failures + 1}
	if t.failures >= failuresBeforePause {
		t.pause = spec.WaitFor(o.Now(), spec.Backoff(minPause, maxPause, 1+t.failures-failuresBeforePause))
	}
	o.troubles[repo] = t
}

func (o *Outbox) pauseOf(post *spec.Post) time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.troubles[post.Item.Repo()].pause.Left(o.Now())
}

// next returns the most urgent post that is due, or else how long to sleep. mustWait adds a wait of the caller's.
func (o *Outbox) next(mustWait func(*spec.Post) time.Duration) (best *spec.Post, sleep time.Duration) {
	posts, global, now := o.Ledger.Posts(), o.Ledger.Global(), o.Now()
	var forBudget [dispatch.PriorityReaction + 1]time.Duration
	for priority := range forBudget {
		forBudget[priority] = dispatch.BudgetWait(global, priority, now)
	}
	sleep = maxSleep
	for _, post := range posts {
		if best != nil && !outranks(post, best) {
			continue
		}
		left := max(post.Backoff.Left(now), forBudget[dispatch.Priority(post)])
		if left == 0 {
			left = mustWait(post)
		}
		if left > 0 {
			sleep = min(sleep, left)
		} else {
			best = post
		}
	}
	return best, sleep
}

// outranks orders posts by priority, and puts what keeps failing after what does not.
func outranks(a, b *spec.Post) bool {
	return cmp.Or(cmp.Compare(dispatch.Priority(a), dispatch.Priority(b)), cmp.Compare(a.Failures, b.Failures)) < 0
}
