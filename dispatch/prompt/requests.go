package prompt

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"loop/dispatch/markdown"
	"loop/spec"
)

const (
	// maxCommand is how much of a permission request is shown. Nobody checks more than that on a phone.
	maxCommand = 8000
	// maxQuestions and maxOptions are above what agents ask, and with maxWords keep a question within a comment.
	maxQuestions, maxOptions, maxWords = 6, 8, 500
	// phoneWidth is about how many characters of code a phone shows in a line.
	phoneWidth = 40

	relayAttribution = "<sub>Relayed by loop. The quoted text and code are a coding agent's own words.</sub>"
)

// Recorded returns a request as the ledger may keep it: masked and bounded, and with a Flaw if that changed what it shows.
func Recorded(a spec.Asking, mask func(string) string) spec.Asking {
	masked, limit := mask(a.Text), spec.MaxRelayed
	shown, hidden := masked, spec.Printable(masked) != strings.ReplaceAll(masked, "\r\n", "\n")
	if a.Kind == spec.RequestPermission {
		shown, hidden = Revealed(masked)
		limit = maxCommand
	}
	shown, isCut := Bounded(shown, limit)
	switch {
	case a.Flaw != "", a.Kind == spec.RequestQuestion:
	case isCut:
		a.Flaw = spec.FlawTooLong
	case masked != a.Text:
		a.Flaw = spec.FlawMasked
	case hidden:
		a.Flaw = spec.FlawHidden
	}
	words := func(text string) string {
		text, _ = Bounded(mask(text), maxWords)
		return text
	}
	a.Text, a.Tool, a.Questions = shown, words(a.Tool), slices.Clone(a.Questions[:min(len(a.Questions), maxQuestions)])
	for i := range a.Questions {
		q := &a.Questions[i]
		q.Text, _ = Bounded(mask(q.Text), 4*maxWords)
		q.Options = slices.Clone(q.Options[:min(len(q.Options), maxOptions)])
		for j, option := range q.Options {
			q.Options[j] = spec.Option{Label: words(option.Label), Description: words(option.Description)}
		}
	}
	return a
}

// Relayed returns the comment for a last word or a request. e is the event that has its text.
func Relayed(post spec.Post, e *spec.Event) string {
	report := e.Data.Session
	text := "The agent has ended its turn with this message:\n\n" + Quoted(report.Message)
	if post.Step != "" {
		text = versionText(post, report.Request.Text)
	} else if post.Relay == spec.RelayRequest {
		text = requestText(post, report.Request)
	}
	return spec.Marker + "\n" + PostTag(post.ID) + "\n\n" + addressed(post.Mention, text) + "\n\n" + relayAttribution
}

var plainLogin = regexp.MustCompile(`^[\w-]{1,60}$`)

// addressed begins a text with a mention, if there is a person to mention.
func addressed(login, text string) string {
	if !plainLogin.MatchString(login) {
		return text
	}
	return "@" + login + " " + text
}

var flaws = map[spec.Flaw]string{
	spec.FlawTooLong: "it is too long to show whole",
	spec.FlawHidden:  "it has hidden characters, which are spelled out above",
	spec.FlawMasked:  "a part of it looks like a secret, and is masked",
}

func requestText(post spec.Post, a *spec.Asking) string {
	var shown, reply string
	switch a.Kind {
	case spec.RequestQuestion:
		shown, reply = fmt.Sprintf("The agent has a question (**R%d**):\n\n%s", post.Request, Quoted(questionsText(a.Questions))), howToAnswer(a.Questions)
	case spec.RequestPlan:
		shown = fmt.Sprintf("The agent asks to go on with this plan (**R%d**):\n\n%s", post.Request, Quoted(a.Text))
		reply = "Reply `/loop approve` to let it go on, or `/loop deny` followed by what is to change."
	default:
		tool := strings.ReplaceAll(cmp.Or(spec.PrintableLine(a.Tool), "a tool"), "`", "'")
		shown = fmt.Sprintf("The agent asks for permission to use `%s` (**R%d**):\n\n%s", tool, post.Request, Fenced(a.Text))
		if slices.ContainsFunc(strings.Split(a.Text, "\n"), func(line string) bool { return len(line) > phoneWidth }) {
			shown += fmt.Sprintf("\n\nThat is %s: scroll sideways to read it all.", spec.Count(utf8.RuneCountInString(a.Text), "character"))
		}
		reply = "Reply `/loop allow` to allow it once, `/loop allow always` to allow exactly this in this repository from now on, or `/loop deny` followed by your reason."
	}
	switch {
	case a.TerminalOnly:
		reply = "**This request cannot be answered from GitHub**, as the agent takes no verdict from loop. To answer it, " + attachTo(post.Item) +
			". To refuse it from here, reply `/loop interrupt` followed by what to do instead."
	case a.Flaw != "":
		reply = "**This request cannot be allowed from GitHub**: " + flaws[a.Flaw] + ". Reply `/loop deny` followed by your reason, or " + attachTo(post.Item) + "."
	}
	return shown + "\n\n" + reply
}

