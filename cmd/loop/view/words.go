package view

import (
	"fmt"
	"strings"
	"time"

	"loop/spec"
)

// snippetLength leaves a quoted line within 100 columns.
const snippetLength = 76

// snippet is the start of a text, on one line.
func snippet(text string) string {
	runes := []rune(spec.PrintableLine(text))
	if len(runes) <= snippetLength {
		return string(runes)
	}
	return strings.TrimRight(string(runes[:snippetLength-1]), " ") + "…"
}

// age returns a duration in its largest sensible unit.
func age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

// Length returns a duration in its two largest units.
func Length(d time.Duration) string {
	switch {
	case d < time.Hour:
		return age(d)
	case d < 48*time.Hour:
		return strings.TrimSuffix(fmt.Sprintf("%dh %dm", d/time.Hour, d%time.Hour/time.Minute), " 0m")
	}
	return strings.TrimSuffix(fmt.Sprintf("%dd %dh", d/(24*time.Hour), d%(24*time.Hour)/time.Hour), " 0h")
}

// capital begins a sentence with loop's own words.
func capital(words string) string {
	return strings.ToUpper(words[:min(1, len(words))]) + words[min(1, len(words)):]
}

// ago is how long before now something last happened.
func ago(t, now time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return age(now.Sub(t)) + " ago"
}

// fullTime is a time in full, in the local zone.
func fullTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

// orEmpty keeps an empty list from becoming null in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func joined[T any](list []T) string {
	texts := make([]string, len(list))
	for i, v := range list {
		texts[i] = fmt.Sprint(v)
	}
	return strings.Join(texts, ", ")
}
