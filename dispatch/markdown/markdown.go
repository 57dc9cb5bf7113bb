// Package markdown tells a comment's own words from what it quotes or shows as
// code, and finds loop's marker, commands and closing keywords in those words.
//
// Anyone can write a comment, and the one writer waits while it is read. So every
// reading here is linear, and no regular expression is run over a whole text.
package markdown

import (
	"strings"

	"loop/spec"
)

// A role is what a byte of a comment is part of.
type role byte

const (
	prose      role = iota
	hidden          // an HTML comment, which GitHub does not show
	mark            // what makes a list item, a heading, a rule or a fence
	code            // a code block or a code span
	quote           // a quote, with its marks
	underQuote      // a line with no quote mark, which the quote above it takes in
	original        // the mail that a reply carries along
	doubtful        // what may be such a mail, or may be the author's own words
)

// filler replaces each byte that is not prose, so that the prose keeps its place in its line.
const filler = '~'

// A document is a text whose lines end in "\n", with the role of each of its bytes.
type document struct {
	text  string
	roles []role
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parse(body string) document {
	d := scanBlocks(strings.TrimPrefix(body, "\ufeff")).document
	d.findHTML()
	return d
}

// parseReply is parse for a comment, which may have come by mail.
func parseReply(body string) document {
	d := parse(body)
	if !startsWithMarker(body) {
		d.findOriginal()
	}
	return d
}

func (d document) set(start, end int, r role) {
	for i := start; i < end; i++ {
		d.roles[i] = r
	}
}

// words returns the text with filler in place of all but white space and what has the given role.
func (d document) words(keep role) string {
	words := []byte(d.text)
	for i, c := range words {
		if d.roles[i] != keep && !isSpace(c) {
			words[i] = filler
		}
	}
	return string(words)
}

// A line is what a line of a document says, without the marks before it or the white space around it.
type line struct {
	text       string
	marks      string
	role       role // of the first byte of text; mark, if the line has only marks
	start, end int  // of the whole line, with its line break
}

// lineFrom returns the first line that is not blank, from an offset on. At the end there is none.
func (d document) lineFrom(start int) (l line, ok bool) {
	first := start
	for ; first < len(d.text) && isSpace(d.text[first]); first++ {
		if d.text[first] == '\n' {
			start = first + 1
		}
	}
	if first >= len(d.text) {
		return line{}, false
	}
	end := endOfLine(d.text, first)
	at := first
	for at < end && (d.roles[at] == mark || isSpace(d.text[at])) {
		at++
	}
	l = line{text: trim(d.text[at:end]), marks: d.text[first:at], role: mark, start: start, end: end + 1}
	if at < end {
		l.role = d.roles[at]
	}
	return l, true
}

// SelfAuthored reports whether body has loop's marker outside any quote, code or mail that it answers.
func SelfAuthored(body string) bool {
	if startsWithMarker(body) {
		return true
	}
	return strings.Contains(body, spec.Marker) && strings.Contains(parseReply(body).words(hidden), spec.Marker)
}

// startsWithMarker reports whether body begins as loop's posts do. No indentation makes code of such a post.
func startsWithMarker(body string) bool {
	rest, ok := strings.CutPrefix(strings.TrimLeft(body, " \t\r\n\u00a0\ufeff"), spec.Marker)
	return ok && (strings.HasPrefix(body, spec.Marker) || strings.IndexAny(rest, "\r\n") == 0)
}

func isSpace(c byte) bool  { return c == ' ' || c == '\t' || c == '\n' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// endOfLine returns the offset of the next line break. For the shortest lines, which
// make the costliest texts, a plain loop is several times as fast as strings.IndexByte.
func endOfLine(text string, at int) int {
	for text[at] != '\n' {
		at++
	}
	return at
}

// trim leaves the white space that is not ASCII, for which strings.TrimSpace is slow.
func trim(s string) string {
	for s != "" && isSpace(s[0]) {
		s = s[1:]
	}
	for s != "" && isSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

// runOf counts how often c stands at the start of s.
func runOf(s string, c byte) (n int) {
	for n < len(s) && s[n] == c {
		n++
	}
	return n
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// setOf makes a set of the phrases in a list, which commas part.
func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for phrase := range strings.SplitSeq(list, ",") {
		set[strings.TrimSpace(phrase)] = true
	}
	return set
}