func attachTo(item spec.Ref) string {
	return fmt.Sprintf("run `loop sessions attach %s` on the machine where loop runs", item)
}

func questionsText(questions []spec.Question) string {
	var b strings.Builder
	for i, q := range questions {
		if len(questions) > 1 {
			fmt.Fprintf(&b, "**Question %d.** ", i+1)
		}
		b.WriteString(q.Text + "\n\n")
		for j, option := range q.Options {
			if isLettered(q) {
				fmt.Fprintf(&b, "- %c: ", 'A'+j)
			} else {
				fmt.Fprintf(&b, "%d. ", j+1)
			}
			b.WriteString("**" + spec.PrintableLine(option.Label) + "**")
			if option.Description != "" {
				b.WriteString(": " + spec.PrintableLine(option.Description))
			}
			b.WriteString("\n")
		}
		b.WriteString("\n")
	}
	return b.String()
}

// isLettered reports a question whose options get letters, since one's label could be taken for an option's number.
func isLettered(q spec.Question) bool {
	return slices.ContainsFunc(q.Options, func(o spec.Option) bool {
		n, _ := strconv.Atoi(o.Label) // 0 if it is none
		return n >= 1 && n <= len(q.Options) && q.Options[n-1].Label != o.Label
	})
}

func howToAnswer(questions []spec.Question) string {
	text := "Reply with the number of an option, or in your own words."
	if len(questions) > 1 {
		text = "Reply with one line for each question: the number of an option, or your own words."
	}
	if slices.ContainsFunc(questions, func(q spec.Question) bool { return q.Multiple }) {
		text += " Where several options can apply, list them: `1, 3`."
	}
	if slices.ContainsFunc(questions, isLettered) {
		text += " Where the options have letters, use those."
	}
	return text
}

// Answers returns what a reply says to each question. Where it cannot be split among them, each gets all of it.
func Answers(questions []spec.Question, reply string) []string {
	lines := markdown.OwnLines(reply)
	answers := make([]string, len(questions))
	for i, q := range questions {
		answers[i] = strings.TrimSpace(reply)
		if len(lines) != len(questions) {
			continue
		}
		line := lines[i]
		if numbered := regexp.MustCompile(`^(?i:q|question )?` + strconv.Itoa(i+1) + `[.:)]\s+(\S.*)`).FindStringSubmatch(line); numbered != nil && len(questions) > 1 {
			line = numbered[1]
		}
		if labels := chosen(q, line); labels != "" {
			answers[i] = labels
		} else if len(questions) > 1 {
			answers[i] = line
		}
	}
	return answers
}

// chosen returns the labels of the options that a line names, or "" if it says anything else.
func chosen(q spec.Question, line string) string {
	line, saysOption := strings.CutPrefix(strings.ToLower(strings.TrimRight(line, ".!) ")), "option ")
	if i := slices.IndexFunc(q.Options, func(o spec.Option) bool { return strings.EqualFold(o.Label, line) }); i >= 0 && (!saysOption || !isLettered(q)) {
		return q.Options[i].Label
	}
	var labels []string
	for _, word := range strings.FieldsFunc(strings.ReplaceAll(line, " and ", ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		n, _ := strconv.Atoi(word) // 0 if it is none
		if isLettered(q) && !saysOption {
			n = 0
		}
		if isLettered(q) && len(word) == 1 && word[0] >= 'a' {
			n = int(word[0]-'a') + 1
		}
		if n < 1 || n > len(q.Options) {
			return ""
		}
		labels = append(labels, q.Options[n-1].Label)
	}
	return strings.Join(labels, ", ")
}

// Denial is what the model is told of a request that a person has denied. comment is theirs, or "" if it gives no reason.
func Denial(comment string) string {
	if comment == "" {
		return "A maintainer has denied this, and gave no reason. Do not try the same in another way; ask if you cannot go on without it."
	}
	return "A maintainer has denied this, with the comment:\n" + strings.TrimSpace(comment)
}
