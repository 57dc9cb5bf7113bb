package poll

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
)

const (
	// requestTimeout lets a request wait out the usual minute of a secondary rate limit without reporting a failure.
	requestTimeout = 2 * time.Minute
	// A short cycle that fails is simply run again. Once one has made longCycle requests, each request is tried maxTries times.
	longCycle, maxTries = 12, 3
)

// request makes one call. A long rate limit fails it, unless the cycle waits out limits: then it records the failure and waits.
func (c *cycle) request(ctx context.Context, call func(context.Context) (github.Page, error)) (github.Page, error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	page, err := call(limited)
	c.requests++
	if !page.Unchanged {
		c.spent++
	}
	if c.waitOutLimits && github.Limited(err) {
		c.recordFailure(ctx, err)
		return call(ctx)
	}
	return page, err
}

// get reads one page. If the quick look has read it, and it has not changed since, that costs no quota.
func (c *cycle) get(ctx context.Context, address, etag string) (page github.Page, err error) {
	var looked github.Page
	if !c.forDetails {
		looked = c.looked[address]
	}
	for try := 1; ; try++ {
		page, err = c.request(ctx, func(ctx context.Context) (github.Page, error) {
			return c.Client.Get(ctx, address, cmp.Or(looked.ETag, etag))
		})
		mayPass := err != nil && ctx.Err() == nil && github.Status(err)/100 != 4 && !github.Limited(err)
		if !mayPass || try == maxTries || c.requests <= longCycle && !isTimeout(err) {
			break
		}
	}
	if page.Unchanged && looked.ETag != "" && looked.ETag != etag {
		return looked, nil
	}
	return page, err
}

// isTimeout reports that GitHub gave up on building an answer.
func isTimeout(err error) bool {
	return github.Status(err) == http.StatusBadGateway || github.Status(err) == http.StatusGatewayTimeout
}

// path is an address under the repository.
func (c *cycle) path(format string, args ...any) string {
	return "repos/" + c.cursor.Name + "/" + fmt.Sprintf(format, args...)
}

// object reads one thing. If it is gone, the result is empty and there is no error.
func (c *cycle) object(ctx context.Context, address string) (gjson.Result, error) {
	page, err := c.get(ctx, address, "")
	if github.Gone(err) {
		return gjson.Result{}, c.checkAccess(ctx)
	}
	return gjson.ParseBytes(page.Body), err
}

// checkAccess follows a 404, which can mean "deleted" or "no access". It fails if the repository cannot be read.
func (c *cycle) checkAccess(ctx context.Context) error {
	_, err := c.repoPage(ctx, c.cursor.Name)
	return err
}

func (c *cycle) repoPage(ctx context.Context, name string) (github.Page, error) {
	return c.request(ctx, func(ctx context.Context) (github.Page, error) { return c.Client.RepoPage(ctx, name, c.cursor.ETag) })
}
