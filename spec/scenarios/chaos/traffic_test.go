//go:build chaos

package chaos

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"loop/ingress/github/fake"
)

// traffic is a sender for each thread. One sends its webhooks in order, each until it gets a 202.
type traffic struct {
	*rig
	rng     *rand.Rand
	queues  []chan fake.Webhook
	senders sync.WaitGroup

	unanswered, redelivered atomic.Int64
}

// startTraffic makes room for a number of webhooks, so that writing one never waits for the daemon.
func (r *rig) startTraffic(room int) *traffic {
	tr := &traffic{rig: r, rng: random(r.t)}
	for range r.threads {
		queue := make(chan fake.Webhook, room)
		tr.queues = append(tr.queues, queue)
		tr.senders.Go(func() {
			for {
				select {
				case h := <-queue:
					tr.redelivered.Add(int64(r.deliver(h)))
					tr.unanswered.Add(-1)
				case <-r.t.Context().Done():
					return
				}
			}
		})
	}
	r.t.Cleanup(tr.senders.Wait)
	return tr
}

func (tr *traffic) send(thread int, h fake.Webhook) {
	tr.unanswered.Add(1)
	tr.queues[thread] <- h
}

// write puts n comments on random threads, each after a pause of up to gap.
func (tr *traffic) write(n int, gap time.Duration) {
	for range n {
		time.Sleep(between(tr.rng, 0, gap))
		i := tr.rng.IntN(len(tr.threads))
		tr.send(i, tr.comment(tr.threads[i]))
	}
}

// flush waits for every 202.
func (tr *traffic) flush() {
	tr.t.Helper()
	tr.Wait("every webhook's 202", func() bool { return tr.unanswered.Load() == 0 })
}
