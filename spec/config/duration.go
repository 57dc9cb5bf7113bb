package config

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const day = 24 * time.Hour

// Duration is a time.Duration that reads and prints as people write it.
type Duration struct{ time.Duration }

var (
	errDuration = errors.New("not a duration: write 30s, 5m, 2h, 30d or a number of seconds")

	durationTerm  = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+) *([a-zµ]*) *`)
	durationUnits = map[string]time.Duration{
		"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
)

// ParseDuration reads "90", "1m30s", "30d" or "2 hours". A bare number is
// seconds. The error does not repeat the text.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.Join(strings.Fields(text), " "))
	var total float64
	for first := true; first || rest != ""; first = false {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, errDuration
		}
		rest = rest[len(term[0]):]
		if term[2] == "" && first && rest == "" {
			term[2] = "s"
		}
		count, err := strconv.ParseFloat(term[1], 64)
		unit := durationUnits[term[2]]
		if err != nil || unit == 0 {
			return 0, errDuration
		}
		total += count * float64(unit)
	}
	if total >= math.MaxInt64 {
		return 0, errors.New("too long: the most is 290 years")
	}
	return time.Duration(math.Round(total)), nil
}

// ParseAge is ParseDuration for the age at which something is deleted. It refuses
// a bare number other than 0: whoever writes 30 there means days, and would lose everything.
func ParseAge(text string) (time.Duration, error) {
	age, err := ParseDuration(text)
	hasUnit := strings.ContainsFunc(text, unicode.IsLetter)
	if age > 0 && !hasUnit {
		return 0, errors.New("needs a unit, since a deletion cannot be undone: write 30d or 12h")
	}
	return age, err
}

// String prints "30d" and "5m" where time.Duration would print "720h0m0s" and "5m0s".
func (d Duration) String() string {
	if d.Duration > 0 && d.Duration%day == 0 {
		return strconv.FormatInt(int64(d.Duration/day), 10) + "d"
	}
	return strings.Replace(strings.Replace(d.Duration.String(), "m0s", "m", 1), "h0m", "h", 1)
}

func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText is ParseDuration; it also lets a Duration be a command-line flag.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = ParseDuration(string(text))
	return err
}
