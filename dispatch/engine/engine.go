// Package engine runs the reducer against the ledger: the one writer, with its
// group commit and timers, and replay.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"loop/dispatch"
	"loop/spec"
	"loop/store"
)

// Options configure an Engine. Each may be left out.
type Options struct {
	Now func() time.Time
	Log *slog.Logger
	// Decide replaces the reducer, so that a test can show that a broken rule is caught.
	Decide func(dispatch.Source, *spec.Event) []spec.Decision
}

// Engine is the daemon's spec.Ledger. It keeps open work in memory and publishes
// only what has been committed.
type Engine struct {
	store *store.Store
	opts  Options

	writer  chan struct{} // held by the submitter that commits for everyone
	queueMu sync.Mutex
	queue   []*request
	health  health

	mu          sync.RWMutex // guards what follows; only the writer changes work, so it reads work without the lock
	work        *store.OpenWork
	posts       []*spec.Post // work.Posts, oldest first
	subscribers map[*func(spec.Change)]struct{}
}

var _ spec.Ledger = (*Engine)(nil)

// New loads the open work, after recreating the caches if they do not match the events.
func New(ctx context.Context, st *store.Store, opts Options) (*Engine, error) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Decide == nil {
		opts.Decide = dispatch.Decide
	}
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	e := &Engine{store: st, opts: opts, writer: make(chan struct{}, 1), subscribers: map[*func(spec.Change)]struct{}{}}
	if err := e.load(ctx); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Engine) load(ctx context.Context) error {
	last, err := e.store.LastSeq(ctx)
	if err != nil {
		return err
	}
	work, err := e.store.OpenWork(ctx)
	if errors.Is(err, store.ErrBadCache) || err == nil && work.Seq != last {
		e.opts.Log.Warn("the ledger's caches do not match its events; recreating them")
		work, err = Rebuild(ctx, e.store, nil)
	}
	if err != nil {
		return err
	}
	if err := checkRules(work.Global); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.work, e.posts = work, slices.SortedFunc(maps.Values(work.Posts), postOrder)
	return nil
}

func checkRules(g *spec.Global) error {
	if g.Policy.Rules > dispatch.Rules {
		return fmt.Errorf("the ledger is from a newer loop (rules %d, this one knows %d), and was left untouched: upgrade loop",
			g.Policy.Rules, dispatch.Rules)
	}
	return nil
}

// postOrder puts notices, and likewise reactions, in the order in which they were decided.
func postOrder(a, b *spec.Post) int {
	return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
}

// SetPolicy records the policy with this build's rules, unless the ledger already has it.
func (e *Engine) SetPolicy(ctx context.Context, policy spec.Policy) error {
	policy.Rules = dispatch.Rules
	if reflect.DeepEqual(policy, e.Global().Policy) {
		return nil
	}
	_, err := e.Submit(ctx, spec.Event{Source: spec.SourceLoop, Kind: spec.PolicySet, Data: spec.Data{Policy: &policy}})
	return err
}

// now is the time as the ledger stores it, so that replay sees what Decide saw.
func (e *Engine) now() time.Time { return e.opts.Now().UTC().Truncate(time.Millisecond) }

func (e *Engine) Global() *spec.Global {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.work.Global
}

func (e *Engine) Item(ctx context.Context, ref spec.Ref) (*spec.Item, error) {
	e.mu.RLock()
	it := e.work.Items[ref]
	e.mu.RUnlock()
	if it != nil {
		return it, nil
	}
	return e.store.Item(ctx, ref)
}

func (e *Engine) OpenItems() []*spec.Item {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.SortedFunc(maps.Values(e.work.Items), itemOrder)
}

func itemOrder(a, b *spec.Item) int { return cmp.Compare(a.Ref, b.Ref) }

func (e *Engine) Posts() []*spec.Post {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.Clone(e.posts)
}

func (e *Engine) Events(ctx context.Context, seqs ...int64) ([]spec.Event, error) {
	return e.store.Events(ctx, seqs...)
}

func (e *Engine) Poll(ctx context.Context, repo string) (spec.Poll, error) {
	return e.store.Poll(ctx, repo)
}

func (e *Engine) Subscribe(f func(spec.Change)) (cancel func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.subscribers[&f] = struct{}{}
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.subscribers, &f)
	}
}

// publish makes committed changes visible, and drops finished work from memory.
func (e *Engine) publish(changed *spec.Records, position store.Position) {
	var items []spec.Ref
	e.mu.Lock()
	e.work.Position, e.work.Global = position, cmp.Or(changed.Global, e.work.Global)
	for ref, it := range changed.Items {
		if it.Open() || e.work.Items[ref] != nil {
			items = append(items, ref)
		}
		if it.Open() {
			e.work.Items[ref] = it
		} else {
			delete(e.work.Items, ref)
		}
	}
	for id, post := range changed.Posts {
		if old := e.work.Posts[id]; old != nil {
			i, _ := slices.BinarySearchFunc(e.posts, old, postOrder)
			e.posts = slices.Delete(e.posts, i, i+1)
			delete(e.work.Posts, id)
		}
		if post != nil {
			i, _ := slices.BinarySearchFunc(e.posts, post, postOrder)
			e.posts, e.work.Posts[id] = slices.Insert(e.posts, i, post), post
		}
	}
	e.mu.Unlock()
	if changed.Global != nil || len(items)+len(changed.Posts) > 0 {
		slices.Sort(items)
		e.notify(spec.Change{Items: items, Posts: len(changed.Posts) > 0, Heads: len(changed.Heads) > 0})
	}
}

func (e *Engine) notify(change spec.Change) {
	e.mu.RLock()
	subscribers := slices.Collect(maps.Keys(e.subscribers))
	e.mu.RUnlock()
	for _, f := range subscribers {
		(*f)(change)
	}
}

// source is the committed state: open work from memory, and the rest from the state table.
type source struct {
	store.Cache
	open *spec.Records
}

func (s source) Global() *spec.Global      { return s.open.Global }
func (s source) Post(id string) *spec.Post { return s.open.Posts[id] }

func (s source) Item(ref spec.Ref) *spec.Item {
	if it := s.open.Items[ref]; it != nil {
		return it
	}
	return s.Cache.Item(ref)
}
