package markdown

import (
	"bytes"
	"slices"
	"strings"
)

// maxNesting bounds the quotes and list items around a line. What lies deeper is taken for code.
const maxNesting = 100

// A leaf is a kind of block that holds no other block.
type leaf byte

const (
	noLeaf leaf = iota
	paragraph
	heading
	fenced
	rawHTML
)

// A scanner finds CommonMark's blocks in one pass. It builds no tree, since that
// is what makes a full parser's cost grow with the square of some inputs.
type scanner struct {
	document
	containers []byte // the open ones: 0 for a quote, and for a list item the width of its indentation
	emptyItem  bool   // the last container is a list item with nothing in it yet
	leaf       leaf
	leafStart  int
	closer     string      // what ends the open fence or HTML block; "" if a blank line does
	lastRun    map[int]int // for findCodeSpans

	// The line being read. A container may take a part of a tab, so columns are counted too.
	rest        string // from the next byte that is not white space
	end         int    // the offset of the line break
	column      int    // of rest
	usedColumns int    // by the containers
}

func scanBlocks(body string) *scanner {
	if strings.Contains(body, "\r") {
		body = newlines.Replace(body)
	}
	if !strings.HasSuffix(body, "\n") {
		body += "\n"
	}
	s := &scanner{document: document{body, make([]role, len(body))}, lastRun: map[int]int{}}
	for start := 0; start < len(body); start = s.end + 1 {
		s.end = endOfLine(body, start)
		if s.end == start && strings.HasSuffix(body[:start], "\n\n") {
			continue // a second blank line changes nothing
		}
		s.rest, s.column = body[start:s.end], 0
		s.take(0)
		content, r := s.scanLine(start)
		if r != underQuote && s.inQuote() {
			content, r = start, quote
		}
		s.set(start, content, mark)
		s.set(content, s.end, r)
	}
	s.endParagraph(len(body))
	return s
}

// ClosingLine returns the line that ends a fence or HTML block which text leaves open,
// and which would swallow what follows. A block inside a quote or a list needs none.
func ClosingLine(text string) string {
	if s := scanBlocks(text); len(s.containers) == 0 && (s.leaf == fenced || s.leaf == rawHTML) && s.closer != "" {
		return s.closer + "\n"
	}
	return ""
}

// take moves past a mark of n bytes, and the white space after it.
func (s *scanner) take(n int) {
	s.column += n
	s.usedColumns = s.column
	for ; n < len(s.rest) && isSpace(s.rest[n]); n++ {
		s.column++
		if s.rest[n] == '\t' {
			s.column = (s.column + 3) &^ 3
		}
	}
	s.rest = s.rest[n:]
}

func (s *scanner) indent() int { return s.column - s.usedColumns }
func (s *scanner) offset() int { return s.end - len(s.rest) }
func (s *scanner) inQuote() bool {
	return len(s.containers) > 0 && bytes.IndexByte(s.containers, 0) >= 0
}

func (s *scanner) takeQuoteMark() bool {
	if s.indent() > 3 || !strings.HasPrefix(s.rest, ">") {
		return false
	}
	s.take(1)
	s.usedColumns += min(s.indent(), 1)
	return true
}

// continueContainers returns how many of the open containers the line stays in.
func (s *scanner) continueContainers() int {
	for i, width := range s.containers {
		switch {
		case s.rest == "": // a blank line ends a quote, and an item that is still empty
			if quoteAt := bytes.IndexByte(s.containers[i:], 0); quoteAt >= 0 {
				return i + quoteAt
			} else if s.emptyItem {
				return len(s.containers) - 1
			}
			return len(s.containers)
		case width == 0 && s.takeQuoteMark():
		case width > 0 && s.indent() >= int(width):
			s.usedColumns += int(width)
		default:
			return i
		}
	}
	return len(s.containers)
}

