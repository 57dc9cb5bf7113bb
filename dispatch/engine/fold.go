package engine

import (
	"cmp"
	"context"
	"maps"

	"loop/dispatch"
	"loop/spec"
	"loop/store"
)

// evictEvery is how many events are folded between moves of finished work out of
// memory. It bounds that memory to a few megabytes, and paces progress reports.
const evictEvery = 4096

// fold builds state from events and their recorded decisions.
type fold struct {
	state    *dispatch.State
	cache    store.Cache
	isLedger bool // the cache is the ledger's own, not a replay's scratch file, so it also keeps deliveries and posts
	position store.Position
}

func newFold(cache store.Cache, isLedger bool) *fold {
	return &fold{state: dispatch.NewState(source{cache, &spec.Records{Global: &spec.Global{}}}), cache: cache, isLedger: isLedger}
}

// Rebuild recreates the caches from the events and their recorded decisions, in
// one transaction, and returns the open work. progress may be nil.
func Rebuild(ctx context.Context, st *store.Store, progress func(done, total int64)) (*store.OpenWork, error) {
	snapshot, err := st.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	tx := st.Begin()
	tx.ClearCaches()
	f := newFold(tx.Cache, true)
	if err := f.run(ctx, snapshot, progress, func(*spec.Entry) bool { return true }); err != nil {
		tx.Rollback()
		return nil, err
	}
	tx.Save(&f.state.Changed)
	tx.SavePosition(f.position)
	return &store.OpenWork{Records: *f.open(), Position: f.position}, tx.Commit()
}

// run applies each recorded event in turn. It calls before first, and stops if that returns false.
func (f *fold) run(ctx context.Context, snapshot *store.Snapshot, progress func(done, total int64), before func(*spec.Entry) bool) error {
	var failure error
	err := snapshot.Scan(ctx, func(entry *spec.Entry) bool {
		if !before(entry) {
			return false
		}
		failure = cmp.Or(f.state.Apply(&entry.Event, entry.Decisions), checkRules(f.state.Global()), f.cache.Err())
		f.position.Advance(&entry.Event)
		if f.position.Seq%evictEvery == 0 {
			f.evictFinished()
			if progress != nil {
				progress(f.position.Seq, snapshot.LastSeq)
			}
		}
		return failure == nil
	})
	return cmp.Or(err, failure)
}

// evictFinished saves what has changed to the cache, and keeps only the open work in memory.
func (f *fold) evictFinished() {
	changed := f.state.Changed
	f.state.Changed = *f.open()
	if !f.isLedger {
		changed.Deliveries, changed.Posts = nil, nil
	}
	f.cache.Save(&changed)
}

// open returns what a daemon would hold in memory.
func (f *fold) open() *spec.Records {
	open := &spec.Records{Global: f.state.Global(), Items: map[spec.Ref]*spec.Item{}, Posts: map[string]*spec.Post{}}
	maps.Copy(open.Items, f.state.Changed.Items)
	maps.Copy(open.Posts, f.state.Changed.Posts)
	maps.DeleteFunc(open.Items, func(_ spec.Ref, it *spec.Item) bool { return !it.Open() })
	maps.DeleteFunc(open.Posts, func(_ string, post *spec.Post) bool { return post == nil })
	return open
}
