package prompt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"loop/spec"
)

// This file makes an agent's text harmless in a comment. Prose goes in a quote, which wraps on a phone as a code block
// does not, and keeps its emphasis, lists and code. It loses links, images, tables and HTML, and a mention becomes code.

// maxQuoted leaves room in a comment for loop's own words.
const maxQuoted = MaxPost - 3000

var (
	fenceLine = regexp.MustCompile("^[ \t]*(```+|~~~+)([^`]*)$")
	language  = regexp.MustCompile(`^[\w+#-]*$`)
	// Code is kept only after a space, since an address that runs into it would take its backtick in.
	proseToken  = regexp.MustCompile("[(*_\"']*`[^`]+`[.,;:!?)*_\"']*(?:\\s+|$)|\\S+\\s*|\\s+")
	keptCode    = regexp.MustCompile("^[(*_\"']*`[^`]+`[.,;:!?)*_\"']*\\s*$")
	entity      = regexp.MustCompile(`&(#?\w+;)`)
	tableRule   = regexp.MustCompile(`^[-:>*+.)\d\s]*(:[-:\s]*|\s-+\s*)$`)
	ruleEscape  = strings.NewReplacer(":", "&#58;", "-", "&#45;")
	proseEscape = strings.NewReplacer(`\`, "&#92;", "`", "&#96;", "<", "&lt;", "[", "&#91;", "|", "&#124;")
)

// Quoted returns an agent's text as Markdown that shows it, and can do nothing else.
func Quoted(text string) string {
	text = strings.Trim(spec.Printable(text), "\n")
	var blocks []string
	for lines := strings.Split(text, "\n"); len(lines) > 0; {
		end := slices.IndexFunc(lines, fenceLine.MatchString)
		if end < 0 {
			end = len(lines)
		}
		if prose := strings.Trim(strings.Join(lines[:end], "\n"), "\n"); strings.TrimSpace(prose) != "" {
			blocks = append(blocks, quotedProse(prose))
		}
		lines = lines[end:]
		if len(lines) > 0 {
			var code []string
			code, lines = cutCode(lines)
			blocks = append(blocks, Fenced(strings.Join(code, "\n")))
		}
	}
	if quoted := strings.Join(blocks, "\n\n"); utf8.RuneCountInString(quoted) <= maxQuoted {
		return quoted
	}
	return Fenced(text)
}

// cutCode splits lines, whose first opens a fence, into its code and what follows it.
func cutCode(lines []string) (code, rest []string) {
	opening, first := fenceLine.FindStringSubmatch(lines[0]), 1
	fence := opening[1]
	if info := strings.TrimSpace(opening[2]); !language.MatchString(info) || len(info) > 12 {
		first = 0 // words after a fence would not show
	}
	for i, line := range lines[1:] {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, fence) && strings.Trim(line, fence[:1]) == "" {
			return lines[first : i+1], lines[i+2:]
		}
	}
	return lines[first:], nil
}

func quotedProse(prose string) string {
	lines := strings.Split(prose, "\n")
	for i, line := range lines {
		if tableRule.MatchString(line) { // a table would cut code apart at a bar
			line = ruleEscape.Replace(line)
		} else {
			line = proseToken.ReplaceAllStringFunc(line, harmless)
		}
		lines[i] = strings.TrimRight("> "+line, " ")
	}
	return strings.Join(lines, "\n")
}

// harmless escapes one word, with the space after it. An entity is safe where a backslash is not: at the end of an address.
func harmless(token string) string {
	word := strings.TrimRightFunc(token, func(r rune) bool { return r == ' ' || r == '\t' })
	switch {
	case keptCode.MatchString(token):
		return token
	case strings.Contains(word, "@"):
		return "`" + strings.ReplaceAll(word, "`", "'") + "`" + token[len(word):]
	}
	return proseEscape.Replace(entity.ReplaceAllString(token, "&amp;$1"))
}

// Fenced returns text as a code block that no line of it can close.
func Fenced(text string) string {
	fence := strings.Repeat("`", max(3, longestRun(text, '`')+1))
	if tildes := strings.Repeat("~", max(3, longestRun(text, '~')+1)); len(fence) > len(tildes)+20 {
		fence = tildes
	}
	return fence + "text\n" + text + "\n" + fence
}

func longestRun(text string, c rune) (longest int) {
	run := 0
	for _, r := range text {
		run++
		if r != c {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// Bounded returns text with its hidden characters spelled out and no more than limit characters, and whether it was cut.
func Bounded(text string, limit int) (_ string, isCut bool) {
	runes := []rune(spec.Printable(text))
	if len(runes) <= limit {
		return string(runes), false
	}
	note := fmt.Sprintf("\n\n(loop has left out the middle of these %d characters.)\n\n", len(runes))
	half := (limit - len(note)) / 2
	return string(runes[:half]) + note + string(runes[len(runes)-half:]), true
}

// wideGap is more blank space than lining up needs. It can push the rest of a command out of sight.
var wideGap = regexp.MustCompile(`[ \t]{100,}|\t{25,}|\n\s{60,}\n|(\n[ \t]*){20,}`)

// Revealed spells out all in a command that a reader could not see, and reports whether there was any such thing.
func Revealed(command string) (_ string, wasHidden bool) {
	var b strings.Builder
	var before rune
	for _, r := range command {
		inEmoji := (r == '\ufe0f' || r == '\u200d') && (unicode.In(before, unicode.So, unicode.Sk) || before == '\ufe0f' && r != before)
		isUnseen := unicode.In(r, unicode.C, unicode.Z, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) || r == '\u2800' || r == utf8.RuneError
		if isUnseen && !inEmoji && r != ' ' && r != '\n' && r != '\t' {
			fmt.Fprintf(&b, `\u{%x}`, r)
		} else {
			b.WriteRune(r)
		}
		before = r
	}
	shown := wideGap.ReplaceAllStringFunc(b.String(), func(gap string) string { return fmt.Sprintf(" (%d blank characters) ", len(gap)) })
	return shown, shown != command
}

// Inline returns somebody's text, such as a title, as Markdown that shows it and can do nothing else. It has to end its paragraph.
func Inline(text string) string {
	return proseToken.ReplaceAllStringFunc(spec.PrintableLine(text), harmless)
}