// scanLine reads a line, and returns where its content begins and what that is.
func (s *scanner) scanLine(start int) (content int, r role) {
	depth := s.continueContainers()
	s.emptyItem = false
	if depth == len(s.containers) && (s.leaf == fenced || s.leaf == rawHTML) {
		return s.continueRawBlock()
	}
	// begin ends all that the line has not continued, and starts a block.
	begin := func(l leaf) {
		s.endParagraph(start)
		s.containers, s.leaf, s.leafStart = s.containers[:depth], l, start
	}
	ruleLength := ruleAtEnd(s.rest)
	for s.rest != "" && (s.indent() < 4 || depth == maxNesting) {
		interrupts := s.leaf == paragraph && depth == len(s.containers)
		c, run, width := s.rest[0], runOf(s.rest, s.rest[0]), 0
		switch {
		case depth == maxNesting:
			begin(paragraph) // so that a quote this deep still takes in the line under it
			return s.offset(), code
		case s.takeQuoteMark():
		case c == '#' && run <= 6 && (run == len(s.rest) || isSpace(s.rest[run])):
			begin(heading)
			s.take(run)
			return s.offset(), prose
		case run >= 3 && (c == '~' || c == '`' && !strings.Contains(s.rest[run:], "`")):
			begin(fenced)
			s.closer = s.rest[:run]
			return s.end, mark
		case c == '<':
			closer, ok := opensHTML(s.rest, s.leaf == paragraph)
			if !ok {
				return s.paragraphLine(depth, begin)
			}
			begin(rawHTML)
			s.closer = closer
			return s.continueRawBlock()
		case interrupts && (c == '=' || c == '-') && isBlank(s.rest[run:]), // it underlines a heading
			len(s.rest) <= ruleLength && strings.Count(s.rest, s.rest[:1]) >= 3:
			begin(noLeaf)
			return s.end, mark
		default:
			width = s.takeListMark(interrupts)
			if width == 0 {
				return s.paragraphLine(depth, begin)
			}
		}
		begin(noLeaf)
		s.containers, s.emptyItem = append(s.containers, byte(width)), width > 0 && s.rest == ""
		depth++
	}
	if s.rest != "" && s.leaf == paragraph {
		return s.paragraphLine(depth, begin)
	}
	begin(noLeaf)
	return s.offset(), code // indented, or blank
}

// paragraphLine starts or continues a paragraph, which may go on without the marks of its containers.
func (s *scanner) paragraphLine(depth int, begin func(leaf)) (content int, r role) {
	switch {
	case s.leaf != paragraph:
		begin(paragraph)
	case s.inQuote() && bytes.IndexByte(s.containers[:depth], 0) < 0:
		return s.offset(), underQuote
	}
	return s.offset(), prose
}

func (s *scanner) endParagraph(end int) {
	if (s.leaf == paragraph || s.leaf == heading) && strings.Contains(s.text[s.leafStart:end], "`") && !s.inQuote() {
		s.findCodeSpans(s.leafStart, end, s.lastRun)
	}
}

func (s *scanner) continueRawBlock() (content int, r role) {
	if s.leaf == rawHTML {
		if closesHTML(s.rest, s.closer) {
			s.leaf = noLeaf
		}
		return s.offset(), prose
	}
	if run := runOf(s.rest, s.closer[0]); s.indent() < 4 && run >= len(s.closer) && isBlank(s.rest[run:]) {
		s.leaf = noLeaf
		return s.end, mark
	}
	return s.offset(), code
}

// takeListMark moves past the mark of a list item and returns the item's width, or 0 if there is none.
func (s *scanner) takeListMark(interrupts bool) int {
	digits := 0
	for digits < min(len(s.rest)-1, 9) && isDigit(s.rest[digits]) {
		digits++
	}
	marks, after := []byte("-+*"), s.rest[digits+1:]
	if digits > 0 {
		marks = []byte(".)")
	}
	if after != "" && !isSpace(after[0]) || !slices.Contains(marks, s.rest[digits]) ||
		interrupts && (isBlank(after) || digits > 0 && strings.TrimLeft(s.rest[:digits], "0") != "1") {
		return 0
	}
	from := s.usedColumns
	s.take(digits + 1)
	if s.rest == "" || s.indent() > 4 {
		s.usedColumns++
	} else {
		s.usedColumns = s.column
	}
	return s.usedColumns - from
}

// ruleAtEnd returns the length of the end of a line that has only white space and one of a rule's characters.
func ruleAtEnd(line string) int {
	var rule byte
	at := len(line)
	for ; at > 0; at-- {
		if c := line[at-1]; rule == 0 && (c == '-' || c == '*' || c == '_') {
			rule = c
		} else if !isSpace(c) && (rule == 0 || c != rule) {
			break
		}
	}
	return len(line) - at
}

func isBlank(s string) bool { return strings.TrimLeft(s, " \t") == "" }

// findCodeSpans finds the inline code of a paragraph. It first notes where the last run
// of each number of backticks is, so that it never searches for an end that is not there.
func (d document) findCodeSpans(start, end int, lastRun map[int]int) {
	text := d.text[:end]
	nextRun := func(from int) (at, length int) {
		if i := strings.IndexByte(text[from:], '`'); i >= 0 {
			return from + i, runOf(text[from+i:], '`')
		}
		return end, 0
	}
	for at, n := nextRun(start); n > 0; at, n = nextRun(at + n) {
		lastRun[n] = at
	}
	for at := start; at < end; at++ {
		switch text[at] {
		case '\\':
			at++
		case '`':
			length := runOf(text[at:], '`')
			last := at
			if lastRun[length] > at {
				var n int
				for last, n = nextRun(at + length); n != length; {
					last, n = nextRun(last + n)
				}
				d.set(at, last+length, code)
			}
			at = last + length - 1
		}
	}
}
