package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"loop/spec"
	"loop/store"
)

// During a burst the state table is written only now and then, since a busy
// item's record costs more than its events do. These bound how stale a reader
// finds it, and what a start after a crash folds.
const (
	burst            = 8 // submissions in one commit
	maxUnsavedEvents = 1000
	maxUnsavedTime   = 250 * time.Millisecond
)

// unsaved is the committed state that the state table does not have yet.
type unsaved struct {
	spec.Records
	after  int64 // the table's position
	since  time.Time
	recent map[spec.Ref]*spec.Item // the items saved last, which a burst will touch again
}

func newUnsaved(after int64) *unsaved {
	return &unsaved{after: after, since: time.Now(), Records: spec.Records{
		Items: map[spec.Ref]*spec.Item{}, Heads: map[string]*spec.Head{}, Posts: map[string]*spec.Post{},
	}}
}

func (u *unsaved) add(changed *spec.Records) {
	u.Global = cmp.Or(changed.Global, u.Global)
	maps.Copy(u.Items, changed.Items)
	maps.Copy(u.Heads, changed.Heads)
	maps.Copy(u.Posts, changed.Posts)
}

// behind is the state table, with what it does not have yet.
type behind struct {
	*unsaved
	table finder
}

func (b behind) Item(ref spec.Ref) *spec.Item {
	if it := cmp.Or(b.Items[ref], b.recent[ref]); it != nil {
		return it
	}
	return b.table.Item(ref)
}

func (b behind) Head(key string) *spec.Head {
	if h := b.Heads[key]; h != nil {
		return h
	}
	return b.table.Head(key)
}

// Flush brings the state table up to date, if a burst has left it behind.
func (e *Engine) Flush(ctx context.Context) error {
	if _, lagging := e.flushDue(); !lagging {
		return nil
	}
	_, err := e.Submit(ctx)
	return err
}

// flushDue returns how long the state table may still lag, if it does.
func (e *Engine) flushDue() (left time.Duration, lagging bool) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return maxUnsavedTime - time.Since(e.unsaved.since), e.work.Seq > e.unsaved.after
}

// save writes the caches, and reports whether that included the state table.
func (e *Engine) save(tx *store.Tx, group []*request, changed *spec.Records, position store.Position) bool {
	tx.Save(&spec.Records{Deliveries: changed.Deliveries})
	if len(group) >= burst {
		e.lastBurst = time.Now()
	}
	flush := slices.ContainsFunc(group, func(req *request) bool { return len(req.entries) == 0 })
	u := e.unsaved
	if lag := position.Seq - u.after; lag == 0 || !flush && u.after > 0 && lag < maxUnsavedEvents &&
		time.Since(e.lastBurst) < maxUnsavedTime && time.Since(u.since) < maxUnsavedTime {
		return false
	}
	all := newUnsaved(0) // a copy, as the commit may fail
	all.add(&u.Records)
	all.add(changed)
	tx.Save(&all.Records)
	tx.SavePosition(position)
	return true
}

// usable reports whether a state table is as near to the last event as save leaves it.
func usable(work *store.OpenWork, last int64) bool {
	return work.Seq == last || work.Seq > 0 && work.Seq < last && last-work.Seq < maxUnsavedEvents
}

// Rebuild recreates the caches from the events and their recorded decisions, in
// one transaction, and returns the number of events. progress may be nil.
func Rebuild(ctx context.Context, st *store.Store, progress func(done, total int64)) (int64, error) {
	work, err := refresh(ctx, st, &store.OpenWork{}, progress)
	if err != nil {
		return 0, err
	}
	return work.Seq, nil
}

// refresh folds the events that follow work into the caches. From nothing, it empties them first.
func refresh(ctx context.Context, st *store.Store, work *store.OpenWork, progress func(done, total int64)) (*store.OpenWork, error) {
	snapshot, err := st.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	tx := st.Begin()
	if work.Seq == 0 {
		tx.ClearCaches()
	}
	f := newFold(work, tx.Cache, true)
	if err := f.run(ctx, snapshot, progress, func(*spec.Entry) bool { return true }); err != nil {
		tx.Rollback()
		return nil, err
	}
	tx.Save(&f.state.Changed)
	tx.SavePosition(f.position)
	return &store.OpenWork{Records: *f.open(), Position: f.position}, tx.Commit()
}
