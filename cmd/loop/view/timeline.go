package view

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"loop/spec"
	"loop/store/query"
)

// Timeline prints events in order, under a heading for each day.
type Timeline struct {
	Items   []spec.Ref // whose decisions to show: an item, then its pull requests; none means all
	LastSeq int64      // the highest seq expected, for the width of its column
	Verbose bool       // show routine decisions, and every detail
	Prompts bool

	day     string
	hidden  int    // how many routine decisions were left out
	margins []span // what begins the next row: an event's time and seq, then blanks as wide
}

func (p *Printer) Heading(s query.Session) {
	p.line(span{bold, strings.TrimSpace(string(s.Item) + "  " + spec.PrintableLine(s.Title))})
	facts := []span{{stateTones[s.State], string(s.State)}}
	if s.Queue > 0 {
		facts = append(facts, span{plain, fmt.Sprintf(", %d in its queue", s.Queue)})
	}
	if s.GaveUp > 0 {
		facts = append(facts, span{plain, ", "}, span{red, fmt.Sprintf("%d given up", s.GaveUp)})
	}
	if s.Tokens > 0 {
		facts = append(facts, span{plain, ", " + humanize.Comma(s.Tokens) + " tokens"})
	}
	for _, pull := range s.Pulls {
		facts = append(facts, span{plain, ", pull request " + shortRef(s.Item, pull)})
	}
	p.line(facts...)
}

// Print adds an event. One from outside gets a headline; a worker's report shows only its decisions.
func (t *Timeline) Print(p *Printer, e *Event) { t.print(p, e, t.shown(e)) }

func (t *Timeline) print(p *Printer, e *Event, decisions []Decision) {
	cause := failure(&e.Event)
	// Another item's event is here only because it freed a slot.
	ours := len(e.Decisions) == 0 || t.concerns(e.Decisions[0])
	if !ours {
		cause = ""
	}
	if len(decisions) == 0 && cause == "" {
		return
	}
	t.begin(p, &e.Event)
	switch compact := e.Source == spec.SourceLoop || e.Data.Duplicate != 0 || !ours; {
	case t.Verbose:
		t.headline(p, e)
	case !compact:
		t.row(p, span{}, span{bold, e.Summary})
		t.quote(p, quote(&e.Event))
	}
	for _, d := range decisions {
		name, words := t.decision(&e.Event, &d)
		t.row(p, name, words...)
		t.quote(p, agentsWords(&e.Event, &d.Decision))
		if t.Prompts && d.Kind == spec.DecidePaste && e.Data.Session != nil {
			t.block(p, cyan, "| ", "| ", e.Data.Session.Prompt)
		}
		if d.Detail.Panic != "" && !t.Verbose { // which shows all of the detail
			t.block(p, red, "panic: ", "       ", strings.TrimSpace(d.Detail.Panic))
		}
	}
	if cause != "" {
		t.block(p, red, "error: ", "       ", strings.TrimSpace(cause))
	}
}

func (t *Timeline) Footer(p *Printer) {
	if t.hidden > 0 {
		p.line()
		p.line(span{dim, spec.Count(t.hidden, "routine decision") + " left out: see --verbose"})
	}
}

func (t *Timeline) concerns(d Decision) bool {
	return len(t.Items) == 0 || d.Item == "" || slices.Contains(t.Items, d.Item)
}

// shown returns the decisions to print, and counts the routine ones that it leaves out.
func (t *Timeline) shown(e *Event) (shown []Decision) {
	for _, d := range e.Decisions {
		lateReport := e.Source == spec.SourceLoop && spec.Is(d.Reason, spec.Stale)
		wantedPrompt := t.Prompts && d.Kind == spec.DecidePaste
		switch {
		case t.Verbose:
			shown = append(shown, d)
		case !t.concerns(d):
		case wantedPrompt, !d.routine() && !lateReport:
			shown = append(shown, d)
		default:
			t.hidden++
		}
	}
	return shown
}

// begin starts an event, whose time and seq go beside its first row.
func (t *Timeline) begin(p *Printer, e *spec.Event) {
	at := e.At.Local()
	if day := at.Format("Mon 2 Jan 2006 (MST)"); day != t.day {
		t.day = day
		p.line()
		p.line(span{dim, day})
	}
	t.LastSeq = max(t.LastSeq, e.Seq)
	t.margins = []span{{dim, at.Format(time.TimeOnly)}, {cyan, fmt.Sprintf("  %*d  ", len(strconv.FormatInt(t.LastSeq, 10)), e.Seq)}}
}

