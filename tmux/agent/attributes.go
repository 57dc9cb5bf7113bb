package agent

import (
	"regexp"
	"strings"
)

// escape matches what `capture-pane -e` adds: attributes, links and shifts of character set.
var escape = regexp.MustCompile("\x1b\\[([0-9;:]*)m|\x1b\\][^\x1b\a]*(?:\a|\x1b\\\\)|[\x0e\x0f]")

func (s Screen) lines() []string {
	lines := strings.Split(s.Text, "\n")
	for i, line := range lines {
		if strings.ContainsAny(line, "\x1b\x0e\x0f") { // the pattern is slow, and most lines have none
			line = escape.ReplaceAllString(line, "")
		}
		lines[i] = strings.TrimRight(line, " ")
	}
	return lines
}

// dim reports whether the x-th character of line y is dim. Attributes carry over from line to line.
func (s Screen) dim(y, x int) bool {
	dim, row, column := false, 0, 0
	for text := s.Text; text != ""; {
		plain, codes := text, ""
		text = ""
		if at := escape.FindStringSubmatchIndex(plain); at != nil {
			if at[2] >= 0 {
				codes = plain[at[2]:at[3]] + ";"
			}
			plain, text = plain[:at[0]], plain[at[1]:]
		}
		for _, r := range plain {
			switch {
			case r == '\n':
				row, column = row+1, 0
			case row == y && column == x:
				return dim
			default:
				column++
			}
		}
		dim = dimAfter(dim, codes)
	}
	return false
}

// attribute matches one code and its semicolon. A colour's numbers are not codes.
var attribute = regexp.MustCompile(`[345]8;(?:5;\d+|2;\d+;\d+;\d+);|[^;]*;`)

func dimAfter(dim bool, codes string) bool {
	for _, code := range attribute.FindAllString(codes, -1) {
		switch code {
		case "2;":
			dim = true
		case ";", "0;", "22;":
			dim = false
		}
	}
	return dim
}
