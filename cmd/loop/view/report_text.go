package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"loop/dispatch/prompt"
	"loop/spec"
)

const nothingNeedsYou = "Nothing needs you."

// daemonIsDown is what a report says first if no daemon runs.
func (r *Report) daemonIsDown() string {
	if !r.hasLedger {
		return "loop has not run yet: start it with `loop run`."
	}
	return "The daemon is not running: this is how it left things."
}

var sectionTones = map[string]tone{"needs-you": bold + ";" + yellow, "review": bold + ";" + green}

// Report prints a report for a terminal.
func (p *Printer) Report(r *Report) {
	if !r.DaemonRunning {
		p.line(span{red, r.daemonIsDown()})
		p.line()
	}
	for i, section := range r.Sections() {
		count := len(section.Cards)
		if i == 0 {
			count += len(r.Attention)
		}
		switch {
		case count > 0:
			p.line(span{cmp.Or(sectionTones[section.Name], bold), section.Title}, span{dim, fmt.Sprintf(" (%d)", count)})
		case i == 0:
			p.line(span{green, nothingNeedsYou})
		default:
			continue
		}
		var rows [][]span
		for _, card := range section.Cards {
			rows = append(rows, card.rows(r.At)...)
		}
		if i == 0 {
			for _, need := range r.Attention {
				rows = append(rows, []span{{cyan, need.subject()}, {yellow, need.What}}, []span{{}, {plain, need.Next}})
			}
		}
		p.table("  ", rows)
		p.line()
	}
	p.wrapped(nil, span{dim, r.total(fullTime(r.Since))})
	if r.hasPrices && len(r.Unpriced) > 0 {
		p.wrapped(nil, span{dim, "A price is missing for: " + joined(r.Unpriced) + "."})
	}
}

func (c Card) rows(now time.Time) [][]span {
	rows := [][]span{{{cyan, string(c.Item)}, {bold, snippet(c.Title)}}}
	add := func(tone tone, text string) {
		if text != "" {
			rows = append(rows, []span{{}, {tone, text}})
		}
	}
	add(plain, c.standing(now))
	add(red, spec.PrintableLine(c.HostError))
	for _, need := range c.Details() {
		add(yellow, capital(need.What)+". "+need.Next)
	}
	add(dim, c.facts(c.PullName()))
	if c.Condition == spec.WaitingForPerson {
		add(dim, c.Link())
	}
	return rows
}

// Link is where a person acts on the card.
func (c Card) Link() string {
	switch c.Reason {
	case spec.SituationReview, spec.SituationApproval, spec.SituationCIFailed:
		return c.PullURL
	}
	return cmp.Or(c.ReplyURL, c.URL)
}

// standing says since when the condition holds, and what it asks of a person.
func (c Card) standing(now time.Time) string {
	if c.Condition == spec.Done {
		return capital(ago(c.Since, now)) + ": " + c.Meaning() + "."
	}
	return "For " + Length(now.Sub(c.Since)) + ": " + c.Message
}

func (r *Report) total(since string) string {
	return "Since " + since + ": " + cmp.Or(strings.Join(r.Words(), ", "), "no tokens counted") + "."
}

// maxMarkdown leaves room in a comment for its first and last lines.
const maxMarkdown = prompt.MaxPost - 2000

// Markdown returns a report that fits in a comment. But for the titles, which can do nothing, it
// has only loop's own words, numbers and links: an error's text could tell of the operator's machine.
func (r *Report) Markdown() string {
	var b strings.Builder
	left := 0
	write := func(text string) {
		if left > 0 || b.Len()+len(text) > maxMarkdown {
			left++
		} else {
			b.WriteString(text)
		}
	}
	if !r.DaemonRunning {
		b.WriteString("**" + r.daemonIsDown() + "**\n\n")
	}
	for i, section := range r.Sections() {
		var entries []string
		for _, card := range section.Cards {
			entries = append(entries, card.markdown(r.At))
		}
		if i == 0 {
			for _, need := range r.Attention {
				entries = append(entries, "- "+strings.TrimSpace(need.subject()+" `"+need.Kind+"`")+": the operator can see why with `loop status`.\n")
			}
		}
		if len(entries) == 0 && i == 0 {
			b.WriteString("### " + nothingNeedsYou + "\n\n")
		} else if len(entries) > 0 {
			entries[0] = fmt.Sprintf("### %s (%d)\n\n", section.Title, len(entries)) + entries[0]
			entries[len(entries)-1] += "\n"
		}
		for _, entry := range entries {
			write(entry)
		}
	}
	if left > 0 {
		fmt.Fprintf(&b, "\nNo room is left for %d more. `loop report` lists them all.\n\n", left)
	}
	return b.String() + r.total(utcMinute(r.Since)) + "\n"
}

func (c Card) markdown(now time.Time) string {
	standing := c.standing(now)
	if c.ReplyURL != "" {
		standing += " [Read it](" + c.ReplyURL + ")."
	}
	return fmt.Sprintf("- [%s](%s) %s\n  - %s\n  - %s\n", c.Item, c.URL, prompt.Inline(c.Title), standing, c.facts("["+c.PullName()+"]("+c.PullURL+")"))
}

func utcMinute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
