package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"loop/spec"
)

// Entry is an event as a timeline shows it, on a terminal or a page.
type Entry struct {
	*Event
	Headline string // empty for a worker's report, which shows only its decisions
	Text     string // all that the event says
	Lines    []Line
	Output   string // of a script
	Error    string
}

// Line is a decision in a timeline.
type Line struct {
	Decision
	Weight spec.Weight
	Notes  []string
	Said   string // the agent's own words that it is about
	Prompt string
}

// Entry returns what there is to show of an event, or nil. It counts what it leaves out.
func (t *Timeline) Entry(e *Event) *Entry {
	switch {
	case t.Verbose:
		return t.entry(e, e.Decisions)
	case e.Data.Duplicate != 0 || e.isEcho:
		t.Folded++
		return nil
	}
	var shown []Decision
	for _, d := range e.Decisions {
		lateReport := e.Source == spec.SourceLoop && spec.Is(d.Reason, spec.Stale)
		wanted := t.Prompts && d.Kind == spec.DecidePaste || agentsWords(e, &d.Decision) != ""
		switch {
		case !t.concerns(d):
		case wanted, !d.routine() && !lateReport:
			shown = append(shown, d)
		default:
			t.Hidden++
		}
	}
	entry := t.entry(e, shown)
	if entry != nil && e.isOwn { // its headline says as much
		entry.Lines = slices.DeleteFunc(entry.Lines, func(l Line) bool { return spec.Is(l.Reason, spec.SelfAuthored) })
	}
	return entry
}

func (t *Timeline) concerns(d Decision) bool {
	return len(t.Items) == 0 || d.Item == "" || slices.Contains(t.Items, d.Item)
}

func (t *Timeline) entry(e *Event, decisions []Decision) *Entry {
	entry := &Entry{Event: e}
	// Another item's event is here only because it freed a slot.
	ours := len(e.Decisions) == 0 || t.concerns(e.Decisions[0])
	if ours {
		entry.Error, entry.Output = strings.TrimSpace(failure(&e.Event)), scriptOutput(&e.Event)
	}
	if t.Verbose || ours && e.Source != spec.SourceLoop && e.Data.Duplicate == 0 {
		entry.Headline, entry.Text = e.Summary, e.text()
	}
	for _, d := range decisions {
		entry.Lines = append(entry.Lines, t.line(e, d))
	}
	if len(entry.Lines) == 0 && entry.Error == "" {
		return nil
	}
	return entry
}

func (t *Timeline) line(e *Event, d Decision) Line {
	line := Line{Decision: d, Weight: meaningOf(d.Kind, d.Reason).Weight, Notes: detailNotes(&e.Event, &d), Said: agentsWords(e, &d.Decision)}
	if t.Prompts && d.Kind == spec.DecidePaste && e.Data.Session != nil {
		line.Prompt = e.Data.Session.Prompt
	}
	if t.Verbose {
		line.Notes = nil
		if d.Item != "" && (len(t.Items) == 0 || d.Item != t.Items[0]) {
			line.Notes = append(line.Notes, string(d.Item))
		}
		if detail, _ := json.Marshal(d.Detail); string(detail) != "{}" { // it was decoded from JSON
			line.Notes = append(line.Notes, string(detail))
		}
	}
	return line
}

// LeftOut says what the timeline has not shown, or is empty.
func (t *Timeline) LeftOut() string {
	var parts []string
	if t.Folded > 0 {
		parts = append(parts, spec.Count(t.Folded, "duplicate")+" folded")
	}
	if t.Hidden > 0 {
		parts = append(parts, spec.Count(t.Hidden, "routine decision")+" left out")
	}
	return strings.Join(parts, ", ")
}

// agentsWords is the agent's text that a decision is about, if it is about one.
func agentsWords(e *Event, d *spec.Decision) string {
	isRelay := func(d Decision) bool { return d.Kind == spec.DecideRelay && spec.Is(d.Reason, spec.RelayLastWord) }
	report := cmp.Or(e.Data.Session, &spec.SessionReport{})
	switch request := report.Request; {
	case isRelay(Decision{Decision: *d}):
		return report.Message
	case d.Kind == spec.DecideTurn && spec.Is(d.Reason, spec.TurnEnded) && !slices.ContainsFunc(e.Decisions, isRelay):
		return report.Message
	case request == nil:
	case d.Kind == spec.DecideStep && spec.Is(d.Reason, spec.StepSubmitted):
		return request.Text
	case d.Kind != spec.DecideRequest || !spec.Is(d.Reason, spec.RequestMade) || d.Detail.Step != "":
	case len(request.Questions) > 0:
		return request.Questions[0].Text
	default:
		return strings.TrimPrefix(request.Tool+": "+request.Text, ": ")
	}
	return ""
}

// scriptOutput is what a set-up, a teardown or a check has printed.
func scriptOutput(e *spec.Event) string {
	if e.Data.Session == nil || e.Data.Session.Run == nil {
		return ""
	}
	return strings.TrimRight(e.Data.Session.Run.Output, " \r\n")
}

func scriptFailure(run *spec.ScriptRun) string {
	if run.Timeout > 0 {
		return "the script was ended after " + Length(run.Timeout.Round(time.Second))
	}
	return fmt.Sprint("the script exited with status ", run.Status)
}
