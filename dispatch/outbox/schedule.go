package outbox

import (
	"context"
	"sync"
	"time"

	"loop/spec"
)

const (
	// ledgerPause is the wait after a failed commit, as on a full disk.
	ledgerPause = time.Second
	// maxSleep bounds how late a post is after the clock jumps or the machine sleeps.
	maxSleep = time.Minute
)

// lane has one request under way at most, so that a repository that hangs holds
// up no other, and a reaction that waits its turn no notice.
type lane struct {
	repo    string
	notices bool
}

func laneOf(p *spec.Post) lane { return lane{p.Item.Repo(), p.Notice != ""} }

// Run sends posts as they fall due until ctx ends.
func (o *Outbox) Run(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	defer o.Ledger.Subscribe(func(c spec.Change) {
		if c.Posts {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})()
	var senders sync.WaitGroup
	defer senders.Wait()

	busy, freed := map[lane]bool{}, make(chan lane)
	for ctx.Err() == nil {
		post, sleep := o.next(func(p *spec.Post) bool { return busy[laneOf(p)] })
		if post != nil {
			busy[laneOf(post)] = true
			senders.Go(func() {
				o.sendOrPause(ctx, post)
				select {
				case freed <- laneOf(post):
				case <-ctx.Done():
				}
			})
			continue
		}
		select {
		case free := <-freed:
			delete(busy, free)
		case <-changed:
		case <-time.After(sleep):
		case <-ctx.Done():
		}
	}
	return nil
}

func (o *Outbox) sendOrPause(ctx context.Context, post *spec.Post) {
	if err := o.send(ctx, post); err != nil && ctx.Err() == nil {
		o.Log.Warn("waiting for the ledger", "error", err)
		select {
		case <-time.After(ledgerPause):
		case <-ctx.Done():
		}
	}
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

// Drain tries once each post that is due, and returns. One that GitHub does
// not take is no error: it stays in the ledger for the next run.
func (o *Outbox) Drain(ctx context.Context) error {
	tried := map[string]bool{}
	for {
		post, _ := o.next(func(p *spec.Post) bool { return tried[p.ID] })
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
	o.mu.Lock()
	if o.doubtful == nil || len(posts) == 0 { // the first look, or a chance to forget
		o.doubtful = make(map[string]bool, len(posts))
		for _, post := range posts {
			o.doubtful[post.ID] = true
		}
	}
	o.mu.Unlock()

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

// outranks puts notices before reactions, and what keeps failing after what does not.
func outranks(a, b *spec.Post) bool {
	if (a.Notice != "") != (b.Notice != "") {
		return a.Notice != ""
	}
	return a.Failures < b.Failures
}
