package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// allPages calls list for each page in turn, and returns the rows of them all.
func allPages[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var all []T
	for page := (gh.ListOptions{PerPage: 100}); ; {
		rows, resp, err := list(page)
		if err != nil {
			return nil, explain(err)
		}
		all = append(all, rows...)
		if resp.NextPage == 0 {
			return all, nil
		}
		page.Page = resp.NextPage
	}
}

// maxPage is above the largest real page: 100 rows with bodies of 256 KiB, escaped.
const maxPage = 64 << 20

type Page struct {
	Unchanged bool // 304: there is no Body and no Next
	Body      []byte
	ETag      string
	Next      string    // the next page's URL, if there is one
	Date      time.Time // GitHub's clock; zero if it did not say
}

var nextLink = regexp.MustCompile(`<([^>]+)>;\s*rel="next"`)

// Get reads JSON from a path under the base URL or from a Page.Next. With an
// etag the request is conditional, and free if nothing has changed.
func (c *Client) Get(ctx context.Context, address, etag string) (Page, error) {
	req, err := c.api().NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return Page{}, err
	}
	if !c.transport().isOwnHost(req.URL) {
		return Page{}, fmt.Errorf("GitHub's next page is at %s, not at %s: check github.baseURL", req.URL.Host, c.transport().base.Host)
	}
	if etag != "" {
		req.Header.Set("If-None-Match", etag)
	}
	resp, err := c.api().BareDo(ctx, req)
	if resp == nil || err != nil && resp.StatusCode != http.StatusNotModified {
		return Page{}, explain(err)
	}
	defer resp.Body.Close()
	date, _ := http.ParseTime(resp.Header.Get("Date")) // zero if absent
	if resp.StatusCode == http.StatusNotModified {
		return Page{Unchanged: true, ETag: etag, Date: date}, nil
	}
	page := Page{ETag: resp.Header.Get("ETag"), Date: date}
	if page.Body, err = io.ReadAll(io.LimitReader(resp.Body, maxPage)); err != nil {
		return Page{}, unreachable(req.URL.Host, err)
	}
	if !json.Valid(page.Body) {
		return Page{}, errors.New("the answer from " + req.URL.Host + " is not whole JSON: check github.baseURL and any proxy")
	}
	if match := nextLink.FindStringSubmatch(resp.Header.Get("Link")); match != nil {
		page.Next = match[1]
	}
	return page, nil
}
