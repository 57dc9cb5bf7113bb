package main

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"loop/spec/config"
)

// sinceFlag is a moment, written as a time or as a span before now.
type sinceFlag struct {
	at        time.Time
	lacksUnit bool // it was a bare number, which counts seconds
}

func (s *sinceFlag) UnmarshalText(text []byte) error { return s.read(string(text), time.Now()) }

func (s *sinceFlag) read(text string, now time.Time) error {
	if daysBack, isDay := map[string]int{"today": 0, "yesterday": 1}[text]; isDay {
		text = now.AddDate(0, 0, -daysBack).Format(time.DateOnly)
	} else if clock, err := time.Parse("15:04", text); err == nil { // the last time that the clock showed this
		if clock.Format("15:04") > now.Format("15:04") {
			now = now.AddDate(0, 0, -1)
		}
		text = now.Format(time.DateOnly) + " " + text
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			*s = sinceFlag{at: at}
			return nil
		}
	}
	length := strings.TrimSuffix(text, " ago")
	span, err := config.ParseDuration(length)
	if err != nil {
		return fmt.Errorf(`%q is neither a span nor a time: write 90m, 2d, yesterday, 08:00, 2026-01-31 or "2026-01-31 14:00"`, text)
	}
	*s = sinceFlag{now.Add(-span), span > 0 && !strings.ContainsFunc(length, unicode.IsLetter)}
	return nil
}
