package view

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"loop/dispatch/engine"
	"loop/spec"
	"loop/store/query"
)

type Replay struct {
	Agrees bool `json:"agrees"`
	engine.Report
	Difference *Step `json:"difference,omitempty"` // the report's, in words
	// Changes are the events that another configuration decides differently.
	Changes []Step       `json:"changes"`
	State   *ReplayState `json:"state,omitempty"`
}

// ReplayState is the state where a replay was told to stop.
type ReplayState struct {
	At time.Time `json:"at"`
	*spec.Global
	Items []*spec.Item `json:"items"`
}

// Step is one event, as recorded and as decided again.
type Step struct {
	Event    spec.Event `json:"event"`
	Recorded []Decision `json:"recorded"`
	Replayed []Decision `json:"replayed"`
	Differs  bool       `json:"differs"`
	Drift    bool       `json:"drift"`
}

func NewStep(s *engine.Step) Step {
	return Step{s.Event, withMeanings(s.Recorded), withMeanings(s.Replayed), s.Differs, s.Drift}
}

func NewReplay(r *engine.Report, changes []Step) Replay {
	out := Replay{Agrees: r.Agrees() && r.Changed == 0, Report: *r, Changes: orEmpty(changes)}
	if r.Difference != nil {
		out.Difference = new(NewStep(r.Difference))
	}
	return out
}

// Step prints an event's decisions, with "-" before those only recorded and "+" before those only replayed.
func (t *Timeline) Step(p *Printer, s *Step) {
	t.Verbose = true
	t.begin(p, &s.Event)
	t.headline(p, &Event{Event: s.Event, Summary: summary("", &s.Event)})
	shared := 0
	for shared < min(len(s.Recorded), len(s.Replayed)) && reflect.DeepEqual(s.Recorded[shared], s.Replayed[shared]) {
		shared++
	}
	printAll := func(mark span, list []Decision) {
		for _, d := range list {
			name, words := t.line(&Event{Event: s.Event}, d).spans()
			t.row(p, span{cmp.Or(mark.tone, name.tone), mark.text + name.text[1:]}, words...)
		}
	}
	printAll(span{plain, " "}, s.Recorded[:shared])
	printAll(span{red, "-"}, s.Recorded[shared:])
	printAll(span{green, "+"}, s.Replayed[shared:])
	if s.Drift {
		t.row(p, span{yellow, "  drift: it was decided under older rules"})
	}
}

// Verdict ends a replay. with names the other configuration, if there is one.
func (t *Timeline) Verdict(p *Printer, r *Replay, with string) {
	if t.day != "" {
		p.line()
	}
	events := spec.Count(r.Events, "event")
	switch {
	case r.Difference != nil:
		p.line(span{red, fmt.Sprintf("Replay differs at event %d", r.Difference.Event.Seq)},
			span{plain, ": - is recorded, + is what the rules decide."})
		p.line(span{plain, "The ledger was altered, or loop has a bug. Compare it with a backup."})
	case r.Problem != "":
		p.line(span{red, "Replay disagrees"}, span{plain, ": " + r.Problem + "."})
	case r.Changed > 0:
		p.line(span{yellow, fmt.Sprintf("%s would have changed %d of %s", with, r.Changed, events)},
			span{plain, ": - is recorded, + is what it decides."})
	case with != "":
		p.line(span{green, with + " would have changed nothing"}, span{plain, " in " + events + "."})
	case r.Drift > 0:
		p.line(span{green, "Replay agrees"}, span{plain, ": " + events + "."})
		p.line(span{yellow, "Drift"}, span{plain, ": older rules decided " + spec.Count(r.Drift, "event") + " differently, which is no failure. See --verbose."})
	default:
		p.line(span{green, "Replay agrees"}, span{plain, ": " + events + ", each decided as recorded."})
	}
	if r.State != nil {
		p.state(r.Seq, r.State)
	}
}

func (p *Printer) state(seq int64, s *ReplayState) {
	p.line()
	p.line(span{bold, fmt.Sprintf("After event %d", seq)}, span{plain, ", " + fullTime(s.At)})
	policy := &s.Policy
	rows := [][]span{
		{{dim, "repos"}, {plain, joined(policy.Repos)}},
		{{dim, "authorized"}, {plain, joined(policy.AuthorizedUsers)}},
		{{dim, "slots"}, {plain, fmt.Sprintf("%d of %d taken", len(s.Slots), policy.MaxSessions)}},
	}
	for _, repo := range policy.Repos {
		if own := s.PolicyOf(repo); own != policy {
			rows = append(rows, []span{{dim, repo}, {plain, fmt.Sprintf("its own settings: label %s, up to %s, authorized: %s",
				own.Label, spec.Count(own.MaxSessions, "slot"), cmp.Or(joined(own.AuthorizedUsers), "nobody"))}})
		}
	}
	if len(s.SlotQueue) > 0 {
		rows = append(rows, []span{{dim, "in line"}, {plain, joined(s.SlotQueue)}})
	}
	p.table("", rows)
	for _, it := range slices.SortedFunc(slices.Values(s.Items), func(a, b *spec.Item) int { return query.CompareRefs(a.Ref, b.Ref) }) {
		p.line()
		p.Heading(query.NewSession(s.Global, it))
		rows = nil
		for _, d := range slices.Concat(it.Queue, it.GaveUp) {
			var notes []string
			if it.Hold != "" && (d.State == spec.Held || d.State == spec.Queued) {
				notes = append(notes, string(it.Hold)+": "+meaningOf(spec.DecideHold, spec.Reason(it.Hold)).Words)
			}
			if d.Attempts > 0 {
				notes = append(notes, spec.Count(d.Attempts, "failed attempt"))
			}
			rows = append(rows, []span{{cyan, fmt.Sprintf("event %d", d.ID)}, {plain, string(d.State)}, {plain, strings.Join(notes, "; ")}})
		}
		p.table("  ", rows)
	}
}
