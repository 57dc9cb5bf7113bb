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
	// reactionCap is half of the 500 pieces of content that GitHub allows in
	// an hour. After that many writes of any kind, the rest is kept for posts.
	reactionCap = 250
	// reactionGap is how many write intervals of quiet a reaction needs. At the
	// default interval, all writes together then stay under GitHub's 80 a minute.
	reactionGap = 2
)

type requestKind int

const (
	read requestKind = iota
	post
	reaction
)

func classify(req *http.Request) requestKind {
	switch {
	case req.Method == http.MethodGet || req.Method == http.MethodHead:
		return read
	case strings.HasSuffix(req.URL.Path, "/reactions"):
		return reaction
	}
	return post
}

// pacer decides when a request may be sent, by the rate limits and the time since the last write.
type pacer struct {
	now   func() time.Time
	sleep func(context.Context, time.Duration) error
	log   *slog.Logger

	mu           sync.Mutex
	quota        spec.Quota
	githubTime   time.Time   // the date of GitHub's last answer
	answeredAt   time.Time   // the same moment by this machine's clock
	limitName    string      // the last rate limit that was met
	limitWait    spec.Wait   // how long it holds
	backoffs     int         // limits in a row that named no time to wait
	postWait     spec.Wait   // holds back posts; a reaction never sets it
	reactionWait spec.Wait   // holds back reactions
	writes       []time.Time // when the latest were sent; at most reactionCap
}

// waitTurn returns when the request may be sent. interval is the least time between two posts.
func (p *pacer) waitTurn(ctx context.Context, kind requestKind, interval time.Duration) error {
	for {
		wait, err := p.claimTurn(ctx, kind, interval)
		if wait == 0 || err != nil {
			return err
		}
		if err := p.sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// claimTurn lets the request go, or says how long to wait before asking again.
func (p *pacer) claimTurn(ctx context.Context, kind requestKind, interval time.Duration) (time.Duration, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	if wait := p.limitWait.Left(now); wait > 0 {
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < wait {
			return 0, &LimitError{p.limitName, p.limitWait.Until}
		}
		return wait, nil
	}
	if kind == read || interval == 0 {
		return 0, nil
	}
	turn := p.postWait
	if kind == reaction {
		turn = p.reactionWait
		if len(p.writes) == reactionCap {
			if hour := spec.WaitFor(p.writes[0], time.Hour); hour.Left(now) > 0 {
				return 0, &LimitError{"loop's hourly cap on reactions", hour.Until}
			}
		}
	}
	if wait := turn.Left(now); wait > 0 {
		return wait, nil
	}
	if kind == post {
		p.postWait = spec.WaitFor(now, interval)
	}
	p.reactionWait = spec.WaitFor(now, reactionGap*interval)
	p.writes = append(p.writes[max(0, len(p.writes)+1-reactionCap):], now)
	return 0, nil
}

// observe reads the quota, the time and any rate limit from an answer. It returns an error if a limit refused the request.
func (p *pacer) observe(status int, header http.Header, refusal string) *LimitError {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	number := func(name string) (int, bool) {
		n, err := strconv.Atoi(header.Get(name))
		return n, err == nil
	}
	remaining, hasRemaining := number("X-RateLimit-Remaining")
	epoch, hasReset := number("X-RateLimit-Reset")
	reset := time.Unix(int64(epoch), 0).UTC()
	if limit, _ := number("X-RateLimit-Limit"); hasRemaining && hasReset {
		p.quota = spec.Quota{Limit: limit, Remaining: remaining, Reset: reset}
	}
	// The reset is on GitHub's clock, which need not be ours, and in whole seconds.
	date, _ := http.ParseTime(header.Get("Date"))
	if !date.IsZero() {
		p.githubTime, p.answeredAt = date, now
	}
	untilReset := reset.Sub(cmp.Or(date, now)) + time.Second
	spent := hasRemaining && remaining == 0
	retryAfter, hasRetryAfter := number("Retry-After")
	refusal = strings.ToLower(refusal)
	namesLimit := spent || hasRetryAfter || strings.Contains(refusal, "rate limit") || strings.Contains(refusal, "rate-limits")
	refused := status == http.StatusTooManyRequests || status == http.StatusForbidden && namesLimit

	limit, wait := "GitHub's secondary rate limit", time.Duration(0)
	switch {
	case refused && hasRetryAfter:
		wait = time.Duration(min(max(retryAfter, 1), int(longestWait.Seconds()))) * time.Second
	case spent && hasReset && untilReset > 0:
		limit, wait = "GitHub's hourly rate limit", min(untilReset, longestWait)
	case refused && p.limitWait.Left(now) > 0: // sent before another request met the limit
	case refused:
		p.backoffs++
		wait = spec.Backoff(firstBackoff, longestWait, p.backoffs)
	case p.limitWait.Left(now) == 0:
		p.backoffs = 0
	}
	if wait > p.limitWait.Left(now) {
		p.limitName, p.limitWait = limit, spec.WaitFor(now, wait)
		p.log.Warn("waiting for "+limit, "until", p.limitWait.Until)
	}
	if !refused {
		return nil
	}
	return &LimitError{p.limitName, p.limitWait.Until}
}
