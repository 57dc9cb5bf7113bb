package sim

import (
	"context"
	"slices"
	"testing"

	"loop/dispatch"
	"loop/dispatch/outbox"
	"loop/spec"
)

// breakage is a rule broken on purpose. The zero value breaks none.
type breakage struct {
	decide             func(dispatch.Source, *spec.Event) []spec.Decision
	forgetsReceipts    bool
	ignoresGuards      bool
	readsBackwards     bool
	neverLooksFirst    bool
	hidesFailedCommits bool

	odds map[fault]float64 // raised, so that an early seed meets it
}

// blind is a GitHub on which the outbox never finds its earlier copy.
type blind struct{ outbox.GitHub }

func (blind) FindComment(context.Context, spec.Ref, string) (spec.Comment, bool, error) {
	return spec.Comment{}, false, nil
}

// altered is the reducer, shown each event after alter has changed it.
func altered(alter func(*spec.Event)) func(dispatch.Source, *spec.Event) []spec.Decision {
	return func(s dispatch.Source, e *spec.Event) []spec.Decision {
		shown := *e
		alter(&shown)
		return dispatch.Decide(s, &shown)
	}
}

// miscounted is the state with another number of slots.
type miscounted struct {
	dispatch.Source
	slots int
}

func (m miscounted) Global() *spec.Global {
	g := *m.Source.Global()
	g.Policy.MaxSessions = m.slots
	return &g
}

func withSlots(n int) breakage {
	return breakage{decide: func(s dispatch.Source, e *spec.Event) []spec.Decision { return dispatch.Decide(miscounted{s, n}, e) }}
}

func (l *ledger) Events(ctx context.Context, seqs ...int64) ([]spec.Event, error) {
	events, err := l.engine.Events(ctx, seqs...)
	if l.w.broken.readsBackwards {
		slices.Reverse(events)
	}
	return events, err
}

func TestBrokenRulesAreCaught(t *testing.T) {
	const tries = defaultSeeds
	trustsAll := breakage{decide: altered(func(e *spec.Event) { e.Actor = operator })}
	for _, test := range []struct {
		name   string
		broken breakage
		want   rule
	}{
		{"a reducer that trusts everyone", trustsAll, authorized},
		{"a reducer that is not the one replayed", trustsAll, replays},
		{"a reducer that misses duplicates", breakage{decide: altered(func(e *spec.Event) { e.Data.Duplicate = 0 })}, once},
		{"a reducer that ignores the poller's comments", breakage{decide: altered(func(e *spec.Event) {
			if e.Source == spec.SourcePoll && e.Kind == "issue_comment.created" {
				e.Kind = "issue_comment.edited"
			}
		})}, accepted},
		{"a reducer that takes a failed paste for made", breakage{odds: map[fault]float64{tmuxFails: 0.4}, decide: altered(func(e *spec.Event) {
			if e.Kind == spec.DeliveryFailed {
				e.Kind = spec.DeliveryPasted
			}
		})}, settled},
		{"a reducer that ignores the slots", withSlots(100), slots},
		{"a reducer that never finds a slot", withSlots(0), quiesces},
		{"a reducer that gives every comment to one item", breakage{decide: altered(func(e *spec.Event) {
			if e.Kind == "issue_comment.created" {
				e.Item = spec.NewRef(repoName, 1)
			}
		})}, whole},
		{"a ledger that reads backwards", breakage{readsBackwards: true}, ordered},
		{"a terminal that forgets receipts", breakage{forgetsReceipts: true, odds: map[fault]float64{tmuxSilentDone: 0.4}}, once},
		{"a terminal that ignores guards", breakage{ignoresGuards: true, odds: map[fault]float64{dialogOpens: 0.8, interleaved: 0.5}}, dialogs},
		{"an outbox that cannot look first", breakage{neverLooksFirst: true, odds: map[fault]float64{githubSilentDone: 0.8}}, noticed},
		{"a ledger that acknowledges a failed commit", breakage{hidesFailedCommits: true, odds: map[fault]float64{commitFails: 0.2}}, decided},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(tries) {
				r := simulate(t.Context(), seed+1, false, test.broken)
				if i := slices.IndexFunc(r.violations, func(v violation) bool { return v.rule == test.want }); i >= 0 {
					t.Logf("seed %d: %s: %.100s", seed+1, test.want, r.violations[i].what)
					return
				}
			}
			t.Errorf("none of %d seeds broke %q", tries, test.want)
		})
	}
}
