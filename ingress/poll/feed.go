package poll

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// overlap is how far before the newest known row a list is read, since rows can appear late.
	overlap = 2 * time.Minute
	// maxSeen bounds the rows that a feed remembers. One that it has forgotten is only submitted again.
	maxSeen = 1000
)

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

// readUnseen is readFeed without the rows that an earlier cycle has committed as they are.
func (c *cycle) readUnseen(ctx context.Context, f *feed, address, timeField string) ([]gjson.Result, error) {
	rows, err := c.readFeed(ctx, f, address, timeField)
	rows = slices.DeleteFunc(rows, func(row gjson.Result) bool { return f.hasSeen(row, timeField) })
	if f.Seen == nil {
		f.Seen = map[int64]int64{}
	}
	for _, row := range rows {
		if at := row.Get(timeField).Time(); !at.After(c.cutoff) {
			f.Seen[row.Get("id").Int()] = at.Unix()
		}
	}
	oldest := f.Newest.Add(-overlap - 2*c.Config.Poll.Sweep.Duration).Unix() // that a sweep can read
	maps.DeleteFunc(f.Seen, func(_, at int64) bool { return at < oldest })
	ids := slices.SortedFunc(maps.Keys(f.Seen), func(a, b int64) int { return cmp.Or(cmp.Compare(f.Seen[b], f.Seen[a]), cmp.Compare(b, a)) })
	for _, id := range ids[min(len(ids), maxSeen):] {
		delete(f.Seen, id)
	}
	return rows, err
}

// sinceWatch is the since parameter, a second early in case it means "after".
func (c *cycle) sinceWatch() string {
	return "since=" + c.cursor.Since.Add(-time.Second).Format(time.RFC3339)
}

func (f *feed) hasSeen(row gjson.Result, timeField string) bool {
	return f.Seen[row.Get("id").Int()] == row.Get(timeField).Time().Unix()
}