// row prints text after the margins and a lead.
func (t *Timeline) row(p *Printer, lead span, text ...span) {
	p.wrapped(append(t.margins, lead), text...)
	t.margins = []span{{plain, strings.Repeat(" ", columns(t.margins...))}}
}

func (t *Timeline) headline(p *Printer, e *Event) {
	if e.Source == spec.SourceLoop {
		t.row(p, span{}, span{plain, e.Summary})
		return
	}
	t.row(p, span{}, span{bold, e.Summary}, span{dim, strings.TrimRight(fmt.Sprintf("  %s by %s  %s", e.Kind, e.Source, e.URL), " ")})
	t.quote(p, quote(&e.Event))
}

func (t *Timeline) quote(p *Printer, text string) {
	if text != "" {
		t.row(p, span{dim, "  > "}, span{plain, text})
	}
}

// block prints several lines, each with a prefix so that it cannot be mistaken for a decision.
func (t *Timeline) block(p *Printer, tone tone, first, rest, text string) {
	for line := range strings.SplitSeq(spec.Printable(text), "\n") {
		t.row(p, span{tone, "  " + first}, span{plain, line})
		first = rest
	}
}

// The widths of the longest kind and reason.
var kindWidth, reasonWidth = len(spec.DecideDeliver), len(spec.NothingToResume)

var weightTones = map[spec.Weight]tone{spec.Routine: dim, spec.Noted: plain, spec.Good: green, spec.Waiting: yellow, spec.Bad: red}

func (t *Timeline) decision(e *spec.Event, d *Decision) (name span, words []span) {
	name = span{weightTones[meaningOf(d.Kind, d.Reason).Weight], fmt.Sprintf("  %-*s %-*s ", kindWidth, d.Kind, reasonWidth, d.Reason)}
	notes := detailNotes(e, d)
	if t.Verbose {
		notes = nil
		if detail, _ := json.Marshal(d.Detail); string(detail) != "{}" { // it was decoded from JSON
			notes = append(notes, string(detail))
		}
		if d.Item != "" && (len(t.Items) == 0 || d.Item != t.Items[0]) {
			notes = slices.Insert(notes, 0, string(d.Item))
		}
	}
	if len(notes) == 0 {
		return name, []span{{plain, d.Meaning}}
	}
	return name, []span{{plain, d.Meaning}, {dim, " (" + strings.Join(notes, "; ") + ")"}}
}

// detailNotes returns the details of a decision that a person wants to know.
func detailNotes(e *spec.Event, d *Decision) (notes []string) {
	switch ids := d.Detail.Deliveries; {
	case e.Data.Duplicate != 0 && spec.Is(d.Reason, spec.Duplicate):
		notes = append(notes, fmt.Sprintf("event %d", e.Data.Duplicate))
	case len(ids) == 0, len(ids) == 1 && ids[0] == e.Seq:
	case len(ids) == 1:
		notes = append(notes, fmt.Sprintf("event %d", ids[0]))
	case len(ids) <= 4:
		notes = append(notes, "events "+joined(ids))
	default:
		notes = append(notes, fmt.Sprintf("%d events, %d to %d", len(ids), ids[0], ids[len(ids)-1]))
	}
	if d.Detail.Attempts > 0 && d.Kind != spec.DecideNotice {
		notes = append(notes, fmt.Sprintf("attempt %d", d.Detail.Attempts))
	}
	if wait := d.Detail.RetryAt.Sub(e.At); !d.Detail.RetryAt.IsZero() && d.Kind != spec.DecideNotice && !spec.Is(d.Reason, spec.TurnToInterrupt) {
		notes = append(notes, "again in "+age(wait))
	}
	if d.Detail.Request != 0 {
		notes = append(notes, fmt.Sprint("R", d.Detail.Request))
	}
	if d.Kind == spec.DecidePause && d.Detail.Cause != "" {
		notes = append(notes, string(d.Detail.Cause))
	}
	if !d.Detail.GraceUntil.IsZero() {
		notes = append(notes, "the agent has "+age(d.Detail.GraceUntil.Sub(e.At)))
	}
	if d.Detail.Command != "" {
		notes = append(notes, "/loop "+string(d.Detail.Command))
	}
	return notes
}
