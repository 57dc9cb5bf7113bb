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
	// patience lets a request sit out the usual minute of a secondary limit without a word.
	patience = 2 * time.Minute
	// maxScans bounds the readings of a list that keeps shifting. A row is then
	// missed only if every one skipped it, and the sweep reads it again.
	maxScans = 3
)

// request makes one call. A long rate limit fails it or, in a patient cycle, is recorded and sat out.
func (c *cycle) request(ctx context.Context, call func(context.Context) (github.Page, error)) (github.Page, error) {
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	page, err := call(brief)
	if c.patient && errors.As(err, new(*github.LimitError)) {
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

func gone(err error) bool {
	return github.Status(err) == http.StatusNotFound || github.Status(err) == http.StatusGone
}

// object reads one thing. What is gone does not exist in the result, and is no error.
func (c *cycle) object(ctx context.Context, address string) (gjson.Result, error) {
	page, err := c.get(ctx, address, "")
	if gone(err) {
		return gjson.Result{}, c.stillReadable(ctx)
	}
	return gjson.ParseBytes(page.Body), err
}

// stillReadable tells a 404 that means "gone" from one that means "no access".
func (c *cycle) stillReadable(ctx context.Context) error {
	_, err := c.repoPage(ctx, c.cursor.Name)
	return err
}

func (c *cycle) repoPage(ctx context.Context, name string) (github.Page, error) {
	return c.request(ctx, func(ctx context.Context) (github.Page, error) { return c.Client.RepoPage(ctx, name, c.cursor.ETag) })
}

// query is a list to read.
type query struct {
	address string
	etag    string
	field   string                      // the rows' place in the answer; empty if it is the array
	enough  func(row gjson.Result) bool // no row after this one is wanted
}

// listing is what a list holds.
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

// list reads all pages. Heavy ones can time out whenever they are asked for,
// which would fail every cycle, so it then asks for small ones.
func (c *cycle) list(ctx context.Context, q query) (listing, error) {
	l, err := c.listBy(ctx, q, pageSize)
	if status := github.Status(err); status == http.StatusBadGateway || status == http.StatusGatewayTimeout {
		q.etag = "" // one belongs to its address
		l, err = c.listBy(ctx, q, smallPageSize)
		l.etag = ""
	}
	return l, err
}

// listBy reads pages of one size. They are offsets, so that an edit or a deletion
// in mid-scan can hide a row: it reads again until the pages hold still.
func (c *cycle) listBy(ctx context.Context, q query, size int) (listing, error) {
	separator := "?"
	if strings.Contains(q.address, "?") {
		separator = "&"
	}
	q.address += fmt.Sprintf("%sper_page=%d", separator, size)
	var unsteady []gjson.Result
	for range maxScans {
		l, steady, err := c.scan(ctx, q)
		if err != nil {
			what, _, _ := strings.Cut(strings.TrimPrefix(q.address, c.path("")), "?")
			return listing{}, fmt.Errorf("list %s: %w", what, err)
		}
		if steady {
			return l, nil
		}
		unsteady = slices.Concat(l.rows, unsteady)
	}
	return listing{rows: unsteady}, nil
}

func (c *cycle) scan(ctx context.Context, q query) (l listing, steady bool, err error) {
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
		if address = page.Next; q.enough != nil && len(l.rows) > 0 && q.enough(l.rows[len(l.rows)-1]) {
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

// listUnder is list for what belongs to one ticket, which is empty once the ticket is gone.
func (c *cycle) listUnder(ctx context.Context, q query) (listing, error) {
	l, err := c.list(ctx, q)
	if gone(err) {
		return listing{}, c.stillReadable(ctx)
	}
	return l, err
}

// advance returns a feed's rows that may be new, newest first, and moves the
// feed past them. The address never changes, or the ETag would be of no use.
func (c *cycle) advance(ctx context.Context, f *feed, address, timeField string) ([]gjson.Result, error) {
	floor, etag := f.Mark.Add(-overlap), f.ETag
	if c.sweep { // look further back, for rows that came later still
		floor, etag = earlier(floor, c.cursor.Swept.Add(-c.Config.Poll.Sweep.Duration)), ""
	}
	floor = later(floor, c.cursor.Since)
	old := func(row gjson.Result) bool { return row.Get(timeField).Time().Before(floor) }
	l, err := c.list(ctx, query{address: address, etag: etag, enough: old})
	if err != nil {
		return nil, err
	}
	rows := slices.DeleteFunc(l.rows, old)
	f.ETag = l.etag
	for _, row := range rows {
		f.Mark = later(f.Mark, row.Get(timeField).Time())
	}
	if f.Mark.After(c.cut) { // some of it waits for the next cycle
		f.Mark, f.ETag = c.cut, ""
	}
	return rows, nil
}

// sinceWatch is the since parameter, a second early in case it means "after".
func (c *cycle) sinceWatch() string {
	return "since=" + c.cursor.Since.Add(-time.Second).Format(time.RFC3339)
}
