package webhook

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
)

func isForm(contentType string) bool {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), "application/x-www-form-urlencoded")
}

// formPayload decodes a form's payload field in place. net/url would make two
// more copies of what may be 25 MB.
func formPayload(form []byte) ([]byte, error) {
	for field := range bytes.SplitSeq(form, []byte("&")) {
		if value, ok := bytes.CutPrefix(field, []byte("payload=")); ok {
			return unescape(value)
		}
	}
	return nil, errors.New("the form has no payload field: send JSON as Content-Type application/json")
}

func unescape(value []byte) ([]byte, error) {
	decoded := value[:0]
	for i := 0; i < len(value); i++ {
		c := [1]byte{value[i]}
		switch value[i] {
		case '+':
			c[0] = ' '
		case '%':
			if n, _ := hex.Decode(c[:], value[i+1:min(i+3, len(value))]); n != 1 {
				return nil, errors.New("the form's payload has a % without two hex digits")
			}
			i += 2
		}
		decoded = append(decoded, c[0])
	}
	return decoded, nil
}
