package ingress

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"
)

const (
	// MaxDepth bounds the nesting of a payload. GitHub's go about 6 deep; this
	// is where SQLite's JSON functions stop.
	MaxDepth = 1000
	// MaxText bounds, in bytes, any one string that is copied into an event:
	// four times the longest body that GitHub stores.
	MaxText = 1 << 20
	// maxSmall bounds a ticket's number or a line: the nine digits that a ref may have.
	maxSmall = 999_999_999
)

// parse checks a payload and returns a view of it. The view shares its memory,
// because a payload may be 25 MB: only text may take a string out of it.
func parse(payload []byte) (gjson.Result, error) {
	if tooDeep(payload) { // first, since validation recurses
		return gjson.Result{}, fmt.Errorf("the payload is nested more than %d deep", MaxDepth)
	}
	if !gjson.ValidBytes(payload) {
		return gjson.Result{}, errors.New("the payload is not valid JSON")
	}
	root := gjson.Parse(unsafe.String(unsafe.SliceData(payload), len(payload)))
	if !root.IsObject() {
		return gjson.Result{}, errors.New("the payload is not a JSON object")
	}
	return root, nil
}

func tooDeep(payload []byte) bool {
	if bytes.Count(payload, []byte("{"))+bytes.Count(payload, []byte("[")) <= MaxDepth {
		return false // nearly every payload, at a fraction of the cost of the scan
	}
	depth, quoted := 0, false
	for i := 0; i < len(payload); i++ {
		switch c := payload[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}

// members ranges over an object in one pass. Any other value has none.
func members(object gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		if object.IsObject() {
			object.ForEach(func(key, value gjson.Result) bool { return yield(key.Str, value) })
		}
	}
}

func member(object gjson.Result, name string) gjson.Result {
	if !object.IsObject() {
		return gjson.Result{}
	}
	return object.Get(name)
}

// text returns a copy of a string, as valid UTF-8. Any other value is empty.
func text(value gjson.Result) string {
	s := value.Str[:min(len(value.Str), MaxText)]
	if !utf8.ValidString(s) {
		return strings.ToValidUTF8(s, "\uFFFD")
	}
	return strings.Clone(s)
}

// positive returns a whole number above zero. Any other value is 0.
func positive(value gjson.Result) int64 {
	if value.Type != gjson.Number {
		return 0
	}
	n, err := strconv.ParseInt(value.Raw, 10, 64)
	if err != nil {
		return 0
	}
	return max(n, 0)
}

func small(value gjson.Result) int {
	if n := positive(value); n <= maxSmall {
		return int(n)
	}
	return 0
}

func flag(value gjson.Result) *bool {
	if !value.IsBool() {
		return nil
	}
	return new(value.Bool())
}

// timestamp returns a time that JSON and SQLite can hold, or the zero time.
func timestamp(value gjson.Result) time.Time {
	t, err := time.Parse(time.RFC3339, value.Str)
	if t = t.UTC(); err != nil || t.Year() < 1970 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}
