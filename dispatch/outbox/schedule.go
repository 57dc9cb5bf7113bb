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
)

// Run sends posts as they fall due until ctx ends.
func (o *Outbox) Run(ctx context.Context) error { return o.run(ctx, dispatch.PriorityReaction) }

// RunVerbs is Run for the verbs' writes alone.
func (o *Outbox) RunVerbs(ctx context.Context) error { return o.run(ctx, dispatch.PriorityVerb) }

// run sends the posts whose priority is leastUrgent or more urgent. A post waits only for one in its own
// repository that is at least as urgent, so a repository that hangs holds up no other, and a notice no question.
func (o *Outbox) run(ctx context.Context, leastUrgent int) error {
	changed := make(spec.Wakeup, 1)
	defer o.Ledger.Subscribe(func(c spec.Change) {
		if c.Posts {
			changed.Send()
		}
	})()
	var senders sync.WaitGroup
	defer senders.Wait()

	underWay, finished := map[*spec.Post]bool{}, make(chan *spec.Post)
	mustWait := func(post *spec.Post) bool {
		for other := range underWay {
			if other.Item.Repo() == post.Item.Repo() && dispatch.Priority(other) <= dispatch.Priority(post) {
				return true
			}
		}
		return dispatch.Priority(post) > leastUrgent
	}
	for ctx.Err() == nil {
		post, sleep := o.next(mustWait)
		if post != nil {
			underWay[post] = true
			senders.Go(func() {
				if err := o.send(ctx, post); err != nil && ctx.Err() == nil {
					o.Log.Warn("waiting for the ledger", "error", err)
					_ = spec.Sleep(ctx, ledgerPause)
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
		case <-time.After(sleep):
		case <-ctx.Done():
		}
	}
	return nil
}

// Step tries the most urgent post that is due, and reports whether there was
// one. An error means that the outcome is not recorded yet: step again later.
func (o *Outbox) Step(ctx context.Context) (bool, error) {
	post, _ := o.next(func(*spec.Post) bool { return false })
	if post == nil {
		return false, nil
	}
	return true, o.send(ctx, post)
}

// Drain tries once each notice and reaction that is due, and returns. One that GitHub does
// not take is no error: it stays in the ledger for the next run.
func (o *Outbox) Drain(ctx context.Context) error {
	tried := map[string]bool{}
	for {
		post, _ := o.next(func(p *spec.Post) bool { return tried[p.ID] || p.Write != nil })
		if post == nil {
			return nil
		}
		tried[post.ID] = true
		if err := o.send(ctx, post); err != nil {
			return err
		}
	}
}

// next returns the most urgent post that is due and not skipped, or else how long to sleep.
func (o *Outbox) next(skip func(*spec.Post) bool) (best *spec.Post, sleep time.Duration) {
	posts, now := o.Ledger.Posts(), o.Now()
	sleep = maxSleep
	for _, post := range posts {
		switch left := post.Backoff.Left(now); {
		case skip(post):
		case left > 0:
			sleep = min(sleep, left)
		case best == nil || outranks(post, best):
			best = post
		}
	}
	return best, sleep
}

// outranks orders posts by priority, and puts what keeps failing after what does not.
func outranks(a, b *spec.Post) bool {
	return cmp.Or(cmp.Compare(dispatch.Priority(a), dispatch.Priority(b)), cmp.Compare(a.Failures, b.Failures)) < 0
}
