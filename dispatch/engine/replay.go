package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"loop/dispatch"
	"loop/spec"
	"loop/store"
)

// ReplayOptions narrow or vary a replay. The zero value checks the whole ledger.
type ReplayOptions struct {
	Item  spec.Ref // compare only the events of this item and its pull requests
	Until int64    // stop after this event
	// With turns each recorded policy into another. Differences are then the
	// answer, not a failure: they go to Visit and the replay carries on.
	With     func(recorded spec.Policy) spec.Policy
	Visit    func(*Step)             // called for each event that is compared
	Progress func(done, total int64) // called now and then
}

// Step is one event, decided again against the state as recorded.
type Step struct {
	Event    spec.Event
	Recorded []spec.Decision
	Replayed []spec.Decision
	Differs  bool
	Drift    bool // it differs, but was decided under older rules
}

type Report struct {
	Events  int64 `json:"events"`  // how many were compared
	Seq     int64 `json:"seq"`     // the last event that was applied
	Drift   int64 `json:"drift"`   // decided differently under older rules: no failure
	Changed int64 `json:"changed"` // decided differently under ReplayOptions.With
	// Difference is the first event whose recorded decisions these rules do not make.
	Difference *Step `json:"difference,omitempty"`
	// Problem is a gap in the events, or a cache that does not match them.
	Problem string `json:"problem,omitempty"`

	// The state where the replay ended: the open items, or ReplayOptions.Item.
	At     time.Time    `json:"-"` // of event Seq
	Global *spec.Global `json:"-"`
	Items  []*spec.Item `json:"-"`
}

// Agrees reports whether the recorded decisions and state follow from the events.
func (r *Report) Agrees() bool { return r.Difference == nil && r.Problem == "" }

// Replay decides the ledger's events again and compares. It writes nothing to the
// ledger, and its memory depends on open work only.
func Replay(ctx context.Context, ledger *store.Reader, opts ReplayOptions) (*Report, error) {
	snapshot, err := ledger.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	scratch, err := store.NewScratch(ctx)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()

	cached, err := snapshot.OpenWork(ctx)
	if errors.Is(err, store.ErrBadCache) {
		cached = &store.OpenWork{} // reported below, as a cache that does not match
	} else if err != nil {
		return nil, err
	}

	f, report, cacheAgrees := newFold(scratch.Cache, false), &Report{}, false
	// The cache is compared at its own position, because an older loop that
	// crashed may have left it a few events behind.
	cacheLost := cached.Seq == 0 && snapshot.LastSeq > 0
	compareCache := func() {
		if f.position.Seq == cached.Seq && !cacheLost {
			cacheAgrees = sameJSON(f.open(), &cached.Records)
		}
	}
	err = f.run(ctx, snapshot, opts.Progress, func(entry *spec.Entry) bool {
		compareCache()
		if opts.Until > 0 && entry.Event.Seq > opts.Until {
			return false
		}
		if entry.Event.Seq != f.position.Seq+1 {
			report.Problem = fmt.Sprintf("event %d is missing", f.position.Seq+1)
			return false
		}
		report.At = entry.Event.At
		return decideAgain(f.state, entry, &opts, report)
	})
	if err != nil {
		return nil, err
	}
	report.Seq, report.Global = f.position.Seq, f.state.Global()
	report.Items = slices.SortedFunc(maps.Values(f.open().Items), itemOrder)
	if opts.Item != "" {
		report.Items = nil
		if it := f.state.Item(opts.Item); it != nil {
			report.Items = []*spec.Item{it}
		}
	}
	compareCache()
	wholeLedger := report.Seq == snapshot.LastSeq && opts.With == nil && opts.Item == ""
	if wholeLedger && report.Agrees() && !cacheAgrees {
		report.Problem = "the state cache does not match the events: stop the daemon and run `loop replay --rebuild`"
	}
	return report, scratch.Err()
}

// decideAgain compares one event with what the rules decide today, and reports whether to go on.
func decideAgain(state *dispatch.State, entry *spec.Entry, opts *ReplayOptions, report *Report) bool {
	var from dispatch.Source = state
	if opts.With != nil {
		from = withPolicy(state, opts.With, &entry.Event)
	}
	replayed := dispatch.Decide(from, &entry.Event)
	if opts.Item != "" && !concerns(entry, replayed, opts.Item) {
		return true
	}
	report.Events++
	differs := !dispatch.SameDecisions(replayed, entry.Decisions)
	if !differs && opts.Visit == nil {
		return true
	}
	step := &Step{Event: entry.Event, Recorded: entry.Decisions, Replayed: replayed, Differs: differs}
	switch rules := state.Global().Policy.Rules; {
	case !differs:
	case opts.With != nil:
		report.Changed++
	case rules != 0 && rules < dispatch.Rules:
		step.Drift = true
		report.Drift++
	default:
		report.Difference = step
	}
	if opts.Visit != nil {
		opts.Visit(step)
	}
	return report.Difference == nil
}

func concerns(entry *spec.Entry, replayed []spec.Decision, item spec.Ref) bool {
	routed := func(d spec.Decision) bool { return d.Item == item }
	return entry.Event.Item == item || slices.ContainsFunc(entry.Decisions, routed) || slices.ContainsFunc(replayed, routed)
}

// withPolicy is the state as recorded, under another policy.
func withPolicy(state *dispatch.State, with func(spec.Policy) spec.Policy, e *spec.Event) dispatch.Source {
	policy := with(state.Global().Policy)
	set := spec.Event{At: e.At, Source: spec.SourceLoop, Kind: spec.PolicySet, Data: spec.Data{Policy: &policy}}
	other := dispatch.NewState(state)
	_ = other.Apply(&set, []spec.Decision{spec.Track("", spec.PolicyChanged, spec.Detail{})}) // these always fit
	return other
}

func sameJSON(a, b *spec.Records) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}
