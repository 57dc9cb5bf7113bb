package webhook

import (
	"bytes"
	"errors"
	"net/url"
	"strings"
)

func isForm(contentType string) bool {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), "application/x-www-form-urlencoded")
}

// formPayload decodes a form's payload field, and no other.
func formPayload(form []byte) ([]byte, error) {
	for field := range bytes.SplitSeq(form, []byte("&")) {
		if value, ok := bytes.CutPrefix(field, []byte("payload=")); ok {
			payload, err := url.QueryUnescape(string(value))
			if err != nil {
				return nil, errors.New("the form's payload has a % without two hex digits")
			}
			return []byte(payload), nil
		}
	}
	return nil, errors.New("the form has no payload field: send JSON as Content-Type application/json")
}
