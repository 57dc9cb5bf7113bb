package poll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loop/ingress/github"
)

const (
	// pageSize is the most that GitHub gives.
	pageSize = 100
	// smallPageSize is for a list whose full page GitHub cannot build within its 10 seconds.
	smallPageSize = 20
	// maxReadings limits how often a page of a list that keeps changing is read. A row
	// is missed only if every reading skipped it, and the sweep reads it again.
	maxReadings = 3
)

type query struct {
	address      string
	etag         string
	field        string                      // the rows' place in the answer; empty if it is the array
	isLastWanted func(row gjson.Result) bool // no row after this one is wanted
}

// firstPage is the isLastWanted of a query for one page.
func firstPage(gjson.Result) bool { return true }

type listing struct {
	unchanged bool
	rows      []gjson.Result // each once, and in the list's order unless that changed meanwhile
	etag      string         // of the first page
	hasMore   bool           // there are pages that were not wanted
}

// wholeETag is the ETag if it covers the whole list: a full page stays the same while the next one grows.
func (l listing) wholeETag() string {
	if len(l.rows) >= pageSize {
		return ""
	}
	return l.etag
}

func withPageSize(address string, size int) string {
	separator := "?"
	if strings.Contains(address, "?") {
		separator = "&"
	}
	return fmt.Sprintf("%s%sper_page=%d", address, separator, size)
}

// list reads all pages. A heavy page can time out every time, which would
// fail every cycle, so after a timeout it asks for small pages.
func (c *cycle) list(ctx context.Context, q query) (listing, error) {
	l, err := c.readPages(ctx, q, pageSize)
	if isTimeout(err) {
		q.etag = "" // an ETag is valid only for its own address
		l, err = c.readPages(ctx, q, smallPageSize)
		l.etag = ""
	}
	if err != nil {
		what, _, _ := strings.Cut(strings.TrimPrefix(q.address, c.path("")), "?")
		return listing{}, fmt.Errorf("list %s: %w", what, err)
	}
	return l, nil
}

// scan is one reading of a list's pages.
type scan struct {
	*cycle
	listing
	field   string
	pages   []visit
	places  map[int64]int // of each row in rows, by id
	changed bool          // a page was found to have changed
}

type visit struct {
	github.Page // without its body
	address     string
	last        gjson.Result
}

// readPages reads a list in pages of one size. Those are offsets, so a deletion meanwhile moves a row back to the page
// before, and an edit moves one to the first. Asking whether a page has changed is free, so that is done after each next one.
func (c *cycle) readPages(ctx context.Context, q query, size int) (listing, error) {
	s := &scan{cycle: c, field: q.field, places: map[int64]int{}}
	for next := (visit{address: withPageSize(q.address, size), Page: github.Page{ETag: q.etag}}); next.address != ""; {
		if slices.ContainsFunc(s.pages, func(v visit) bool { return v.address == next.address }) {
			return listing{}, errors.New("its pages go round in a circle")
		}
		if changed, _, err := s.read(ctx, &next); err != nil || !changed {
			return listing{unchanged: true, etag: q.etag}, err
		}
		for range maxReadings - 1 {
			moved, err := s.readBack(ctx)
			if err == nil && moved {
				_, _, err = s.read(ctx, &next)
			}
			if err != nil {
				return listing{}, err
			} else if !moved {
				break
			}
		}
		s.pages = append(s.pages, next)
		if q.isLastWanted != nil && next.last.Exists() && q.isLastWanted(next.last) {
			s.hasMore = next.Next != ""
			break
		}
		next = visit{address: next.Next}
	}
	if len(s.pages) > 2 {
		changed, _, err := s.read(ctx, &s.pages[0])
		s.changed = s.changed || changed
		if err != nil {
			return listing{}, err
		}
	}
	if !s.changed {
		s.etag = s.pages[0].ETag
	}
	return s.listing, nil
}

// readBack reads the last page again, and reports whether it had changed. It goes further back while all that it finds is new.
func (s *scan) readBack(ctx context.Context) (moved bool, err error) {
	for i := range slices.Backward(s.pages) {
		changed, allNew, err := s.read(ctx, &s.pages[i])
		moved, s.changed = moved || changed, s.changed || changed
		if err != nil || !allNew {
			return moved, err
		}
	}
	return moved, nil
}

// read adds a page's rows, unless it is as it was at the last visit. allNew says that the page had changed beyond recognition.
func (s *scan) read(ctx context.Context, v *visit) (changed, allNew bool, err error) {
	page, err := s.get(ctx, v.address, v.ETag)
	if err != nil || page.Unchanged {
		return false, false, err
	}
	answer := gjson.ParseBytes(page.Body)
	if s.field != "" {
		answer = answer.Get(s.field)
	}
	if !answer.IsArray() {
		return false, false, errors.New("the answer is not a list: check github.baseURL and any proxy")
	}
	revisit, lastID := v.last.Exists(), v.last.Get("id").Int()
	changed, allNew = !revisit, revisit
	for _, row := range answer.Array() {
		id := row.Get("id").Int()
		if place, known := s.places[id]; known {
			s.rows[place], allNew = row, allNew && place > s.places[lastID]
		} else {
			s.places[id], s.rows, changed = len(s.rows), append(s.rows, row), true
		}
		v.last = row
	}
	changed = changed || page.ETag != v.ETag
	page.Body = nil
	v.Page = page
	return changed, changed && allNew, nil
}

// listOfTicket is list for what belongs to one ticket, which is empty once the ticket is gone.
func (c *cycle) listOfTicket(ctx context.Context, q query) (listing, error) {
	l, err := c.list(ctx, q)
	if github.Gone(err) {
		return listing{}, c.checkAccess(ctx)
	}
	return l, err
}
