package process

import (
	"strings"
	"unicode"
)

// Tail is a writer that keeps only the end of what it is given.
type Tail struct {
	Limit int // in bytes
	kept  []byte
}

func (t *Tail) Write(data []byte) (int, error) {
	t.kept = append(t.kept, data...)
	if len(t.kept) > 4*t.Limit {
		t.kept = append(t.kept[:0], t.end()...)
	}
	return len(data), nil
}

// end has one byte more than fits, which shows whether the rest starts a line.
func (t *Tail) end() []byte { return t.kept[max(0, len(t.kept)-t.Limit-1):] }

// String returns the last whole lines that fit or, if there is none, the last whole words.
// A secret that was cut in two could not be recognised and masked.
func (t *Tail) String() string {
	text := string(t.end())
	if len(text) > t.Limit {
		if _, lines, _ := strings.Cut(text, "\n"); strings.TrimSpace(lines) != "" {
			text = lines
		} else {
			text = strings.TrimLeftFunc(strings.TrimLeftFunc(text, func(c rune) bool { return !unicode.IsSpace(c) }), unicode.IsSpace)
		}
	}
	return strings.ToValidUTF8(text, "?")
}
