package view

import (
	"cmp"
	"fmt"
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

	Hidden int // how many routine decisions were left out
	Folded int // how many events were left out, as another had told the same

	day     string
	margins []span // what begins the next row: an event's time and seq, then blanks as wide
}

func (p *Printer) Heading(s query.Session) {
	p.line(span{bold, strings.TrimSpace(string(s.Item) + "  " + spec.PrintableLine(s.Title))})
	facts := []span{{stateTones[s.State], string(s.State)}}
	if s.Condition != "" && string(s.Condition) != string(s.State) {
		facts = append(facts, span{plain, ", "}, conditionSpan(s))
	}
	if s.Queue > 0 {
		facts = append(facts, span{plain, fmt.Sprintf(", %d in its queue", s.Queue)})
	}
	if s.GaveUp > 0 {
		facts = append(facts, span{plain, ", "}, span{red, fmt.Sprintf("%d given up", s.GaveUp)})
	}
	if s.Tokens > 0 {
		facts = append(facts, span{plain, ", " + humanize.Comma(s.Tokens) + " tokens"})
	}
	if s.Host != "" {
		facts = append(facts, span{plain, ", on " + s.Host})
	}
	for _, pull := range s.Pulls {
		facts = append(facts, span{plain, ", pull request " + shortRef(s.Item, pull)})
		if pull == s.Pull {
			facts = append(facts, span{ciTones[s.CI], " (" + cmp.Or(ciWords[s.CI], string(s.PullState)) + ")"})
		}
	}
	p.line(facts...)
}

// On a terminal, a timeline shows this many lines of the agent's words and of a script's output, unless it is verbose.
const saidLines, outputLines = 6, 10

// Print adds an event. One from outside gets a headline; a worker's report shows only its decisions.
func (t *Timeline) Print(p *Printer, e *Event) { t.print(p, t.Entry(e)) }

func (t *Timeline) print(p *Printer, e *Entry) {
	if e == nil {
		return
	}
	t.begin(p, &e.Event.Event)
	if t.Verbose {
		t.headline(p, e.Event)
	} else if e.Headline != "" {
		t.row(p, span{}, span{bold, e.Headline})
		t.quote(p, e.Text)
	}
	for _, line := range e.Lines {
		name, words := line.spans()
		t.row(p, name, words...)
		if !t.Verbose {
			line.Said = firstLines(line.Said, saidLines)
		}
		t.block(p, dim, "> ", "> ", line.Said)
		t.block(p, cyan, "| ", "| ", line.Prompt)
		if !t.Verbose { // which shows all of the detail
			t.block(p, red, "panic: ", "       ", strings.TrimSpace(line.Detail.Panic))
		}
	}
	t.block(p, red, "error: ", "       ", e.Error)
	t.block(p, dim, "| ", "| ", t.lastLines(e.Output))
}

func firstLines(text string, limit int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if cut := len(lines) - limit; cut > 0 {
		lines = append(lines[:limit], "… "+spec.Count(cut, "more line"))
	}
	return strings.Join(lines, "\n")
}

func dayHeading(at time.Time) string { return at.Local().Format("Mon 2 Jan 2006 (MST)") }

func (t *Timeline) lastLines(text string) string {
	lines := strings.Split(text, "\n")
	if cut := len(lines) - outputLines; !t.Verbose && cut > 0 {
		return "… " + spec.Count(cut, "earlier line") + "\n" + strings.Join(lines[cut:], "\n")
	}
	return text
}

func (t *Timeline) Footer(p *Printer) {
	if leftOut := t.LeftOut(); leftOut != "" {
		p.line()
		p.line(span{dim, leftOut + ": see --verbose"})
	}
}

// begin starts an event, whose time and seq go beside its first row.
func (t *Timeline) begin(p *Printer, e *spec.Event) {
	at := e.At.Local()
	if day := dayHeading(at); day != t.day {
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
	t.quote(p, e.text())
}

func (t *Timeline) quote(p *Printer, text string) {
	text = snippet(text)
	if text != "" {
		t.row(p, span{dim, "  > "}, span{plain, text})
	}
}

// block prints several lines, each with a prefix so that it cannot be mistaken for a decision.
func (t *Timeline) block(p *Printer, tone tone, first, rest, text string) {
	if text == "" {
		return
	}
	for line := range strings.SplitSeq(spec.Printable(text), "\n") {
		t.row(p, span{tone, "  " + first}, span{plain, line})
		first = rest
	}
}

// The widths of the longest kind and reason.
var kindWidth, reasonWidth = len(spec.DecideDeliver), len(spec.NothingToResume)

var weightTones = map[spec.Weight]tone{spec.Routine: dim, spec.Noted: plain, spec.Good: green, spec.Waiting: yellow, spec.Bad: red}

func (l Line) spans() (name span, words []span) {
	name = span{weightTones[l.Weight], fmt.Sprintf("  %-*s %-*s ", kindWidth, l.Kind, reasonWidth, l.Reason)}
	if len(l.Notes) == 0 {
		return name, []span{{plain, l.Meaning}}
	}
	return name, []span{{plain, l.Meaning}, {dim, " (" + strings.Join(l.Notes, "; ") + ")"}}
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
	switch {
	case d.Detail.Attempts == 0, d.Kind == spec.DecideNotice:
	case d.Kind == spec.DecideRequest, d.Kind == spec.DecideRelay, spec.Is(d.Reason, spec.StepApproved):
		notes = append(notes, fmt.Sprint("version ", d.Detail.Attempts))
	default:
		notes = append(notes, fmt.Sprint("attempt ", d.Detail.Attempts))
	}
	if wait := d.Detail.RetryAt.Sub(e.At); !d.Detail.RetryAt.IsZero() && d.Kind != spec.DecideNotice && !spec.Is(d.Reason, spec.TurnToInterrupt) {
		notes = append(notes, "again in "+age(wait))
	}
	if d.Detail.Request != 0 {
		notes = append(notes, fmt.Sprint("R", d.Detail.Request))
	}
	if d.Detail.Workflow != "" {
		notes = append(notes, "workflow "+d.Detail.Workflow)
	}
	if d.Detail.Step != "" {
		notes = append(notes, "step "+d.Detail.Step)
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
