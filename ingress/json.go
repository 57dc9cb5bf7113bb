package ingress

import (
	"bytes"
	"errors"
	"fmt"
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
	// maxKeys bounds the memory that one object takes. GitHub's largest has about 100 keys.
	maxKeys = 10_000
	// maxSmall bounds a ticket's number or a line number. A spec.Ref has room for nine digits.
	maxSmall = 999_999_999
)

// parse checks a payload and returns a view of it. The view shares the payload's memory,
// because a payload may be 25 MB. So a string must be taken out with copyText, and in no other way.
func parse(payload []byte) (object, error) {
	if tooDeep(payload) { // checked first, because validation is recursive
		return nil, fmt.Errorf("the payload is nested more than %d deep", MaxDepth)
	}
	if !gjson.ValidBytes(payload) {
		return nil, errors.New("the payload is not valid JSON")
	}
	root := gjson.Parse(unsafe.String(unsafe.SliceData(payload), len(payload)))
	if !root.IsObject() {
		return nil, errors.New("the payload is not a JSON object")
	}
	return readObject(root), nil
}

func tooDeep(payload []byte) bool {
	if bytes.Count(payload, []byte("{"))+bytes.Count(payload, []byte("[")) <= MaxDepth {
		return false // this settles nearly every payload, and is much cheaper than the scan below
	}
	depth, inString := 0, false
	for i := 0; i < len(payload); i++ {
		switch c := payload[i]; {
		case c == '"':
			inString = !inString
		case inString:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			depth++
			if depth > MaxDepth {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}

// object is a JSON object's values by key.
type object map[string]gjson.Result

// readObject returns nil for a value that is not an object.
func readObject(value gjson.Result) object {
	if !value.IsObject() {
		return nil
	}
	o := object{}
	value.ForEach(func(key, value gjson.Result) bool {
		o[key.Str] = value
		return len(o) < maxKeys
	})
	return o
}

func (o object) text(key string) string { return copyText(o[key]) }

func (o object) textIn(key, inner string) string { return copyText(member(o[key], inner)) }

func member(value gjson.Result, name string) gjson.Result {
	if !value.IsObject() {
		return gjson.Result{}
	}
	return value.Get(name)
}

// copyText returns a copy of a JSON string, as valid UTF-8. For any other value it returns "".
func copyText(value gjson.Result) string {
	s := value.Str[:min(len(value.Str), MaxText)]
	if !utf8.ValidString(s) {
		return strings.ToValidUTF8(s, "\uFFFD")
	}
	return strings.Clone(s)
}

// positiveInt returns a whole number above zero. For any other value it returns 0.
func positiveInt(value gjson.Result) int64 {
	if value.Type != gjson.Number {
		return 0
	}
	n, err := strconv.ParseInt(value.Raw, 10, 64)
	if err != nil {
		return 0
	}
	return max(n, 0)
}

// smallInt is positiveInt for numbers up to maxSmall.
func smallInt(value gjson.Result) int {
	if n := positiveInt(value); n <= maxSmall {
		return int(n)
	}
	return 0
}

// optionalBool returns nil for a value that is neither true nor false.
func optionalBool(value gjson.Result) *bool {
	if !value.IsBool() {
		return nil
	}
	return new(value.Bool())
}

// timestamp returns a time that JSON and SQLite can hold, or the zero time.
func timestamp(value gjson.Result) time.Time {
	t, err := time.Parse(time.RFC3339, value.Str)
	t = t.UTC()
	if err != nil || t.Year() < 1970 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}
