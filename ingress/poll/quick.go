package poll

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"loop/dispatch"
	"loop/ingress/github"
	"loop/spec"
)

// A quick look asks for the first page of a few lists, which is free while they stay as they are.
// It commits nothing. If it sees something that an agent may be waiting for, a cycle runs at once.

const (
	// The looks of all repositories, and the cycles that they start, spend hourlyAllowance of the quota. With the last cycle's share, that is under 500.
	hourlyAllowance = 470
	// Up to freeAllowance they go at full speed. The rest is spread over the hour.
	freeAllowance = 350
	// Past pullsAllowance they look only for conversation comments.
	pullsAllowance = 150
	// lookGap is the least time for each repository with an agent, which keeps all their looks within 300 requests a minute.
	lookGap = 600 * time.Millisecond
	// lookTimeout keeps a look that hangs from putting off the next cycle.
	lookTimeout = 10 * time.Second
)

// allowance is the quota that quick looks have spent.
type allowance struct {
	mu    sync.Mutex
	spent []time.Time // in the last hour
	pause spec.Wait
}

func (a *allowance) spend(now time.Time, requests int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spent = append(a.spent, slices.Repeat([]time.Time{now}, requests)...)
	if len(a.spent) > freeAllowance && requests > 0 {
		a.pause = spec.WaitFor(now, a.pause.Left(now)+time.Duration(requests)*time.Hour/(hourlyAllowance-freeAllowance))
	}
}

// state returns how much was spent in the last hour, and whether the looks have to pause.
func (a *allowance) state(now time.Time) (spent int, paused bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spent = slices.DeleteFunc(a.spent, func(at time.Time) bool { return spec.WaitFor(at, time.Hour).Left(now) == 0 })
	return len(a.spent), a.pause.Left(now) > 0
}

// nextLook fires when the next look is due. It is nil if there are none.
func (w *watcher) nextLook() <-chan time.Time {
	quick := w.Config.Poll.Quick.Duration
	if quick == 0 || quick >= w.Config.Poll.Interval.Duration || w.last == nil {
		return nil
	}
	repos := map[string]bool{}
	for _, it := range w.Ledger.OpenItems() {
		repos[it.Ref.Repo()] = true
	}
	return time.After(max(quick, time.Duration(len(repos)-1)*lookGap))
}

// look reports whether there is news for an item that has work.
func (w *watcher) look(ctx context.Context) (news bool) {
	spent, paused := w.allowance.state(w.Now())
	if paused || !w.hasWork() {
		return false
	}
	c := w.newCycle(w.last)
	if c.loadWork(ctx) != nil {
		return false
	}
	isNew := func(f *feed, row gjson.Result) bool {
		return !f.hasSeen(row, "updated_at") && !row.Get("updated_at").Time().Before(later(f.Newest.Add(-overlap), c.cursor.Since))
	}
	news = c.lookAt(ctx, &c.cursor.Comments, c.commentsAddress(), func(row gjson.Result) bool {
		author, body, number := row.Get("user.login").Str, row.Get("body").Str, numberIn(row.Get("issue_url"))
		if c.isWithheld(number) && !isStop(c.commandIn(row)) {
			return false // an early cycle would only fail again
		}
		return isNew(&c.cursor.Comments, row) && dispatch.Steers(c.policy, author, body) &&
			(c.owners[number] != "" || c.commandIn(row) != "")
	})
	if news || len(c.tracked) == 0 || spent > pullsAllowance {
		return news
	}
	return c.lookAt(ctx, &c.cursor.Inline, c.inlineAddress(), func(row gjson.Result) bool {
		return isNew(&c.cursor.Inline, row) && c.isTracked(numberIn(row.Get("pull_request_url")))
	}) || c.lookAt(ctx, &c.cursor.PullList, c.pullsAddress(), func(row gjson.Result) bool { // a review shows only as a change to its pull request
		number := int(row.Get("number").Int())
		return c.isTracked(number) && row.Get("updated_at").Time().After(c.pull(number).Updated)
	})
}

// lookAt reports whether a feed's first page has changed, and has a row that is news. It keeps the page for the next cycle.
func (c *cycle) lookAt(ctx context.Context, f *feed, address string, isNews func(row gjson.Result) bool) bool {
	address, etag := withPageSize(address, pageSize), f.ETag
	if page, ok := c.looked[address]; ok {
		etag = page.ETag
	}
	ctx, cancel := context.WithTimeout(spec.WithoutWaiting(ctx), lookTimeout)
	defer cancel()
	page, err := c.Client.Get(ctx, address, etag)
	if page.Unchanged {
		return false
	}
	c.allowance.spend(c.Now(), 1)
	if err != nil {
		return false // the next cycle reports it
	}
	if c.looked == nil {
		c.looked = map[string]github.Page{}
	}
	c.looked[address] = page
	return slices.ContainsFunc(gjson.ParseBytes(page.Body).Array(), isNews)
}
