package github

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"loop/spec"
)

const (
	// firstBackoff is GitHub's least wait after a limit that names no time. It doubles up to longestWait.
	firstBackoff = time.Minute
	// longestWait is the primary limit's window; a header that asks for more is wrong.
	longestWait = time.Hour
	// reactionRation is half of the 500 pieces of content that GitHub allows in
	// an hour. After that many writes of any kind, the rest is kept for posts.
	reactionRation = 250
	// reactionGap is how many write intervals of quiet a reaction needs. At the
	// default interval, all writes together then stay under GitHub's 80 a minute.
	reactionGap = 2
)

type class int

const (
	read class = iota
	post
	reaction
)

func classify(req *http.Request) class {
	switch {
	case req.Method == http.MethodGet || req.Method == http.MethodHead:
		return read
	case strings.HasSuffix(req.URL.Path, "/reactions"):
		return reaction
	}
	return post
}

// pacer says when a request may go.
type pacer struct {
	interval time.Duration
	now      func() time.Time
	sleep    func(context.Context, time.Duration) error
	log      *slog.Logger

	mu      sync.Mutex
	quota   spec.Quota
	date    time.Time     // GitHub's, in its last answer
	dateAt  time.Time     // ours, at that answer
	limit   string        // the last limit met
	limited spec.Wait     // how long it holds
	backoff time.Duration // the last wait that we chose ourselves
	posted  spec.Wait     // holds back posts; a reaction never sets it
	written spec.Wait     // holds back reactions
	writes  []time.Time   // the latest, at most reactionRation
}

func (p *pacer) lastQuota() spec.Quota {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.quota
}

// admit waits for the request's turn. A redirect or a second try is not fresh, and has had its turn.
func (p *pacer) admit(ctx context.Context, c class, fresh bool) error {
	if !fresh {
		c = read
	}
	for {
		wait, err := p.take(ctx, c)
		if wait == 0 || err != nil {
			return err
		}
		if err := p.sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// take claims the turn, or says how long to wait before asking again.
func (p *pacer) take(ctx context.Context, c class) (time.Duration, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	if wait := p.limited.Left(now); wait > 0 {
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < wait {
			return 0, &LimitError{p.limit, p.limited.Until}
		}
		return wait, nil
	}
	if c == read || p.interval == 0 {
		return 0, nil
	}
	turn := p.posted
	if c == reaction {
		turn = p.written
		if len(p.writes) == reactionRation {
			if hour := spec.WaitFor(p.writes[0], time.Hour); hour.Left(now) > 0 {
				return 0, &LimitError{"loop's hourly ration of reactions", hour.Until}
			}
		}
	}
	if wait := turn.Left(now); wait > 0 {
		return wait, nil
	}
	if c == post {
		p.posted = spec.WaitFor(now, p.interval)
	}
	p.written = spec.WaitFor(now, reactionGap*p.interval)
	p.writes = append(p.writes[max(0, len(p.writes)+1-reactionRation):], now)
	return 0, nil
}

// observe learns from an answer, and returns the limit if that is what refused the request.
func (p *pacer) observe(status int, header http.Header, refusal string) *LimitError {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	number := func(name string) (int, bool) {
		n, err := strconv.Atoi(header.Get(name))
		return n, err == nil
	}
	remaining, counted := number("X-RateLimit-Remaining")
	epoch, resets := number("X-RateLimit-Reset")
	reset := time.Unix(int64(epoch), 0).UTC()
	if limit, _ := number("X-RateLimit-Limit"); counted && resets {
		p.quota = spec.Quota{Limit: limit, Remaining: remaining, Reset: reset}
	}
	// The reset is on GitHub's clock, which need not be ours, and in whole seconds.
	date, _ := http.ParseTime(header.Get("Date"))
	if !date.IsZero() {
		p.date, p.dateAt = date, now
	}
	untilReset := reset.Sub(cmp.Or(date, now)) + time.Second
	spent := counted && remaining == 0
	retryAfter, told := number("Retry-After")
	refusal = strings.ToLower(refusal)
	refused := status == http.StatusTooManyRequests || status == http.StatusForbidden &&
		(spent || told || strings.Contains(refusal, "rate limit") || strings.Contains(refusal, "rate-limits"))

	limit, wait := "GitHub's secondary rate limit", time.Duration(0)
	switch {
	case refused && told:
		wait = time.Duration(min(max(retryAfter, 1), int(longestWait.Seconds()))) * time.Second
	case spent && resets && untilReset > 0:
		limit, wait = "GitHub's hourly rate limit", min(untilReset, longestWait)
	case refused && p.limited.Left(now) > 0: // sent before another request met the limit
	case refused:
		p.backoff = min(max(2*p.backoff, firstBackoff), longestWait)
		wait = p.backoff
	case p.limited.Left(now) == 0:
		p.backoff = 0
	}
	if wait > p.limited.Left(now) {
		p.limit, p.limited = limit, spec.WaitFor(now, wait)
		p.log.Warn("waiting for "+limit, "until", p.limited.Until)
	}
	if !refused {
		return nil
	}
	return &LimitError{p.limit, p.limited.Until}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
