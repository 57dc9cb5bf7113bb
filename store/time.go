package store

import (
	"time"
)

// timeLayout is fixed-width UTC text, which sorts and which SQLite's date functions parse.
const timeLayout = "2006-01-02T15:04:05.000Z"

// FormatTime returns a time as the ledger stores it, or "" for the zero time.
func FormatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(timeLayout)
}

// Time scans a column of times. NULL becomes the zero time.
type Time struct{ time.Time }

func (t *Time) Scan(value any) (err error) {
	*t = Time{}
	if text, ok := value.(string); ok {
		t.Time, err = time.Parse(time.RFC3339, text)
	}
	return err
}
