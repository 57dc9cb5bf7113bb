package poll

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
)

const (
	// pageSize is the most that GitHub gives.
	pageSize = 100
	// smallPageSize is for a list whose full page GitHub cannot build within its 10 seconds.
	smallPageSize = 20
	// overlap is how far before the newest known row a list is read, since rows can appear late.
	overlap = 2 * time.Minute
	// requestTimeout lets a request wait out the usual minute of a secondary rate limit without reporting a failure.
	requestTimeout = 2 * time.Minute
	// maxReadings limits how often a list that keeps changing is read again. A row is
	// missed only if every reading skipped it, and the sweep reads it again.
	maxReadings = 3
)

// request makes one call. A long rate limit fails it, unless the cycle waits out limits: then it records the failure and waits.
func (c *cycle) request(ctx context.Context, call func(context.Context) (github.Page, error)) (github.Page, error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	page, err := call(limited)
	if c.waitOutLimits && errors.As(err, new(*github.LimitError)) {
		c.recordFailure(ctx, c.repo, err)
		return call(ctx)
	}
	return page, err
}

func (c *cycle) get(ctx context.Context, address, etag string) (github.Page, error) {
	return c.request(ctx, func(ctx context.Context) (github.Page, error) { return c.Client.Get(ctx, address, etag) })
}

// path is an address under the repository.
func (c *cycle) path(format string, args ...any) string {
	return "repos/" + c.cursor.Name + "/" + fmt.Sprintf(format, args...)
}

func isGone(err error) bool {
	return github.Status(err) == http.StatusNotFound || github.Status(err) == http.StatusGone
}

// object reads one thing. If it is gone, the result is empty and there is no error.
func (c *cycle) object(ctx context.Context, address string) (gjson.Result, error) {
	page, err := c.get(ctx, address, "")
	if isGone(err) {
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

type query struct {
	address      string
	etag         string
	field        string                      // the rows' place in the answer; empty if it is the array
	isLastWanted func(row gjson.Result) bool // no row after this one is wanted
}

type listing struct {
	unchanged bool
	rows      []gjson.Result
	etag      string // of the first page
}

// wholeETag is the ETag if it covers the whole list: a full page stays the same while the next one grows.
func (l listing) wholeETag() string {
	if len(l.rows) >= pageSize {
		return ""
	}
	return l.etag
}

// list reads all pages. A heavy page can time out every time, which would
// fail every cycle, so after a timeout it asks for small pages.
func (c *cycle) list(ctx context.Context, q query) (listing, error) {
	l, err := c.listWithPageSize(ctx, q, pageSize)
	if status := github.Status(err); status == http.StatusBadGateway || status == http.StatusGatewayTimeout {
		q.etag = "" // an ETag is valid only for its own address
		l, err = c.listWithPageSize(ctx, q, smallPageSize)
		l.etag = ""
	}
	return l, err
}

// listWithPageSize reads pages of one size. Pages are offsets into the list, so an edit or a
// deletion meanwhile can hide a row. It reads again until no page has changed.
func (c *cycle) listWithPageSize(ctx context.Context, q query, size int) (listing, error) {
	separator := "?"
	if strings.Contains(q.address, "?") {
		separator = "&"
	}
	q.address += fmt.Sprintf("%sper_page=%d", separator, size)
	var allRows []gjson.Result
	for range maxReadings {
		l, stable, err := c.readPages(ctx, q)
		if err != nil {
			what, _, _ := strings.Cut(strings.TrimPrefix(q.address, c.path("")), "?")
			return listing{}, fmt.Errorf("list %s: %w", what, err)
		}
		if stable {
			return l, nil
		}
		allRows = slices.Concat(l.rows, allRows)
	}
	return listing{rows: allRows}, nil
}

// readPages reads the list once. It is stable if every page but the last is still the same afterwards.
func (c *cycle) readPages(ctx context.Context, q query) (l listing, stable bool, err error) {
	type visit struct{ address, etag string }
	var visits []visit
	for address, etag := q.address, q.etag; address != ""; etag = "" {
		if slices.ContainsFunc(visits, func(v visit) bool { return v.address == address }) {
			return l, false, errors.New("its pages go round in a circle")
		}
		page, err := c.get(ctx, address, etag)
		if err != nil || page.Unchanged {
			return listing{unchanged: true, etag: etag}, true, err
		}
		rows := gjson.ParseBytes(page.Body)
		if q.field != "" {
			rows = rows.Get(q.field)
		}
		if !rows.IsArray() {
			return l, false, errors.New("the answer is not a list: check github.baseURL and any proxy")
		}
		l.rows = append(l.rows, rows.Array()...)
		visits = append(visits, visit{address, page.ETag})
		address = page.Next
		if q.isLastWanted != nil && len(l.rows) > 0 && q.isLastWanted(l.rows[len(l.rows)-1]) {
			break
		}
	}
	l.etag = visits[0].etag
	for _, v := range visits[:len(visits)-1] {
		if page, err := c.get(ctx, v.address, v.etag); err != nil || page.ETag != v.etag {
			return l, false, err
		}
	}
	return l, true, nil
}

// listOfTicket is list for what belongs to one ticket, which is empty once the ticket is gone.
func (c *cycle) listOfTicket(ctx context.Context, q query) (listing, error) {
	l, err := c.list(ctx, q)
	if isGone(err) {
		return listing{}, c.checkAccess(ctx)
	}
	return l, err
}

// readFeed returns a feed's rows that may be new, newest first, and moves the
// feed past them. The address never changes, or the ETag would be of no use.
func (c *cycle) readFeed(ctx context.Context, f *feed, address, timeField string) ([]gjson.Result, error) {
	floor, etag := f.Newest.Add(-overlap), f.ETag
	if c.sweep { // look further back, for rows that appeared even later than the overlap allows
		floor, etag = earlier(floor, c.cursor.LastSweep.Add(-c.Config.Poll.Sweep.Duration)), ""
	}
	floor = later(floor, c.cursor.Since)
	old := func(row gjson.Result) bool { return row.Get(timeField).Time().Before(floor) }
	l, err := c.list(ctx, query{address: address, etag: etag, isLastWanted: old})
	if err != nil {
		return nil, err
	}
	rows := slices.DeleteFunc(l.rows, old)
	f.ETag = l.etag
	for _, row := range rows {
		f.Newest = later(f.Newest, row.Get(timeField).Time())
	}
	if f.Newest.After(c.cutoff) { // some of it waits for the next cycle
		f.Newest, f.ETag = c.cutoff, ""
	}
	return rows, nil
}

// sinceWatch is the since parameter, a second early in case it means "after".
func (c *cycle) sinceWatch() string {
	return "since=" + c.cursor.Since.Add(-time.Second).Format(time.RFC3339)
}
