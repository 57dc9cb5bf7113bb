package spec

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable makes text from outside safe to show on a terminal. Newlines and
// tabs stay and CRLF becomes a newline. Any other control or invisible
// formatting character is spelled out, as \x1b or \u202e, so that it is seen
// and does nothing.
func Printable(s string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		isNeeded := r == '\n' || r == '\t' || r == '\u200c' || r == '\u200d' // emoji and Persian need the joiners
		if !isNeeded && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// PrintableLine is Printable for text that has to stay on one line.
func PrintableLine(s string) string { return strings.Join(strings.Fields(Printable(s)), " ") }

// Count is a number with its noun: "1 event", "2 events".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun
}

// ShellQuote makes text one word for a POSIX shell.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
