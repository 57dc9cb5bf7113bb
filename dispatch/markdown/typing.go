package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// fold undoes what a keyboard or a paste does to a line, and what a reader cannot see:
// capitals, full-width forms, odd spaces, and characters of no width.
func fold(line string) string { return strings.Trim(strings.Map(foldRune, line), " ") }

func foldRune(c rune) rune {
	if '！' <= c && c <= '～' {
		c -= '！' - '!'
	}
	switch {
	case 'A' <= c && c <= 'Z':
		return c + 'a' - 'A'
	case c < utf8.RuneSelf && c != '\t':
		return c
	case c == utf8.RuneError: // written out, it would be three times as long as the bad byte
		return '\x1a'
	case unicode.IsSpace(c):
		return ' '
	case '\u2010' <= c && c <= '\u2015', c == '−':
		return '-'
	case c == '⁄', c == '∕':
		return '/'
	case c == '…', c == '。':
		return '.'
	case c == '、':
		return ','
	case c == '\u00ad', c == '\ufeff', '\u200b' <= c && c <= '\u200f', '\u202a' <= c && c <= '\u202e',
		'\u2060' <= c && c <= '\u2069', '\ufe00' <= c && c <= '\ufe0f':
		return -1
	}
	return c
}

// unfoldEnd returns a part of line as it was typed. The part is the last of its kind in the folded line.
func unfoldEnd(line, part string) string {
	folded := strings.Map(foldRune, line)
	part = strings.TrimLeft(part, " ")
	from := strings.LastIndex(folded, part)
	start, end, length := 0, 0, 0
	for at, c := range line {
		if length <= from {
			start = at
		}
		if length < from+len(part) {
			_, size := utf8.DecodeRuneInString(line[at:])
			end = at + size
		}
		length += max(utf8.RuneLen(foldRune(c)), 0)
	}
	return line[start:end]
}

func isEmoji(c rune) bool {
	return c >= utf8.RuneSelf && (unicode.In(c, unicode.So, unicode.Sk) || c == '‼')
}

func inWord(c rune) bool {
	if c < utf8.RuneSelf {
		return isLetter(byte(c)) || isDigit(byte(c))
	}
	return unicode.IsLetter(c) || unicode.IsDigit(c)
}

func hasWord(s string) bool { return strings.ContainsFunc(s, inWord) }

// cutWord splits s around its first word.
func cutWord(s string) (before, word, after string) {
	start := strings.IndexFunc(s, inWord)
	if start < 0 {
		return s, "", ""
	}
	length := strings.IndexFunc(s[start:], func(c rune) bool { return !inWord(c) })
	if length < 0 {
		return s[:start], s[start:], ""
	}
	return s[:start], s[start : start+length], s[start+length:]
}

var courtesies = setOf("please, pls, plz, now, thanks, thank, you, thx, ty, cheers, ok, okay")

// onlyCourtesy reports whether folded text has no words but such as "please".
func onlyCourtesy(s string) bool {
	for s != "" {
		var word string
		_, word, s = cutWord(s)
		if word != "" && !courtesies[word] {
			return false
		}
	}
	return true
}

// oneSlipApart reports whether two words differ at most by a letter that is added, changed, or swapped with the next.
func oneSlipApart(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(a) > len(b)+1 {
		return false
	}
	for b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	return b == "" || a[1:] == b || a[1:] == b[1:] || len(b) > 1 && a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
}
