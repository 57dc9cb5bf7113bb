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
	githubTime   time.Time // the date of GitHub's last answer
	answeredAt   time.Time // the same moment by this machine's clock
	user         allowance // of a token; an App has one for each installation
	writes       rateLimit // the last that only a write met
	postWait     spec.Wait // holds back posts; a reaction never sets it
	reactionWait spec.Wait // holds back reactions
}

// allowance is what GitHub counts apart for each user and each installation. The pacer's lock guards it.
type allowance struct {
	whose string // added to a limit's name
	quota spec.Quota
	all   rateLimit // the last that held every request
}

type rateLimit struct {
	name     string
	wait     spec.Wait
	backoffs int // how often in a row it named no time to wait
}

// longestLimit returns the rate limit that holds a kind of request for longest, even if it has ended. The caller holds p.mu.
func (p *pacer) longestLimit(a *allowance, kind requestKind, now time.Time) *rateLimit {
	if kind != read && p.writes.wait.Left(now) > a.all.wait.Left(now) {
		return &p.writes
	}
	return &a.all
}

// turnOf returns the wait that spaces out a kind of write. The caller holds p.mu.
func (p *pacer) turnOf(kind requestKind) spec.Wait {
	if kind == reaction {
		return p.reactionWait
	}
	return p.postWait
}

// WriteWait is how long a post, or a reaction, would now wait for its turn and for the rate limits.
// Of an App's installations, it speaks for the one that is free first.
func (c *Client) WriteWait(isReaction bool) time.Duration {
	t, kind := c.transport(), post
	if isReaction {
		kind = reaction
	}
	p, allowances := t.pace, t.allowances()
	p.mu.Lock()
	defer p.mu.Unlock()
	limited := longestWait
	for _, a := range allowances {
		limited = min(limited, p.longestLimit(a, kind, p.now()).wait.Left(p.now()))
	}
	return max(limited, p.turnOf(kind).Left(p.now()))
}

// Limits returns GitHub's rate limits that are in force.
func (c *Client) Limits() (limits []spec.Limit) {
	t := c.transport()
	p, allowances := t.pace, t.allowances()
	p.mu.Lock()
	defer p.mu.Unlock()
	add := func(limit rateLimit) {
		if limit.wait.Left(p.now()) > 0 {
			limits = append(limits, spec.Limit{What: limit.name, Until: limit.wait.Until})
		}
	}
	for _, a := range allowances {
		add(a.all)
	}
	add(p.writes)
	return limits
}

// Quota is the primary limit as last seen; zero if the server has none.
// Of an App's installations, it is that of the one with the least left.
func (c *Client) Quota() (least spec.Quota) {
	t := c.transport()
	allowances := t.allowances()
	t.pace.mu.Lock()
	defer t.pace.mu.Unlock()
	for _, a := range allowances {
		if least.Limit == 0 || a.quota.Limit > 0 && a.quota.Remaining < least.Remaining {
			least = a.quota
		}
	}
	return least
}

// QuotaOf is the primary limit that a repository's requests count against, as last seen.
func (c *Client) QuotaOf(repo string) spec.Quota {
	t := c.transport()
	if t.app == nil {
		return c.Quota()
	}
	in := t.app.known.at(repoAddress(repo)).installation
	if in == nil {
		return spec.Quota{}
	}
	t.pace.mu.Lock()
	defer t.pace.mu.Unlock()
	return in.allowance.quota
}

// clock is Client.Clock.
func (p *pacer) clock() (now time.Time, known bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.githubTime.Add(p.now().Sub(p.answeredAt)), !p.githubTime.IsZero()
}

// waitTurn returns when the request may be sent. interval is the least time between two posts.
func (p *pacer) waitTurn(ctx context.Context, a *allowance, kind requestKind, interval time.Duration) error {
	for {
		wait, err := p.claimTurn(ctx, a, kind, interval)
		if wait == 0 || err != nil {
			return err
		}
		if err := p.sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// claimTurn lets the request go, or says how long to wait before asking again.
func (p *pacer) claimTurn(ctx context.Context, a *allowance, kind requestKind, interval time.Duration) (time.Duration, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	if limit := p.longestLimit(a, kind, now); limit.wait.Left(now) > 0 {
		if !spec.MayWait(ctx, limit.wait.Left(now)) {
			return 0, &LimitError{limit.name, limit.wait.Until}
		}
		return limit.wait.Left(now), nil
	}
	if kind == read || interval == 0 {
		return 0, nil
	}
	if wait := p.turnOf(kind).Left(now); wait > 0 {
		return wait, nil
	}
	if kind == post {
		p.postWait = spec.WaitFor(now, interval)
	}
	p.reactionWait = spec.WaitFor(now, reactionGap*interval)
	return 0, nil
}

// observe reads the quota, the time and any rate limit from an answer. It returns an error if a limit refused the request.
func (p *pacer) observe(a *allowance, kind requestKind, status int, header http.Header, refusal string) *LimitError {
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
		a.quota = spec.Quota{Limit: limit, Remaining: remaining, Reset: reset}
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

	// GitHub limits content apart from requests, so a write's refusal holds no read: comments must still come in.
	limit, name, wait := &a.all, "GitHub's secondary rate limit"+a.whose, time.Duration(0)
	if kind != read && !spent {
		limit, name = &p.writes, "GitHub's secondary rate limit on writes"
	}
	switch {
	case refused && hasRetryAfter:
		wait = time.Duration(min(max(retryAfter, 1), int(longestWait.Seconds()))) * time.Second
	case spent && hasReset && untilReset > 0:
		name, wait = "GitHub's hourly rate limit"+a.whose, min(untilReset, longestWait)
	case refused && limit.wait.Left(now) > 0: // sent before another request met the limit
	case refused:
		limit.backoffs++
		wait = spec.Backoff(firstBackoff, longestWait, limit.backoffs)
	case limit.wait.Left(now) == 0:
		limit.backoffs = 0
	}
	if wait > limit.wait.Left(now) {
		limit.name, limit.wait = name, spec.WaitFor(now, wait)
		p.log.Warn("waiting for "+name, "until", limit.wait.Until)
	}
	if !refused {
		return nil
	}
	return &LimitError{limit.name, limit.wait.Until}
}
